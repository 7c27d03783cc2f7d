//! What the recorder tells us, as `recorder/journal.rs` writes it.

use crate::driver::clean_name;
use serde::{Deserialize, Deserializer};
use std::path::PathBuf;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Seen(Seen),
    Recorded(Recorded),
    Refused {
        key: u64,
        reason: String,
    },
    Built(Built),
    Replaced(Replaced),
    /// The first of a kernel's launches that `apply` left alone for one reason.
    Passed {
        key: u64,
        definition: u64,
        kernel: String,
        reason: String,
    },
    Differed {
        definition: u64,
        how: String,
    },
    /// Why a process went on without us.
    Stopped(String),
}

/// A build from source.
#[derive(Deserialize)]
pub struct Built {
    /// A hash of the text and its headers.
    pub source: u64,
    pub options: String,
    pub kernels: Vec<String>,
    pub ns: u64,
}

/// The first of a kernel's launches that had one replacement and one captured size, or a size that was not captured.
#[derive(Deserialize)]
pub struct Replaced {
    pub key: u64,
    pub definition: u64,
    pub kernel: String,
    pub captured_ns: Option<u64>,
}

/// A distinct launch, at its first time.
#[derive(Deserialize)]
pub struct Seen {
    pub key: u64,
    /// The same for the launches of one function in one build of a source.
    pub definition: u64,
    pub kernel: String,
    pub digest: String,
    pub has_any_size: bool,
    #[serde(deserialize_with = "device_name")]
    pub device: String,
    pub global: Vec<u64>,
    /// Each is empty if the program gave none.
    pub local: Vec<u64>,
    pub offset: Vec<u64>,
    pub arguments: Vec<SeenArgument>,
}

fn device_name<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(clean_name(&String::deserialize(from)?))
}

#[derive(Deserialize)]
pub struct SeenArgument {
    pub name: String,
    pub type_name: String,
    pub value: Value,
    pub is_shared: bool,
}

/// With OpenCL's own numbers for formats and modes.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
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
#[derive(Deserialize)]
pub struct Recorded {
    pub key: u64,
    pub source: String,
    pub options: String,
    pub folders: Vec<PathBuf>,
    pub headers: Vec<(PathBuf, String)>,
    /// By the position of the argument.
    pub data: Vec<(usize, Kept)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kept {
    /// Before the launch, and after it.
    Own(String, String),
    /// In the buffer of another argument, from an offset on.
    Within(usize, u64),
}
