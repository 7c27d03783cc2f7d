//! All that differs between operating systems.

#![allow(unsafe_code)]

#[cfg_attr(not(target_os = "linux"), path = "no_foreground.rs")]
mod foreground;

pub use foreground::{MemoryFile, exit_like, run_in_foreground, survive_file_size_limit};

/// How a program in the foreground ended.
pub struct Ended {
    pub status: std::process::ExitStatus,
    /// Whether something other than Ctrl-C asked this process to end meanwhile.
    pub was_terminated: bool,
}
