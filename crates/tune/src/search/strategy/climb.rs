//! Moves from one choice to a better or a simpler one, a step at a time.

use super::{CLIMB_END, Choice, HOPELESS, Judge, LEAST_GAIN, PLAIN_GAIN, Strategy};
use anyhow::Result;
use itertools::Itertools;
use model::tuning::Role;
use std::collections::{BTreeMap, HashSet};

/// A step that reaches this share of the best so far is followed by one that goes further.
const DOES_WELL: f64 = 0.95;
/// How many of each slot's next best steps are tried with other settings, since one may pay only together with another.
const SECOND_LOOKS: usize = 2;
/// They seldom gain, so they may make the search only so many times longer, or else end at this share of its time.
const SECOND_LOOKS_GROWTH: f64 = 1.25;
const SECOND_LOOKS_LEAST_END: f64 = 0.2;

impl<J: Judge> Strategy<'_, J> {
    /// The choices that differ from this one in one slot. Of a slot with several settings, only one setting changes.
    fn neighbours(&self, choice: &Choice, steps: &[usize]) -> Vec<(usize, Choice)> {
        let is_worth_trying = |&&step: &&usize| {
            let this = &self.moves[step];
            let current = choice.iter().map(|&at| &self.moves[at]).find(|other| other.slot == this.slot);
            let differs = |(at, setting): &(usize, &usize)| {
                **setting != current.map_or(0, |current| current.coordinates[*at])
            };
            // A step that fails alone may only be waiting for another, as staging waits for volatile to go.
            let alone = self.alone(step);
            let is_hopeless = match this.role {
                Role::LongShot => !self.gaining.contains(&step),
                Role::Cure if !this.is_drop_in => {
                    self.scores.get(&[step].into()).copied().flatten().is_some_and(|own| own < HOPELESS)
                }
                _ => this.is_drop_in && alone.is_some_and(|alone| alone < HOPELESS),
            };
            let before = || self.score(&self.with(choice, step - 1));
            let is_too_far =
                this.goes_further && !choice.contains(&step) && before() < self.score(choice) * DOES_WELL;
            let displaces =
                |&at: &usize| self.moves[at].slot != this.slot && self.moves[at].slot.excludes(&this.slot);
            !is_hopeless
                && !is_too_far
                && !choice.iter().any(displaces)
                && this.coordinates.iter().enumerate().filter(differs).count() <= 1
        };
        let changed = |&step: &usize| match choice.contains(&step) {
            true => (step, choice - &[step].into()),
            false => (step, self.with(choice, step)),
        };
        steps.iter().filter(is_worth_trying).map(changed).collect()
    }

    pub(super) fn climb(&mut self, mut best: Choice, steps: &[usize], until: f64) -> Result<Choice> {
        let mut seen = HashSet::from([best.clone()]);
        let mut turns = BTreeMap::<usize, usize>::new();
        while self.judge.spent() < until && !self.is_at_limit(&best) {
            let is_open = |(_, choice): &(usize, Choice)| {
                !seen.contains(choice)
                    && self
                        .scores
                        .get(choice)
                        .is_none_or(|score| score.is_some_and(|score| score > self.score(&best) * LEAST_GAIN))
            };
            // The steps that have had the fewest turns go first, so that a short budget reaches every rewrite.
            let order = |&(step, _): &(usize, Choice)| {
                (turns.get(&step).copied().unwrap_or(0), self.moves[step].is_drop_in, self.place(step))
            };
            let open = self.neighbours(&best, steps).into_iter().filter(is_open).sorted_by_key(order);
            let (taken, batch): (Vec<usize>, Vec<Choice>) = open.take(self.judge.batch_size()).unzip();
            if batch.is_empty() {
                break;
            }
            taken.into_iter().for_each(|step| *turns.entry(step).or_default() += 1);
            seen.extend(batch.clone());
            best = self.best_among(&batch, &best, until)?.unwrap_or(best);
        }
        Ok(best)
    }

    /// The choice with each combination of the user's macros that has not been tried, in a fixed random order.
    pub(super) fn other_macros(&self, choice: &Choice) -> Vec<Choice> {
        let mut left =
            self.untried().into_iter().filter(|&step| !self.moves[step].coordinates.is_empty()).collect_vec();
        fastrand::Rng::with_seed(0).shuffle(&mut left);
        left.into_iter().map(|step| self.with(choice, step)).collect()
    }

    /// Looks beyond a peak: from the next best steps, and among the combinations of the user's macros that are left.
    pub(super) fn look_again(&mut self, mut best: Choice, steps: &[usize]) -> Result<Choice> {
        let settings =
            steps.iter().copied().filter(|&step| self.moves[step].role == Role::Setting).collect_vec();
        let is_plain =
            |&step: &usize| self.moves[step].role == Role::Plain && self.moves[step].coordinates.is_empty();
        let openings = steps.iter().copied().filter(is_plain).chain(settings.clone()).collect_vec();
        let mut starts = HashSet::new();
        let has_macros = !self.other_macros(&best).is_empty();
        let until = if has_macros {
            1.0
        } else {
            (self.judge.spent() * SECOND_LOOKS_GROWTH).max(SECOND_LOOKS_LEAST_END)
        };
        while self.judge.spent() < CLIMB_END && !self.is_at_limit(&best) {
            let near = self.neighbours(&best, &openings).into_iter().filter(|(step, _)| !best.contains(step));
            let near = near.filter(|(_, choice)| {
                self.score(&best) > PLAIN_GAIN && self.score(choice) > self.score(&best) * HOPELESS
            });
            let by_slot =
                near.sorted_by(|(_, a), (_, b)| self.score(b).total_cmp(&self.score(a))).into_group_map_by(
                    |(step, _)| self.moves.iter().position(|each| each.slot == self.moves[*step].slot),
                );
            let runners_up = by_slot
                .into_iter()
                .sorted_by_key(|(slot, _)| *slot)
                .flat_map(|(_, each)| each.into_iter().take(SECOND_LOOKS));
            let mut wider = Vec::new();
            for (step, choice) in runners_up.filter(|(_, choice)| starts.insert(choice.clone())) {
                let others = settings
                    .iter()
                    .copied()
                    .filter(|&other| self.moves[other].slot != self.moves[step].slot)
                    .collect_vec();
                wider.extend(self.neighbours(&choice, &others).into_iter().map(|(_, choice)| choice));
            }
            let wider = self
                .other_macros(&best)
                .into_iter()
                .chain(wider)
                .unique()
                .filter(|choice| !self.scores.contains_key(choice));
            match self.best_among(&wider.collect_vec(), &best, until.min(CLIMB_END - 0.1))? {
                Some(better) => best = self.climb(better, steps, CLIMB_END)?,
                None => break,
            }
        }
        Ok(best)
    }

    /// Drops steps, or takes a simpler one of the same slot, while that costs next to nothing.
    pub(super) fn simplify(&mut self, peak: &Choice, until: f64) -> Result<Choice> {
        let mut simplest = peak.clone();
        let mut needed = HashSet::new();
        loop {
            let mut simpler = Vec::new();
            for &step in simplest.iter().rev().sorted_by_key(|&&step| self.moves[step].is_drop_in) {
                let is_simpler = |&other: &usize| {
                    self.moves[other].slot == self.moves[step].slot
                        && self.moves[other].role != Role::Setting
                        && self.moves[other].is_drop_in
                };
                let others = (0..step).filter(is_simpler).filter(|&other| {
                    self.gaining.contains(&other) || self.moves[other].role == Role::Enabler
                });
                simpler.push(((step, None), &simplest - &[step].into()));
                simpler.extend(others.map(|other| ((step, Some(other)), self.with(&simplest, other))));
            }
            simpler.retain(|(change, _)| !needed.contains(change));
            let timed =
                self.compare(&simpler.iter().map(|(_, choice)| choice.clone()).collect_vec(), peak, until)?;
            let is_as_good = |choice: &Choice| {
                let speedup = timed.iter().find(|(own, _)| own == choice).map(|&(_, speedup)| speedup);
                speedup.is_some_and(|speedup| {
                    speedup.median * LEAST_GAIN > 1.0 || (speedup.high > 1.0 && speedup.median > 0.95)
                })
            };
            needed
                .extend(simpler.iter().filter(|(_, choice)| !is_as_good(choice)).map(|(change, _)| *change));
            match simpler.into_iter().find(|(_, choice)| is_as_good(choice)) {
                Some((_, choice)) => simplest = choice,
                None => return Ok(simplest),
            }
        }
    }
}
