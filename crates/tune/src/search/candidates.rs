//! Makes the launch for a choice of steps, and holds what became of it.

use super::strategy::Choice;
use crate::builds::{General, Survey, generalize};
use crate::launch::{Launch, Original};
use crate::rewrites::{Offer, is_only_a_hint};
use base::stats::Estimate;
use device::engine::Failure;
use model::refusal::Refusal;
use model::tuning::{Confirmation, Measurement, Promise, Step};
use std::collections::HashMap;
use std::time::Instant;

pub const ORIGINAL: usize = 0;

pub struct Candidate {
    pub choice: Choice,
    pub launch: Result<Launch, Refusal>,
    /// The measurement is empty until the candidate is timed.
    pub result: Result<Measurement, Failure>,
    pub confirmation: Option<Confirmation>,
    /// It is set once the candidate has been made fit for other builds.
    pub general: Option<General>,
}

impl Candidate {
    pub fn measurement(&self) -> Measurement {
        self.result.as_ref().copied().unwrap_or_default()
    }

    pub fn speedup(&self) -> Option<Estimate> {
        self.measurement().speedup
    }

    pub fn runnable(&self) -> Option<&Launch> {
        self.launch.as_ref().ok().filter(|_| self.result.is_ok())
    }
}

pub struct Candidates<'a> {
    original: &'a Original,
    pub offers: Vec<Offer>,
    pub all: Vec<Candidate>,
    positions: HashMap<Choice, usize>,
    /// The launch after each sequence of steps, since many choices start alike.
    rewritten: HashMap<Vec<usize>, Result<Launch, Refusal>>,
    /// The key is the step that sets the user's macros, if there is one.
    surveys: HashMap<Option<usize>, Survey>,
}

impl<'a> Candidates<'a> {
    pub fn new(original: &'a Original, offers: Vec<Offer>) -> Self {
        let mut this = Self {
            original,
            offers,
            all: Vec::new(),
            positions: HashMap::new(),
            rewritten: HashMap::new(),
            surveys: HashMap::new(),
        };
        this.position(&Choice::new());
        this
    }

    /// The position in [`Self::all`] of a choice's candidate, which is made if it is new.
    pub fn position(&mut self, choice: &Choice) -> usize {
        if let Some(&known) = self.positions.get(choice) {
            return known;
        }
        let rewritten = self.rewrite(&Vec::from_iter(choice.iter().copied()));
        let launch = rewritten.and_then(|launch| {
            self.original.check_limits(&launch).map(|()| launch).map_err(Refusal::PastDeviceLimit)
        });
        let result = launch
            .as_ref()
            .map(|_| Measurement::default())
            .map_err(|why| Failure::unsupported(why.to_string()));
        self.all.push(Candidate {
            choice: choice.clone(),
            launch,
            result,
            confirmation: None,
            general: None,
        });
        *self.positions.entry(choice.clone()).or_insert(self.all.len() - 1)
    }

    /// Its median speedup when it was last timed, or 1.
    pub fn gain(&self, choice: &Choice) -> f64 {
        self.positions
            .get(choice)
            .and_then(|&at| self.all[at].speedup())
            .map_or(1.0, |speedup| speedup.median)
    }

    pub fn step(&self, at: usize) -> &Step {
        &self.offers[at].step
    }

    pub fn steps_of(&self, candidate: &Candidate) -> Vec<&Step> {
        candidate.choice.iter().map(|&step| self.step(step)).collect()
    }

    /// The steps that need no change to the host code.
    pub fn drop_in_part(&self, choice: &Choice) -> Choice {
        choice.iter().copied().filter(|&step| self.step(step).rewrite.is_drop_in).collect()
    }

    /// Whether the source and its build stay as they are, and the launch's sizes change.
    pub fn changes_only_launch(&mut self, choice: &Choice) -> bool {
        let at = self.position(choice);
        let own = &self.original.launch;
        self.all[at].launch.as_ref().is_ok_and(|launch| {
            let has_other_sizes = (&launch.global, &launch.local) != (&own.global, &own.local);
            has_other_sizes && !launch.is_patched() && launch.source.defines == own.source.defines
        })
    }

    /// Makes a candidate's patch right for other builds, or has it promise that there are none.
    pub fn generalize(&mut self, at: usize, deadline: Instant) -> Option<&General> {
        let launch = self.all[at].runnable()?.clone();
        let choice = self.all[at].choice.clone();
        let (macros, steps): (Vec<usize>, Vec<usize>) =
            choice.iter().partition(|&&step| !self.step(step).coordinates.is_empty());
        let general = match steps.iter().all(|&step| is_only_a_hint(self.step(step))) {
            true => Some(General::as_it_is(&launch, Vec::new())),
            false => self.generalized(&macros, &steps, &launch, deadline),
        };
        Some(
            self.all[at]
                .general
                .insert(general.unwrap_or_else(|| General::as_it_is(&launch, vec![Promise::SameBuild]))),
        )
    }

    fn generalized(
        &mut self,
        macros: &[usize],
        steps: &[usize],
        launch: &Launch,
        deadline: Instant,
    ) -> Option<General> {
        let key = macros.first().copied();
        if !self.surveys.contains_key(&key) {
            let base = self.rewrite(macros).ok()?;
            self.surveys.insert(key, Survey::of(self.original.with_launch(base), deadline)?);
        }
        let steps = Vec::from_iter(steps.iter().map(|&step| &self.offers[step]));
        generalize(&self.surveys[&key], &steps, launch, deadline)
    }

    fn rewrite(&mut self, steps: &[usize]) -> Result<Launch, Refusal> {
        let Some((&last, earlier)) = steps.split_last() else { return Ok(self.original.launch.clone()) };
        if !self.rewritten.contains_key(steps) {
            let launch = self.rewrite(earlier).and_then(|before| {
                let key = before.key();
                let after = (self.offers[last].apply)(before)?;
                if after.key() == key { Err(Refusal::AsWritten) } else { Ok(after) }
            });
            self.rewritten.insert(steps.into(), launch);
        }
        self.rewritten[steps].clone()
    }
}
