//! What the recorder tells the command, in lines of JSON.

use crate::refusal::{NotRecorded, Passed};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub enum Line {
    Seen(Seen),
    Recorded(Recorded),
    NotRecorded(u64, NotRecorded),
    Built(Built),
    Replaced(Replaced),
    LeftAlone(LeftAlone),
    Differed { definition: u64, how: String },
    Stopped(String),
}

#[derive(Serialize, Deserialize)]
pub struct Built {
    /// A hash of the text and its headers.
    pub source: u64,
    pub options: String,
    pub kernels: Vec<String>,
    pub ns: u64,
}

/// The first of a kernel's launches that had one replacement and one captured size, or a size that was not captured.
#[derive(Serialize, Deserialize)]
pub struct Replaced {
    pub key: u64,
    pub definition: u64,
    pub kernel: String,
    pub captured_ns: Option<u64>,
}

/// The first of a kernel's launches that `apply` left alone for one reason.
#[derive(Serialize, Deserialize)]
pub struct LeftAlone {
    pub key: u64,
    pub definition: u64,
    pub kernel: String,
    pub parameters: Vec<String>,
    pub why: Passed,
}

/// A distinct launch, at its first time.
#[derive(Serialize, Deserialize)]
pub struct Seen {
    pub key: u64,
    /// All launches of one function in one build of a source share this number.
    pub definition: u64,
    pub kernel: String,
    pub digest: String,
    pub has_any_size: bool,
    pub device: String,
    pub global: Vec<u64>,
    /// Each is empty if the program gave none.
    pub local: Vec<u64>,
    pub offset: Vec<u64>,
    pub arguments: Vec<SeenArgument>,
}

#[derive(Serialize, Deserialize)]
pub struct SeenArgument {
    pub name: String,
    pub type_name: String,
    pub value: Value,
    pub is_shared: bool,
}

/// Formats and modes have OpenCL's own numbers.
#[derive(Serialize, Deserialize, PartialEq)]
pub enum Value {
    Unknown,
    Null,
    Bytes(Vec<u8>),
    Local(u64),
    Sampler([u32; 3]),
    Buffer(u64),
    Image { format: [u32; 2], size: [u64; 3] },
}

/// The files of a launch, by their names in the data folder.
#[derive(Serialize, Deserialize)]
pub struct Recorded {
    pub key: u64,
    /// A program that was linked has several.
    pub units: Vec<RecordedUnit>,
    /// The data of each buffer and image, with the argument's position.
    pub data: Vec<(usize, Kept)>,
}

#[derive(Serialize, Deserialize)]
pub struct RecordedUnit {
    pub source: String,
    pub options: String,
    pub folders: Vec<PathBuf>,
    pub headers: Vec<(PathBuf, String)>,
}

#[derive(Serialize, Deserialize)]
pub enum Kept {
    Own { before: String, after: String },
    Within { argument: usize, offset: u64 },
}
