//! In place of `foreground.rs` on the systems where `capture` does not work.

use super::Ended;
use std::io::{self, ErrorKind::Unsupported};
use std::path::PathBuf;
use std::process::{self, Command, ExitStatus};

pub struct MemoryFile {
    pub path: PathBuf,
}

impl MemoryFile {
    pub fn holding(_: &[u8]) -> io::Result<Self> {
        Err(Unsupported.into())
    }
}

pub fn survive_file_size_limit() {}

pub fn run_in_foreground(_: &mut Command) -> io::Result<Ended> {
    Err(Unsupported.into())
}

pub fn exit_like(status: ExitStatus) -> ! {
    process::exit(status.code().unwrap_or(1))
}
