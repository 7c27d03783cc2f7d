//! What the host can spare.

use base::platform;
use base::units::Bytes;

/// Where the system does not say.
const ASSUMED_FREE: Bytes = Bytes::gib(2);
/// So many workers may build beside the one that measures. More would only queue for their contexts.
const MOST_HELPERS: usize = 7;
/// A helper takes a context on the device, and about 260 MiB of host memory on NVIDIA's driver. Beyond the first two,
/// each needs this much to be free.
const FREE_FOR_A_HELPER: Bytes = Bytes::gib(4);

/// What the host has free, within a container's limit if there is one.
pub fn free_host_bytes() -> Bytes {
    platform::free_memory().unwrap_or(ASSUMED_FREE)
}

/// How many more workers may build programs, since drivers compile one at a time in each process.
pub fn build_helpers() -> usize {
    let spare_cores = std::thread::available_parallelism().map_or(0, |cores| cores.get() - 1);
    ((free_host_bytes().0 / FREE_FOR_A_HELPER.0) as usize).clamp(2, MOST_HELPERS).min(spare_cores)
}
