//! What can still be said of a kernel whose output cannot be compared: its profile, and the times of other launch sizes.

use super::Settings;
use super::candidates::Candidate;
use super::judge::Trials;
use super::leads::traced_launch;
use crate::launch::run::timing;
use crate::profile::Traced;
use base::stats::Estimate;
use device::engine::rounds::Rounds;
use itertools::Itertools;
use model::profile::{LEAST_GAIN, Profile};
use model::results::{Pair, Status};
use model::tuning::{Findings, Step};

const MOST_LISTED: usize = 3;

pub fn examine(trials: &mut Trials, settings: &Settings, findings: &mut Findings) {
    if !trials.budget.is_interrupted() {
        trials.progress.say("timing other launch sizes, unchecked");
        let all = Vec::from_iter(0..trials.candidates.offers.len());
        findings.unchecked = launch_steps(trials, all).unwrap_or_default();
        findings.profile = profile(trials, settings);
    }
}

/// A kernel's own formulas may depend on its launch sizes. Only its author knows whether the other output is as good.
pub fn time_differing(trials: &mut Trials) -> Vec<(Step, Estimate)> {
    let differs = |candidate: &&Candidate| {
        candidate.choice.len() == 1
            && candidate.result.as_ref().is_err_and(|failure| failure.status == Status::WrongResult)
    };
    let steps =
        trials.candidates.all.iter().filter(differs).flat_map(|candidate| candidate.choice.clone()).collect();
    launch_steps(trials, steps).unwrap_or_default()
}

/// Times those of the steps that change only the launch.
fn launch_steps(trials: &mut Trials, mut steps: Vec<usize>) -> Option<Vec<(Step, Estimate)>> {
    let candidates = &mut trials.candidates;
    steps.retain(|&step| candidates.changes_only_launch(&[step].into()));
    if steps.is_empty() {
        return None;
    }
    let positions = steps.iter().map(|&step| candidates.position(&[step].into())).collect_vec();
    let others = positions.iter().filter_map(|&at| candidates.all[at].launch.as_ref().ok());
    let launches = [&trials.original.launch].into_iter().chain(others).collect_vec();
    let rounds = Rounds { most: None, most_ns: 0, ..Rounds::QUICK };
    let times =
        timing::time(trials.runner, &trials.reference.without_outputs(), &launches, &[], rounds).ok()?;
    let timed = steps.into_iter().zip(1..).filter_map(|(step, subject)| {
        Some((candidates.step(step).clone(), times.speedup(Pair { subject, control: 0 })?))
    });
    let gaining = timed.filter(|(_, speedup)| speedup.low > LEAST_GAIN);
    Some(gaining.sorted_by(|(_, a), (_, b)| b.median.total_cmp(&a.median)).take(MOST_LISTED).collect())
}

/// A launch that is too long to trace whole gets none.
fn profile(trials: &mut Trials, settings: &Settings) -> Option<Profile> {
    let Trials { original, runner, reference, builders, budget, .. } = trials;
    let watchdog = settings.watchdog.filter(|_| !original.device.is_cpu());
    let launch = traced_launch(original, reference.first_ns, budget, watchdog);
    (launch.global == original.launch.global).then_some(())?;
    let traced = Traced::of(original, &launch, runner, reference, settings.gpu.clone()?).ok()?;
    traced.timed(runner, builders, reference, None).ok()
}
