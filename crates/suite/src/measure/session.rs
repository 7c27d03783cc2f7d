//! Times cases, records what becomes of them, and carries on past the ones that fail.

use super::last_cache;
use super::launcher::{Calibrated, Launcher, Purpose};
use super::prebuild::{Prebuild, warm_cache};
use super::shapes::{Shapes, probes};
use super::trial::Conditions;
use crate::workload::shape::Shape;
use crate::workload::tables::check_limits;
use crate::workload::{Target, Workload};
use anyhow::{Result, bail};
use base::stats::Estimate;
use base::units::Bytes;
use device::driver::{DriverError, Timing, Worker};
use device::engine::clock::TimedDevice;
use device::engine::rounds::{self, Event, Rounds, Subjects, Times};
use device::engine::{Compiled, Connection, Failure};
use model::case::{Case, Pattern};
use model::path::{GLOBAL_CONST, READ_ONLY, Storage};
use model::results::{LaunchFacts, Note, Pair, Record, STOPPED_EARLY, Settings, State, Status};
use std::collections::{BTreeMap, HashMap, HashSet};

/// Where a session's records go.
pub trait Sink {
    fn record(&mut self, record: Record) -> Result<()>;

    /// Called with a share of one case's work, as it is done.
    fn advance(&mut self, _cases: f64) {}
}

/// The share of a case's time that goes on building and calibrating it, roughly.
const PREPARING_SHARE: f64 = 0.6;

/// A large transfer lasts a hundred launches, and its routes are seldom near a tie that matters. So transfers get
/// only this part of the usual time for further rounds.
const TRANSFER_TIME_DIVISOR: u64 = 5;

const SLOWED_DOWN: &str =
    "The device slowed down during the run, perhaps from heat, so later rates are lower.";

pub struct Session<S> {
    pub sink: S,
    launcher: Launcher,
    shapes: Shapes,
    rounds: Rounds,
    /// The cases of the current batch, by their numbers in the records.
    batch: BTreeMap<usize, Case>,
    calibrated: HashMap<usize, Calibrated>,
    failures: HashMap<usize, Failure>,
    /// How many rounds of the current timing have been recorded; `None` while none are to be.
    recorded_rounds: Option<u32>,
    recorded_notes: HashSet<String>,
    /// Once it has failed to give one, asking again could cost a time-out for every case.
    gives_binaries: bool,
}

impl<S: Sink> Session<S> {
    pub fn new(connection: Connection, target: Target, settings: &Settings, seed: u32, sink: S) -> Self {
        Self {
            sink,
            launcher: Launcher::new(
                connection,
                Conditions { target, seed, max_memory: settings.max_memory_bytes },
                settings.quick,
            ),
            shapes: Shapes::default(),
            rounds: Rounds::of(settings),
            batch: BTreeMap::new(),
            calibrated: HashMap::new(),
            failures: HashMap::new(),
            recorded_rounds: None,
            recorded_notes: HashSet::new(),
            gives_binaries: true,
        }
    }

    /// Makes each launch stand for one of a user's, so that its length can be held against a set-up's.
    pub fn lifelike(mut self) -> Self {
        self.launcher.purpose = Purpose::Lifelike;
        self
    }

    /// Gives back the sink, and the worker as [`Connection::close`] does.
    pub fn close(self) -> (S, Option<Worker>) {
        (self.sink, self.launcher.connection.close())
    }

    pub fn target(&self) -> &Target {
        &self.launcher.conditions.target
    }

    /// Times where DRAM starts, if that could matter to a table of this size. It may change the target.
    pub fn check_last_cache(&mut self, largest_table: Bytes) {
        if largest_table >= last_cache::SMALLEST_IN_DOUBT {
            self.launcher.conditions.target.measured.dram_from_bytes =
                last_cache::dram_from(&mut self.launcher);
        }
    }

    /// Saves time where many of these cases' programs are not in the driver's cache yet.
    pub fn build_ahead(&mut self, cases: impl IntoIterator<Item = Case>) {
        let prebuild = self.start_helpers(cases);
        self.build_with(prebuild);
    }

    pub fn build_with(&mut self, prebuild: Prebuild) {
        warm_cache(&mut self.launcher, prebuild);
    }

    /// Does the first half of [`Self::build_ahead`], which goes on by itself until [`Self::build_with`].
    pub fn start_helpers(&self, cases: impl IntoIterator<Item = Case>) -> Prebuild {
        let Conditions { target, seed, .. } = &self.launcher.conditions;
        let workloads = cases.into_iter().filter_map(|case| {
            let first = Workload::with_first_shape(case, target, *seed).ok()?;
            Some(probes(&self.launcher, &case).into_iter().chain([first]))
        });
        Prebuild::start(&self.launcher.connection, workloads.flatten().collect())
    }

    pub fn start_batch(&mut self, cases: impl IntoIterator<Item = (usize, Case)>) {
        self.batch = cases.into_iter().collect();
        self.calibrated.clear();
        self.launcher.start_batch();
        // Transfers take much memory, and have no use for the tables of earlier cases.
        if self.batch.values().any(|case| case.operation.is_transfer()) {
            self.launcher.connection.release_tables(Bytes(u64::MAX));
        }
    }

    /// Times cases of the current batch in the same rounds, until the `pairs` among them are settled.
    /// Fails only if the sink does, or if nothing works on the device any more.
    pub fn time(&mut self, cases: &[usize], pairs: &[Pair]) -> Result<Times> {
        self.recorded_rounds = Some(0);
        self.time_unrecorded(cases, pairs)
    }

    fn time_unrecorded(&mut self, cases: &[usize], pairs: &[Pair]) -> Result<Times> {
        let mut rounds = self.rounds;
        if cases.iter().any(|case| self.batch[case].operation.is_transfer()) {
            rounds.most_ns /= TRANSFER_TIME_DIVISOR;
        }
        let mut random = self.launcher.random.fork();
        let times = rounds::time(self, cases, pairs, rounds, &mut random)?;
        self.recorded_rounds = None;
        self.record_notes().map(|()| times)
    }

    /// Times a winner in fresh rounds, records that beside its first figure, and gives its new speedup.
    pub fn time_again(&mut self, pair: Pair) -> Result<Option<Estimate>> {
        let times = self.time_unrecorded(&[pair.control, pair.subject], &[pair])?;
        if let Some((subject, control)) =
            times.samples.get(&pair.subject).zip(times.samples.get(&pair.control))
        {
            self.sink.record(Record::Retimed { pair, speedups: subject.speedups_over(control).collect() })?;
        }
        Ok(times.speedup(pair))
    }

    /// One launch of a case of the current batch, outside the rounds. `None` if the case has failed.
    pub fn time_once(&mut self, case: usize) -> Result<Option<(LaunchFacts, u64)>> {
        let ns = rounds::time_once(self, case)?;
        self.record_notes()?;
        Ok(ns.map(|ns| (self.launcher.describe(&self.calibrated[&case]), ns)))
    }

    /// The kernel that timed a case of the current batch.
    pub fn compiled(&mut self, case: &Case) -> Option<Compiled> {
        let calibrated = self.calibrated.values().find(|calibrated| calibrated.workload.case == *case)?;
        calibrated.workload.timed().program.compile(&mut self.launcher.connection).ok()
    }

    pub fn binary(&mut self, case: &Case) -> Option<Vec<u8>> {
        let program = self.gives_binaries.then(|| self.compiled(case))??.program;
        let binary = self.launcher.connection.ask(|worker| worker.binary(program));
        self.gives_binaries = binary.is_ok();
        if let Err(error) = &binary
            && !matches!(error, DriverError::Refused { .. })
        {
            self.launcher.connection.note("The load instructions are not shown", error.clone().into());
        }
        binary.ok()
    }

    /// Records a change of clock, and the errors that cost no case.
    pub fn record_notes(&mut self) -> Result<()> {
        let Connection { clock, pace, recovered, .. } = &self.launcher.connection;
        let errors = recovered.iter().map(|(outcome, cause)| (format!("{outcome}: {cause}."), true));
        let scaling = clock.scaling().map(|why| (format!("Times are scaled, since {why}."), false));
        let slowing = pace.has_given_up().then(|| (SLOWED_DOWN.to_owned(), false));
        let clock = clock
            .complaint
            .iter()
            .map(|why| (format!("Launches are longer, and timed by the host's clock: {why}."), false));
        for (text, failure) in errors.chain(scaling).chain(slowing).chain(clock) {
            if self.recorded_notes.insert(text.clone()) {
                self.sink.record(Record::Note(Note { text, failure }))?;
            }
        }
        Ok(())
    }

    fn fail(&mut self, case: usize, failure: &Failure) -> Result<()> {
        self.calibrated.remove(&case);
        if self.failures.insert(case, failure.clone()).is_some() {
            return Ok(());
        }
        self.sink.record(Record::Case { case, state: failure.state() })?;
        if failure.status.is_failure()
            && let Err(failure) = self.try_simplest_cases()
        {
            let text = format!("the device is lost, or every case fails on it: {}", failure.reason);
            self.sink.record(Record::Note(Note {
                text: format!("{STOPPED_EARLY}, because {text}."),
                failure: true,
            }))?;
            bail!("stopped, because {text}");
        }
        Ok(())
    }

    /// Passes if either of two unlike cases, which any device should run, still works.
    fn try_simplest_cases(&mut self) -> Result<(), Failure> {
        let mut attempt = |case| {
            let shape = Shape { group_size: 1, unroll: 1, streams: 1, depth: 1 };
            let workload = Workload::new(case, shape, self.target(), self.launcher.conditions.seed)
                .map_err(Failure::unsupported)?;
            self.launcher.launch(&workload, 1).map(drop)
        };
        attempt(Case::read(GLOBAL_CONST, Pattern::Consecutive, Bytes(256)))
            .or_else(|_| attempt(Case::read(READ_ONLY, Pattern::Same, Bytes(256)).width(2)))
    }
}

impl<S: Sink> Subjects for Session<S> {
    fn device(&mut self) -> &mut dyn TimedDevice {
        &mut self.launcher.connection
    }

    fn prepare(&mut self, number: usize) -> Result<u64, Failure> {
        self.failures.get(&number).cloned().map_or(Ok(()), Err)?;
        if !self.calibrated.get(&number).is_some_and(|calibrated| self.launcher.is_current(calibrated)) {
            let case = self.batch[&number];
            check_limits(&case, self.target()).map_err(Failure::unsupported)?;
            if let Some(fatal) = self.launcher.fatal_embedded
                && case.path.storage == Storage::Program
                && case.size >= fatal
            {
                return Err(Failure::unsupported(format!(
                    "the compiler breaks down on such a table of {fatal}"
                )));
            }
            let shape =
                self.shapes.of(&mut self.launcher, &case, &Vec::from_iter(self.batch.values().copied()));
            self.calibrated.insert(number, self.launcher.calibrate(case, shape)?);
        }
        Ok(self.launcher.describe(&self.calibrated[&number]).work())
    }

    fn launch(&mut self, case: usize) -> Result<Timing, Failure> {
        self.launcher.sample(&self.calibrated[&case])
    }

    fn observe(&mut self, event: Event) -> Result<()> {
        self.record_notes()?;
        match (event, self.recorded_rounds) {
            (Event::Failed(case, failure), _) => self.fail(case, failure),
            (_, None) | (Event::Round([]), _) => Ok(()),
            (Event::Prepared(case), Some(_)) => {
                let launch = Some(self.launcher.describe(&self.calibrated[&case]));
                self.sink.advance(PREPARING_SHARE);
                let state =
                    State { status: Status::Measured, reason: String::new(), log: String::new(), launch };
                self.sink.record(Record::Case { case, state })
            }
            (Event::Round(timed), Some(earlier)) => {
                self.recorded_rounds = Some(earlier + 1);
                if earlier < self.rounds.least {
                    self.sink
                        .advance(timed.len() as f64 * (1.0 - PREPARING_SHARE) / f64::from(self.rounds.least));
                }
                let (cases, ns) = timed.iter().copied().unzip();
                self.sink.record(Record::Round { cases, ns })
            }
        }
    }
}
