//! Finds how data should get to a device: which routes copy it, which is fastest, and when a copy repays itself.

use super::words::{bound, times};
use crate::analysis::facts::{Contrast, Facts};
use base::stats::Verdict;
use base::text::count;
use base::units::Bytes;
use model::case::{Case, Operation, Pattern};
use model::path::{GLOBAL_CONST, Path};
use model::route::{ORDINARY, PINNED};

/// No link between a host and a device is this fast, so a mapping that would need it has copied nothing.
const FASTER_THAN_ANY_LINK_GB_PER_S: f64 = 500.0;
/// The copy of a smaller buffer is lost in the time that any mapping takes.
const SMALLEST_TELLING: Bytes = Bytes::mib(8);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mapping {
    CopiesNothing,
    Copies,
}

/// What the driver does when the host maps memory by a route. `None` if the cases that were timed cannot tell.
pub fn mapping(facts: &Facts, route: &Path) -> Option<Mapping> {
    let in_direction = |operation| {
        let cases = facts.cases().filter(|case| case.path == route && case.operation == operation);
        let times = cases.filter_map(|case| Some((case.size, facts.log(case)?.launch()?.mapping_ns?)));
        let (size, ns) = times.clone().max().filter(|&(size, _)| size >= SMALLEST_TELLING)?;
        let fixed_ns = times.min().filter(|&(smallest, _)| smallest < SMALLEST_TELLING).map(|(_, ns)| ns);
        let is_instant =
            (ns.saturating_sub(fixed_ns.unwrap_or(0)) as f64) < size.0 as f64 / FASTER_THAN_ANY_LINK_GB_PER_S;
        match is_instant {
            true => Some(Mapping::CopiesNothing),
            false => fixed_ns.map(|_| Mapping::Copies),
        }
    };
    match [Operation::ToDevice, Operation::ToHost].map(in_direction) {
        [Some(Mapping::Copies), _] | [_, Some(Mapping::Copies)] => Some(Mapping::Copies),
        [to_device, to_host] => to_device.and(to_host),
    }
}

/// A route against ordinary memory, in the largest transfer that was timed both ways.
pub fn largest_gain(facts: &Facts, route: &Path, operation: Operation) -> Option<Contrast> {
    let gains = facts.gains(|case| {
        (case.path == route && case.operation == operation).then_some(Case { path: ORDINARY, ..case })
    });
    gains.into_iter().max_by_key(|gain| gain.subject.size)
}

/// A kernel that reads mapped memory, against one that reads a copy on the device.
pub struct InPlace {
    /// How many times slower it is.
    pub cost: Contrast,
    pub repaid: Repaid,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repaid {
    /// The copy repays itself once kernels have read all of it this many times.
    From { reads: u64 },
    /// Reading in place is shown to be no slower.
    Never,
    /// The reads are too close to tell apart, but it would take at least this many.
    NotBefore { reads: u64 },
}

impl InPlace {
    /// `None` unless the route copies nothing, and a copy of that size was timed.
    pub fn of(facts: &Facts, route: &'static Path) -> Option<Self> {
        mapping(facts, route).filter(|&mapping| mapping == Mapping::CopiesNothing)?;
        let costs = facts.costs(|case| {
            (case.path == route && case.operation == Operation::Read)
                .then_some(Case { path: GLOBAL_CONST, ..case })
        });
        let cost = costs.into_iter().max_by_key(|cost| cost.subject.size)?;
        let copy_gb_per_s = |path| {
            let copy = Case {
                operation: Operation::ToDevice,
                ..Case::read(path, Pattern::Consecutive, cost.subject.size)
            };
            Some(facts.gb_per_s(copy)?.median)
        };
        let copy_ns_per_byte =
            1.0 / [PINNED, ORDINARY].into_iter().filter_map(copy_gb_per_s).reduce(f64::max)?;
        let reads = |slowdown: f64| (copy_ns_per_byte * cost.gb_per_s[1].median / (slowdown - 1.0)).max(1.0);
        let repaid = match Verdict::of(Some(cost.figure.inverse(1.0)), None) {
            Verdict::Slower => Repaid::From { reads: reads(cost.times()).ceil() as u64 },
            Verdict::Unclear if cost.figure.high > 1.0 => {
                Repaid::NotBefore { reads: reads(cost.figure.high) as u64 }
            }
            _ => Repaid::Never,
        };
        Some(Self { cost, repaid })
    }

    /// Says how fast kernels read such memory, and when a copy pays. It has no full stop.
    pub fn clause(&self) -> String {
        let reads = |reads: u64| count(reads as usize, "read");
        match self.repaid {
            Repaid::Never => "kernels read it in place as fast as a copy".into(),
            Repaid::From { reads: from } => format!(
                "kernels read it in place {} slower than a copy, which repays itself from {} of the data",
                times(self.cost.times()),
                reads(from)
            ),
            Repaid::NotBefore { reads: least } => format!(
                "kernels read it in place within {} of a copy's time, so a copy takes at least {} of the data to repay",
                bound(self.cost.figure.high),
                reads(least)
            ),
        }
    }
}
