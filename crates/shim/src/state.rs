//! Files in `SIMULATED_STATE`, which all the workers of a run share with the test.

use std::env;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::PathBuf;

fn path(name: &str) -> PathBuf {
    PathBuf::from(env::var_os("SIMULATED_STATE").expect("SIMULATED_STATE is set")).join(name)
}

/// Adds to a file, and gives its length.
pub fn append(name: &str, text: &str) -> u64 {
    let mut file = File::options().create(true).append(true).open(path(name)).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file.stream_position().unwrap()
}

/// How often this has been called with this name, from 1.
pub fn count(name: &str) -> u64 {
    append(name, ".")
}

pub fn exists(name: &str) -> bool {
    path(name).exists()
}

/// Lets the test see that the process has ended.
pub fn note_process(id: u32) {
    append("processes", &format!("{id}\n"));
}
