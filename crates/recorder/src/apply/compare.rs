//! Finds on the device which outputs are the same to the bit. Those need not be read, which would take ten times as long.

use crate::arguments::Memory;
use crate::chain::Chain;
use crate::cl::Waits;
use crate::owned::OwnKernel;
use crate::sizes::Sizes;

const BYTES_FOR_A_WORK_ITEM: usize = 16;
/// A global size with this factor lets the driver choose large groups.
pub const GROUP_SIZE: usize = 256;

/// Adds a read of one byte for each pair, which is 0 if they are equal. The second of a pair is a whole copy of ours.
pub fn enqueue(chain: &mut Chain, kernel: &OwnKernel, pairs: &[(Memory, Memory)]) -> Option<()> {
    let differs = kernel.0.context()?.new_buffer_with(&vec![0; pairs.len()])?;
    for (place, &(own, copy)) in pairs.iter().enumerate() {
        // A kernel may not read what the program made write-only.
        let own_bytes = chain.as_new_buffer(own, Waits::NONE).ok()?;
        let texels = copy.image.map(|_| chain.as_new_buffer(copy, Waits::NONE)).transpose().ok()?;
        let copy_handle = texels.as_ref().map_or(copy.handle, |texels| texels.0.handle);
        kernel.set_memory(0, &own_bytes)?;
        kernel.set_bytes(1, &copy_handle.to_ne_bytes())?;
        kernel.set_bytes(2, &(own.bytes as u64).to_ne_bytes())?;
        kernel.set_memory(3, &differs)?;
        kernel.set_bytes(4, &(place as u64).to_ne_bytes())?;
        let global = [own.bytes.div_ceil(BYTES_FOR_A_WORK_ITEM).next_multiple_of(GROUP_SIZE)];
        let sizes = Sizes { global: &global, local: &[], offset: &[] };
        let queue = chain.queue;
        chain.push(Waits::NONE, queue.launch_of(kernel.0, sizes)).ok()?;
    }
    chain.read(differs.0, 0, vec![0; pairs.len()], Waits::NONE).ok()
}
