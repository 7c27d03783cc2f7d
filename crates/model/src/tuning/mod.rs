//! What `tune` found. The code calls a launch with some steps applied a candidate, and the output a variant.

mod checks;
mod corrections;
mod step;

pub use checks::*;
pub use step::*;

use super::device::Device;
use super::profile::Profile;
use super::results::{Status, Timer};
use crate::refusal::Refusal;
use crate::source_file::SourceFile;
use base::stats::{Estimate, Verdict};
use protocol::plan::{Axis, Leeway};
use std::collections::BTreeMap;
use std::time::Duration;

pub struct Tuning {
    pub device: Device,
    pub file: String,
    /// It is empty if the source could not be followed.
    pub files: Vec<SourceFile>,
    pub kernel: String,
    pub launch: LaunchOutline,
    /// Each comes with whether the kernel writes it.
    pub arguments: Vec<(BoundArgument, bool)>,
    pub tolerance: f64,
    pub is_cold: bool,
    pub timer: Timer,
    /// It is taken from the last rounds, which are those of the last winner if there is one.
    pub original: Measurement,
    /// Combinations that do not apply, or that the search never reached, are left out.
    pub variants: Vec<Variant>,
    pub not_tried: Vec<NotTried>,
    pub findings: Findings,
    pub doubts: Doubts,
    pub elapsed: Duration,
    /// Building the original took this long.
    pub build_time: Duration,
}

/// What a search leaves, beside the measurements of its candidates.
pub struct Findings {
    pub obstacle: Option<Obstacle>,
    pub replay: Replay,
    /// Oclgrind ran the original, unless it is not installed.
    pub oclgrind: Option<OclgrindRun>,
    pub ending: Ending,
    /// Timed only if nothing gains.
    pub empty_launch_ns: Option<u64>,
    /// About how long the original's first launch took.
    pub first_ns: u64,
    /// Whether the search ended because the kernel, or a winner, moves its bytes as fast as the device can.
    pub is_at_bandwidth: bool,
    /// The original's profile is kept if nothing gains, or if the winners leave a problem.
    pub profile: Option<Profile>,
    /// Where no output can be compared, these changes of the launch alone were only timed. They are never applied.
    pub unchecked: Vec<(Step, Estimate)>,
    /// Each argument's output was compared with this much leeway.
    pub leeways: Vec<Leeway>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Complete,
    OutOfTime,
    Interrupted,
    /// Nothing was launched, and each step stands alone.
    DryRun,
}

/// What may limit the trust in a result.
pub struct Doubts {
    /// How the kernel as written is past the device's limits for constant data.
    pub constant_excess: Option<String>,
    /// How the driver cut a long loop short.
    pub loop_limit: Option<String>,
    /// What the driver got over, each with its cause.
    pub recovered: Vec<(String, String)>,
    /// Whether the original's output has varied, though only within the tolerance.
    pub is_noisy: bool,
    /// Why event times were scaled.
    pub scaling: Option<String>,
    /// Why they were not used.
    pub timer_complaint: Option<String>,
}

#[derive(serde::Serialize)]
pub struct LaunchOutline {
    pub global: Vec<u64>,
    pub local: Option<Vec<u64>>,
    pub offset: Option<Vec<u64>>,
    pub defines: BTreeMap<String, i64>,
    pub axes: Vec<Axis>,
    pub new_arguments: Vec<BoundArgument>,
    pub layouts: Vec<Rearrangement>,
    /// Each `__local` argument has its size here.
    pub local_bytes: BTreeMap<String, u64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Measurement {
    pub ns: Option<Estimate>,
    pub speedup: Option<Estimate>,
    /// The speedup of the original's twin, if that was in the same rounds.
    pub twins: Option<Estimate>,
}

impl Measurement {
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.speedup, self.twins)
    }
}

pub struct Variant {
    pub steps: Vec<Step>,
    pub status: Status,
    /// Why it was not measured.
    pub reason: String,
    pub refusal: Option<Refusal>,
    pub measurement: Measurement,
    pub launch: LaunchOutline,
    pub buffers: Vec<VariedBuffer>,
    pub promises: Vec<Promise>,
    pub host_changes: Vec<HostChange>,
    pub patch: Option<Patch>,
    /// The patch takes effect only in builds that meet this condition, and leaves the others as they were.
    pub only_if: Option<String>,
    /// The kernel's file, any headers that changed, and the data of new arguments. Only a winner has them.
    pub files: Vec<(String, Vec<u8>)>,
    /// The text that was timed, with its headers in it. Only a winner has it.
    pub whole_source: Option<String>,
    /// Only a variant that is recommended has this.
    pub confirmation: Option<Confirmation>,
}

/// How a buffer that a step is about is declared and made.
#[derive(serde::Serialize)]
pub struct VariedBuffer {
    pub argument: String,
    pub path: String,
    pub declaration: String,
    pub buffer: &'static str,
}

pub struct Patch {
    pub text: String,
    /// Each file's hunks are in that file's encoding.
    pub bytes: Vec<u8>,
    /// Whether the bytes are free of control characters that a terminal might obey.
    pub is_harmless: bool,
    /// Both removed and added lines count.
    pub changed_lines: usize,
}

/// What fresh rounds and harder checks showed of a winner.
#[derive(Clone)]
pub struct Confirmation {
    /// It is this much faster than the drop-in winner, if it had to beat one.
    pub further: Option<Estimate>,
    /// Its steps, each with the speedup over the original once it and those before it are applied, if that could be timed.
    pub ladder: Vec<(Step, Option<Estimate>)>,
    pub checks: Vec<Check>,
    pub oclgrind: Option<OclgrindRun>,
    /// How long the device takes to put its rearranged buffers in their order.
    pub conversion_ns: Option<f64>,
    pub passed_over: Option<PassedOver>,
    /// So many of the first steps of the ladder change only the launch.
    pub launch_steps: usize,
    /// Its speedups on a captured kernel's other launches, by their files.
    pub elsewhere: Vec<(std::path::PathBuf, Estimate)>,
    /// Its speedup over those launches and the tuned one together, by their time in the program.
    pub overall: Option<f64>,
}

/// A faster variant than a winner, which asks much more of the user.
#[derive(Clone)]
pub struct PassedOver {
    pub steps: Vec<Step>,
    /// The search measured this speed-up.
    pub speedup: f64,
    pub changed_lines: usize,
}

impl Variant {
    pub fn is_drop_in(&self) -> bool {
        self.steps.iter().all(|step| step.rewrite.is_drop_in)
    }

    pub fn reorders_sums(&self) -> bool {
        self.steps.iter().any(Step::reorders_sums)
    }

    /// The other captured launches on which a winner was shown to be slower.
    pub fn losses(&self) -> impl Iterator<Item = &(std::path::PathBuf, Estimate)> {
        self.confirmation.iter().flat_map(|own| &own.elsewhere).filter(|(_, speedup)| speedup.high < 1.0)
    }

    pub fn speedup(&self) -> Option<f64> {
        Some(self.measurement.speedup?.median)
    }

    /// What the program gains: over all its launches of the kernel, if there are several.
    pub fn overall_speedup(&self) -> Option<f64> {
        self.confirmation.as_ref().and_then(|own| own.overall).or(self.speedup())
    }

    pub fn changes_only_launch(&self) -> bool {
        self.patch.is_none() && self.host_changes.iter().any(|change| matches!(change, HostChange::Sizes))
    }
}

impl Tuning {
    pub fn drop_in(&self) -> Option<&Variant> {
        self.variants.iter().find(|variant| variant.confirmation.is_some() && variant.is_drop_in())
    }

    pub fn with_host_changes(&self) -> Option<&Variant> {
        self.variants.iter().find(|variant| variant.confirmation.is_some() && !variant.is_drop_in())
    }

    /// A change of the launch alone comes first, and otherwise the drop-in winner.
    pub fn winners(&self) -> impl Iterator<Item = (&Variant, &Confirmation)> {
        let mut both = [self.drop_in(), self.with_host_changes()];
        both.sort_by_key(|winner| !winner.is_some_and(Variant::changes_only_launch));
        both.into_iter().flatten().filter_map(|variant| Some((variant, variant.confirmation.as_ref()?)))
    }

    /// The largest speedup of a winner, over all the kernel's launches.
    pub fn best_speedup(&self) -> Option<f64> {
        self.winners().filter_map(|(winner, _)| winner.overall_speedup()).reduce(f64::max)
    }

    pub fn timed_variants(&self) -> usize {
        self.variants.iter().filter_map(Variant::speedup).count()
    }
}
