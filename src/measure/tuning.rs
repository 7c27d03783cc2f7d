//! Finds the best launch shape for each width, by racing the candidates on plain reads or stores.

use super::failure::Failure;
use super::launch::Launcher;
use super::rounds::shuffled;
use crate::results::Status;
use crate::units::Bytes;
use crate::workload::case::{Case, Load, Operation, Pattern};
use crate::workload::path::GLOBAL_CONST;
use crate::workload::shape::{Regime, Shape};
use crate::workload::tables::check_limits;
use crate::workload::{Target, Workload};
use std::collections::HashMap;

/// Shapes for cached tables are raced on one that fits any device's first cache.
const CACHED_TABLE: Bytes = Bytes::kib(16);
const ROUNDS: usize = 5;

pub struct Tuner {
    quick: bool,
    winners: HashMap<Case, Shape>,
}

impl Tuner {
    pub fn new(quick: bool) -> Self {
        Self { quick, winners: HashMap::new() }
    }

    /// The shape for a case. It is the same for every case that differs only in its path, spelling
    /// or lane pattern. A fault of the driver's goes to `faults`.
    pub fn shape(
        &mut self,
        launcher: &mut Launcher,
        case: &Case,
        batch: &[Case],
        faults: &mut Vec<Failure>,
    ) -> Shape {
        let target = &launcher.rig.target;
        let Some(regime) = Regime::of(case, target) else { return Shape::fixed(case, target) };
        let probe = probe(case, regime, batch, target);
        let candidates = regime.candidates(case.element, target, self.quick);
        *self.winners.entry(probe).or_insert_with(|| {
            let costs = race(launcher, probe, &candidates, faults);
            winner(&costs, regime).map_or(candidates[0], |position| candidates[position])
        })
    }
}

/// The plain case on which the shapes for `case` are raced. Shapes that tie on one table may not on a
/// smaller one, so it has the case's own size, unless one shape has to serve many.
fn probe(case: &Case, regime: Regime, batch: &[Case], target: &Target) -> Case {
    let (pattern, size) = match (regime, case.pattern) {
        (Regime::Cached, _) => (Pattern::Consecutive, CACHED_TABLE),
        (_, Pattern::Sweep) => {
            let curve = batch
                .iter()
                .filter(|other| other.pattern == Pattern::Sweep && check_limits(other, target).is_ok());
            (Pattern::Sweep, curve.map(|other| other.size).max().unwrap_or(case.size))
        }
        _ => (Pattern::Consecutive, case.size),
    };
    let path = if case.operation == Operation::Read { GLOBAL_CONST } else { case.path };
    Case {
        operation: case.operation,
        element: case.element,
        load: Load::Pointer,
        ..Case::read(path, pattern, size)
    }
}

/// Each candidate's least time for a byte, which other work on the machine disturbs least.
fn race(
    launcher: &mut Launcher,
    probe: Case,
    candidates: &[Shape],
    faults: &mut Vec<Failure>,
) -> Vec<Option<f64>> {
    let mut costs = vec![None; candidates.len()];
    let mut entrants = Vec::new();
    for (position, &shape) in candidates.iter().enumerate() {
        let workload =
            Workload::new(probe, shape, &launcher.rig.target, launcher.seed).map_err(Failure::unsupported);
        match workload.and_then(|workload| launcher.calibrate(workload)) {
            Ok(calibrated) => entrants.push((position, calibrated)),
            Err(failure) if matches!(failure.status, Status::Unsupported | Status::BuildFailed) => {}
            Err(failure) => {
                faults.push(failure);
                return costs;
            }
        }
    }
    for entrant in shuffled(entrants.len(), launcher.seed.into()).take(ROUNDS).flatten() {
        let (position, calibrated) = &entrants[entrant];
        match launcher.time_ns(calibrated) {
            Ok(Some(ns)) => {
                let cost = ns as f64 / launcher.describe(calibrated).bytes.0 as f64;
                costs[*position] = Some(costs[*position].map_or(cost, |least| cost.min(least)));
            }
            Ok(None) => break,
            Err(failure) => {
                faults.push(failure);
                break;
            }
        }
    }
    costs
}

/// The first candidate that is about as good as the best, so that runs agree on a near tie.
fn winner(costs: &[Option<f64>], regime: Regime) -> Option<usize> {
    let slack = if regime == Regime::Cached { 1.01 } else { 1.002 };
    let least = costs.iter().flatten().copied().reduce(f64::min)?;
    costs.iter().position(|cost| cost.is_some_and(|cost| cost <= least * slack))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{simulated_cpu, simulated_gpu, target};
    use crate::workload::path::IMAGE;

    /// The size that each of two tables of one batch is raced on, if it is raced.
    fn raced_on(pattern: Pattern, target: &Target) -> [Option<Bytes>; 2] {
        let batch = [Bytes::mib(16), Bytes::gib(1)].map(|size| Case::read(IMAGE, pattern, size).width(4));
        batch.map(|case| Some(probe(&case, Regime::of(&case, target)?, &batch, target).size))
    }

    #[test]
    fn a_race_in_a_gpus_dram_picks_no_shape_for_a_table_that_may_be_cached() {
        let gpu = target(simulated_gpu());
        assert_eq!(raced_on(Pattern::Consecutive, &gpu), [Some(Bytes::mib(16)), Some(Bytes::gib(1))]);
        assert_eq!(raced_on(Pattern::Sweep, &gpu), [None; 2]);
    }

    #[test]
    fn a_cpus_sweep_has_one_race_for_all_its_sizes() {
        assert_eq!(raced_on(Pattern::Sweep, &target(simulated_cpu())), [Some(Bytes::gib(1)); 2]);
    }

    #[test]
    fn a_later_shape_wins_only_by_a_clear_lead() {
        assert_eq!(winner(&[Some(1.005), Some(1.0)], Regime::Cached), Some(0));
        assert_eq!(winner(&[None, Some(1.1), Some(1.0)], Regime::Cached), Some(2));
        assert_eq!(winner(&[None], Regime::Stream), None);
    }
}
