//! What the profile says about where to search, and about what the search leaves uncured.

use super::budget::Budget;
use super::candidates::Candidates;
use crate::launch::run::{Builders, Reference, Runner, timing};
use crate::launch::{Launch, Original};
use crate::profile::{self, Traced};
use anyhow::Result;
use device::engine::Connected;
use itertools::Itertools;
use model::gpu::Gpu;
use model::profile::{Problem, Profile};
use model::tuning::{NotTried, Role, Slot, Step};
use std::time::Duration;

/// A traced launch may take this share of the budget at worst.
const TRACING_SHARE: f64 = 0.1;
/// After a gain of this much, the time to find what else might be gained is not spent.
const AMPLE_GAIN: f64 = 1.5;

/// The launch to trace: the user's own, or its first work-groups if tracing all would take too long.
pub fn traced_launch(
    original: &Original,
    launch_ns: u64,
    budget: &Budget,
    watchdog: Option<Duration>,
) -> Launch {
    let mut launch = profile::with_group_size(original);
    let allowed = budget.length.mul_f64(TRACING_SHARE).min(watchdog.unwrap_or(Duration::MAX));
    let mut excess =
        Duration::from_nanos(launch_ns).saturating_mul(profile::WORST_SLOWDOWN).div_duration_f64(allowed);
    for dimension in (0..launch.global.0.len()).rev() {
        let group = launch.local.as_ref().map_or(1, |local| local.0[dimension]);
        let count = &mut launch.global.0[dimension];
        let fewer = ((*count as f64 / excess.max(1.0)) as u64).max(1).next_multiple_of(group).min(*count);
        excess *= fewer as f64 / *count as f64;
        *count = fewer;
    }
    launch
}

pub struct Leads<'a> {
    traced: Traced<'a>,
    /// This is the reference for a part of the launch, if only that was traced.
    own_reference: Option<Reference>,
    /// Each problem comes with its variable, or is the launch's. The heaviest is first.
    problems: Vec<(Problem, Option<String>)>,
    /// The launch may have these too, though counts alone do not show it.
    suspected: Vec<Problem>,
}

impl<'a> Leads<'a> {
    pub fn of(
        original: &'a Original,
        launch: &'a Launch,
        runner: &mut Runner,
        reference: &mut Reference,
        gpu: Gpu,
        deadline: Duration,
    ) -> Result<Self> {
        runner.within(deadline, |runner| {
            let is_part = launch.global != original.launch.global;
            let own_reference = is_part.then(|| Reference::take(runner, launch, reference.tolerance));
            let mut own_reference = own_reference.transpose().map_err(profile::unfit)?;
            let traced =
                Traced::of(original, launch, runner, own_reference.as_mut().unwrap_or(reference), gpu)?;
            // More work-items are cheap to try, and counts seldom show whether they gain.
            let is_lead =
                |&(problem, is_plain): &(Problem, bool)| is_plain || problem == Problem::FewWorkItems;
            let (plain, suspected): (Vec<_>, Vec<_>) =
                traced.launch_problems().into_iter().partition(is_lead);
            let of_launch = plain.into_iter().map(|(problem, _)| (problem, None));
            let of_accesses =
                traced.problems().into_iter().map(|(problem, variable)| (problem, Some(variable)));
            let problems = of_launch.chain(of_accesses).collect();
            let suspected = suspected.into_iter().map(|(problem, _)| problem).collect();
            Ok(Self { problems, suspected, traced, own_reference })
        })
    }

    /// The place of the heaviest problem that a step may cure.
    pub fn rank(&self, step: &Step) -> Option<usize> {
        self.problems.iter().position(|(problem, variable)| step.cures(*problem, variable.as_deref()))
    }

    /// A cure cannot pay without its problem, nor another place for a buffer whose elements are read only once.
    pub fn can_pay(&self, step: &Step) -> bool {
        match &step.slot {
            _ if self.rank(step).is_some() => true,
            _ if step.rewrite.role == Role::Cure => {
                self.suspected.iter().any(|&problem| step.cures(problem, None))
            }
            Slot::Table(name) => !self.traced.is_streamed(name),
            _ => true,
        }
    }

    /// The speedup at which the launch would move its bytes as fast as the device can. A CPU's varies too much to go by.
    pub fn most_gain(&self, original: &Original, runner: &mut Runner) -> Result<Option<f64>> {
        let launch_ns = runner
            .rough_ns(&original.launch)
            .filter(|_| self.own_reference.is_none() && !original.device.is_cpu());
        let Some(launch_ns) = launch_ns else { return Ok(None) };
        Ok(timing::plain_read_ns(runner, self.traced.moved())?.map(|floor_ns| launch_ns as f64 / floor_ns))
    }

    /// Times the costs of the problems, unless the winners leave none or gain amply. The reasons why a cure could not be
    /// tried are kept only for a problem that is left. `known` has the costly problems, if they have been timed before.
    pub fn conclude(
        self,
        candidates: &Candidates,
        runner: &mut Runner,
        builders: &mut Builders,
        reference: &Reference,
        known: Option<&[Problem]>,
        not_tried: &mut Vec<NotTried>,
    ) -> Option<Profile> {
        let winners = candidates.all.iter().filter(|each| each.confirmation.is_some());
        let gain = winners.clone().map(|winner| candidates.gain(&winner.choice)).reduce(f64::max);
        let steps = winners.flat_map(|winner| candidates.steps_of(winner)).collect_vec();
        let is_cured =
            |rank| steps.iter().any(|step| self.rank(step) == Some(rank)) || gain > Some(AMPLE_GAIN);
        let left = self
            .problems
            .iter()
            .enumerate()
            .filter(|&(rank, _)| !is_cured(rank))
            .map(|(_, &(problem, _))| problem);
        let left = left.collect_vec();
        let Self { traced, own_reference, suspected, .. } = self;
        let is_wanted = known.is_none() && (gain.is_none() || !left.is_empty());
        let profile = is_wanted
            .then(|| traced.timed(runner, builders, own_reference.as_ref().unwrap_or(reference), None).ok())
            .flatten();
        let is_costly = |&problem: &Problem| {
            (left.contains(&problem) || suspected.contains(&problem))
                && (profile.as_ref().is_some_and(|own| own.has(problem))
                    || known.is_some_and(|all| all.contains(&problem)))
        };
        let is_idle = |name| {
            let mut all = crate::rewrites::rewrites();
            all.any(|it| it.name == name && it.role == Role::Cure && !it.cures.iter().any(is_costly))
        };
        not_tried.retain(|each| !is_idle(each.rewrite));
        profile
    }
}
