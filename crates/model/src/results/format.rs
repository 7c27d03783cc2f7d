//! The lines of a results file. docs/results-format.md describes them for other programs.
//!
//! Every file that a release wrote must open in every later one: add fields only with a default,
//! and raise [`FORMAT_VERSION`] only together with a migration and a fixture.

use super::explanation::Explanation;
use super::outline::{Outline, Pair};
use crate::device::{Device, Measured, Traits};
use base::stats::Stopping;
use base::units::Bytes;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const FORMAT_VERSION: u32 = 1;

/// The first line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format_version: u32,
    pub tool_version: String,
    pub kernel_hash: String,
    /// RFC 3339, in UTC.
    pub started: String,
    pub device: Device,
    pub traits: Traits,
    /// Absent from the files of releases that took the driver's word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measured: Option<Measured>,
    pub settings: Settings,
    pub seed: u32,
    pub experiments: Vec<Outline>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub quick: bool,
    /// Every case gets this many.
    pub rounds: u32,
    /// Present if rounds go on from there until the verdicts are settled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub most_rounds: Option<u32>,
    pub max_memory_bytes: Bytes,
    /// The axes that `--set` replaced, with their values as understood.
    pub axes: BTreeMap<String, Vec<String>>,
    /// The regular expression that `cargo bench` chose its cases by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
}

impl Settings {
    pub fn stopping(&self) -> Stopping {
        if self.most_rounds.is_some() { Stopping::WhenSettled } else { Stopping::Fixed }
    }
}

/// Every later line. A case is named by its position among all the header's cases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Record {
    /// Replaces any earlier line for the case, and drops the samples taken so far.
    Case {
        case: usize,
        #[serde(flatten)]
        state: State,
    },
    /// One launch of each of these cases, in the order in which they ran.
    Round {
        cases: Vec<usize>,
        ns: Vec<u64>,
    },
    /// A winner that was picked from several, timed again: its speedup in each of the fresh rounds.
    Retimed {
        #[serde(flatten)]
        pair: Pair,
        speedups: Vec<f64>,
    },
    Note(Note),
    /// The load instructions of the kernels that an experiment timed.
    Explanation {
        experiment: String,
        #[serde(flatten)]
        explanation: Explanation,
    },
    /// Marks a complete run. `filtered`: a bench filter left cases out.
    End {
        #[serde(default)]
        filtered: bool,
    },
    #[serde(other)]
    Unknown,
}

/// How the note starts that a run leaves when its device is lost. It is part of the format.
pub const STOPPED_EARLY: &str = "The run stopped early";

/// Something that a reader should know, and that belongs to no one case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    /// Whether the driver failed.
    pub failure: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub status: Status,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The build log, or the end of a crashed driver's output.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub log: String,
    /// Present when the status is `measured`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch: Option<LaunchFacts>,
}

/// What one sample of a case timed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaunchFacts {
    pub timer: Timer,
    /// Loads or stores by work-items; for a buffer copy, the copies; for an empty kernel, its work-groups.
    pub accesses: u64,
    /// Delivered to work-items, stored by them, or copied. Only an empty kernel has none.
    pub bytes: Bytes,
    pub groups: u64,
    pub group_size: u32,
    pub unroll: u32,
    /// For a transfer that maps memory, this is the least time that mapping it took with no data touched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mapping_ns: Option<u64>,
}

impl LaunchFacts {
    /// What the speeds of two cases are compared by: their bytes, or the work-groups of an empty kernel.
    pub fn work(&self) -> u64 {
        if self.bytes.0 > 0 { self.bytes.0 } else { self.accesses }
    }

    /// A buffer copy is no kernel, and has no groups.
    pub fn is_buffer_copy(&self) -> bool {
        self.groups == 0
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Timer {
    Event,
    Host,
}

impl Timer {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Measured,
    Unsupported,
    BuildFailed,
    WrongResult,
    Error,
    Crashed,
    TimedOut,
}

impl Status {
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Measured | Self::Unsupported)
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}
