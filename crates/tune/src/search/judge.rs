//! Builds, checks and times the choices that the strategy asks about.

use super::Settings;
use super::budget::Budget;
use super::candidates::{Candidates, ORIGINAL};
use super::progress::Progress;
use super::strategy::{Choice, Judge, Score};
use crate::launch::run::{Builders, Fault, Reference, Runner, timing};
use crate::launch::{Input, Launch, Original, group_size};
use anyhow::Result;
use base::stats::Verdict;
use device::driver::{DriverError, Parameter};
use device::engine::host::build_helpers;
use device::engine::rounds::{Rounds, Times};
use device::engine::{Connected, Failure};
use itertools::Itertools;
use model::results::Pair;
use model::tuning::{Measurement, Role};
use std::collections::HashMap;
use std::time::Duration;

/// The search gets this share of the budget. The rest is for confirming its winners.
const SEARCH_SHARE: f64 = 0.75;
/// One candidate's build, or its first launches, may take this share of the budget.
const DEADLINE_SHARE: f64 = 0.15;
/// On a GPU, a build that is not a cure's may take only this share. Others wait for it, and a long one is mostly of loops
/// unrolled too far.
const BUILD_SHARE: f64 = 0.05;
/// The rounds of one batch should take at most this share of the budget.
const BATCH_SHARE: f64 = 0.02;
/// A candidate this many times slower than its rival gets only the fewest rounds, unless rounds are cheap.
const FAR_BEHIND: u64 = 2;
const FEWEST_ROUNDS: u32 = 2;
/// What a driver answers when a kernel cannot run in groups of the size that it was given.
const SIZE_REFUSALS: [i32; 3] = [-54, -55, -5];

pub struct Trials<'a, 'o> {
    pub original: &'o Original,
    pub candidates: &'a mut Candidates<'o>,
    pub runner: &'a mut Runner,
    pub reference: &'a mut Reference,
    pub budget: &'a Budget,
    pub keeps_layouts: bool,
    pub progress: Progress,
    /// Set once the original has shown itself to be unreliable, which ends the search.
    pub fault: Option<Fault>,
    /// A winner is checked on these too, where the launch's own output would match almost any mistake.
    pub telling_inputs: Vec<(usize, Input)>,
    pub builders: Builders,
}

impl<'a, 'o> Trials<'a, 'o> {
    pub fn new(
        original: &'o Original,
        candidates: &'a mut Candidates<'o>,
        runner: &'a mut Runner,
        reference: &'a mut Reference,
        settings: &'a Settings,
    ) -> Self {
        let &Settings { ref budget, keeps_layouts, is_quiet, .. } = settings;
        // The measuring worker is idle meanwhile, so its core builds too.
        let builders = Builders::new(&runner.connection, build_helpers() + 1);
        let progress = Progress::new(budget, is_quiet);
        Self {
            original,
            candidates,
            runner,
            reference,
            budget,
            keeps_layouts,
            progress,
            fault: None,
            telling_inputs: Vec::new(),
            builders,
        }
    }

    /// Builds and checks the candidates at these positions, and says how many it got to before the share `until` of the budget.
    pub fn prepare(&mut self, positions: &[usize], until: f64) -> usize {
        let deadline = self.deadline();
        let is_cure = |&at: &usize| matches!(self.candidates.steps_of(&self.candidates.all[at])[..], [only] if only.rewrite.role == Role::Cure);
        let build_deadline = match self.original.device.is_cpu() || positions.iter().any(is_cure) {
            true => deadline,
            false => self
                .budget
                .length
                .mul_f64(BUILD_SHARE)
                .max(10 * self.original.build_time)
                .max(Duration::from_secs(3)),
        };
        let original_key = self.original.launch.program_key();
        let is_new =
            |launch: &&Launch| self.runner.rough_ns(launch).is_none() && launch.program_key() != original_key;
        let launches = positions.iter().filter_map(|&at| self.candidates.all[at].runnable()).filter(is_new);
        let launches = launches.cloned().collect_vec();
        let errors = self.build_ahead(&launches, build_deadline, until);
        for (done, &at) in positions.iter().enumerate() {
            let Some(mut launch) = self.candidates.all[at].runnable().cloned() else { continue };
            if self.runner.rough_ns(&launch).is_some() {
                continue;
            } else if self.budget.spent() > until {
                return done;
            }
            let checked = match errors.get(&launch.program_key()) {
                Some(error) => Err(self.explained(error.clone().into(), build_deadline)),
                None => {
                    self.check(&mut launch, deadline).map_err(|failure| self.explained(failure, deadline))
                }
            };
            self.candidates.all[at].launch = Ok(launch);
            if let Err(failure) = checked {
                self.candidates.all[at].result = Err(failure);
            }
            self.progress.tick();
        }
        positions.len()
    }

    /// The error of each program that has one, by its key.
    pub fn build_ahead(
        &mut self,
        launches: &[Launch],
        deadline: Duration,
        until: f64,
    ) -> HashMap<u64, DriverError> {
        let budget = self.budget;
        self.builders.build(launches, deadline, || budget.spent() <= until)
    }

    pub fn deadline(&self) -> Duration {
        let launch = Duration::from_nanos(self.runner.rough_ns(&self.original.launch).unwrap_or(0));
        self.budget
            .length
            .mul_f64(DEADLINE_SHARE)
            .max(10 * (launch + self.original.build_time))
            .max(Duration::from_secs(5))
    }

    fn check(&mut self, launch: &mut Launch, deadline: Duration) -> Result<(), Failure> {
        let compiled = self.runner.compile(launch)?;
        launch.local = group_size(&launch.global, launch.local.take(), compiled.kernel.required_group_size)
            .map_err(Failure::unsupported)?;
        self.original.check_group(launch).map_err(Failure::unsupported)?;
        let seen = self.runner.connection.ask(|worker| worker.parameters(compiled.kernel.id))?;
        // Drivers differ in what they report for a parameter that was not there before.
        let is_as_meant = |(seen, meant): (&Parameter, &Input)| {
            seen.name == meant.name() && (meant.is_added || seen.qualifiers == meant.parameter.qualifiers)
        };
        if seen.len() != launch.inputs.len() || !seen.iter().zip(&launch.inputs).all(is_as_meant) {
            return Err(Failure::unsupported(
                "the driver reports other parameters than the rewrite was meant to give",
            ));
        }
        self.runner.within(deadline, |runner| timing::calibrate(runner, self.reference, launch)).map(drop)
    }

    /// A limit of the device or of the budget is no fault of the driver's.
    fn explained(&self, failure: Failure, deadline: Duration) -> Failure {
        match &failure.cause {
            Some(DriverError::TimedOut { .. }) if deadline < self.runner.connection.timeout => {
                Failure::unsupported(format!(
                    "building and first launching it took over {:.0} s; a larger --budget allows more",
                    deadline.as_secs_f64()
                ))
            }
            Some(DriverError::Refused { call, code, .. })
                if call == "clEnqueueNDRangeKernel" && SIZE_REFUSALS.contains(code) =>
            {
                Failure::unsupported(format!(
                    "the device cannot run it in groups of this size: {}",
                    failure.reason
                ))
            }
            _ => failure,
        }
    }

    /// Times the original, these candidates and, if asked, the twin, and records each candidate's measurement.
    /// In the result, the original is 0, the candidates follow in order, and the twin is last.
    pub fn time(
        &mut self,
        positions: &[usize],
        has_twin: bool,
        rounds: Rounds,
        more_pairs: &[Pair],
    ) -> Result<Times> {
        let original = &self.original.launch;
        let twin = original.twin();
        let others = positions.iter().map(|&at| self.candidates.all[at].launch.as_ref().unwrap_or(original));
        let launches = [original].into_iter().chain(others).chain(has_twin.then_some(&twin)).collect_vec();
        let pairs = (0..launches.len()).map(|subject| Pair { subject, control: ORIGINAL }).collect_vec();
        let watched = [&pairs[..], more_pairs].concat();
        let times = timing::time(self.runner, self.reference, &launches, &watched, rounds)?;
        let twin = has_twin.then_some(launches.len() - 1);
        if let Some(failure) =
            [ORIGINAL].into_iter().chain(twin).find_map(|subject| times.failures.get(&subject))
        {
            self.fault =
                Some(failure.cause.clone().map_or(Fault::Race(failure.reason.clone()), Fault::Driver));
            return Ok(Times::default());
        }
        for (subject, &at) in [ORIGINAL].iter().chain(positions).enumerate() {
            let measured = || Measurement {
                ns: times.samples.get(&subject).and_then(|samples| samples.ns()),
                speedup: times.speedup(pairs[subject]),
                twins: twin.and_then(|twin| times.speedup(pairs[twin])),
            };
            self.candidates.all[at].result =
                times.failures.get(&subject).cloned().map_or_else(|| Ok(measured()), Err);
        }
        Ok(times)
    }

    /// Gives as many rounds of these candidates as fit in a batch's share of the budget, up to the usual number.
    pub fn affordable_rounds(&self, positions: &[usize]) -> Rounds {
        let round_ns: u64 = positions.iter().chain(&[ORIGINAL]).map(|&at| 2 * self.rough_ns(at)).sum();
        let affordable = self.budget.length.as_nanos() as f64 * BATCH_SHARE / round_ns.max(1) as f64;
        Rounds {
            least: (affordable as u32).clamp(FEWEST_ROUNDS, Rounds::QUICK.least),
            most: None,
            most_ns: 0,
        }
    }

    pub fn thorough_rounds(&self) -> Rounds {
        let most_ns = Rounds::THOROUGH.most_ns.min(self.budget.length.as_nanos() as u64 / 200);
        Rounds { most_ns, ..Rounds::THOROUGH }
    }

    fn rough_ns(&self, at: usize) -> u64 {
        self.candidates.all[at]
            .launch
            .as_ref()
            .ok()
            .and_then(|launch| self.runner.rough_ns(launch))
            .unwrap_or(0)
    }
}

impl Judge for Trials<'_, '_> {
    fn compare(&mut self, choices: &[Choice], rival: &Choice, until: f64) -> Result<Vec<Option<Score>>> {
        let mut positions = choices.iter().map(|choice| self.candidates.position(choice)).collect_vec();
        let rival = self.candidates.position(rival);
        positions.truncate(self.prepare(&positions, until * SEARCH_SHARE));
        let ready = positions
            .iter()
            .copied()
            .filter(|&at| self.candidates.all[at].runnable().is_some())
            .collect_vec();
        let is_cheap = self.affordable_rounds(&ready).least == Rounds::QUICK.least;
        let best_ns = ready.iter().chain([&rival]).map(|&at| self.rough_ns(at)).min().unwrap_or(0);
        let (behind, close): (Vec<usize>, _) =
            ready.iter().partition(|&&at| !is_cheap && self.rough_ns(at) > FAR_BEHIND * best_ns);
        let mut scores = vec![None; positions.len()];
        for (group, is_behind) in
            [(behind, true), (close, false)].into_iter().filter(|(group, _)| !group.is_empty())
        {
            let timed =
                group.iter().copied().chain([rival]).unique().filter(|&at| at != ORIGINAL).collect_vec();
            let usual = self.affordable_rounds(&timed);
            let rounds = if is_behind { Rounds { least: FEWEST_ROUNDS, ..usual } } else { usual };
            let times = self.time(&timed, false, rounds, &[])?;
            let subject =
                |at: usize| timed.iter().position(|&each| each == at).map_or(ORIGINAL, |place| place + 1);
            for (score, &at) in scores.iter_mut().zip(&positions).filter(|(_, at)| group.contains(at)) {
                let over = |control| times.speedup(Pair { subject: subject(at), control });
                *score = over(ORIGINAL)
                    .zip(over(subject(rival)))
                    .map(|(speedup, over_rival)| Score { over_original: speedup.median, over_rival });
            }
        }
        let timed =
            self.candidates.all.iter().map(|each| each.measurement()).filter(|each| each.speedup.is_some());
        let gains =
            timed.clone().filter(|each| each.verdict() != Verdict::Same).filter_map(|each| each.speedup);
        self.progress.show(timed.count(), gains.map(|speedup| speedup.median).fold(1.0, f64::max));
        Ok(scores)
    }

    fn spent(&self) -> f64 {
        if self.fault.is_some() { f64::INFINITY } else { self.budget.spent() / SEARCH_SHARE }
    }

    fn batch_size(&self) -> usize {
        (2 * self.builders.count()).max(6)
    }
}
