//! `apply --check`: runs the original on copies of what a launch may write, and compares the replacement with that.
//!
//! The launch waits for both, so that a wrong result is mended before the program can see it.

use super::Ready;
use super::fit::reaches_another;
use crate::arguments::{Kept, Memory, Value, places};
use crate::chain::{Chain, Extent};
use crate::cl::{OwnEvent, Waits};
use crate::definition::Definition;
use crate::guard::{contained, guarded};
use crate::hashing::key;
use crate::launches::{Launch, claim};
use crate::owned::OwnMemory;
use crate::{journal, pending, shared, state};
use opencl_sys::{CL_FLOAT, CL_HALF_FLOAT};
use protocol::journal::Line;
use protocol::outputs::{Element, Expected};
use protocol::plan::{Number, Takes, TunedKernel};
use protocol::refusal::Passed;
use std::cell::Cell;

thread_local! {
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Runs an event callback of the program's, in which a wait may never end.
pub fn as_callback(callback: impl FnOnce()) {
    let outer = IS_IN_CALLBACK.replace(true);
    callback();
    IS_IN_CALLBACK.set(outer);
}

/// Memory that the kernel may write, with our copy of it.
struct Copied {
    memory: Memory,
    copy: OwnMemory,
    /// The positions of the arguments that reach it, and where each starts in it.
    arguments: Vec<(usize, usize)>,
}

/// What the original made of the copies.
struct Reference {
    copies: Vec<Copied>,
    before: Vec<Vec<u8>>,
    after: Vec<Vec<u8>>,
}

/// Gives the replacement's event. After an error, the program's data is as it was, and the launch is still to be made.
pub fn launch(launch: &Launch, definition: &Definition, ready: &Ready) -> Result<OwnEvent, Passed> {
    let tuned = definition.tuned?;
    let values = ready.loan.values();
    // The row marks the kernel for all the program's processes.
    let key_of_difference = key((definition.id, u64::MAX));
    if shared::get().find(key_of_difference).is_some() {
        return Err(Passed::Differed);
    } else if IS_IN_CALLBACK.get() || pending::is_any_gate_open() {
        return Err(Passed::MayNotWait);
    }
    let reference = guarded(|| Reference::take(launch, tuned, values)).ok_or(Passed::NotCompared)?;
    let mut chain = Chain::new(launch.queue);
    chain
        .push(launch.waits, launch.queue.launch_of(ready.loan.kernel(), ready.fit.sizes()))
        .map_err(|_| Passed::LaunchRefused)?;
    let event = chain.last().cloned().ok_or(Passed::LaunchRefused)?;
    let difference = match contained(|| reference.read_outputs(chain)) {
        Some(outputs) => contained(|| reference.difference(tuned, values, &outputs)),
        None => Some("the tuned kernel failed, or its output could not be read".into()),
    };
    let Some(difference) = difference else { return Ok(event) };
    guarded(|| {
        let line = Line::Differed { definition: definition.id, how: difference };
        claim(key_of_difference)?.1.then(|| journal::write(line))
    });
    // The original must not run on what the replacement has left.
    contained(|| reference.restore(launch)).map_or(Ok(event), |()| Err(Passed::Differed))
}

impl Reference {
    fn take(launch: &Launch, tuned: &TunedKernel, values: &[Value]) -> Option<Self> {
        let mut chain = Chain::new(launch.queue);
        let copies = copies(&chain, tuned, values)?;
        // The program's own kernel may be in use on another thread.
        let program = state::lock().kernels.get(&launch.kernel.handle)?.program.clone()?;
        let original = program.0.new_kernel(&tuned.name)?;
        values.iter().enumerate().try_for_each(|(at, value)| original.set(at, value))?;
        let mut parts = Vec::new();
        for Copied { copy, arguments, .. } in &copies {
            for &(at, start) in arguments {
                let own = if start == 0 {
                    copy
                } else {
                    parts.push_mut(copy.part(start, values[at].memory()?.bytes)?)
                };
                original.set_memory(at, own)?;
            }
        }
        let given = launch.waits;
        let mut enqueue_all = || {
            for copied in &copies {
                let (own, start) = chain.whole(copied.memory);
                chain.copy(own, copied.copy.0, [start, 0], copied.extent(), given).ok()?;
                chain.read_argument(copied.as_argument(), given).ok()?;
            }
            chain.push(given, launch.queue.launch_of(original.0, launch.sizes)).ok()?;
            copies.iter().try_for_each(|copied| chain.read_argument(copied.as_argument(), given).ok())
        };
        let enqueued = enqueue_all();
        let mut before = chain.wait().ok()?;
        enqueued?;
        let after = before.split_off(copies.len());
        Some(Self { copies, before, after })
    }

    /// `chain` has the replacement in it.
    fn read_outputs(&self, mut chain: Chain) -> Option<Vec<Vec<u8>>> {
        let enqueued =
            self.copies.iter().try_for_each(|copied| chain.read_argument(copied.memory, Waits::NONE));
        chain.wait().ok().filter(|_| enqueued.is_ok())
    }

    fn difference(&self, tuned: &TunedKernel, values: &[Value], outputs: &[Vec<u8>]) -> Option<String> {
        for (index, copied) in self.copies.iter().enumerate() {
            for &(at, start) in copied.arguments.iter().filter(|(at, _)| is_written(tuned, *at)) {
                let memory = values[at].memory()?;
                let [before, after, actual] = [&self.before[index], &self.after[index], &outputs[index]]
                    .map(|all| &all[start..][..memory.bytes]);
                let parameter = &tuned.parameters[at];
                let element = element_of(&parameter.takes, memory);
                if let Some(how) = difference(&element, Expected { before, after }, actual, tuned.tolerance) {
                    return Some(format!("{}{how}", parameter.name));
                }
            }
        }
        None
    }

    /// Puts back what the program's memory held before the replacement.
    fn restore(&self, launch: &Launch) -> Option<()> {
        let mut chain = Chain::new(launch.queue);
        for (copied, before) in self.copies.iter().zip(&self.before) {
            let (own, start) = chain.whole(copied.memory);
            let saved = launch.kernel.context()?.new_table(before)?;
            match copied.memory.image {
                Some(image) => chain.copy_to_image(saved.0, own, image.size).ok()?,
                None => chain.copy(saved.0, own, [0, start], copied.extent(), Waits::NONE).ok()?,
            }
        }
        chain.wait().ok().map(drop)
    }
}

/// An image's elements are its channels.
fn element_of(takes: &Takes, memory: &Memory) -> Element {
    let float = |bytes| Element::new(bytes, vec![Number { offset: 0, bytes, is_float: true }]);
    match (takes, memory.image.map(|image| image.format[1])) {
        (_, Some(CL_HALF_FLOAT)) => float(2),
        (_, Some(CL_FLOAT)) => float(4),
        (Takes::Buffer { element_bytes, numbers, .. }, None) if !numbers.is_empty() => {
            Element::new(*element_bytes, numbers.clone())
        }
        _ => Element::new(1, Vec::new()),
    }
}

/// Gives the words that follow the argument's name, if there is a difference.
fn difference(element: &Element, expected: Expected, actual: &[u8], tolerance: f64) -> Option<String> {
    if expected.after == actual {
        return None;
    }
    let typical_sizes = element.median_sizes(expected);
    let first = element.mismatches(expected.after, actual, &typical_sizes, tolerance).next()?;
    let number = element.numbers()[first.number];
    let show =
        |value: f64| if number.bytes < 8 { format!("{:?}", value as f32) } else { format!("{value:?}") };
    Some(match number.float(first.actual).zip(number.float(first.expected)) {
        Some((actual, expected)) => {
            format!("[{}] is {} and not {}", first.element, show(actual), show(expected))
        }
        None => format!("[{}] differs", first.element),
    })
}

fn is_written(tuned: &TunedKernel, at: usize) -> bool {
    matches!(
        tuned.parameters[at].takes,
        Takes::Buffer { is_written: true, .. } | Takes::Image { is_written: true }
    )
}

/// `None` if the device has no room, or if copies would not share memory as the arguments do.
fn copies(chain: &Chain, tuned: &TunedKernel, values: &[Value]) -> Option<Vec<Copied>> {
    let places = places(values);
    let mut copies = Vec::new();
    for (owner, place) in &places {
        let Kept::Own(memory) = *place else { continue };
        let within = places.iter().filter_map(|(at, place)| match *place {
            Kept::Within(other, start) if other == *owner => Some((*at, start)),
            _ => None,
        });
        let arguments: Vec<_> = [(*owner, 0)].into_iter().chain(within).collect();
        if !arguments.iter().any(|&(at, _)| is_written(tuned, at)) {
            continue;
        } else if arguments.len() == 1 && reaches_another(values, *owner) {
            return None;
        }
        let copy = match memory.image {
            Some(image) => chain.queue.new_image(chain.whole(memory).0, image)?,
            None => chain.queue.new_buffer(memory.bytes)?,
        };
        copies.push(Copied { memory, copy, arguments });
    }
    Some(copies)
}

impl Copied {
    fn extent(&self) -> Extent {
        self.memory.image.map_or(Extent::Bytes(self.memory.bytes), |image| Extent::Texels(image.size))
    }

    fn as_argument(&self) -> Memory {
        let handle = self.copy.0.handle;
        Memory { handle, root: handle, start: 0, ..self.memory }
    }
}
