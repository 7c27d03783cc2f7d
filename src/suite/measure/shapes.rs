//! Finds the best launch shape for each width, by timing the choices on plain reads or stores.

use super::launcher::{Calibrated, Launcher};
use super::trial::Conditions;
use crate::base::stats::first_of_best;
use crate::base::units::Bytes;
use crate::driver::{Timing, tracing};
use crate::engine::Failure;
use crate::engine::clock::TimedDevice;
use crate::engine::rounds::{self, Event, Rounds, Subjects};
use crate::model::case::{Case, Load, Operation, Pattern};
use crate::model::path::GLOBAL_CONST;
use crate::model::results::{Pair, Status};
use crate::suite::workload::shape::{Regime, Shape};
use crate::suite::workload::tables::check_limits;
use crate::suite::workload::{Target, Workload};
use anyhow::{Result, bail};
use std::collections::HashMap;

/// Shapes for cached tables are timed on one that fits any device's first cache.
const CACHED_TABLE: Bytes = Bytes::kib(16);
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
        *self.winners.entry(probe).or_insert_with(|| {
            let mut choices = Choices { launcher, probe, shapes: &shapes, calibrated: HashMap::new() };
            shapes[choices.best().ok().flatten().unwrap_or(0)]
        })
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

struct Choices<'a> {
    launcher: &'a mut Launcher,
    probe: Case,
    shapes: &'a [Shape],
    calibrated: HashMap<usize, Calibrated>,
}

impl Choices<'_> {
    fn best(&mut self) -> Result<Option<usize>> {
        let (all, mut random) = (Vec::from_iter(0..self.shapes.len()), self.launcher.random.fork());
        if all.len() == 1 {
            return Ok(None);
        }
        let mut times = rounds::time(self, &all, &[], SCREENING, &mut random)?;
        let Some(&control) = times.samples.keys().next() else { return Ok(None) };
        let pairs: Vec<_> = all.iter().map(|&subject| Pair { subject, control }).collect();
        let may_win = |&shape: &usize| {
            shape == control || times.speedup(pairs[shape]).is_some_and(|speedup| speedup.high > 1.0 + TIE)
        };
        let contenders: Vec<_> = all.into_iter().filter(may_win).collect();
        if contenders.len() > 1 {
            times = rounds::time(self, &contenders, &pairs, Rounds::QUICK, &mut random)?;
        }
        let speedups: Vec<_> = pairs.iter().map(|&pair| times.speedup(pair)).collect();
        for (shape, speedup) in self.shapes.iter().zip(&speedups).filter(|_| tracing()) {
            crate::base::stderr::say(&format!("{}: {shape:?}: {speedup:.4?}", self.probe));
        }
        Ok(first_of_best(&speedups, TIE))
    }
}

impl Subjects for Choices<'_> {
    fn device(&mut self) -> &mut dyn TimedDevice {
        &mut self.launcher.connection
    }

    fn prepare(&mut self, shape: usize) -> Result<u64, Failure> {
        if !self.calibrated.get(&shape).is_some_and(|calibrated| self.launcher.is_current(calibrated)) {
            self.calibrated.insert(shape, self.launcher.calibrate(self.probe, self.shapes[shape])?);
        }
        Ok(self.launcher.describe(&self.calibrated[&shape]).bytes.0)
    }

    fn launch(&mut self, shape: usize) -> Result<Timing, Failure> {
        self.launcher.sample(&self.calibrated[&shape])
    }

    fn observe(&mut self, event: Event) -> Result<()> {
        if let Event::Failed(_, failure) = event
            && !matches!(failure.status, Status::Unsupported | Status::BuildFailed)
        {
            let outcome = format!("The search for the best shape of {} ended early", self.probe);
            self.launcher.connection.note(&outcome, failure.clone());
            bail!(outcome);
        }
        Ok(())
    }
}

/// The plain case on which the shapes for `case` are timed. The best shape depends on the table's size, so
/// it has the size of `case`, unless one shape has to serve a whole curve.
fn probe(case: &Case, regime: Regime, batch: &[Case], target: &Target) -> Case {
    let (pattern, size) = match (regime, case.pattern) {
        // A CPU's consecutive reads have a layout of their own.
        (Regime::Cached, _) if target.device.is_cpu() => (Pattern::Stride(1), CACHED_TABLE),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::path::IMAGE;
    use crate::testing::{simulated_cpu, simulated_gpu, target};

    /// The size that each of two tables of one batch is probed on, if it is probed.
    fn probed_on(pattern: Pattern, target: &Target) -> [Option<Bytes>; 2] {
        let batch = [Bytes::mib(16), Bytes::gib(1)].map(|size| Case::read(IMAGE, pattern, size).width(4));
        batch.map(|case| Some(probe(&case, Regime::of(&case, target)?, &batch, target).size))
    }

    #[test]
    fn a_probe_in_a_gpus_dram_picks_no_shape_for_a_table_that_may_be_cached() {
        let gpu = target(simulated_gpu());
        assert_eq!(probed_on(Pattern::Consecutive, &gpu), [Some(Bytes::mib(16)), Some(Bytes::gib(1))]);
        assert_eq!(probed_on(Pattern::Sweep, &gpu), [None; 2]);
    }

    #[test]
    fn a_cpus_sweep_has_one_probe_for_all_its_sizes() {
        assert_eq!(probed_on(Pattern::Sweep, &target(simulated_cpu())), [Some(Bytes::gib(1)); 2]);
    }
}
