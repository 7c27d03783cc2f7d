//! What `advise` is asked, and what it found.

pub mod choice;

use super::case::{Element, GroupShape, Pattern};
use super::device::Device;
use super::path::Path;
use super::results::Status;
use base::stats::{Estimate, Verdict};
use base::units::Bytes;

const MAIN_PATTERNS: [Pattern; 3] = [Pattern::Same, Pattern::Consecutive, Pattern::Random];

/// The table that the user describes, and how it is used.
pub struct Description {
    pub size: Bytes,
    pub type_name: String,
    /// What is loaded in the type's place: unsigned integers of the same size.
    pub element: Element,
    pub pattern: Option<Pattern>,
    pub launches: u64,
    pub loads_per_item: u32,
    /// One launch has this many work-items. With `None`, it fills the device.
    pub work_items: Option<u32>,
    /// Only a two-dimensional pattern has this.
    pub group: Option<GroupShape>,
    /// A kernel with one element for each work-item has this many in a work-group, if the user said so.
    pub group_size: Option<u32>,
}

impl Description {
    pub fn patterns(&self) -> Vec<Pattern> {
        self.pattern.map_or(MAIN_PATTERNS.into(), |pattern| vec![pattern])
    }

    pub fn is_2d(&self) -> bool {
        self.pattern.is_some_and(Pattern::is_2d)
    }

    pub fn is_one_element(&self) -> bool {
        self.pattern.is_some_and(Pattern::is_one_element)
    }

    pub fn whole(&self, size: Bytes) -> Bytes {
        Bytes(size.0 - size.0 % self.element.bytes())
    }
}

#[derive(Clone, Debug)]
pub struct PathResult {
    pub path: &'static Path,
    pub pattern: Pattern,
    pub status: Status,
    pub reason: String,
    pub gb_per_s: Option<f64>,
    pub launch_speedup: Option<Estimate>,
    /// What the path costs once, beyond what `global-const` does.
    pub setup_ns: f64,
    /// After this many launches the gains add up to the set-up. `None` without both.
    pub launches_to_repay: Option<u64>,
    /// This speed-up is over all the launches, and includes the set-up.
    pub speedup: Option<Estimate>,
    pub verdict: Verdict,
}

/// One way to launch a kernel that has no loop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LaunchResult {
    /// Each work-item takes this much, in one load.
    pub element_bytes: u64,
    pub group_size: u32,
    pub gb_per_s: f64,
    /// It is taken over the launch as it is.
    pub speedup: Estimate,
    pub verdict: Verdict,
}

pub struct LaunchRanking {
    pub own: LaunchResult,
    pub choice: LaunchResult,
    /// They are in order of their elements' sizes.
    pub results: Vec<LaunchResult>,
}

pub struct Ranking {
    pub device: Device,
    pub measured_size: Bytes,
    /// Pattern by pattern, fastest first.
    pub results: Vec<PathResult>,
    /// How long a launch with `global-const` took, for each pattern.
    pub launch_ns: Vec<f64>,
    /// `None` if the table as it is has no figure, or has failed.
    pub choice: Option<&'static Path>,
    /// Only a kernel with one element for each work-item has this.
    pub launches: Option<LaunchRanking>,
    pub notes: Vec<String>,
    pub failed: bool,
}
