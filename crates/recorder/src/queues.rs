//! Turns profiling on in the program's queues, hides that from the program, and notes when it may mislead.

use crate::api::Handle;
use crate::cl::{self, Query};
use crate::guard::guarded;
use crate::{account, pending, state, timing};
use opencl_sys::*;
use protocol::counters::BESIDE_OTHERS;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The queue of the last launch, or 0 once the program has finished that.
static BUSY: AtomicUsize = AtomicUsize::new(0);

/// `given` is the program's list of properties, and `create` its call with flags to add.
pub fn create(flags: u64, given: &[u64], create: impl FnOnce(u64) -> Handle) -> Handle {
    let added = guarded(|| timing::is_wanted().then_some(CL_QUEUE_PROFILING_ENABLE)).unwrap_or(0) & !flags;
    let queue = create(flags | added);
    account::queue_made();
    guarded(|| match added {
        0 => state::lock().queues.remove(&queue),
        _ => state::lock().queues.insert(queue, state::Queue { given: given.into(), is_switched: false }),
    });
    queue
}

/// Two things slow every launch on NVIDIA's driver: a queue that profiles, by about 0.5 µs, and any callback that has ever
/// been set, by about 1.5 µs. That driver still lets profiling be switched off until we time a command. Others may have no
/// function behind that call, which OpenCL 1.1 dropped.
pub fn spare(queue: cl::Queue) -> Option<()> {
    let extensions = queue.device()?.info(CL_DEVICE_EXTENSIONS).text()?;
    extensions.contains("cl_nv_device_attribute_query").then_some(())?;
    pending::note_costly_callbacks();
    let is_ours = state::lock().queues.contains_key(&queue.handle);
    (is_ours && queue.set_profiling(false)).then_some(())?;
    state::lock().queues.get_mut(&queue.handle)?.is_switched = true;
    Some(())
}

/// Makes commands whose times we will ask for.
pub fn timing<T>(queue: cl::Queue, enqueue: impl FnOnce() -> T) -> T {
    let is_switched = guarded(|| Some(state::lock().queues.get(&queue.handle)?.is_switched)) == Some(true);
    let is_on = is_switched && queue.set_profiling(true);
    let made = enqueue();
    if is_on {
        queue.set_profiling(false);
    }
    made
}

/// The program has switched profiling itself, and from now on gets what it asked for.
pub fn taken_over(queue: Handle) -> Option<()> {
    state::lock().queues.remove(&queue).map(drop)
}

/// `create_with` is the program's call, with the list to use in place of its own.
pub fn create_with_properties(given: &[u64], create_with: impl FnOnce(&[u64]) -> Handle) -> Handle {
    let (flags, others) = split_properties(given);
    create(flags, given, |flags| {
        create_with(&[&others[..], &[CL_QUEUE_PROPERTIES.into(), flags, 0]].concat())
    })
}

/// The flags in a list of properties, and its other pairs.
fn split_properties(given: &[u64]) -> (u64, Vec<u64>) {
    let pairs = given.as_chunks().0.iter();
    let (flags, others): (Vec<[u64; 2]>, _) =
        pairs.partition(|[name, _]| *name == u64::from(CL_QUEUE_PROPERTIES));
    (flags.first().map_or(0, |[_, flags]| *flags), others.into_flattened())
}

/// The properties that the program gave, if the queue profiles only because we asked.
pub fn given_properties(queue: Handle) -> Option<Vec<u64>> {
    guarded(|| Some(state::lock().queues.get(&queue)?.given.clone()))
}

/// Beside another queue's kernels, NVIDIA's driver times a launch of 3.3 ms at anything from 1.2 to 10 ms.
#[inline(always)]
pub fn launching_on(queue: Handle) {
    let busy = BUSY.load(Relaxed);
    if busy != queue {
        BUSY.store(queue, Relaxed);
        guarded(|| {
            account::add(BESIDE_OTHERS, (busy != 0).into());
            Some(())
        });
    }
}

pub fn finishing(queue: Handle) {
    let _ = BUSY.compare_exchange(queue, 0, Relaxed, Relaxed);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_are_told_from_a_value_that_equals_their_name() {
        let name = u64::from(CL_QUEUE_PROPERTIES);
        assert_eq!(split_properties(&[0x1094, name, name, 1, 0]), (1, vec![0x1094, name]));
        assert_eq!(split_properties(&[]), (0, vec![]));
    }
}
