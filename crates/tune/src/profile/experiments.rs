//! Times variants of a launch against it, all in the same rounds. Only the output of a cure that has no proof is
//! compared.

use crate::launch::Launch;
use crate::launch::run::{Builders, Reference, Runner, timing};
use crate::rewrites::cures::Cure;
use anyhow::{Result, bail};
use base::stats::Estimate;
use device::engine::rounds::Rounds;
use device::engine::{Connected, Failure};
use itertools::Itertools;
use model::profile::{Cost, Experiment, LEAST_GAIN, Untimed};
use model::results::Pair;
use model::tuning::Promise;
use std::time::Duration;

/// A longer launch gets few rounds.
const LONG_LAUNCH_NS: u64 = 10_000_000;
const FEW_ROUNDS: Rounds = Rounds { least: 3, most: None, most_ns: 0 };
/// On a GPU, a longer one varies so little that each variant is launched once.
const STEADY_LAUNCH_NS: u64 = 50_000_000;
/// A variant is given up on once it takes so many times as long as the original, to build or to run.
const MOST_SLOWDOWN: u32 = 20;
const LEAST_DEADLINE: Duration = Duration::from_secs(10);
const ORIGINAL: usize = 0;

/// What experiments are made with.
pub struct Bench<'a> {
    pub runner: &'a mut Runner,
    pub builders: &'a mut Builders,
    pub reference: &'a Reference,
    pub build_time: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Variant(usize);

/// The original comes first.
pub struct Experiments {
    launches: Vec<Launch>,
    unproved: Vec<Variant>,
}

pub struct Results {
    pub launch_ns: f64,
    speedups: Vec<Result<Estimate, Untimed>>,
    /// These cures changed the output, so their times are only estimates.
    differing: Vec<Variant>,
}

/// Real cures that wait for their times.
pub type Cures = Vec<(Cure, Variant)>;

impl Bench<'_> {
    pub fn is_long(&self) -> bool {
        self.reference.first_ns > LONG_LAUNCH_NS
    }
}

impl Experiments {
    pub fn on(original: &Launch) -> Self {
        Self { launches: vec![original.clone()], unproved: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.launches.len() == 1
    }

    pub fn add(&mut self, launch: Launch) -> Variant {
        let key = launch.key();
        Variant(self.launches.iter().position(|known| known.key() == key).unwrap_or_else(|| {
            self.launches.push(launch);
            self.launches.len() - 1
        }))
    }

    pub fn add_cures(&mut self, cures: impl IntoIterator<Item = Cure>) -> Cures {
        let cures: Cures = cures.into_iter().map(|cure| (cure.clone(), self.add(cure.launch))).collect();
        let is_unproved =
            |cure: &Cure| cure.steps.iter().any(|step| step.promises.contains(&Promise::AnyGroupSize));
        self.unproved.extend(cures.iter().filter(|(cure, _)| is_unproved(cure)).map(|&(_, variant)| variant));
        cures
    }

    pub fn run(self, bench: &mut Bench) -> Result<Results> {
        let Bench { runner, builders, reference, build_time } = bench;
        let deadline =
            (MOST_SLOWDOWN * (*build_time).max(Duration::from_nanos(reference.first_ns))).max(LEAST_DEADLINE);
        let original_key = self.launches[ORIGINAL].program_key();
        let errors = builders.build(
            self.launches.iter().filter(|each| each.program_key() != original_key),
            deadline,
            || true,
        );
        let built =
            self.launches.iter().filter(|each| !errors.contains_key(&each.program_key())).collect_vec();
        let unchecked = reference.without_outputs();
        let mut timed = runner.within(deadline, |runner| time(runner, &unchecked, &built))?;
        let speedups = self.launches.iter().map(|launch| match errors.get(&launch.program_key()) {
            Some(error) => Err(Untimed::Failed(Failure::from(error.clone()).reason)),
            None => timed.speedups.remove(0),
        });
        let speedups = speedups.collect_vec();
        let mut differing = self.unproved;
        differing.retain(|&Variant(at)| {
            speedups[at].is_ok() && reference.check_once(runner, &self.launches[at]).is_err()
        });
        Ok(Results { speedups, launch_ns: timed.launch_ns, differing })
    }
}

fn time(runner: &mut Runner, reference: &Reference, launches: &[&Launch]) -> Result<Results> {
    let mut failures = Vec::new();
    let (launch_ns, speedups);
    if reference.first_ns > STEADY_LAUNCH_NS && !runner.connection.found.device.is_cpu() {
        let times = launches.iter().map(|launch| timing::once_ns(runner, reference, launch)).collect_vec();
        let ns = times.iter().map(|ns| Some(*ns.as_ref().ok()? as f64)).collect_vec();
        launch_ns = ns[ORIGINAL];
        speedups = ns.iter().map(|&own| Estimate::of([launch_ns? / own?])).collect_vec();
        failures.extend(times.into_iter().map(Result::err));
    } else {
        let rounds = if reference.first_ns > LONG_LAUNCH_NS { FEW_ROUNDS } else { Rounds::QUICK };
        let pairs = (0..launches.len()).map(|subject| Pair { subject, control: ORIGINAL }).collect_vec();
        let mut times = timing::time(runner, reference, launches, &pairs[1..], rounds)?;
        launch_ns = times.samples.get(&ORIGINAL).and_then(|samples| Some(samples.ns()?.median));
        speedups = pairs.iter().map(|&pair| times.speedup(pair)).collect_vec();
        failures.extend((0..launches.len()).map(|subject| times.failures.remove(&subject)));
    }
    let Some(launch_ns) = launch_ns else {
        let why = failures[ORIGINAL].as_ref().map_or("its timer gave no time", |failure| &failure.reason);
        bail!("the kernel as written could not be timed: {why}");
    };
    let outcome = |(speedup, failure): (Option<Estimate>, Option<Failure>)| match failure {
        Some(failure) => Err(Untimed::Failed(failure.reason)),
        None => speedup.ok_or(Untimed::TooNoisy),
    };
    Ok(Results {
        launch_ns,
        speedups: speedups.into_iter().zip(failures).map(outcome).collect(),
        differing: Vec::new(),
    })
}

impl Results {
    /// A gain that noise leaves in doubt is not given.
    pub fn speedup(&self, variant: Variant) -> Result<f64, Untimed> {
        let speedup = self.speedups[variant.0].clone()?;
        (speedup.low > 1.0 || speedup.median < LEAST_GAIN).then_some(speedup.median).ok_or(Untimed::TooNoisy)
    }

    pub fn ns(&self, variant: Variant) -> Result<f64, Untimed> {
        Ok(self.launch_ns / self.speedups[variant.0].clone()?.median)
    }

    pub fn best(&self, cures: &Cures) -> Option<Cost> {
        let costs = cures.iter().filter_map(|(cure, variant)| {
            let speedup = self.speedup(*variant).ok()?;
            Some(match self.differing.contains(variant) {
                true => Cost::new(speedup, Experiment::StandIn),
                false => Cost::of_steps(speedup, &cure.steps),
            })
        });
        costs.reduce(|best, other| if other.speedup > best.speedup { other } else { best })
    }
}
