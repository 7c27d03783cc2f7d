//! Reads a buffer of zeros: one that no cache holds, to empty the caches, or one of a given size, to time that.

use super::Runner;
use base::units::{Bytes, floor_power_of_two};
use device::driver::{Argument, DriverError, QueueCommand};
use device::engine::host::free_host_bytes;

const LOAD_BYTES: u64 = 16;
/// The work-items of a sweep are a multiple of this.
const GROUP_SIZE: u64 = 256;

impl Runner {
    pub(super) fn sweep(&mut self) -> Result<QueueCommand, DriverError> {
        let bytes = self.largest_sweep();
        self.plain_read(bytes).map(|(command, _)| command)
    }

    fn largest_sweep(&mut self) -> Bytes {
        let device = &self.connection.found.device;
        let memory = if device.shares_host_memory {
            device.memory_bytes.min(free_host_bytes())
        } else {
            device.memory_bytes
        };
        let most = floor_power_of_two(device.max_allocation_bytes.0.min(memory.0 / 4));
        let bytes = device.beyond_cache_bytes().0.next_power_of_two().min(most).max(1 << 20);
        *self.swept_bytes.get_or_insert(Bytes(bytes))
    }

    /// A launch that reads about so many bytes as fast as it can, and how many it reads.
    pub(super) fn plain_read(&mut self, wanted: Bytes) -> Result<(QueueCommand, Bytes), DriverError> {
        // A CPU's work-item reads a long run by itself. A GPU's reads beside its neighbours.
        let (count, step) =
            if self.connection.found.device.is_cpu() { (256, 1) } else { (4, GROUP_SIZE as u32) };
        let item_bytes = LOAD_BYTES * u64::from(count);
        let bytes =
            Bytes(wanted.0.max(1).next_multiple_of(item_bytes * GROUP_SIZE)).min(self.largest_sweep());
        let zeros = self.connection.buffer(("zeros", bytes.0), bytes, |connection| {
            connection.ask(|worker| worker.zeroed_buffer(bytes))
        })?;
        let flags = self.connection.scratch(Bytes(4))?;
        let arguments = vec![
            Argument::Memory(zeros),
            Argument::uint(count),
            Argument::uint(step),
            Argument::Memory(flags),
        ];
        Ok((self.buffers().own_kernel("sweep", arguments, bytes.0 / item_bytes)?, bytes))
    }
}
