//! Times variants against the original and its twin, in shuffled rounds.

use super::bench::Bench;
use super::reference::original_failed;
use super::variant::Variant;
use crate::driver::clock::Clock;
use crate::driver::{Fault, Timing};
use crate::measure::rounds::{FULL_ROUNDS, QUICK_ROUNDS, shuffled};
use crate::stats::{Estimate, Verdict};
use anyhow::Result;

/// A short kernel is launched up to this often for one sample, which averages out the timer's tick.
/// Each launch is timed alone, since the buffers are restored in between.
const MOST_LAUNCHES: u64 = 64;
/// In a launch this long, what the variant before it left in the caches does not count.
const LONG_LAUNCH_NS: u64 = 50_000_000;
/// Rounds that take longer than this are fewer.
const LONG_ROUND_NS: u64 = 1_000_000_000;

/// The time of one launch in each round.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Samples {
    pub ns: Vec<f64>,
}

impl Samples {
    pub fn median_ns(&self) -> Option<f64> {
        Estimate::of(self.ns.iter().copied()).map(|estimate| estimate.median)
    }

    /// `control` must come from the same rounds.
    pub fn speedup_over(&self, control: &Self) -> Option<Estimate> {
        Estimate::speedup(self.ns.iter().copied().zip(control.ns.iter().copied()))
    }
}

/// What a set of rounds measured every variant against.
#[derive(Clone, Debug, Default)]
pub struct Control {
    pub original: Samples,
    pub twin: Samples,
}

impl Control {
    pub fn twins(&self) -> Option<Estimate> {
        self.twin.speedup_over(&self.original)
    }

    pub fn verdict(&self, subject: &Samples, control: &Samples) -> Verdict {
        Verdict::of(subject.speedup_over(control), self.twins())
    }
}

/// Why a set of rounds has to start again.
enum Upset {
    /// The launch of the variant at this position failed.
    Fault(usize, Fault),
    ClockChanged,
}

/// The control, and each variant's samples or the fault that ended it.
pub fn time(
    bench: &mut Bench,
    clock: &mut Clock,
    variants: &[Variant],
) -> Result<(Control, Vec<Result<Samples, Fault>>)> {
    let controls = [Variant::original(bench.job), Variant::twin(bench.job)];
    let mut results = vec![Ok(Samples::default()); variants.len()];
    loop {
        let alive: Vec<usize> = (0..variants.len()).filter(|&index| results[index].is_ok()).collect();
        let entrants: Vec<&Variant> = alive.iter().map(|&index| &variants[index]).chain(&controls).collect();
        match rounds(bench, clock, &entrants) {
            Ok(mut samples) => {
                let [twin, original] = [samples.pop(), samples.pop()].map(Option::unwrap_or_default);
                alive.into_iter().zip(samples).for_each(|(index, samples)| results[index] = Ok(samples));
                return Ok((Control { original, twin }, results));
            }
            Err(Upset::Fault(position, fault)) => match alive.get(position) {
                Some(&index) => results[index] = Err(fault),
                None => return Err(original_failed(fault)),
            },
            Err(Upset::ClockChanged) => {}
        }
    }
}

fn rounds(bench: &mut Bench, clock: &mut Clock, entrants: &[&Variant]) -> Result<Vec<Samples>, Upset> {
    let target_ns = clock.launch_target_ns(&bench.found.device);
    let mut rough_ns = Vec::new();
    for (position, variant) in entrants.iter().enumerate() {
        // The first launch in a worker may include compiling.
        let mut launch_ns = || bench.launch(variant).map(|timing| clock.rough_ns(timing));
        let shortest_ns = launch_ns().and_then(|first| Ok(first.min(launch_ns()?)));
        rough_ns.push(shortest_ns.map_err(|fault| Upset::Fault(position, fault))?);
    }
    let count = if rough_ns.iter().sum::<u64>() > LONG_ROUND_NS { QUICK_ROUNDS } else { FULL_ROUNDS };
    let mut samples = vec![Samples::default(); entrants.len()];
    for position in shuffled(entrants.len(), fastrand::u64(..)).take(count as usize).flatten() {
        let (variant, upset) = (entrants[position], |fault| Upset::Fault(position, fault));
        if rough_ns[position] < LONG_LAUNCH_NS {
            bench.launch(variant).map_err(upset)?;
        }
        let launches = (target_ns / rough_ns[position]).clamp(1, MOST_LAUNCHES);
        let ns = clock.time_ns(|| mean_launch(bench, variant, launches)).map_err(upset)?;
        samples[position].ns.push(ns.ok_or(Upset::ClockChanged)? as f64);
    }
    Ok(samples)
}

fn mean_launch(bench: &mut Bench, variant: &Variant, launches: u64) -> Result<Timing, Fault> {
    let timings = (0..launches).map(|_| bench.launch(variant)).collect::<Result<Vec<_>, _>>()?;
    let event_ns = timings.iter().try_fold(0i64, |sum, timing| sum.checked_add(timing.event_ns?));
    let host_ns: u64 = timings.iter().map(|timing| timing.host_ns).sum();
    Ok(Timing { event_ns: event_ns.map(|ns| ns / launches as i64), host_ns: host_ns / launches })
}
