//! Times every path on the described table, against plain `__global const`.

use super::Args;
use crate::device::Device;
use crate::driver::Found;
use crate::measure::rounds::rounds;
use crate::measure::{Rig, Session, Sink};
use crate::plan::memory;
use crate::results::{Record, Samples, Settings, Status};
use crate::stats::{Estimate, Verdict, twin_gap};
use crate::units::Bytes;
use crate::workload::case::{Case, Operation, Pattern};
use crate::workload::path::{GLOBAL_CONST, Home, PATHS, Path, READ_ONLY_COPY, Route};
use crate::workload::tables::{check_limits, share_of};
use crate::workload::{Target, Workload};
use anyhow::{Result, anyhow};

/// A larger table takes too long to fill and check.
const LARGEST_MEASURED: Bytes = Bytes::gib(4);
/// Above this, launches are long enough for fewer rounds.
const LARGEST_WITH_ALL_ROUNDS: Bytes = Bytes::mib(64);

/// One path, with one pattern.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub path: &'static Path,
    pub pattern: Pattern,
    pub status: Status,
    pub reason: String,
    pub gb_per_s: Option<f64>,
    /// Of one launch.
    pub launch_speedup: Option<Estimate>,
    /// What the path costs once, beyond what `global-const` does.
    pub setup_ns: f64,
    /// Over all the launches, with the set-up.
    pub speedup: Option<Estimate>,
    pub verdict: Verdict,
}

pub struct Race {
    pub device: Device,
    pub measured_size: Bytes,
    /// Pattern by pattern, fastest first.
    pub candidates: Vec<Candidate>,
    /// How long a launch with `global-const` took, for each pattern.
    pub launch_ns: Vec<f64>,
    pub notes: Vec<String>,
    pub failed: bool,
}

impl Sink for Samples {
    fn record(&mut self, record: Record) -> Result<()> {
        self.add(record).map_err(|why| anyhow!(why))
    }
}

pub fn run(found: &Found, args: &Args) -> Result<Race> {
    let rig = Rig::open(found, args.device.deadline.timeout)?;
    let target = rig.target.clone();
    let max_memory_bytes = memory::max_for(&found.device, false, args.memory.max_memory);
    // One table for each route, and a twin.
    let fits =
        Bytes(share_of(max_memory_bytes).0 / 4).min(found.device.max_allocation_bytes).min(LARGEST_MEASURED);
    let (asked, size) = (args.whole(args.size), args.whole(args.size.min(Bytes(fits.0 / 1024 * 1024))));
    let mut notes = size_notes(args, &target, size);

    let mut plain_cases = Vec::new();
    for pattern in args.patterns() {
        let case = Case {
            element: args.element.element,
            loads_per_item: Some(args.loads),
            ..Case::read(GLOBAL_CONST, pattern, size)
        };
        plain_cases.push(match pattern {
            Pattern::Stride(elements) if Workload::untuned(case, &target, 0).is_err() => {
                notes.push(format!(
                    "The table is too short for a whole wave at {pattern}, so lanes wrap round to its start."
                ));
                Case { pattern: Pattern::WrappingStride(elements), ..case }
            }
            _ => case,
        });
    }
    // A path has to hold the table that was asked for, and not only the one that is measured.
    let unlimited = Target {
        device: Device { max_allocation_bytes: Bytes(u64::MAX), ..target.device.clone() },
        ..target
    };
    let refusal = |case: &Case| check_limits(&Case { size: asked, ..*case }, &unlimited).err();
    let on_paths = |plain: &Case| PATHS.iter().map(|&path| Case { path, ..*plain }).collect::<Vec<_>>();
    let mut cases: Vec<Case> =
        plain_cases.iter().flat_map(on_paths).filter(|case| refusal(case).is_none()).collect();
    cases.push(Case { twin: true, ..plain_cases[0] });
    cases.push(Case {
        operation: Operation::DeviceCopy,
        ..Case::read(READ_ONLY_COPY, Pattern::Consecutive, size.max(Bytes(4)))
    });

    let settings = Settings {
        quick: true,
        rounds: rounds(size > LARGEST_WITH_ALL_ROUNDS),
        max_memory_bytes,
        axes: Default::default(),
    };
    let mut session = Session::new(rig, &settings, fastrand::u32(..));
    let mut samples = Samples::new(cases.len());
    let numbered: Vec<(usize, Case)> = cases.iter().copied().enumerate().collect();
    let (reads, copy) = numbered.split_at(cases.len() - 1);
    session.build_ahead(cases.clone());
    session.start_batch(cases.clone());
    session.interleave(copy, &mut samples)?;
    session.interleave(reads, &mut samples)?;

    let log = |case: &Case| samples.case(cases.iter().position(|each| each == case)?);
    let twins = log(&cases[cases.len() - 2]).and_then(|twin| twin.speedup_over(log(&plain_cases[0])?));
    if let Some(twins) = twins.filter(|&twins| twin_gap(twins).is_some()) {
        notes.push(format!("Two identical cases differ ({twins}), so differences that small are unclear."));
    }
    let copy_ns = log(&copy[0].1)
        .and_then(|copy| copy.access_ns())
        .map(|ns| ns.median * asked.0 as f64 / size.0 as f64);
    let (mut candidates, mut launch_ns) = (Vec::new(), Vec::new());
    for (plain, pattern) in plain_cases.iter().zip(args.patterns()) {
        let plain_ns =
            log(plain).and_then(|log| log.launch_ns()).map(|ns| ns.median * asked.0 as f64 / size.0 as f64);
        launch_ns.extend(plain_ns);
        let first = candidates.len();
        for case in on_paths(plain) {
            let setup_ns = match (case.path.home, case.path.route) {
                (Home::Program, _) => session.build_time(&case).map(|time| time.as_nanos() as f64),
                (_, Route::Copy) => copy_ns,
                _ => Some(0.0),
            };
            let launch_speedup = log(&case).and_then(|subject| subject.speedup_over(log(plain)?));
            let speedup =
                launch_speedup.zip(setup_ns.zip(plain_ns)).map(|(speedup, (setup_ns, plain_ns))| {
                    with_setup(speedup, setup_ns / (plain_ns * args.launches as f64))
                });
            let state = log(&case).map(|log| (log.state.status, log.state.reason.clone()));
            let (status, reason) =
                state.unwrap_or_else(|| (Status::Unsupported, refusal(&case).unwrap_or_default()));
            candidates.push(Candidate {
                path: case.path,
                pattern,
                status,
                reason,
                gb_per_s: log(&case).and_then(|log| Some(log.gb_per_s()?.median)),
                launch_speedup,
                setup_ns: setup_ns.unwrap_or(0.0),
                speedup,
                verdict: Verdict::of(speedup, twins.filter(|_| case != *plain)),
            });
        }
        let median = |candidate: &Candidate| candidate.speedup.map_or(0.0, |speedup| speedup.median);
        candidates[first..].sort_by(|a, b| median(b).total_cmp(&median(a)));
    }
    notes.extend(samples.notes.iter().map(|note| note.text.clone()));
    Ok(Race {
        device: found.device.clone(),
        measured_size: size,
        candidates,
        launch_ns,
        notes,
        failed: samples.has_failure(),
    })
}

/// The speedup once a set-up is paid for, which takes `share` of the time of all the plain launches.
fn with_setup(speedup: Estimate, share: f64) -> Estimate {
    let net = |speedup: f64| 1.0 / (1.0 / speedup + share);
    Estimate { median: net(speedup.median), low: net(speedup.low), high: net(speedup.high), ..speedup }
}

fn size_notes(args: &Args, target: &Target, size: Bytes) -> Vec<String> {
    let mut notes = Vec::new();
    if size < args.whole(args.size) {
        let caches = if target.is_beyond_cache(size) {
            "That is still beyond every cache"
        } else {
            "A cache may hold that, so the advice may not carry over"
        };
        notes.push(format!(
            "A smaller table was measured, {} and not {}: memory and time allow no more. {caches}.",
            size.rounded(),
            args.size.rounded()
        ));
    } else if size < args.size {
        notes.push(format!("The table was rounded down to whole elements: {size}."));
    }
    if args.size > target.device.max_allocation_bytes {
        notes.push(format!(
            "The table is over the device's largest allocation of {}, so it has to be split.",
            target.device.max_allocation_bytes.rounded()
        ));
    }
    if matches!(args.pattern, Some(Pattern::Distinct(count)) if count > target.traits.wave_lanes) {
        notes.push(format!(
            "A wave has only {0} lanes here, so {0} distinct addresses were measured.",
            target.traits.wave_lanes
        ));
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_up_can_eat_the_gain() {
        let twice = Estimate::of([2.0; 9]).unwrap();
        assert_eq!(with_setup(twice, 0.0).median, 2.0);
        assert_eq!(with_setup(twice, 0.5).low, 1.0);
        assert_eq!(with_setup(twice, 1.5).high, 0.5);
    }
}
