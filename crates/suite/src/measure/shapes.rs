//! Finds the best launch shape for each width, by timing the choices on plain reads or stores.

use super::launcher::Launcher;
use super::probes::Probes;
use super::trial::Conditions;
use crate::workload::shape::{Regime, Shape};
use crate::workload::tables::check_limits;
use crate::workload::{Target, Workload};
use anyhow::Result;
use base::stats::first_of_best;
use device::driver::tracing;
use device::engine::rounds::Rounds;
use model::case::{Case, Load, Operation, Pattern, SURELY_CACHED};
use model::path::GLOBAL_CONST;
use model::results::Pair;
use std::collections::HashMap;

/// A later shape has to be shown to gain this share, so that runs agree on a near tie.
const TIE: f64 = 0.02;

/// Most choices tie or lose, which shows at once.
const SCREENING: Rounds = Rounds { least: 2, most: None, most_ns: 0 };

#[derive(Default)]
pub struct Shapes {
    winners: HashMap<Case, Shape>,
}

impl Shapes {
    /// The shape for a case. It is the same for every case that differs only in its path, spelling
    /// or lane pattern.
    pub fn of(&mut self, launcher: &mut Launcher, case: &Case, batch: &[Case]) -> Shape {
        let target = &launcher.conditions.target;
        let Some(regime) = Regime::of(case, target) else { return Shape::fixed(case, target) };
        let (probe, shapes) =
            (probe(case, regime, batch, target), regime.choices(case.element, target, launcher.quick));
        let search = || shapes[best(launcher, probe, &shapes).ok().flatten().unwrap_or(0)];
        *self.winners.entry(probe).or_insert_with(search)
    }
}

/// What the search for the shape of `case` will launch.
pub fn probes(launcher: &Launcher, case: &Case) -> Vec<Workload> {
    let Conditions { target, seed, .. } = &launcher.conditions;
    let Some(regime) = Regime::of(case, target) else { return vec![] };
    let (probe, shapes) =
        (probe(case, regime, &[], target), regime.choices(case.element, target, launcher.quick));
    let searched = shapes.iter().filter(|_| shapes.len() > 1);
    searched.filter_map(|&shape| Workload::new(probe, shape, target, *seed).ok()).collect()
}

fn best(launcher: &mut Launcher, probe: Case, shapes: &[Shape]) -> Result<Option<usize>> {
    if shapes.len() == 1 {
        return Ok(None);
    }
    let purpose = format!("The search for the best shape of {probe}");
    let mut choices = Probes::new(launcher, purpose, shapes.iter().map(|&shape| (probe, shape)).collect());
    let all = Vec::from_iter(0..shapes.len());
    let mut times = choices.time(&all, &[], SCREENING)?;
    let Some(&control) = times.samples.keys().next() else { return Ok(None) };
    let pairs: Vec<_> = all.iter().map(|&subject| Pair { subject, control }).collect();
    let may_win = |&shape: &usize| {
        shape == control || times.speedup(pairs[shape]).is_some_and(|speedup| speedup.high > 1.0 + TIE)
    };
    let contenders: Vec<_> = all.into_iter().filter(may_win).collect();
    if contenders.len() > 1 {
        times = choices.time(&contenders, &pairs, Rounds::QUICK)?;
    }
    let speedups: Vec<_> = pairs.iter().map(|&pair| times.speedup(pair)).collect();
    for (shape, speedup) in shapes.iter().zip(&speedups).filter(|_| tracing()) {
        base::stderr::say(&format!("{probe}: {shape:?}: {speedup:.4?}"));
    }
    Ok(first_of_best(&speedups, TIE))
}

/// The plain case on which the shapes for `case` are timed. The best shape depends on the table's size, so
/// it has the size of `case`, unless one shape has to serve a whole curve.
fn probe(case: &Case, regime: Regime, batch: &[Case], target: &Target) -> Case {
    let (pattern, size) = match (regime, case.pattern) {
        // A CPU's consecutive reads have a layout of their own.
        (Regime::Cached, _) if target.device.is_cpu() => (Pattern::Stride(1), SURELY_CACHED),
        (Regime::Cached, _) => (Pattern::Consecutive, SURELY_CACHED),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::simulated_target;
    use base::units::Bytes;
    use fixtures::{simulated_cpu, simulated_gpu};
    use model::path::IMAGE;

    /// The size that each of two tables of one batch is probed on, if it is probed.
    fn probed_on(pattern: Pattern, target: &Target) -> [Option<Bytes>; 2] {
        let batch = [Bytes::mib(16), Bytes::gib(1)].map(|size| Case::read(IMAGE, pattern, size).width(4));
        batch.map(|case| Some(probe(&case, Regime::of(&case, target)?, &batch, target).size))
    }

    #[test]
    fn a_probe_in_a_gpus_dram_picks_no_shape_for_a_table_that_may_be_cached() {
        let gpu = simulated_target(simulated_gpu());
        assert_eq!(probed_on(Pattern::Consecutive, &gpu), [Some(Bytes::mib(16)), Some(Bytes::gib(1))]);
        assert_eq!(probed_on(Pattern::Sweep, &gpu), [None; 2]);
    }

    #[test]
    fn a_cpus_sweep_has_one_probe_for_all_its_sizes() {
        assert_eq!(probed_on(Pattern::Sweep, &simulated_target(simulated_cpu())), [Some(Bytes::gib(1)); 2]);
    }
}
