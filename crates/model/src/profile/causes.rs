//! The one account of a launch's time, which `profile` and `tune` both tell from.

use super::{Diagnosis, Place, Problem, Profile, ProfiledAccess};
use base::units::Bytes;

/// A smaller gain is not worth a change.
pub const LEAST_GAIN: f64 = 1.1;
/// "Nothing to gain" means that timing shows less than this to be had. An estimate has to reach it too.
pub const CLEAR_GAIN: f64 = 1.25;
/// Within this factor of an empty launch, launching takes most of the time.
const NEAR_EMPTY: f64 = 2.0;

/// What a cure gains on the device that was timed. It is never under 1.
#[derive(Clone, Debug)]
pub struct Cost {
    pub speedup: f64,
    /// What curing it gains once the others are cured, which may hide it until then.
    pub speedup_after_others: Option<f64>,
    /// Whether the speedup is what is left to gain once a costlier problem is cured.
    pub is_remainder: bool,
    pub basis: Experiment,
}

/// What was timed against the kernel.
#[derive(Clone, Debug, PartialEq)]
pub enum Experiment {
    /// It does the same work without the problem, and its output is wrong.
    StandIn,
    /// These steps of `tune` were really taken.
    Cure(String),
}

#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Untimed {
    /// The values would be wrong, and this line takes an address, a loop or a branch from them.
    Steers(Place),
    /// No experiment stands for the cure.
    NoIdealForm,
    /// It is counted for another GPU than the one at hand.
    OtherDevice,
    TooMany,
    TooNoisy,
    Failed(String),
}

/// A problem of the launch's shape, or of what the compiler made of the kernel.
#[derive(Clone, Debug)]
pub struct LaunchDiagnosis {
    pub sign: Sign,
    pub place: Option<Place>,
    pub variable: Option<String>,
    /// Whether the counts alone are enough to name it.
    pub is_plain: bool,
    pub cost: Result<Cost, Untimed>,
}

/// What was counted, or reported.
#[derive(Clone, Debug, PartialEq)]
pub enum Sign {
    SmallGroups,
    /// A work-item moves this much at a time.
    Narrow(Bytes),
    FewWorkItems,
    /// Each work-group has this much, and the traced ones use that much.
    LocalMemory {
        reserved: Bytes,
        used: Bytes,
    },
    /// The source asks for loops to be unrolled, which takes registers.
    Unrolled,
    /// These are the loop iterations of a work-item.
    Uneven {
        most: f64,
        mean: f64,
    },
    /// It says who reports how much.
    Spills(String),
}

/// What is left when no problem can be cured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Bound {
    Launch,
    Bandwidth,
    Arithmetic,
    Latency,
}

/// The launch and the experiments that bound it, in nanoseconds. One that was not timed is `None`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Times {
    pub launch_ns: f64,
    /// This launch has one work-group that does nothing.
    pub empty_ns: Option<f64>,
    /// This one has all the work-groups, and they do nothing.
    pub starts_ns: Option<f64>,
    /// This one reads as many bytes as the kernel has to move, and does nothing else.
    pub plain_read_ns: Option<f64>,
    /// This is the kernel with its loads served by the nearest cache, if little other traffic is left in it.
    pub arithmetic_ns: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Cause<'a> {
    /// It comes with its costliest access.
    Access(&'a Diagnosis, &'a ProfiledAccess),
    Launch(&'a LaunchDiagnosis),
    Bound(Bound),
}

impl Cost {
    pub fn new(speedup: f64, basis: Experiment) -> Self {
        Self { speedup: speedup.max(1.0), speedup_after_others: None, is_remainder: false, basis }
    }

    /// A stand-in only estimates a cure.
    pub fn is_worth_a_change(&self) -> bool {
        self.largest() >= if self.basis == Experiment::StandIn { CLEAR_GAIN } else { LEAST_GAIN }
    }

    pub fn largest(&self) -> f64 {
        self.speedup.max(self.speedup_after_others.unwrap_or(0.0))
    }

    /// Leaves out the part of its gain that another cure has too.
    pub fn after(self, other_speedup: f64) -> Self {
        Self { is_remainder: true, ..Self::new(self.speedup / other_speedup, self.basis) }
    }

    /// Takes the place of what is known of a problem, unless that is a larger gain.
    pub fn raise(self, known: &mut Result<Self, Untimed>) {
        if !known.as_ref().is_ok_and(|known| known.speedup >= self.speedup) {
            *known = Ok(self);
        }
    }
}

impl Sign {
    pub fn problem(&self) -> Problem {
        match self {
            Self::SmallGroups => Problem::SmallGroups,
            Self::Narrow(_) => Problem::Narrow,
            Self::FewWorkItems => Problem::FewWorkItems,
            Self::LocalMemory { .. } | Self::Unrolled => Problem::FewResident,
            Self::Uneven { .. } => Problem::Uneven,
            Self::Spills(_) => Problem::Scratch,
        }
    }
}

impl LaunchDiagnosis {
    pub fn is_serious(&self) -> bool {
        self.cost.as_ref().map_or(self.is_plain, Cost::is_worth_a_change)
    }
}

impl Times {
    /// No cure makes the launch shorter than this.
    pub fn floor_ns(&self) -> Option<f64> {
        self.plain_read_ns.into_iter().chain(self.empty_ns).reduce(f64::max)
    }

    pub fn share(&self, part_ns: Option<f64>) -> Option<f64> {
        part_ns.map(|ns| (ns / self.launch_ns).min(1.0))
    }

    /// Whether so little is left beside this part that no change to the rest gains clearly.
    pub fn is_nearly_all(&self, part_ns: Option<f64>) -> bool {
        part_ns.is_some_and(|ns| self.launch_ns < CLEAR_GAIN * ns)
    }

    pub fn bound(&self) -> Bound {
        if self.empty_ns.is_some_and(|ns| self.launch_ns < NEAR_EMPTY * ns) {
            Bound::Launch
        } else if self.is_nearly_all(self.plain_read_ns) {
            Bound::Bandwidth
        } else if self.is_nearly_all(self.starts_ns) {
            Bound::Launch
        } else if self.is_nearly_all(self.arithmetic_ns) {
            Bound::Arithmetic
        } else {
            Bound::Latency
        }
    }
}

impl<'a> Cause<'a> {
    pub fn problem(self) -> Option<Problem> {
        match self {
            Self::Access(diagnosis, _) => Some(diagnosis.problem),
            Self::Launch(diagnosis) => Some(diagnosis.sign.problem()),
            Self::Bound(_) => None,
        }
    }

    pub fn cost(self) -> Option<&'a Cost> {
        match self {
            Self::Access(diagnosis, _) => diagnosis.cost.as_ref().ok(),
            Self::Launch(diagnosis) => diagnosis.cost.as_ref().ok(),
            Self::Bound(_) => None,
        }
    }

    pub fn place(self) -> Option<Place> {
        match self {
            Self::Access(_, access) => Some(access.whereabouts.place),
            Self::Launch(diagnosis) => diagnosis.place,
            Self::Bound(_) => None,
        }
    }

    pub fn variable(self) -> Option<&'a str> {
        match self {
            Self::Access(diagnosis, _) => Some(&diagnosis.variable),
            Self::Launch(diagnosis) => diagnosis.variable.as_deref(),
            Self::Bound(_) => None,
        }
    }
}

impl Profile {
    /// The costliest comes first. For another GPU nothing is timed, so there what idles most of the device leads.
    pub fn causes(&self) -> Vec<Cause<'_>> {
        let of_launch = self.launch_diagnoses.iter().filter(|each| each.is_serious()).map(Cause::Launch);
        let of_accesses = self.serious().map(|(diagnosis, access)| Cause::Access(diagnosis, access));
        let mut causes = Vec::from_iter(of_launch.chain(of_accesses));
        if !self.is_for_this_device() {
            causes.sort_by_key(|&cause| !self.idles_device(cause));
            causes.sort_by_key(|&cause| cause.problem() == Some(Problem::Narrow));
            return causes;
        }
        // What could not be timed may cost anything, so it comes before what is shown to cost little.
        let gain = |cause: &Cause| cause.cost().map_or(CLEAR_GAIN, Cost::largest);
        causes.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
        if !causes.iter().any(|cause| cause.cost().is_some_and(|cost| cost.largest() >= CLEAR_GAIN)) {
            let bound = self.times.bound();
            let place = if bound == Bound::Latency { causes.len() } else { 0 };
            causes.insert(place, Cause::Bound(bound));
        }
        causes
    }

    fn idles_device(&self, cause: Cause) -> bool {
        match cause {
            Cause::Launch(LaunchDiagnosis { sign: Sign::FewWorkItems, .. }) => {
                self.work_items < self.gpu.fewest_work_items() / 4
            }
            cause => matches!(cause, Cause::Launch(_)),
        }
    }

    /// The most that any one cure was timed to gain.
    pub fn largest_gain(&self) -> f64 {
        let causes = self.causes();
        causes
            .iter()
            .filter_map(|cause| cause.cost())
            .chain(&self.other_gain)
            .map(Cost::largest)
            .fold(1.0, f64::max)
    }

    pub fn has(&self, problem: Problem) -> bool {
        self.causes().iter().any(|cause| cause.problem() == Some(problem))
    }

    /// Whether a timing shows that no change to the use of memory gains clearly.
    pub fn has_nothing_to_gain(&self) -> bool {
        let parts = [self.times.floor_ns(), self.times.arithmetic_ns];
        matches!(self.causes().first(), Some(Cause::Bound(_)))
            && parts.into_iter().any(|part| self.times.is_nearly_all(part))
            && self.other_gain.as_ref().is_none_or(|gain| gain.speedup < CLEAR_GAIN)
    }
}
