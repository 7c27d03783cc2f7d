//! Counts every launch, and decides which are distinct and which of those are recorded.

use crate::api::*;
use crate::arguments::{Kind, Value};
use crate::counters::LAUNCHES;
use crate::journal::{self, list, object, quoted};
use crate::kernels::Kernel;
use crate::shared::{self, Row};
use crate::snapshot::Snapshot;
use crate::{IS_RECORDING, guarded, mix, query, state, timing};
use std::sync::atomic::Ordering::Relaxed;

/// A program whose every launch has a new step number would otherwise be recorded without end.
const MOST_OF_A_KERNEL: u64 = 32;
const MOST_OF_ONE_SIZE: u64 = 8;
const ENOUGH: &str = "enough other launches of this kernel were recorded";

struct Sizes<'a> {
    global: &'a [usize],
    local: &'a [usize],
    offset: &'a [usize],
}

/// The commands that a launch waits for.
#[derive(Clone, Copy)]
pub struct Waits(pub u32, pub *const Handle);

/// What this process has told `capture` about a kernel's arguments.
#[derive(Default)]
pub struct History {
    /// For each argument: its first value, whether it has had another, and whether it has shared memory.
    arguments: Vec<(u64, bool, bool)>,
}

impl History {
    /// Whether the launch shows something that no earlier one has, which `capture` has to hear of whatever the limits.
    fn learns_from(&mut self, values: &[Value]) -> bool {
        let mut is_news = self.arguments.len() != values.len();
        if is_news {
            self.arguments = values.iter().map(|value| (value.hash(), false, false)).collect();
        }
        for (at, (first, has_varied, has_shared)) in self.arguments.iter_mut().enumerate() {
            let (varies, shares) =
                (!*has_varied && values[at].hash() != *first, !*has_shared && shares(values, at));
            (*has_varied, *has_shared) = (*has_varied || varies, *has_shared || shares);
            is_news |= varies || shares;
        }
        is_news
    }
}

fn shares(values: &[Value], at: usize) -> bool {
    let others =
        values.iter().enumerate().filter(|(other, _)| *other != at).filter_map(|(_, value)| value.memory());
    values[at].memory().is_some_and(|own| others.into_iter().any(|other| own.overlaps(other)))
}

/// A launch that no process has made before.
struct First {
    key: u64,
    kernel: Kernel,
    /// How many of the kernel's launches were recorded before it, or why it is not recorded.
    earlier: Result<u64, &'static str>,
}

/// The keys of a launch without its plain values, and with them.
fn keys(kernel: &Kernel, sizes: &Sizes) -> [u64; 2] {
    let extent = |key, extent: &[usize]| {
        extent.iter().fold(mix(key, extent.len() as u64), |key, &n| mix(key, n as u64))
    };
    let mut of_sizes = extent(extent(kernel.definition.id, sizes.global), sizes.local);
    let mut of_values = extent(0, sizes.offset);
    for (at, (value, parameter)) in kernel.values.iter().zip(&kernel.definition.parameters).enumerate() {
        let key = if parameter.kind == Kind::Bytes { &mut of_values } else { &mut of_sizes };
        *key = mix(*key, value.hash());
        let Some(own) = value.memory() else { continue };
        for (other, earlier) in kernel.values[..at].iter().enumerate() {
            if let Some(earlier) = earlier.memory().filter(|earlier| own.overlaps(earlier)) {
                *key = mix(mix(*key, other as u64), own.start.wrapping_sub(earlier.start) as u64);
            }
        }
    }
    [of_sizes | 1, mix(of_sizes, of_values) | 1]
}

fn classify(handle: Handle, sizes: &Sizes) -> Option<(&'static Row, Option<First>)> {
    let (state, shared) = (state(), shared::get());
    let kernel = state.kernels.get(&handle)?;
    let claim = |key| {
        let claimed = shared.claim(key);
        if claimed.is_none() && IS_RECORDING.swap(false, Relaxed) {
            journal::stopped("the program has too many distinct kernels");
        }
        claimed
    };
    let first = |key, earlier| {
        let (row, is_first) = claim(key)?;
        Some((row, is_first.then(|| First { key, kernel: kernel.clone(), earlier })))
    };
    let id = kernel.definition.id;
    if let Some(why) = kernel.refusal() {
        return first(mix(id, why.len() as u64) | 1, Err(why));
    }
    let [of_sizes, key] = keys(kernel, sizes);
    if let Some(row) = shared.find(key) {
        return Some((row, None));
    }
    let is_news = kernel.definition.history.lock().ok()?.learns_from(&kernel.values);
    let of_kernel = &claim(id | 1)?.0[LAUNCHES];
    if of_kernel.load(Relaxed) < MOST_OF_A_KERNEL
        && claim(of_sizes)?.0[LAUNCHES].fetch_add(1, Relaxed) < MOST_OF_ONE_SIZE
    {
        return first(key, Ok(of_kernel.fetch_add(1, Relaxed)));
    }
    first(if is_news { key } else { mix(id, 0) | 1 }, Err(ENOUGH))
}

unsafe fn announce(api: &Api, queue: Handle, First { key, kernel, .. }: &First, sizes: &Sizes) {
    let device = value(query!(api.clGetCommandQueueInfo(queue, QUEUE_DEVICE)));
    let device =
        device.and_then(|device| text(query!(api.clGetDeviceInfo(device, DEVICE_NAME)))).unwrap_or_default();
    let Kernel { definition, values, .. } = kernel;
    let arguments = definition.parameters.iter().enumerate().map(|(at, parameter)| {
        let (name, type_name) = (quoted(&parameter.name), quoted(&parameter.type_name));
        object(&[
            ("name", &name),
            ("type_name", &type_name),
            ("value", &values[at].json()),
            ("is_shared", &shares(values, at)),
        ])
    });
    let fields = object(&[
        ("key", key),
        ("definition", &definition.id),
        ("kernel", &quoted(&definition.name)),
        ("device", &quoted(device.trim())),
        ("global", &list(sizes.global)),
        ("local", &list(sizes.local)),
        ("offset", &list(sizes.offset)),
        ("arguments", &list(arguments)),
    ]);
    journal::write("seen", &fields);
}

/// `enqueue` makes the program's own launch, exactly once, whatever becomes of our work.
unsafe fn watch(
    api: &'static Api,
    queue: Handle,
    kernel: Handle,
    sizes: &Sizes,
    waits: Waits,
    event: *mut Handle,
    enqueue: impl FnOnce(Waits, *mut Handle) -> i32,
) -> i32 {
    let Some((row, first)) = guarded(|| classify(kernel, sizes)) else { return enqueue(waits, event) };
    let snapshot = first.and_then(|first| {
        guarded(|| {
            announce(api, queue, &first, sizes);
            let begun = first.earlier.map_err(String::from).and_then(|earlier| {
                Snapshot::begin(api, queue, first.key, &first.kernel, earlier == 0, waits)
            });
            begun.inspect_err(|why| journal::refused(first.key, why)).ok()
        })
    });
    let weight = timing::weight(row);
    if weight.is_none() && snapshot.is_none() {
        let result = enqueue(waits, event);
        row[LAUNCHES].fetch_add((result == SUCCESS).into(), Relaxed);
        return result;
    }
    let mut launched = 0;
    let result = enqueue(snapshot.as_ref().map_or(waits, Snapshot::waits), &mut launched);
    if result == SUCCESS {
        row[LAUNCHES].fetch_add(1, Relaxed);
        if let Some(event) = event.as_mut() {
            api.clRetainEvent(launched);
            *event = launched;
        }
    }
    let sample = (result == SUCCESS).then(|| timing::Sample {
        api,
        event: launched,
        row,
        weight: weight.unwrap_or(1),
    });
    match snapshot {
        Some(snapshot) => drop(guarded(|| snapshot.finish(sample))),
        None => sample.into_iter().for_each(|sample| sample.add_when_done()),
    }
    result
}

pub unsafe fn enqueue_range(
    api: &'static Api,
    queue: Handle,
    kernel: Handle,
    dimensions: u32,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    count: u32,
    waits: *const Handle,
    event: *mut Handle,
) -> i32 {
    let extent = |start| slice(start, if dimensions <= 3 { dimensions as usize } else { 0 });
    let shift = Some(extent(offset)).filter(|offset| offset.iter().any(|&start| start != 0));
    let sizes = Sizes { global: extent(global), local: extent(local), offset: shift.unwrap_or_default() };
    watch(api, queue, kernel, &sizes, Waits(count, waits), event, |Waits(count, waits), event| {
        api.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, waits, event)
    })
}

pub unsafe fn enqueue_task(
    api: &'static Api,
    queue: Handle,
    kernel: Handle,
    count: u32,
    waits: *const Handle,
    event: *mut Handle,
) -> i32 {
    let sizes = Sizes { global: &[1], local: &[1], offset: &[] };
    watch(api, queue, kernel, &sizes, Waits(count, waits), event, |Waits(count, waits), event| {
        api.clEnqueueTask(queue, kernel, count, waits, event)
    })
}
