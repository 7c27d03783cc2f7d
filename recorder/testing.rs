//! What the unit tests share.

use crate::arguments::{Memory, Value};
use std::path::{Path, PathBuf};
use std::{env, fs, io, process, thread};

pub struct TempDir(PathBuf);

/// A folder for this test, which is removed with the value.
pub fn tempdir() -> io::Result<TempDir> {
    let path = env::temp_dir().join(format!("recorder-{}-{:?}", process::id(), thread::current().id()));
    fs::create_dir(&path).map(|()| TempDir(path))
}

impl TempDir {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TempDir {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).unwrap();
    }
}

pub fn buffer(root: usize, start: usize, bytes: usize) -> Value {
    Value::Memory(Memory { handle: root + start, serial: 0, host: None, root, start, bytes, image: None })
}

pub fn number(value: u32) -> Value {
    Value::Bytes(value.to_ne_bytes().into())
}
