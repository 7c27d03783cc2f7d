//! Decides which combinations of steps to time. It knows nothing of kernels, so it is tested on scripted times.
//!
//! It first times the steps that the profile leads to. Then it climbs: from the best so far, it changes one step at a time
//! and keeps what gains. It does so among the user's own macros, then among the drop-in steps and then among all, and
//! each time ends by dropping the steps that add nothing.

mod climb;

use anyhow::Result;
use base::stats::Estimate;
use itertools::Itertools;
use model::tuning::{Role, Slot};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// A smaller gain is not worth a step.
pub const LEAST_GAIN: f64 = 1.02;
/// A gain of this much is followed even where noise leaves it in doubt. The winner is timed again anyway.
const PLAIN_GAIN: f64 = 1.2;
/// A step that is this slow alone is not tried with others.
const HOPELESS: f64 = 0.6;
/// Within this factor of the most that can be gained, the search ends.
const NEAR_LIMIT: f64 = 1.08;
/// A lead that needs host changes, and is not this far ahead of the drop-in steps, may yet lose to plain settings.
const FAR_AHEAD: f64 = 2.0;

/// The shares of the time by which each stage ends. Those of the drop-in steps count from the end of the leads and the macros.
const LEADS_END: f64 = 0.5;
const MACROS_END: f64 = 0.5;
const SINGLES_END: f64 = 0.4;
const DROP_IN_END: f64 = 0.55;
pub const CLIMB_END: f64 = 0.9;
/// Joining what was found may take a little of the time for confirming.
const JOINING_END: f64 = 1.15;
/// Only an interruption keeps the first leads from being timed, and idle steps from being dropped.
const NO_END: f64 = f64::MAX;

/// The positions of some steps, of which no two share a slot.
pub type Choice = BTreeSet<usize>;

/// What the strategy knows about a step.
pub struct Move {
    pub slot: Slot,
    pub is_drop_in: bool,
    pub role: Role,
    pub coordinates: Vec<usize>,
    pub goes_further: bool,
    /// The place of the problem that it may cure, among those that the profile found.
    pub lead: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Score {
    pub over_original: f64,
    pub over_rival: Estimate,
}

pub trait Judge {
    /// Times choices in the same rounds as a rival, and gives the scores of the first ones. `None` is for one that fails.
    /// It leaves out those that it gets to after the share `until` of the time.
    fn compare(&mut self, choices: &[Choice], rival: &Choice, until: f64) -> Result<Vec<Option<Score>>>;
    /// The share of the search's time that has been used.
    fn spent(&self) -> f64;
    /// How many choices it can build at once.
    fn batch_size(&self) -> usize;
}

pub struct Strategy<'a, J> {
    moves: &'a [Move],
    judge: &'a mut J,
    /// The last speedup over the original of each choice that has been tried.
    scores: BTreeMap<Choice, Option<f64>>,
    /// The drop-in lead that the other drop-in steps are first tried on, if one gains plainly.
    base: Choice,
    /// The steps that have been shown to gain on that.
    gaining: BTreeSet<usize>,
    most_gain: Option<f64>,
}

/// What the search found, in the order in which to confirm it.
pub struct Finalists {
    pub drop_in: Vec<Choice>,
    pub with_host_changes: Vec<Choice>,
    /// The steps that there was no time for.
    pub untried: Vec<usize>,
    /// Whether the search ended because no more can be gained.
    pub is_at_limit: bool,
}

/// `most_gain` is the speedup that no choice can pass, if one is known.
pub fn explore(moves: &[Move], most_gain: Option<f64>, judge: &mut impl Judge) -> Result<Finalists> {
    let scores = [(Choice::new(), Some(1.0))].into();
    let mut this =
        Strategy { moves, judge, scores, base: Choice::new(), gaining: BTreeSet::new(), most_gain };
    let all = Vec::from_iter(0..moves.len());
    let drop_in = moves.iter().positions(|each| each.is_drop_in).collect_vec();
    let has_host_steps = drop_in.len() < all.len();
    let host_lead = this.follow_leads()?;
    this.time_some_anyway()?;
    let best_macros = this.best_macros()?;
    let start = if this.scores.len() == 1 { 0.0 } else { this.judge.spent().min(MACROS_END) };
    let from_here = |share: f64| start + (1.0 - start) * share;

    this.try_each(&drop_in, from_here(SINGLES_END))?;
    let end = if has_host_steps { from_here(DROP_IN_END) } else { CLIMB_END };
    let start = this.seed(&drop_in, end)?;
    let peak = this.climb(start, &drop_in, end)?;
    let simplest = this.simplify(&peak, NO_END)?;
    let mut overall = Choice::new();
    if has_host_steps {
        let peak = this.climb_all(peak, &best_macros, host_lead)?;
        overall = this.simplify(&peak, NO_END)?;
    }
    let is_at_limit = this.is_at_limit(&simplest) || this.is_at_limit(&overall);
    if !is_at_limit {
        // With nothing to confirm, the time for that is free.
        let end = if simplest.is_empty() && overall.is_empty() { JOINING_END } else { CLIMB_END };
        let untried = this.untried().into_iter().map(|at| Choice::from([at])).collect_vec();
        this.compare(&untried, &Choice::new(), end)?;
    }
    let is_drop_in = |choice: &Choice| choice.iter().all(|&at| moves[at].is_drop_in);
    let first_drop_in = if is_drop_in(&overall) && this.score(&overall) > this.score(&simplest) * LEAST_GAIN {
        &overall
    } else {
        &simplest
    };
    Ok(Finalists {
        drop_in: this.ranked(first_drop_in, is_drop_in),
        with_host_changes: this.ranked(&overall, |choice| !is_drop_in(choice)),
        untried: if is_at_limit { Vec::new() } else { this.untried() },
        is_at_limit,
    })
}

pub fn gains(speedup: Estimate) -> bool {
    speedup.median > LEAST_GAIN && (speedup.low > 1.0 || speedup.median > PLAIN_GAIN)
}

impl<J: Judge> Strategy<'_, J> {
    fn score(&self, choice: &Choice) -> f64 {
        self.scores.get(choice).copied().flatten().unwrap_or(0.0)
    }

    fn is_at_limit(&self, choice: &Choice) -> bool {
        self.most_gain.is_some_and(|most| self.score(choice) * NEAR_LIMIT >= most)
    }

    /// What a step gains on the base, if that has been timed.
    fn alone(&self, step: usize) -> Option<f64> {
        Some(self.scores.get(&self.with(&self.base, step)).copied()?? / self.score(&self.base))
    }

    /// Settings that other results have made pointless are left out.
    fn untried(&self) -> Vec<usize> {
        let tried: HashSet<&usize> = self.scores.keys().flatten().collect();
        let best = self.scores.keys().max_by(|a, b| self.score(a).total_cmp(&self.score(b)));
        let is_displaced = |at: usize| {
            let mut slots = best.into_iter().flatten().map(|&step| &self.moves[step].slot);
            slots.any(|slot| *slot != self.moves[at].slot && slot.excludes(&self.moves[at].slot))
        };
        (0..self.moves.len())
            .filter(|&at| !tried.contains(&at) && !is_displaced(at) && !self.moves[at].goes_further)
            .collect()
    }

    /// How many steps of its slot come just before it, up to two.
    fn place(&self, step: usize) -> usize {
        (0..step).rev().take_while(|&before| self.moves[before].slot == self.moves[step].slot).take(2).count()
    }

    /// Times each lead alone, and those that gain together. Sets the base, and gives the best with host changes.
    fn follow_leads(&mut self) -> Result<Choice> {
        let moves = self.moves;
        let leads = moves.iter().positions(|each| each.lead.is_some() && !self.is_at_limit(&Choice::new()));
        let (first, others): (Vec<usize>, Vec<usize>) = leads.partition(|&step| self.place(step) == 0);
        let mut timed = Vec::new();
        for (steps, until) in [(first, NO_END), (others, LEADS_END)] {
            let order = |&step: &usize| (moves[step].lead, moves[step].role);
            let singles =
                steps.into_iter().sorted_by_key(order).map(|step| Choice::from([step])).collect_vec();
            timed.extend(self.compare(&singles, &Choice::new(), until)?);
        }
        self.fit_leads()?;
        let timed = timed.into_iter().filter(|&(_, speedup)| gains(speedup));
        let gaining =
            timed.sorted_by(|(_, a), (_, b)| a.median.total_cmp(&b.median)).flat_map(|(single, _)| single);
        let (drop_in, others): (Vec<usize>, Vec<usize>) = gaining.partition(|&step| moves[step].is_drop_in);
        let plain = drop_in.last().filter(|&&step| self.score(&[step].into()) > PLAIN_GAIN);
        self.base = plain.copied().into_iter().collect();
        let is_of_host = |choice: &&Choice| {
            choice.iter().any(|&step| !moves[step].is_drop_in) && self.score(choice) > LEAST_GAIN
        };
        let best =
            self.scores.keys().filter(is_of_host).max_by(|a, b| self.score(a).total_cmp(&self.score(b)));
        let best = best.cloned().unwrap_or_default();
        let together = Some(self.merged(&Choice::new(), others)).filter(|together| together.len() > 1);
        Ok(self.best_among(together.as_slice(), &best, LEADS_END)?.unwrap_or(best))
    }

    /// Where builds or launches are so slow that the time is gone before anything was tried, one batch is timed all the same.
    fn time_some_anyway(&mut self) -> Result<()> {
        if self.scores.len() > 1 || self.judge.spent() < SINGLES_END {
            return Ok(());
        }
        let firsts = (0..self.moves.len()).filter(|&step| self.place(step) == 0);
        let batch = firsts
            .sorted_by_key(|&step| self.moves[step].role == Role::LongShot)
            .take(self.judge.batch_size());
        self.compare(&batch.map(|step| Choice::from([step])).collect_vec(), &Choice::new(), NO_END).map(drop)
    }

    /// A cure that fails alone may need another work-group: a smaller one, or any that is known.
    fn fit_leads(&mut self) -> Result<()> {
        let moves = self.moves;
        let has_failed =
            |&step: &usize| moves[step].role == Role::Cure && self.scores.get(&[step].into()) == Some(&None);
        let cures = (0..moves.len()).filter(|&step| moves[step].is_drop_in).filter(has_failed);
        let pairs =
            cures.cartesian_product(moves.iter().positions(|each| each.slot == Slot::Group).collect_vec());
        self.compare(
            &pairs.map(|(cure, group)| Choice::from([cure, group])).collect_vec(),
            &Choice::new(),
            LEADS_END,
        )
        .map(drop)
    }

    /// The user has asked for these, so they are all timed if most of them fit in their share of the time.
    fn best_macros(&mut self) -> Result<Choice> {
        let macros = self.moves.iter().positions(|each| !each.coordinates.is_empty()).collect_vec();
        let mut best = self.climb(Choice::new(), &macros, MACROS_END)?;
        best = self.best_among(&self.other_macros(&best), &best, MACROS_END)?.unwrap_or(best);
        let left = self.other_macros(&best);
        if 2 * left.len() <= macros.len() {
            best = self.best_among(&left, &best, CLIMB_END)?.unwrap_or(best);
        }
        Ok(best)
    }

    fn try_each(&mut self, steps: &[usize], until: f64) -> Result<()> {
        let base = self.base.clone();
        let choices =
            steps.iter().sorted_by_key(|&&step| self.moves[step].role).map(|&step| self.with(&base, step));
        let choices = choices.filter(|choice| !self.scores.contains_key(choice) && !self.is_at_limit(&base));
        let timed: BTreeMap<_, _> = self.compare(&choices.collect_vec(), &base, until)?.into_iter().collect();
        let is_gaining = |&step: &usize| match timed.get(&self.with(&base, step)) {
            Some(&speedup) => gains(speedup),
            None => base.contains(&step) || self.alone(step) > Some(LEAST_GAIN),
        };
        self.gaining = steps.iter().copied().filter(is_gaining).collect();
        Ok(())
    }

    /// Climbs among all the steps: from the lead that needs host changes, and from the drop-in steps and the best macros
    /// unless that is far ahead of them.
    fn climb_all(&mut self, drop_in: Choice, macros: &Choice, lead: Choice) -> Result<Choice> {
        let all = Vec::from_iter(0..self.moves.len());
        let mut best = Choice::new();
        if !lead.is_empty() {
            let both = Some(self.merged(&drop_in, lead.iter().copied())).filter(|both| *both != lead);
            let start = self.best_among(both.as_slice(), &lead, JOINING_END)?.unwrap_or(lead);
            best = self.climb(start, &all, CLIMB_END)?;
        }
        let is_far_ahead = self.score(&best) > FAR_AHEAD * self.score(&drop_in).max(self.score(macros));
        if best.is_empty() || !(is_far_ahead || self.is_at_limit(&best)) {
            let both =
                [macros.clone(), macros | &drop_in].into_iter().unique().filter(|_| !macros.is_empty());
            let start = self.best_among(&both.collect_vec(), &drop_in, JOINING_END)?.unwrap_or(drop_in);
            let others = self.moves.iter().positions(|each| each.slot != Slot::Work).collect_vec();
            let peak = self.climb(start, &others, CLIMB_END)?;
            if best.is_empty() || self.score(&peak) > self.score(&best) {
                best = peak;
            }
        }
        self.look_again(best, &all)
    }

    /// The choices that gain, best first, but with `first` ahead of those that it ties with.
    fn ranked(&self, first: &Choice, is_wanted: impl Fn(&Choice) -> bool) -> Vec<Choice> {
        let rank = |choice: &Choice| {
            self.score(choice)
                * if choice == first { PLAIN_GAIN } else { LEAST_GAIN.powi(-(choice.len() as i32)) }
        };
        let gaining = self
            .scores
            .keys()
            .filter(|choice| is_wanted(choice) && self.score(choice) > LEAST_GAIN && !choice.is_empty());
        gaining.sorted_by(|a, b| rank(b).total_cmp(&rank(a))).cloned().collect()
    }

    /// A later step takes the place of an earlier one that it excludes.
    fn merged(&self, choice: &Choice, steps: impl IntoIterator<Item = usize>) -> Choice {
        steps.into_iter().fold(choice.clone(), |choice, step| self.with(&choice, step))
    }

    /// The choice with this step in place of any that it excludes.
    fn with(&self, choice: &Choice, step: usize) -> Choice {
        choice
            .iter()
            .copied()
            .filter(|&other| !self.moves[other].slot.excludes(&self.moves[step].slot))
            .chain([step])
            .collect()
    }

    fn compare(&mut self, choices: &[Choice], rival: &Choice, until: f64) -> Result<Vec<(Choice, Estimate)>> {
        let mut timed = Vec::new();
        for batch in choices.chunks(self.judge.batch_size()) {
            if self.judge.spent() >= until {
                break;
            }
            for (choice, score) in batch.iter().zip(self.judge.compare(batch, rival, until)?) {
                self.scores.insert(choice.clone(), score.map(|score| score.over_original));
                timed.extend(score.map(|score| (choice.clone(), score.over_rival)));
            }
        }
        Ok(timed)
    }

    /// The best of the choices that gain over the rival.
    fn best_among(&mut self, choices: &[Choice], rival: &Choice, until: f64) -> Result<Option<Choice>> {
        let gaining = self.compare(choices, rival, until)?.into_iter().filter(|&(_, speedup)| gains(speedup));
        Ok(gaining.rev().max_by(|(_, a), (_, b)| a.median.total_cmp(&b.median)).map(|(choice, _)| choice))
    }

    /// A table that the profile leads to may pay only once its loop is unrolled.
    fn may_enable(&self, step: usize) -> bool {
        let Move { role, lead, .. } = self.moves[step];
        let is_led_to = role == Role::Plain && lead.is_some() && self.alone(step) >= Some(1.0 / LEAST_GAIN);
        role == Role::Enabler || (is_led_to && self.with(&self.base, step).is_superset(&self.base))
    }

    /// Where to climb from: the steps that gain alone, and the enablers too unless they cost something.
    fn seed(&mut self, steps: &[usize], until: f64) -> Result<Choice> {
        let alone = |step: usize| self.alone(step).unwrap_or(0.0);
        let by_gain = self
            .gaining
            .iter()
            .copied()
            .sorted_by(|&a, &b| alone(a).total_cmp(&alone(b)).then(b.cmp(&a)))
            .collect_vec();
        let enablers = steps.iter().copied().filter(|&step| self.may_enable(step) && alone(step) > HOPELESS);
        let best = self.merged(&self.base, by_gain.last().copied());
        let seeds = [
            self.merged(&self.base, enablers.clone().chain(by_gain.clone())),
            self.merged(&self.base, enablers.chain(by_gain.last().copied())),
            self.merged(&self.base, by_gain),
        ];
        let timed = self.compare(
            &seeds.into_iter().unique().filter(|seed| *seed != best).collect_vec(),
            &best,
            until,
        )?;
        let most = timed.iter().map(|(_, speedup)| speedup.median).fold(1.0, f64::max);
        Ok(timed
            .into_iter()
            .find(|(_, speedup)| speedup.median * LEAST_GAIN >= most)
            .map_or(best, |(seed, _)| seed))
    }
}
