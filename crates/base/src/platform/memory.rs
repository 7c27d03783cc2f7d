//! How much memory the host has free.

use crate::units::Bytes;

/// A container's limit counts too, if there is one.
#[cfg(not(any(windows, target_os = "macos")))]
pub fn free_memory() -> Option<Bytes> {
    // The first number after `key` in a file.
    let number = |file: &str, key: &str| {
        let text = std::fs::read_to_string(file).ok()?;
        text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse::<u64>().ok()
    };
    let in_container = [
        ("memory.max", "memory.stat", "anon "),
        ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss "),
    ];
    let left = in_container.into_iter().filter_map(|(limit, statistics, used)| {
        let limit = number(&format!("/sys/fs/cgroup/{limit}"), "")?;
        Some(limit.saturating_sub(number(&format!("/sys/fs/cgroup/{statistics}"), used)?))
    });
    Some(Bytes(left.fold(number("/proc/meminfo", "MemAvailable:")? * 1024, u64::min)))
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
