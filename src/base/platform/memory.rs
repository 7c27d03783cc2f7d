//! How much memory the host has free.

use crate::base::units::Bytes;

/// Within a container's limit, if there is one.
#[cfg(not(any(windows, target_os = "macos")))]
pub fn free_memory() -> Option<Bytes> {
    use sysinfo::{MemoryRefreshKind, RefreshKind, System};
    let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(ram).ok().filter(|system| system.available_memory() > 0)?;
    let in_container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    Some(Bytes(system.available_memory().min(in_container.unwrap_or(u64::MAX))))
}

#[cfg(windows)]
pub fn free_memory() -> Option<Bytes> {
    use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the structure has the length that it states.
    (unsafe { GlobalMemoryStatusEx(&mut status) } != 0).then_some(Bytes(status.ullAvailPhys))
}

/// macOS keeps almost nothing free and compresses on demand, so half of the memory counts as free.
#[cfg(target_os = "macos")]
pub fn free_memory() -> Option<Bytes> {
    // SAFETY: it takes no pointer.
    let [pages, page_bytes] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    Some(Bytes(u64::try_from(pages).ok()? * u64::try_from(page_bytes).ok()? / 2))
}
