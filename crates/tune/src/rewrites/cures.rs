//! Picks the few steps that `profile` really takes, to see what a problem costs.

use super::{Offer, coarsen, offers_of, restrict, rewrites, specialize, unroll};
use crate::launch::{Launch, Original};
use itertools::Itertools;
use model::profile::Problem;
use model::tuning::{Rewrite, Step};

/// A launch with some steps taken.
#[derive(Clone)]
pub struct Cure {
    pub launch: Launch,
    pub steps: Vec<Step>,
}

impl Cure {
    pub fn none(original: &Original) -> Self {
        Self { launch: original.launch.clone(), steps: Vec::new() }
    }

    fn then(&self, original: &Original, offer: &Offer) -> Option<Self> {
        let launch = (offer.apply)(self.launch.clone()).ok()?;
        let is_new = launch.key() != self.launch.key() && original.check_limits(&launch).is_ok();
        is_new.then(|| Self { launch, steps: self.steps.iter().chain([&offer.step]).cloned().collect() })
    }

    /// Takes each typical step of a rewrite that applies, or else the first other step that does.
    fn by(
        &self,
        original: &Original,
        rewrite: &'static Rewrite,
        is_wanted: impl Fn(&Step) -> bool,
    ) -> Vec<Self> {
        let offers = offers_of(rewrite, original).offers.into_iter().filter(|offer| is_wanted(&offer.step));
        let (typical, others): (Vec<_>, Vec<_>) = offers.partition(|offer| offer.step.is_typical);
        let cured = typical.iter().filter_map(|offer| self.then(original, offer)).collect_vec();
        match cured.is_empty() {
            true => others.iter().find_map(|offer| self.then(original, offer)).into_iter().collect(),
            false => cured,
        }
    }

    fn unaliased(&self, original: &Original) -> Self {
        self.by(original, &restrict::REWRITE, |_| true).pop().unwrap_or_else(|| self.clone())
    }

    /// Goes on with each rewrite that cures a problem of this variable, or of the launch.
    pub fn further(&self, original: &Original, problem: Problem, variable: Option<&str>) -> Vec<Self> {
        let by = |rewrite: &'static Rewrite| {
            // Several elements' loads are in flight together only if no store can come between them.
            let start = if *rewrite == coarsen::REWRITE { self.unaliased(original) } else { self.clone() };
            start.by(original, rewrite, |step| step.cures(problem, variable))
        };
        rewrites().filter(|rewrite| rewrite.cures.contains(&problem)).flat_map(by).collect()
    }
}

/// The steps that often gain where nothing is at fault.
pub fn general(original: &Original) -> Vec<Cure> {
    let none = Cure::none(original);
    let specialized = offers_of(&specialize::REWRITE, original).offers.pop();
    let specialized = specialized.and_then(|on_all| none.then(original, &on_all));
    let unrolled = none.unaliased(original).by(original, &unroll::REWRITE, |_| true);
    specialized.into_iter().chain(unrolled).collect()
}
