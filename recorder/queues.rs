//! Turns profiling on in the program's queues, and hides that from the program.

use crate::api::{self, *};
use crate::{guarded, query, state};

const PROFILING_ENABLE: u64 = 2;

pub unsafe fn create(api: &Api, context: Handle, device: Handle, properties: u64, error: *mut i32) -> Handle {
    let queue = api.clCreateCommandQueue(context, device, properties | profiling(), error);
    note(queue, (properties & PROFILING_ENABLE == 0).then(Vec::new));
    queue
}

pub unsafe fn create_with_properties(
    api: &Api,
    context: Handle,
    device: Handle,
    properties: *const u64,
    error: *mut i32,
) -> Handle {
    let count = (0..).take_while(|&pair| !properties.is_null() && *properties.add(2 * pair) != 0).count();
    let given = slice(properties, 2 * count + 1);
    let (flags, others): (Vec<[u64; 2]>, _) =
        given.as_chunks().0.iter().partition(|[name, _]| *name == u64::from(QUEUE_PROPERTIES));
    let flags = flags.first().map_or(0, |[_, flags]| *flags);
    let ours = [others.as_flattened(), &[QUEUE_PROPERTIES.into(), flags | profiling(), 0]].concat();
    let queue = api.clCreateCommandQueueWithProperties(context, device, ours.as_ptr(), error);
    note(queue, (flags & PROFILING_ENABLE == 0).then(|| given.into()));
    queue
}

fn profiling() -> u64 {
    guarded(|| Some(PROFILING_ENABLE)).unwrap_or(0)
}

fn note(queue: Handle, hidden: Option<Vec<u64>>) {
    guarded(|| match hidden {
        Some(properties) => state().queues.insert(queue, properties),
        None => state().queues.remove(&queue),
    });
}

fn given_properties(queue: Handle) -> Option<Vec<u64>> {
    guarded(|| state().queues.get(&queue).cloned())
}

pub unsafe fn info(api: &Api, queue: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32 {
    if name == QUEUE_PROPERTIES_ARRAY
        && let Some(given) = given_properties(queue)
        && api.clGetCommandQueueInfo(queue, name, 0, std::ptr::null_mut(), &mut 0) == SUCCESS
    {
        return answer(&given, room, value, size);
    }
    let result = api.clGetCommandQueueInfo(queue, name, room, value, size);
    if result == SUCCESS && name == QUEUE_PROPERTIES && !value.is_null() && given_properties(queue).is_some()
    {
        let flags = value.cast::<u64>();
        flags.write_unaligned(flags.read_unaligned() & !PROFILING_ENABLE);
    }
    result
}

pub unsafe fn profiling_info(
    api: &Api,
    event: Handle,
    name: u32,
    room: usize,
    value: Opaque,
    size: *mut usize,
) -> i32 {
    match api::value(query!(api.clGetEventInfo(event, EVENT_COMMAND_QUEUE))).and_then(given_properties) {
        Some(_) => PROFILING_INFO_NOT_AVAILABLE,
        None => api.clGetEventProfilingInfo(event, name, room, value, size),
    }
}
