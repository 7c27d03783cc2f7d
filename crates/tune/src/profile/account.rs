//! Finds by experiment where a launch's time goes.
//!
//! Stand-ins come first. Where they show little, the steps of `tune` are really taken, before anything is called harmless.

use super::Traced;
use super::bounds::Bounds;
use super::costs::{Costs, StandIns};
use super::experiments::{Bench, Experiments};
use super::shapes::Trial;
use super::steering::Steering;
use crate::launch::run::timing;
use crate::rewrites::cures::{self, Cure};
use anyhow::Result;
use itertools::Itertools;
use model::profile::*;

/// A stand-in that gains this much needs no real cure to bear it out.
const AMPLE_GAIN: f64 = 1.5;
const MOST_RECHECKED_PROBLEMS: usize = 2;
const MOST_CURES_EACH: usize = 3;
/// With fewer work-items for each compute unit, most of the device is idle whatever the kernel does.
const IDLE_UNIT: u64 = 64;

pub struct Account {
    pub times: Times,
    pub costs: Costs,
    pub launch_diagnoses: Vec<LaunchDiagnosis>,
    pub other_gain: Option<Cost>,
}

impl Account {
    /// The launch's shape is timed only on the GPU that it is counted for, and only if it is the user's own.
    pub fn of(traced: &Traced, mut suspects: Vec<LaunchDiagnosis>, bench: &mut Bench) -> Result<Self> {
        let times_shape = traced.is_for_this_device() && traced.is_whole();
        let steering = Steering::new(&traced.subject, &traced.rows);
        let mut experiments = Experiments::on(traced.subject.launch);
        let stand_ins = StandIns::add_to(&mut experiments, traced, &steering, bench.is_long());
        let bounds = times_shape.then(|| Bounds::add_to(&mut experiments, traced, &steering));
        let trials = suspects.iter().filter(|_| times_shape);
        let trials =
            trials.map(|suspect| Trial::add_to(&mut experiments, traced, &steering, suspect)).collect_vec();
        let results = experiments.run(bench)?;

        let moved = traced.traffic.moved;
        let plain_read_ns = timing::plain_read_ns(bench.runner, moved)?;
        let times = match bounds {
            Some(bounds) => bounds.times(&results, plain_read_ns, moved.0 as f64),
            None => Times { launch_ns: results.launch_ns, plain_read_ns, ..Times::default() },
        };
        let most = times.floor_ns().map_or(f64::MAX, |floor_ns| (times.launch_ns / floor_ns).max(1.0));
        for (suspect, trial) in suspects.iter_mut().zip(trials) {
            suspect.cost = trial.cost(&results, &times, traced.trace.work_items_per_group());
        }
        // Narrow accesses are common, and mostly harmless, so on this device they are named only with a timing.
        suspects.retain(|each| !(times_shape && matches!(each.sign, Sign::Narrow(_)) && each.cost.is_err()));
        let costs = stand_ins.costs(&results, most);
        let mut account = Self { times, costs, launch_diagnoses: suspects, other_gain: None };
        if times_shape {
            account.try_real_cures(traced, bench)?;
            account.share_out_overlaps(traced);
            account.doubt_arithmetic(traced);
        }
        Ok(account)
    }

    fn largest_gain(&self) -> f64 {
        let costs = self.costs.each.iter().chain(self.launch_diagnoses.iter().map(|each| &each.cost));
        costs.flatten().map(Cost::largest).fold(1.0, f64::max)
    }

    fn try_real_cures(&mut self, traced: &Traced, bench: &mut Bench) -> Result<()> {
        if self.times.is_nearly_all(self.times.floor_ns()) {
            return Ok(());
        }
        let original = traced.original;
        let are_loads_free = self.times.is_nearly_all(self.times.arithmetic_ns);
        let is_open = |&(at, (problem, _)): &(usize, &(Problem, String))| {
            let is_of_loads =
                matches!(problem, Problem::Strided | Problem::OneAddress | Problem::ChannelConflict);
            let is_ample = self.costs.each[at].as_ref().is_ok_and(|cost| cost.speedup >= AMPLE_GAIN);
            !(is_ample || is_of_loads && are_loads_free)
        };
        let mut experiments = Experiments::on(traced.subject.launch);
        let problems = traced.problems();
        let open = problems.iter().enumerate().filter(is_open).take(MOST_RECHECKED_PROBLEMS);
        let cures = open.map(|(at, (problem, variable))| {
            let cures = Cure::none(original).further(original, *problem, Some(variable));
            (at, experiments.add_cures(cures.into_iter().take(MOST_CURES_EACH)))
        });
        let cures = cures.collect_vec();
        let general = if self.largest_gain() < CLEAR_GAIN { cures::general(original) } else { Vec::new() };
        let general = experiments.add_cures(general);
        if experiments.is_empty() {
            return Ok(());
        }
        let results = experiments.run(bench)?;
        for (at, cures) in cures {
            let known = &mut self.costs.each[at];
            // A cure that gains nothing may just not be the right one, so it does not make a problem harmless.
            if let Some(cost) = results.best(&cures).filter(Cost::is_worth_a_change) {
                cost.raise(known);
            }
        }
        self.other_gain = results.best(&general);
        Ok(())
    }

    /// More work-items hide any waiting, and larger groups also put more work-items on the device. So where a
    /// particular problem causes the waiting, those two get only the gain that its cure leaves.
    fn share_out_overlaps(&mut self, traced: &Traced) {
        let gain = |cost: &Result<Cost, Untimed>| cost.as_ref().map_or(1.0, |cost| cost.speedup);
        let of_accesses = self.costs.each.iter().map(gain).fold(1.0, f64::max);
        let of_launch = |problem| {
            let own = self
                .launch_diagnoses
                .iter()
                .filter(|each| each.sign.problem() == problem && each.is_serious());
            own.map(|each| gain(&each.cost)).fold(1.0, f64::max)
        };
        let is_idle = traced.work_items() < IDLE_UNIT * u64::from(traced.gpu.compute_units);
        let before_work_items = if is_idle { 1.0 } else { of_accesses }.max(of_launch(Problem::Uneven));
        let before_groups = match self.times.is_nearly_all(self.times.starts_ns) {
            true => 1.0,
            false => of_launch(Problem::FewResident).max(of_launch(Problem::FewWorkItems)),
        };
        for diagnosis in &mut self.launch_diagnoses {
            let particular = match diagnosis.sign {
                Sign::FewWorkItems => before_work_items,
                Sign::SmallGroups if !diagnosis.is_plain => before_groups,
                _ => continue,
            };
            if let Ok(cost) = &mut diagnosis.cost
                && particular >= CLEAR_GAIN
                && cost.speedup < particular * particular
            {
                *cost = cost.clone().after(particular);
            }
        }
    }

    /// The kernel with free loads still has its `__local` and private memory, and with them any problem that they have.
    fn doubt_arithmetic(&mut self, traced: &Traced) {
        let is_on_chip = |rows: &[usize]| matches!(traced.rows[rows[0]].space, Space::Local | Space::Private);
        let mut suspects = traced.suspects.iter().zip(&self.costs.each);
        let spills = self.launch_diagnoses.iter().any(|each| matches!(each.sign, Sign::Spills(_)));
        if spills || suspects.any(|((_, rows), cost)| is_on_chip(rows) && cost.is_err()) {
            self.times.arithmetic_ns = None;
        }
    }
}
