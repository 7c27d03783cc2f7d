//! Times subjects in shuffled rounds until their verdicts are settled, and confirms winners.

use super::Failure;
use super::clock::{self, TimedDevice};
use crate::driver::Timing;
use anyhow::Result;
use base::samples::Samples;
use base::stats::{Estimate, MARGIN, Stopping, Verdict, first_of_best};
use model::results::{Pair, Settings, Timer};
use std::collections::{BTreeMap, BTreeSet};

/// How many rounds a subject gets. After the `least`, it gets more only while a verdict on it is open.
#[derive(Clone, Copy, Debug)]
pub struct Rounds {
    pub least: u32,
    pub most: Option<u32>,
    /// No more, too, once its samples add up to this.
    pub most_ns: u64,
}

/// With fewer rounds, no 95% interval holds wherever the rounds stop.
const LEAST_UNTIL_SETTLED: u32 = 7;

impl Rounds {
    pub const QUICK: Self = Self { least: LEAST_UNTIL_SETTLED, most: Some(16), most_ns: 150_000_000 };
    pub const FULL: Self = Self { least: LEAST_UNTIL_SETTLED, most: Some(33), most_ns: 500_000_000 };
    /// These rounds suit a few subjects, on which the user will act.
    pub const THOROUGH: Self = Self { least: 8, most: Some(64), most_ns: 2_000_000_000 };

    pub fn usual(quick: bool) -> Self {
        if quick { Self::QUICK } else { Self::FULL }
    }

    pub fn of(settings: &Settings) -> Self {
        Self { least: settings.rounds, most: settings.most_rounds, ..Self::usual(settings.quick) }
    }
}

/// Things to time, each known by a number.
pub trait Subjects {
    fn device(&mut self) -> &mut dyn TimedDevice;
    /// Builds and calibrates a subject for the clock in use, and gives the work in one of its launches.
    fn prepare(&mut self, subject: usize) -> Result<u64, Failure>;
    fn launch(&mut self, subject: usize) -> Result<Timing, Failure>;
    /// An error ends the timing.
    fn observe(&mut self, event: Event) -> Result<()>;
    /// Whether anyone is shown the times. If not, a timer that drifts does no harm, and is not looked for.
    fn are_shown(&self) -> bool {
        true
    }
}

pub enum Event<'a> {
    /// Its earlier samples no longer count.
    Prepared(usize),
    Failed(usize, &'a Failure),
    /// Subjects and their times in nanoseconds, in the order in which they ran.
    Round(&'a [(usize, u64)]),
}

#[derive(Default)]
pub struct Times {
    pub samples: BTreeMap<usize, Samples>,
    pub failures: BTreeMap<usize, Failure>,
}

impl Times {
    pub fn speedup(&self, pair: Pair) -> Option<Estimate> {
        self.samples.get(&pair.subject)?.speedup_over(self.samples.get(&pair.control)?)
    }

    /// The speedup, if the subject is shown to be faster.
    pub fn gain(&self, pair: Pair) -> Option<Estimate> {
        self.speedup(pair).filter(|&speedup| Verdict::of(Some(speedup), None) == Verdict::Faster)
    }

    fn fail(&mut self, subjects: &mut impl Subjects, subject: usize, failure: Failure) -> Result<()> {
        self.samples.remove(&subject);
        subjects.observe(Event::Failed(subject, self.failures.entry(subject).or_insert(failure)))
    }

    /// Both sides of each unclear pair, and each subject whose own time is unclear. One in a pair is held less
    /// tightly, since its verdict is settled and only `compare` needs its time.
    fn unsettled(&self, pairs: &[Pair], most_ns: u64) -> Vec<usize> {
        let has_time = |subject: &usize| {
            self.samples[subject].rounds_ns.iter().map(|&(_, ns)| ns).sum::<u64>() < most_ns
        };
        let (mut open, mut paired) = (BTreeSet::new(), BTreeSet::new());
        for (pair, speedup) in pairs.iter().filter_map(|&pair| Some((pair, self.speedup(pair)?))) {
            let sides = [pair.subject, pair.control];
            paired.extend(sides);
            if Verdict::of(Some(speedup), None) == Verdict::Unclear && sides.iter().all(has_time) {
                open.extend(sides);
            }
        }
        for (subject, samples) in &self.samples {
            let widest = 1.0 + MARGIN * if paired.contains(subject) { 5.0 } else { 2.0 };
            if samples.ns().is_some_and(|ns| ns.high > ns.low * widest) && has_time(subject) {
                open.insert(*subject);
            }
        }
        open.into_iter().collect()
    }
}

/// Times the `chosen` subjects in the same rounds. Each round has a new order, so that nothing always
/// runs after the same neighbour. A subject that fails drops out, and the others go on.
pub fn time(
    subjects: &mut impl Subjects,
    chosen: &[usize],
    pairs: &[Pair],
    rounds: Rounds,
    random: &mut fastrand::Rng,
) -> Result<Times> {
    let stopping = if rounds.most.is_some() { Stopping::WhenSettled } else { Stopping::Fixed };
    let mut times = Times::default();
    // Times from two clocks cannot be compared, so a change of clock starts everything again.
    'attempt: loop {
        let timer = subjects.device().clock().timer();
        for &subject in chosen {
            if times.failures.contains_key(&subject) {
                continue;
            }
            match subjects.prepare(subject) {
                Ok(work) => {
                    times.samples.insert(subject, Samples::new(work, stopping));
                    subjects.observe(Event::Prepared(subject))?;
                }
                Err(failure) => times.fail(subjects, subject, failure)?,
            }
        }
        for round in 0..rounds.most.unwrap_or(0).max(rounds.least) {
            let mut order = match round < rounds.least {
                true => times.samples.keys().copied().collect(),
                false => times.unsettled(pairs, rounds.most_ns),
            };
            if order.is_empty() {
                break;
            }
            random.shuffle(&mut order);
            subjects.device().move_small_buffers();
            let mut timed = Vec::new();
            for subject in order {
                subjects.device().keep_pace();
                match clock::time_ns(subjects, Subjects::device, |subjects| subjects.launch(subject)) {
                    Ok(ns) => timed.extend(ns.map(|ns| (subject, ns))),
                    Err(failure) => times.fail(subjects, subject, failure)?,
                }
                if subjects.device().clock().timer() != timer {
                    continue 'attempt;
                }
            }
            for &(subject, ns) in &timed {
                times
                    .samples
                    .entry(subject)
                    .and_modify(|samples| samples.rounds_ns.push((round as usize, ns)));
            }
            subjects.observe(Event::Round(&timed))?;
        }
        // A drifting timer cannot show in short launches, so a long one follows. If that fails, so will
        // the next subject, which is then reported.
        let work = subjects.device().clock().spin_work;
        if !times.samples.is_empty() && timer == Timer::Event && subjects.are_shown() {
            let _ =
                clock::time_ns(subjects, Subjects::device, |subjects| Ok(subjects.device().spin(work)?));
        }
        if subjects.device().clock().timer() == timer {
            return Ok(times);
        }
    }
}

/// One launch outside any rounds. `None` if the subject fails.
pub fn time_once(subjects: &mut impl Subjects, subject: usize) -> Result<Option<u64>> {
    loop {
        let prepared = subjects.prepare(subject);
        match prepared
            .and_then(|_| clock::time_ns(subjects, Subjects::device, |subjects| subjects.launch(subject)))
        {
            Ok(None) => {}
            Ok(ns) => return Ok(ns),
            Err(failure) => return subjects.observe(Event::Failed(subject, &failure)).map(|()| None),
        }
    }
}

/// Picks a winner among `gains`, simplest first. The best of many noisy figures is too good on average,
/// so `time_again` has to time it in fresh rounds, keep that figure, and say whether it still gains.
/// If it does not, the next best gets its turn.
pub fn confirmed_winner(
    mut gains: Vec<Option<Estimate>>,
    margin: f64,
    mut time_again: impl FnMut(usize) -> Result<bool>,
) -> Result<Option<usize>> {
    while let Some(winner) = first_of_best(&gains, margin) {
        if time_again(winner)? {
            return Ok(Some(winner));
        }
        gains[winner] = None;
    }
    Ok(None)
}
