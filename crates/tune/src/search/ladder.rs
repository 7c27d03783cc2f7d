//! Measures what each step of a winner adds, and finds one that adds nothing.

use super::candidates::ORIGINAL;
use super::judge::Trials;
use super::strategy::{Choice, gains};
use crate::launch::run::timing;
use anyhow::Result;
use base::stats::Estimate;
use itertools::Itertools;
use model::results::Pair;

/// A step that adds less than this to those before it may have stayed in the search by chance.
const DOUBTFUL_GAIN: f64 = 1.05;

pub struct Ladder {
    /// Each step comes with the speedup of all up to it. Those that change only the launch come first. The drop-in steps
    /// follow, by what each gains alone.
    pub rungs: Vec<(usize, Option<Estimate>)>,
    pub launch_steps: usize,
}

impl Ladder {
    pub fn of(trials: &mut Trials, winner: usize) -> Result<Self> {
        let candidates = &mut trials.candidates;
        let all = candidates.all[winner].choice.clone();
        let (mut steps, mut others): (Vec<usize>, Vec<usize>) =
            all.into_iter().partition(|&step| candidates.changes_only_launch(&[step].into()));
        let launch_steps = steps.len();
        let rank = |step: usize| {
            if candidates.step(step).rewrite.is_drop_in { candidates.gain(&[step].into()) } else { 0.0 }
        };
        others.sort_by(|&a, &b| rank(b).total_cmp(&rank(a)));
        steps.extend(others);
        let rungs = (1..steps.len())
            .map(|count| candidates.position(&steps[..count].iter().copied().collect()))
            .collect_vec();
        let ready = trials.prepare(&rungs, f64::MAX);
        let all = &trials.candidates.all;
        let mut speedups = rungs.iter().chain([&winner]).map(|&at| all[at].speedup()).collect_vec();
        let runnable = (0..ready).filter(|&rung| all[rungs[rung]].runnable().is_some()).collect_vec();
        if !runnable.is_empty() && !trials.budget.is_interrupted() {
            let rounds = trials.affordable_rounds(&rungs);
            let mut launches = vec![&trials.original.launch];
            launches.extend(runnable.iter().filter_map(|&rung| all[rungs[rung]].runnable()));
            let times = timing::time(trials.runner, trials.reference, &launches, &[], rounds)?;
            for (rung, subject) in runnable.into_iter().zip(1..) {
                speedups[rung] = times.speedup(Pair { subject, control: ORIGINAL });
            }
        }
        Ok(Self { rungs: steps.into_iter().zip(speedups).collect(), launch_steps })
    }

    /// The winner less one step, if fresh rounds do not show that step to gain. One that pays only beside others stays.
    pub fn without_idle_step(&self, trials: &mut Trials, winner: usize) -> Result<Option<Choice>> {
        const OVER_SHORTER: Pair = Pair { subject: 0, control: 1 };
        let speedups = self.rungs.iter().map(|(_, speedup)| speedup.map(|it| it.median));
        let before = [Some(1.0)].into_iter().chain(speedups.clone());
        let is_doubtful = |(before, after): (Option<f64>, Option<f64>)| {
            before.zip(after).is_some_and(|(before, after)| after < before * DOUBTFUL_GAIN)
        };
        for rung in before.zip(speedups).positions(is_doubtful).filter(|_| self.rungs.len() > 1) {
            if trials.budget.is_interrupted() {
                break;
            }
            let shorter = &trials.candidates.all[winner].choice - &[self.rungs[rung].0].into();
            let at = trials.candidates.position(&shorter);
            trials.prepare(&[at], f64::MAX);
            let [Some(whole), Some(part)] = [winner, at].map(|at| trials.candidates.all[at].runnable())
            else {
                continue;
            };
            let rounds = trials.thorough_rounds();
            let times =
                timing::time(trials.runner, trials.reference, &[whole, part], &[OVER_SHORTER], rounds)?;
            if times.speedup(OVER_SHORTER).is_some_and(|speedup| !gains(speedup)) {
                return Ok(Some(shorter));
            }
        }
        Ok(None)
    }
}
