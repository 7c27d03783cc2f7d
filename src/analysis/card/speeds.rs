//! Describes a device: how fast it reads, its caches, and how many work-items it needs.

use crate::analysis::details::levels::{self, Level};
use crate::analysis::facts::Facts;
use crate::base::units::Bytes;
use crate::model::case::{Case, Load, Operation, Pattern, SURELY_CACHED, USUAL_LOADS_IN_FLIGHT};
use crate::model::device::CACHED_SPEEDUP;
use crate::model::path::GLOBAL_CONST;
use itertools::Itertools;

/// A launch is large enough once it has this share of the bandwidth.
const ENOUGH: f64 = 0.9;

pub struct Speeds {
    pub dram_gb_per_s: Option<f64>,
    pub cached_gb_per_s: Option<f64>,
    /// As dependent loads through `__global const` find them. Each has the size that it holds.
    pub caches: Vec<Level>,
    pub dram: Option<Level>,
    /// How many read DRAM at 90% of the rate of a full launch, with loads of one word.
    pub work_items_needed: Option<f64>,
}

impl Speeds {
    pub fn of(facts: &Facts) -> Self {
        let chases = facts.cases().filter(|case| case.pattern == Pattern::Chase && case.path == GLOBAL_CONST);
        let latencies = chases.clone().filter_map(|case| Some((case.size, facts.log(case)?.access_ns()?)));
        let mut levels = levels::detect(&latencies.sorted_by_key(|&(size, _)| size).collect_vec());
        let dram = levels.pop().filter(|_| chases.into_iter().any(|case| facts.is_in_dram(case)));
        levels.retain(|level| level.holds.is_some_and(|size| !is_read_like_dram(facts, size)));
        Self {
            dram_gb_per_s: best_gb_per_s(facts, |case| facts.is_in_dram(case)),
            cached_gb_per_s: best_gb_per_s(facts, |case| case.size <= SURELY_CACHED),
            caches: levels,
            dram,
            work_items_needed: work_items_needed(&facts.by_work_items()),
        }
    }

    pub fn first_cache(&self) -> Option<Bytes> {
        self.caches.first().filter(|level| !level.is_noisy)?.holds
    }
}

/// Latency also steps up where the page tables outgrow their caches. Half of a real cache is read faster than DRAM.
fn is_read_like_dram(facts: &Facts, holds: Bytes) -> bool {
    let sweeps = facts.cases().filter(|case| case.pattern == Pattern::Sweep && case.path == GLOBAL_CONST);
    let half = sweeps.clone().filter(|case| case.size.0 <= holds.0 / 2).max_by_key(|case| case.size);
    let in_dram = sweeps.filter(|&case| facts.is_in_dram(case)).max_by_key(|case| case.size);
    let speedup = half.zip(in_dram).and_then(|(half, in_dram)| facts.speedup(half, in_dram));
    speedup.is_some_and(|speedup| speedup.median < CACHED_SPEEDUP)
}

fn best_gb_per_s(facts: &Facts, is_chosen: impl Fn(Case) -> bool) -> Option<f64> {
    let plain = facts.cases().filter(|&case| {
        (case.operation, case.path, case.pattern, case.load)
            == (Operation::Read, GLOBAL_CONST, Pattern::Consecutive, Load::Pointer)
    });
    let chosen = plain.filter(|&case| is_chosen(case)).collect_vec();
    // A smaller table may get some hits in a cache.
    let largest = chosen.iter().map(|case| case.size).max()?;
    chosen
        .iter()
        .filter(|case| case.size == largest)
        .filter_map(|&case| Some(facts.gb_per_s(case)?.median))
        .reduce(f64::max)
}

fn work_items_needed(facts: &Facts) -> Option<f64> {
    let is_plain = |case: &Case| {
        case.path == GLOBAL_CONST
            && case.element.width == 1
            && case.loads_in_flight.is_none_or(|loads| loads == USUAL_LOADS_IN_FLIGHT)
    };
    let in_dram = facts.cases().filter(is_plain).filter(|&case| facts.is_in_dram(case));
    let curve = in_dram.filter_map(|case| Some((case.work_items?, facts.gb_per_s(case)?.median)));
    let curve = curve.sorted_by_key(|&(items, _)| items).collect_vec();
    let [.., (_, before), (_, full)] = curve[..] else { return None };
    // A curve that was cut short by `--set` does not show what a full launch reads.
    if before < full * ENOUGH.powi(2) {
        return None;
    }
    let enough = ENOUGH * before.midpoint(full);
    let first = curve.iter().position(|&(_, rate)| rate >= enough)?;
    let (items, rate) = curve[first];
    let Some(&(fewer, lower)) = curve[..first].last() else { return Some(items.into()) };
    // Along the straight line that the chart draws between the two.
    Some(f64::from(fewer) * (f64::from(items) / f64::from(fewer)).powf((enough - lower) / (rate - lower)))
}
