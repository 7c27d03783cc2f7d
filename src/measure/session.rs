//! Times cases in shuffled rounds, and carries on past the ones that fail.

use super::failure::Failure;
use super::launch::{Calibrated, Launcher};
use super::prebuild::warm_cache;
use super::rig::Rig;
use super::rounds::shuffled;
use super::tuning::Tuner;
use crate::driver::Fault;
use crate::driver::clock::Clock;
use crate::results::{Launch, Note, Record, Settings, State, Status};
use crate::units::Bytes;
use crate::workload::case::{Case, Pattern};
use crate::workload::path::{GLOBAL_CONST, READ_ONLY};
use crate::workload::shape::Shape;
use crate::workload::tables::check_limits;
use crate::workload::{Target, Workload};
use anyhow::{Result, bail};
use std::collections::{HashMap, HashSet};
use std::time::Duration;

/// Where a session's records go.
pub trait Sink {
    fn record(&mut self, record: Record) -> Result<()>;
    /// Called with a share of one case's work, as it is done.
    fn advance(&mut self, _cases: f64) {}
}

/// The share of a case's time that goes on building and calibrating it, roughly.
const PREPARING_SHARE: f64 = 0.6;

pub struct Session {
    launcher: Launcher,
    tuner: Tuner,
    rounds: u32,
    /// The cases of the current batch.
    batch: Vec<Case>,
    /// Those of them that have been prepared; `None` once one has failed.
    prepared: HashMap<Case, Option<Calibrated>>,
    /// The clock that they were calibrated for.
    clock: Clock,
    /// Once it has failed to give one, asking again could cost a time-out for every case.
    gives_binaries: bool,
    noted_mishaps: HashSet<&'static str>,
}

impl Session {
    pub fn new(rig: Rig, settings: &Settings, seed: u32) -> Self {
        Self {
            launcher: Launcher::new(rig, seed, settings.max_memory_bytes),
            tuner: Tuner::new(settings.quick),
            rounds: settings.rounds,
            batch: Vec::new(),
            prepared: HashMap::new(),
            clock: Clock::Event,
            gives_binaries: true,
            noted_mishaps: HashSet::new(),
        }
    }

    pub fn target(&self) -> &Target {
        &self.launcher.rig.target
    }

    /// Saves time where many of these cases' programs are not in the driver's cache yet.
    pub fn build_ahead(&mut self, cases: impl IntoIterator<Item = Case>) {
        let workloads = cases
            .into_iter()
            .filter_map(|case| Workload::untuned(case, self.target(), self.launcher.seed).ok());
        let passes = workloads.flat_map(|workload| [workload.reader].into_iter().chain(workload.writer));
        let programs: HashSet<_> = passes.map(|pass| pass.program).collect();
        warm_cache(&mut self.launcher.rig, programs.into_iter().collect());
    }

    pub fn start_batch(&mut self, cases: Vec<Case>) {
        self.batch = cases;
        self.prepared.clear();
        self.launcher.start_batch();
    }

    /// Times cases of the current batch in the same rounds. Each comes with its number in the
    /// records. Fails only if the sink does, or if nothing works on the device any more.
    pub fn interleave(&mut self, cases: &[(usize, Case)], sink: &mut dyn Sink) -> Result<()> {
        // Times from two clocks cannot be compared, so a change of clock starts the batch again.
        while !self.try_interleave(cases, sink)? {}
        self.note_mishaps(sink)
    }

    fn try_interleave(&mut self, cases: &[(usize, Case)], sink: &mut dyn Sink) -> Result<bool> {
        self.follow_clock(sink)?;
        for &(number, case) in cases {
            if let Some(calibrated) = self.prepare(number, case, sink)? {
                let launch = Some(self.launcher.describe(&calibrated));
                let state =
                    State { status: Status::Measured, reason: String::new(), log: String::new(), launch };
                sink.record(Record::Case { case: number, state })?;
            }
            sink.advance(PREPARING_SHARE);
        }
        let seed = u64::from(self.launcher.seed) + cases.first().map_or(0, |&(number, _)| number as u64);
        for order in shuffled(cases.len(), seed).take(self.rounds as usize) {
            self.launcher.rig.move_small_tables();
            let (mut numbers, mut times_ns) = (Vec::new(), Vec::new());
            for (number, case) in order.into_iter().map(|position| cases[position]) {
                if let Some(ns) = self.time_ns(number, case, sink)? {
                    numbers.push(number);
                    times_ns.push(ns);
                }
                if self.clock != self.launcher.rig.clock {
                    return Ok(false);
                }
                sink.advance((1.0 - PREPARING_SHARE) / f64::from(self.rounds));
            }
            if !numbers.is_empty() {
                sink.record(Record::Round { cases: numbers, ns: times_ns })?;
            }
        }
        Ok(true)
    }

    /// One launch of one case of the current batch, outside the rounds. `None` if the case has failed.
    pub fn sample(
        &mut self,
        number: usize,
        case: Case,
        sink: &mut dyn Sink,
    ) -> Result<Option<(Launch, u64)>> {
        loop {
            self.follow_clock(sink)?;
            let Some(calibrated) = self.prepare(number, case, sink)? else { return Ok(None) };
            if let Some(ns) = self.time_ns(number, case, sink)? {
                return Ok(Some((self.launcher.describe(&calibrated), ns)));
            }
        }
    }

    /// The binary of the program that timed a case of the current batch, if the driver gives it.
    pub fn binary(&mut self, case: &Case) -> Option<Vec<u8>> {
        let rig = &mut self.launcher.rig;
        let calibrated = self.prepared.get(case)?.as_ref().filter(|_| self.gives_binaries)?;
        let compiled = rig.compile(&calibrated.workload.timed().program);
        let binary = compiled.and_then(|compiled| rig.store()?.worker.binary(compiled.program));
        self.gives_binaries = binary.is_ok();
        match binary {
            Ok(binary) => return Some(binary),
            Err(Fault::Refused { .. }) => rig.discard_worker(),
            Err(fault) => rig.recover("The load instructions are not shown", fault),
        }
        None
    }

    /// How long the program of a case of the current batch took to build.
    pub fn build_time(&mut self, case: &Case) -> Option<Duration> {
        let program = &self.prepared.get(case)?.as_ref()?.workload.timed().program;
        self.launcher.rig.compile(program).ok().map(|compiled| compiled.build_time)
    }

    /// Records the faults that cost no case, each kind once.
    pub fn note_mishaps(&mut self, sink: &mut dyn Sink) -> Result<()> {
        for (outcome, fault) in std::mem::take(&mut self.launcher.rig.mishaps) {
            if self.noted_mishaps.insert(outcome) {
                note(sink, format!("{outcome}: {}.", Failure::from(fault).reason), true)?;
            }
        }
        Ok(())
    }

    /// Records what the rig has found out, and drops calibrations that were made for another clock.
    fn follow_clock(&mut self, sink: &mut dyn Sink) -> Result<()> {
        self.note_mishaps(sink)?;
        if let Clock::Host { because } = &self.launcher.rig.clock
            && self.clock == Clock::Event
        {
            note(sink, format!("Launches are longer, and timed by the host's clock: {because}."), false)?;
            self.clock = self.launcher.rig.clock.clone();
            self.prepared.retain(|_, calibrated| calibrated.is_none());
            self.launcher.start_batch();
        }
        Ok(())
    }

    fn prepare(&mut self, number: usize, case: Case, sink: &mut dyn Sink) -> Result<Option<Calibrated>> {
        if let Some(known) = self.prepared.get(&case) {
            return Ok(known.clone());
        }
        let mut faults = Vec::new();
        let workload = check_limits(&case, self.target()).and_then(|()| {
            let shape = self.tuner.shape(&mut self.launcher, &case, &self.batch, &mut faults);
            Workload::new(case, shape, self.target(), self.launcher.seed)
        });
        for Failure { status, reason, .. } in faults {
            note(
                sink,
                format!("The search for the best shape of {case} ended early ({}): {reason}.", status.name()),
                true,
            )?;
        }
        match workload.map_err(Failure::unsupported).and_then(|workload| self.launcher.calibrate(workload)) {
            Ok(calibrated) => drop(self.prepared.insert(case, Some(calibrated))),
            Err(failure) => self.fail(number, case, failure, sink)?,
        }
        Ok(self.prepared[&case].clone())
    }

    fn time_ns(&mut self, number: usize, case: Case, sink: &mut dyn Sink) -> Result<Option<u64>> {
        let Some(Some(calibrated)) = self.prepared.get(&case) else { return Ok(None) };
        self.launcher
            .time_ns(calibrated)
            .or_else(|failure| self.fail(number, case, failure, sink).map(|()| None))
    }

    fn fail(&mut self, number: usize, case: Case, failure: Failure, sink: &mut dyn Sink) -> Result<()> {
        self.prepared.insert(case, None);
        let drivers_fault = failure.status.is_failure();
        sink.record(Record::Case { case: number, state: failure.into() })?;
        if drivers_fault && let Err(failure) = self.try_simplest_cases() {
            let text = format!("the device is lost, or every case fails on it: {}", failure.reason);
            note(sink, format!("The run stopped early, because {text}."), true)?;
            bail!("stopped, because {text}");
        }
        Ok(())
    }

    /// Passes if either of two unlike cases, which any device should run, still works.
    fn try_simplest_cases(&mut self) -> Result<(), Failure> {
        let mut attempt = |case| {
            let shape = Shape { group_size: 1, unroll: 1, streams: 1, depth: 1 };
            let workload = Workload::new(case, shape, self.target(), self.launcher.seed)
                .map_err(Failure::unsupported)?;
            self.launcher.launch(&workload, 1).map(drop)
        };
        attempt(Case::read(GLOBAL_CONST, Pattern::Consecutive, Bytes(256)))
            .or_else(|_| attempt(Case::read(READ_ONLY, Pattern::Same, Bytes(256)).width(2)))
    }
}

fn note(sink: &mut dyn Sink, text: String, failure: bool) -> Result<()> {
    sink.record(Record::Note(Note { text, failure }))
}
