//! Why `capture` does not record a launch, and why `apply` does not replace one. A variant's name is its code in JSON.

use serde::{Deserialize, Serialize};

/// Why a launch could not be replayed, whatever its data.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Refusal {
    LeftOut,
    Binary,
    SpirV,
    BuiltIn,
    DiffersByDevice,
    HeaderInDoubt,
    OldDriver,
    NotDescribed,
    DeviceQueue,
    SharedVirtualMemory,
    UnifiedMemory,
    DeviceAddress,
    ExecInfo,
    NotSet,
    NotCopied,
    Empty,
    Enough,
}

/// Why a launch has no launch file. A number is the driver's error, and a text is the system's or an argument's name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NotRecorded {
    OverLimit,
    NoHostMemory,
    NoDeviceMemory,
    CopyRefused(i32),
    LaunchRefused(i32),
    LaunchFailed(i32),
    BehindUserEvent,
    Crowded,
    SharedImage,
    EndedFirst,
    NotWritten(String),
    UnknownValue(String),
    UnknownSampler(String),
    UnknownImage(String),
    #[serde(untagged)]
    Refused(Refusal),
}

/// Why a launch runs as the program asked under `apply`. An argument is given by its position.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Passed {
    NotTuned,
    Outdated,
    ReordersSums,
    OtherBuild,
    OtherDevice,
    NotBuilt,
    Task,
    OtherGroup,
    OtherRange,
    NoMultiple {
        dimension: usize,
        of: usize,
    },
    OtherValue(usize),
    OtherSize(usize),
    Shared(usize),
    Misaligned(usize, usize),
    Sizes,
    LaunchRefused,
    /// The winner ran too, on copies.
    Checked,
    /// It would need a check, and checks have taken their share.
    Unchecked,
    /// It would need a check, which would cost too much of what is saved.
    NotRepaid,
    Differed,
    MayNotWait,
    NotCompared,
    /// The original's own runs differ.
    Varies,
    #[serde(untagged)]
    Unknown(Refusal),
}
