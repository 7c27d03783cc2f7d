//! Describes a device: how fast it reads, its caches, and how many work-items it needs.

use crate::analysis::facts::Facts;
use crate::analysis::launches::ENOUGH;
use crate::present::details::levels::{self, Level};
use base::units::Bytes;
use itertools::Itertools;
use model::case::{Case, Load, Operation, Pattern, SURELY_CACHED, USUAL_LOADS_IN_FLIGHT};
use model::device::CACHED_SPEEDUP;
use model::path::GLOBAL_CONST;

pub struct Speeds {
    pub dram_gb_per_s: Option<f64>,
    pub cached_gb_per_s: Option<f64>,
    /// Dependent loads through `__global const` find these levels. Each has the size that it holds.
    pub caches: Vec<Level>,
    pub dram: Option<Level>,
    pub filling: Option<Filling>,
}

/// The smallest launch that was timed at 90% of DRAM's bandwidth, or else the fastest that was timed.
#[derive(Clone, Copy, Debug)]
pub struct Filling {
    pub work_items: u32,
    /// Each work-item has this much in flight. A CPU's core decides that by itself.
    pub bytes_in_flight: Option<u64>,
    pub gb_per_s: f64,
    /// Its rate is this share of DRAM's bandwidth, if that was timed.
    pub share: Option<f64>,
}

impl Filling {
    pub fn is_enough(&self) -> bool {
        self.share.is_some_and(|share| share >= ENOUGH)
    }
}

impl Speeds {
    pub fn of(facts: &Facts) -> Self {
        let chases = facts.cases().filter(|case| case.pattern == Pattern::Chase && case.path == GLOBAL_CONST);
        let latencies = chases.clone().filter_map(|case| Some((case.size, facts.log(case)?.access_ns()?)));
        let mut levels = levels::detect(&latencies.sorted_by_key(|&(size, _)| size).collect_vec());
        let dram = levels.pop().filter(|_| chases.into_iter().any(|case| facts.is_in_dram(case)));
        levels.retain(|level| level.holds.is_some_and(|size| !is_read_like_dram(facts, size)));
        let dram_gb_per_s = best_gb_per_s(facts, |case| facts.is_in_dram(case));
        Self {
            dram_gb_per_s,
            cached_gb_per_s: best_gb_per_s(facts, |case| case.size <= SURELY_CACHED),
            caches: levels,
            dram,
            filling: filling(&facts.by_work_items(), dram_gb_per_s),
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

/// A launch of plain loads is preferred to a smaller one that needs wider loads, or more of them.
fn filling(facts: &Facts, dram_gb_per_s: Option<f64>) -> Option<Filling> {
    let in_dram = facts.cases().filter(|&case| case.path == GLOBAL_CONST && facts.is_in_dram(case));
    let rates = in_dram.filter_map(|case| Some((case, facts.gb_per_s(case)?.median))).collect_vec();
    let fastest = rates.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let is_plain = |case: &Case| {
        case.element.width == 1 && case.loads_in_flight.is_none_or(|loads| loads == USUAL_LOADS_IN_FLIGHT)
    };
    let enough = rates.iter().filter(|&&(_, rate)| rate >= ENOUGH * dram_gb_per_s.unwrap_or(fastest.1));
    let &(case, gb_per_s) =
        enough.min_by_key(|(case, _)| (!is_plain(case), case.work_items)).unwrap_or(fastest);
    Some(Filling {
        work_items: case.work_items?,
        bytes_in_flight: case.loads_in_flight.map(|loads| u64::from(loads) * case.element.bytes()),
        gb_per_s,
        share: dram_gb_per_s.map(|dram| gb_per_s / dram),
    })
}
