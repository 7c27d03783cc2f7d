//! What the host can spare.

use crate::base::units::Bytes;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// Where the system does not say.
const ASSUMED_FREE: Bytes = Bytes::gib(2);
/// Beside the measuring worker. More only queue for their contexts.
const MOST_HELPERS: usize = 7;
/// A helper takes a context on the device, and about 260 MiB of host memory on NVIDIA's driver. Beyond the first two,
/// each needs this much to be free.
const FREE_FOR_A_HELPER: Bytes = Bytes::gib(4);

/// What the host has free, within a container's limit if there is one.
pub fn free_host_bytes() -> Bytes {
    let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let Some(system) = System::new_with_specifics(ram).ok().filter(|system| system.available_memory() > 0)
    else {
        return ASSUMED_FREE;
    };
    let in_container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    Bytes(system.available_memory().min(in_container.unwrap_or(u64::MAX)))
}

/// How many more workers may build programs, since drivers compile one at a time in each process.
pub fn build_helpers() -> usize {
    let spare_cores = std::thread::available_parallelism().map_or(0, |cores| cores.get() - 1);
    ((free_host_bytes().0 / FREE_FOR_A_HELPER.0) as usize).clamp(2, MOST_HELPERS).min(spare_cores)
}
