//! Puts what real steps have gained into a profile's account.

use super::{Step, Tuning};
use crate::profile::*;

impl Cost {
    pub fn of_steps<'a>(speedup: f64, steps: impl IntoIterator<Item = &'a Step>) -> Self {
        let words = Vec::from_iter(steps.into_iter().map(|step| step.words.as_str()));
        Self::new(speedup, Experiment::Cure(words.join("; ")))
    }
}

impl Profile {
    /// Takes in what a search on the same launch has gained, so that the account allows for it.
    pub fn correct_by(&mut self, tuning: &Tuning) {
        if !self.is_for_this_device() {
            return;
        }
        for (winner, _) in tuning.winners() {
            let Some(speedup) = winner.speedup() else { continue };
            self.allow_for(speedup, &winner.steps);
        }
    }

    /// The gain goes to the costliest problem that one of the steps cures.
    fn allow_for(&mut self, speedup: f64, steps: &[Step]) {
        let of_accesses =
            self.diagnoses.iter_mut().map(|each| (each.problem, Some(&each.variable), &mut each.cost));
        let of_launch =
            self.launch_diagnoses.iter_mut().map(|each| (each.sign.problem(), None, &mut each.cost));
        let cured = of_accesses.chain(of_launch).filter(|(problem, variable, _)| {
            steps.iter().any(|step| step.cures(*problem, variable.map(String::as_str)))
        });
        let gain = |cost: &Result<Cost, Untimed>| cost.as_ref().map_or(LEAST_GAIN, Cost::largest);
        let costliest = cured.map(|(.., cost)| cost).max_by(|a, b| gain(a).total_cmp(&gain(b)));
        let cost = Cost::of_steps(speedup, steps);
        match costliest {
            Some(known) => cost.raise(known),
            None if self.other_gain.as_ref().is_some_and(|known| known.speedup >= speedup) => {}
            None => self.other_gain = Some(cost),
        }
    }
}
