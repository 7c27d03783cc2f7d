//! Nudges floats on the device as `Element::nudged` does on the host, where a large input would take most of a second.

use super::compare::GROUP_SIZE;
use crate::arguments::Memory;
use crate::chain::Chain;
use crate::cl::Waits;
use crate::owned::{OwnKernel, OwnMemory};
use crate::sizes::Sizes;
use protocol::outputs::Element;

/// Gives a nudged copy of a buffer.
pub fn enqueue(
    chain: &mut Chain,
    kernel: &OwnKernel,
    buffer: Memory,
    element: &Element,
    seed: u64,
) -> Option<OwnMemory> {
    let copy = chain.as_new_buffer(buffer, Waits::NONE).ok()?;
    let elements = buffer.bytes / element.bytes();
    let global = [elements.max(1).next_multiple_of(GROUP_SIZE)];
    kernel.set_memory(0, &copy)?;
    for number in element.numbers().iter().filter(|number| number.is_float) {
        let values = [elements, element.bytes(), number.offset, number.bytes].map(|value| value as u64);
        for (at, value) in (1..).zip(values.into_iter().chain([seed])) {
            kernel.set_bytes(at, &value.to_ne_bytes())?;
        }
        let sizes = Sizes { global: &global, local: &[], offset: &[] };
        let queue = chain.queue;
        chain.push(Waits::NONE, queue.launch_of(kernel.0, sizes)).ok()?;
    }
    Some(copy)
}
