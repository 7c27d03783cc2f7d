//! All that differs between operating systems. `unix.rs` and `windows.rs` have the same items.

#![allow(unsafe_code)]

pub mod drivers;
#[cfg_attr(not(target_os = "linux"), path = "no_foreground.rs")]
mod foreground;
mod memory;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use foreground::{MemoryFile, exit_like, run_in_foreground, survive_file_size_limit};
pub use memory::free_memory;
pub use system::*;

use std::io::{Read, Write};

/// What a process reads from the other, and what it writes to it.
pub type Ends = (Box<dyn Read + Send>, Box<dyn Write + Send>);

pub struct Ended {
    pub status: std::process::ExitStatus,
    /// Whether something other than Ctrl-C asked this process to end meanwhile.
    pub was_terminated: bool,
}
