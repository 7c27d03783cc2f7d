//! How much memory a run may take.

use base::units::Bytes;
use device::engine::host::free_host_bytes;
use model::device::Device;

/// With the driver and its compiler, a quick run then stays under 1 GiB of host RAM.
const QUICK_ON_HOST: Bytes = Bytes::mib(544);
/// No experiment gains from more.
const AMPLE: Bytes = Bytes::gib(32);

/// The most that a run's buffers may take: what the user `asked`, within what there is.
pub fn max_for(device: &Device, quick: bool, asked: Option<Bytes>) -> Bytes {
    let free_host = free_host_bytes();
    let there_is =
        if device.shares_host_memory { device.memory_bytes.min(free_host) } else { device.memory_bytes };
    asked.map_or(suited(device, quick, free_host), |asked| asked.min(Bytes(there_is.0 / 4 * 3)))
}

/// A device that shares the host's RAM often advertises all of it.
pub fn suited(device: &Device, quick: bool, free_host: Bytes) -> Bytes {
    let mut most = Bytes(device.memory_bytes.0 / 2).min(AMPLE);
    if device.shares_host_memory {
        // A GPU's figure for DRAM needs a table beyond its caches, and that table's twin.
        let for_dram = Bytes(device.beyond_cache_bytes().0.min(AMPLE.0).next_power_of_two() / 8 * 17);
        let if_quick = if device.is_cpu() { QUICK_ON_HOST } else { QUICK_ON_HOST.max(for_dram) };
        most = most.min(Bytes(free_host.0 / 4)).min(if quick { if_quick } else { AMPLE });
    }
    Bytes::mib((most.0 >> 20).max(1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use fixtures::{simulated_cpu, simulated_gpu};

    #[test]
    fn only_a_device_that_shares_host_memory_is_held_to_what_is_free() {
        assert_eq!(suited(&simulated_gpu(), true, Bytes::gib(1)), Bytes::gib(8));
        assert_eq!(suited(&simulated_cpu(), false, Bytes::gib(1)), Bytes::mib(256));
        assert_eq!(suited(&simulated_cpu(), true, Bytes::gib(100)), QUICK_ON_HOST);
    }
}
