//! What `capture` found.

use super::account::Account;
use super::profile::{CLEAR_GAIN, Profile};
use super::tuning::{Tuning, Variant};
use crate::refusal::Refusal;
use base::units::Bytes;
use protocol::refusal::NotRecorded;
use std::path::PathBuf;
use std::process::ExitStatus;

pub const PROFILE_FOLDER: &str = "profile";
/// Where a winner reorders sums, the search for exact ones has its files in this folder of the launch.
pub const EXACT_FOLDER: &str = "exact";

pub struct Captured {
    /// What the user would call the program. It has none of its arguments.
    pub program: String,
    /// The kernels that took longest come first.
    pub kernels: Vec<CapturedKernel>,
    /// If any are named, no other was recorded.
    pub named: Vec<String>,
    pub ran: Ran,
    pub account: Account,
    pub used: Bytes,
    /// So many of the last capture's folders were replaced. The `kept` ones hold edits or patches.
    pub replaced: usize,
    pub kept: Vec<PathBuf>,
}

/// How a program fared with the recorder in it.
pub struct Ran {
    /// How many processes loaded the recorder, and how many programs they built.
    pub processes: u64,
    pub programs: u64,
    /// Whether kernels of several queues may have run at once, which spoils the times that the driver gives.
    pub has_queues_side_by_side: bool,
    pub status: ExitStatus,
    /// Why a process went on without us.
    pub stops: Vec<String>,
}

/// A kernel function in one build of a source.
pub struct CapturedKernel {
    pub name: String,
    /// A hash of its source, headers and options. Empty if those are not known.
    pub digest: String,
    pub device: String,
    /// The launches that took longest come first.
    pub launches: Vec<DistinctLaunch>,
    pub profiled: Option<Profiled>,
    pub tuned: Option<Tuned>,
    pub left_out: Option<LeftOut>,
}

/// Why a kernel that was recorded did not get the profile or the search that was asked for.
#[derive(Clone, Copy, PartialEq)]
pub enum LeftOut {
    LittleTime,
    OutOfTime,
    Interrupted,
}

pub struct DistinctLaunch {
    pub launches: u64,
    pub total_ns: u64,
    /// A launch that is not the first takes this long.
    pub usual_ns: u64,
    pub global: Vec<u64>,
    /// It is empty if the driver chose.
    pub local: Vec<u64>,
    /// Whether it stands for launches that were not told apart, of which only the first is sure to have had that size.
    pub has_any_size: bool,
    pub file: Result<PathBuf, NotRecorded>,
}

pub struct Profiled {
    pub file: PathBuf,
    pub result: Result<Profile, String>,
}

/// What `tune` made of one of a kernel's launches.
pub struct Tuned {
    pub file: PathBuf,
    pub result: Result<Tuning, String>,
    /// Where a winner adds floats in another order, this is a second search without such steps.
    pub exact: Option<Tuning>,
    /// If there is a winner, what `apply` should save, or why it cannot be used.
    pub applied: Option<Result<Saving, Unusable>>,
}

#[derive(Clone, Copy, Default)]
pub struct Saving {
    pub exact_ns: f64,
    /// `--reorder-sums` saves this much in all.
    pub reordered_ns: f64,
}

/// Why `apply` cannot use a winner. A text is an argument's name.
pub enum Unusable {
    Source(Refusal),
    Headers,
    AsksForHeaders,
    OwnVariables,
    Prints,
    Rearranged(String),
    NewArgument(String),
    OnlyBuffers,
    Sizes,
    Unchecked,
}

impl Tuned {
    /// It gives `None` if the kernel could not be searched at all.
    pub fn searched(&self) -> Option<&Tuning> {
        self.result.as_ref().ok().filter(|tuning| tuning.findings.obstacle.is_none())
    }
}

impl CapturedKernel {
    pub fn total_ns(&self) -> f64 {
        self.launches.iter().map(|each| each.total_ns as f64).sum()
    }

    pub fn count(&self) -> u64 {
        self.launches.iter().map(|each| each.launches).sum()
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.launches.iter().flat_map(|each| &each.file)
    }

    /// The launch file that its page stands beside: the one that was tuned, or else its longest.
    pub fn main_file(&self) -> Option<&PathBuf> {
        self.tuned.as_ref().map(|tuned| &tuned.file).or(self.files().next())
    }

    /// Its own profile, or else the one that its search took.
    pub fn profile(&self) -> Option<&Profile> {
        let of_search = || self.tuned.as_ref()?.result.as_ref().ok()?.findings.profile.as_ref();
        self.profiled.as_ref().and_then(|profiled| profiled.result.as_ref().ok()).or_else(of_search)
    }

    /// The device time that its profile gives hope of saving. Without one, that is half.
    pub fn possible_saving_ns(&self) -> f64 {
        let speedup = match self.profile() {
            Some(profile) if profile.has_nothing_to_gain() => 1.0,
            Some(profile) => profile.largest_gain().max(CLEAR_GAIN),
            None => 2.0,
        };
        self.total_ns() * (1.0 - 1.0 / speedup)
    }

    pub fn tuning(&self) -> Option<&Tuning> {
        self.tuned.as_ref()?.searched()
    }
}

impl Captured {
    pub fn total_ns(&self) -> f64 {
        self.kernels.iter().map(CapturedKernel::total_ns).sum()
    }

    pub fn launches(&self) -> u64 {
        self.kernels.iter().map(CapturedKernel::count).sum()
    }

    /// Whether the program did any work with OpenCL.
    pub fn has_account(&self) -> bool {
        self.launches() + self.account.transfer_count() + self.account.builds + self.account.buffers > 0
    }

    pub fn is_tuned(&self) -> bool {
        self.kernels.iter().any(|kernel| kernel.tuned.is_some())
    }

    pub fn applied_saving(&self) -> Saving {
        let tuned = self.kernels.iter().flat_map(|kernel| &kernel.tuned);
        tuned.flat_map(|tuned| &tuned.applied).flatten().fold(Saving::default(), |sum, own| Saving {
            exact_ns: sum.exact_ns + own.exact_ns,
            reordered_ns: sum.reordered_ns + own.reordered_ns,
        })
    }

    /// The device time that the drop-in changes save, and that the best changes do.
    pub fn saved_ns(&self) -> [f64; 2] {
        let mut saved = [0.0; 2];
        for kernel in &self.kernels {
            let Some(tuning) = kernel.tuning() else { continue };
            let speedups = [tuning.drop_in().and_then(Variant::overall_speedup), tuning.best_speedup()];
            for (sum, speedup) in saved.iter_mut().zip(speedups) {
                *sum += kernel.total_ns() * (1.0 - 1.0 / speedup.unwrap_or(1.0));
            }
        }
        saved
    }
}
