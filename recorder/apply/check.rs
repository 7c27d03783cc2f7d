//! `apply --check`: runs the original on copies of what a launch may write, and compares the replacement with that.
//!
//! The launch waits for both, so that a wrong result is mended before the program can see it.

use super::Ready;
use super::compare::{Element, Outputs};
use super::fit::reaches_another;
use crate::arguments::{Kept, Memory, Value, places};
use crate::chain::{Chain, Extent};
use crate::cl::{OwnEvent, Waits};
use crate::definition::Definition;
use crate::guard::{contained, guarded};
use crate::hashing::mix;
use crate::journal::{self, object, quoted};
use crate::launches::{Launch, claim};
use crate::owned::OwnMemory;
use crate::passed::Passed;
use crate::plan::{Takes, TunedKernel};
use crate::{pending, shared, state};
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
    let key_of_difference = mix(definition.id, u64::MAX) | 1;
    if shared::get().find(key_of_difference).is_some() {
        return Err(Passed::Differed);
    } else if IS_IN_CALLBACK.get() || pending::is_any_gate_open() {
        return Err(Passed::MayNotWait);
    }
    let reference = guarded(|| Reference::take(launch, tuned, values)).ok_or(Passed::NotCompared)?;
    let mut chain = Chain::new(launch.queue);
    chain
        .push(launch.waits, launch.queue.launch_of(ready.loan.kernel(), ready.fit.sizes()))
        .map_err(|_| Passed::Refused)?;
    let event = chain.last().cloned().ok_or(Passed::Refused)?;
    let difference = match contained(|| reference.read_outputs(chain)) {
        Some(outputs) => contained(|| reference.difference(tuned, values, &outputs)),
        None => Some("the tuned kernel failed, or its output could not be read".into()),
    };
    let Some(difference) = difference else { return Ok(event) };
    guarded(|| {
        let fields = object(&[("definition", &definition.id), ("how", &quoted(difference))]);
        claim(key_of_difference)?.1.then(|| journal::write("differed", &fields))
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
                let [before, expected, actual] = [&self.before[index], &self.after[index], &outputs[index]]
                    .map(|all| &all[start..][..memory.bytes]);
                let parameter = &tuned.parameters[at];
                let element = Element::of(&parameter.takes, memory);
                if let Some(how) =
                    (Outputs { before, expected, actual }).difference(&element, tuned.tolerance)
                {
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
