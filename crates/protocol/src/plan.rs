//! What `apply` puts in the place of which launches. `apply.json` stores it, so a change here needs a new format.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub kernels: Vec<TunedKernel>,
    /// Whether every launch is checked, and so none is replaced.
    pub checks_all: bool,
    /// Whether the kernels were tuned by a version whose winners are not to be trusted.
    pub is_outdated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TunedKernel {
    pub name: String,
    /// A hash of the source, headers and options that the program built it from.
    pub digest: String,
    pub device: String,
    pub driver: String,
    /// The options have no `-I`, since a replacement has its headers in it.
    pub options: String,
    pub tolerance: f64,
    pub parameters: Vec<Parameter>,
    /// The program's own sizes in the launch that was tuned. The last two are empty if it gave none.
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
    pub captured: Vec<CapturedTime>,
    /// Whether it saves far more than it costs to time the program's launches.
    #[serde(default)]
    pub is_worth_timing: bool,
    /// The fastest first. A launch gets the first that is right for it.
    pub replacements: Vec<Replacement>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    pub name: String,
    pub takes: Takes,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub enum Takes {
    Value,
    Local,
    Sampler,
    Buffer {
        is_written: bool,
        element_bytes: usize,
        numbers: Vec<Number>,
        #[serde(default)]
        leeway: Leeway,
    },
    Image {
        is_written: bool,
    },
}

/// What the original's own atomics leave open in a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Leeway {
    /// Whether a counter hands out its places, so that its elements are compared as a set.
    pub is_unordered: bool,
    /// Its integers may be off by this much, as those are that hold a sum of rounded floats.
    pub integer_slack: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Number {
    pub offset: usize,
    pub bytes: usize,
    pub is_float: bool,
}

/// The mean time of the captured launches that had one global size, without the first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CapturedTime {
    pub global: Vec<usize>,
    pub ns: u64,
    #[serde(default)]
    pub launches: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Replacement {
    pub speedup: f64,
    /// Format 1 lacks it.
    #[serde(default)]
    pub reorders_sums: bool,
    pub source: String,
    /// `None` if it is launched with the program's own sizes.
    pub range: Option<Range>,
    /// The arguments that are not the program's.
    pub given: Vec<Given>,
    pub needs: Vec<Need>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Range {
    pub axes: Vec<Axis>,
    /// It is empty if the driver chooses.
    pub local: Vec<usize>,
}

/// How one dimension of a launch follows from the user's own sizes, for any problem.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Axis {
    /// The user's dimension that it takes its size and offset from.
    pub from: usize,
    pub multiple: u64,
    /// The argument that is given the size, if the kernel allows rounding it up.
    pub guard: Option<usize>,
    /// Each work-item takes this many elements, so the size is divided by it.
    pub elements: u64,
    /// Each element gets this many work-items, so the size is multiplied by it.
    pub work_items: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub enum Given {
    Table { argument: usize, data: Vec<u8> },
    Local { argument: usize, bytes: usize },
}

/// What a launch must have for a replacement to be right.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub enum Need {
    /// The tuned launch's work-group size.
    Group,
    /// The tuned launch's global size and offset.
    Range,
    /// The tuned launch's offset.
    Offset,
    Multiple {
        dimension: usize,
        of: usize,
    },
    Value {
        argument: usize,
        bytes: Vec<u8>,
    },
    /// A buffer, an image or a `__local` argument has a size in this range. A null pointer has no bytes.
    Bytes {
        argument: usize,
        least: usize,
        most: usize,
    },
    /// No other argument reaches its memory.
    Unshared {
        argument: usize,
    },
    /// No other argument reaches its memory, but for those listed.
    ApartOrInPlace {
        argument: usize,
        alike: Vec<InPlace>,
    },
    Aligned {
        argument: usize,
        to: usize,
    },
}

/// This argument may be the very same buffer as another, if the values at each pair of positions are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InPlace {
    pub argument: usize,
    pub equal: Vec<[usize; 2]>,
}

/// What it costs to check a launch that writes so many bytes, which are copied and compared on the device. A small check
/// counts as free.
pub fn check_ns(written_bytes: usize) -> u64 {
    const CHEAP_BYTES: usize = 4 << 20;
    const BYTES_IN_A_NS: u64 = 8;
    if written_bytes <= CHEAP_BYTES { 0 } else { written_bytes as u64 / BYTES_IN_A_NS }
}

/// A check is made only while all checks cost no more than this part of what replacing saves.
pub const SAVING_FOR_CHECKS: u64 = 2;

impl Takes {
    pub fn is_written(&self) -> bool {
        matches!(self, Self::Buffer { is_written: true, .. } | Self::Image { is_written: true })
    }
}

impl Axis {
    pub fn unchanged(from: usize) -> Self {
        Self { from, multiple: 1, guard: None, elements: 1, work_items: 1 }
    }

    /// `None` if the program's size cannot be shared out among the work-items.
    pub fn size_for(&self, global: &[usize]) -> Option<usize> {
        let own = *global.get(self.from)? as u64;
        let rounded = own.checked_next_multiple_of(self.multiple)?;
        let is_whole = (rounded == own || self.guard.is_some()) && rounded.is_multiple_of(self.elements);
        (rounded / self.elements).checked_mul(self.work_items).filter(|_| is_whole)?.try_into().ok()
    }
}
