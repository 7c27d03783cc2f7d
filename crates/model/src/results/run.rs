//! A results file in memory.

use super::explanation::Explanation;
use super::{Header, LaunchFacts, Note, Outline, Record, STOPPED_EARLY, State, Status};
use base::samples::Samples;
use base::stats::{Estimate, Stopping};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub struct CaseLog {
    pub state: State,
    pub samples: Samples,
    /// If it won a contest: its control, and its speedup in each of the fresh rounds.
    pub retimed: Option<(usize, Vec<f64>)>,
}

impl CaseLog {
    pub fn rounds(&self) -> usize {
        self.samples.rounds_ns.len()
    }

    /// `None` unless the case has figures.
    pub fn launch(&self) -> Option<LaunchFacts> {
        self.state.launch.filter(|_| self.state.status == Status::Measured && self.rounds() > 0)
    }

    pub fn launch_ns(&self) -> Option<Estimate> {
        self.launch().and_then(|_| self.samples.ns())
    }

    /// `None` for an empty kernel too.
    pub fn gb_per_s(&self) -> Option<Estimate> {
        let bytes = self.launch()?.bytes.0;
        self.launch_ns().filter(|_| bytes > 0).map(|ns| ns.inverse(bytes as f64))
    }

    /// The time of a launch over its accesses: the latency of a chase, or the time of a copy.
    pub fn access_ns(&self) -> Option<Estimate> {
        Some(self.launch_ns()?.scaled(1.0 / self.launch()?.accesses as f64))
    }

    /// How much faster this case moves a byte than `control`, in the rounds that timed both.
    pub fn speedup_over(&self, control: &Self) -> Option<Estimate> {
        let is_comparable = self.launch()?.timer == control.launch()?.timer;
        self.samples.speedup_over(&control.samples).filter(|_| is_comparable)
    }
}

/// What the records so far add up to.
#[derive(Clone, Debug, PartialEq)]
pub struct RunLog {
    cases: Vec<Option<CaseLog>>,
    stopping: Stopping,
    rounds: usize,
    last_failed: Option<usize>,
    /// The case that was in flight each time that the device was lost.
    in_flight: Vec<usize>,
    /// How many of the notes came before the last round.
    notes_before_round: usize,
    pub notes: Vec<Note>,
    /// The key is the name of an experiment.
    pub explanations: BTreeMap<String, Explanation>,
    pub complete: bool,
    /// Whether a bench filter left cases out.
    pub filtered: bool,
}

impl RunLog {
    pub fn new(cases: usize, stopping: Stopping) -> Self {
        Self {
            cases: vec![None; cases],
            stopping,
            rounds: 0,
            last_failed: None,
            in_flight: vec![],
            notes_before_round: 0,
            notes: vec![],
            explanations: BTreeMap::new(),
            complete: false,
            filtered: false,
        }
    }

    pub fn add(&mut self, record: Record) -> Result<(), String> {
        // A run that goes on after its device was lost has been resumed, and that trouble is over.
        if self.notes.last().is_some_and(|note| note.text.starts_with(STOPPED_EARLY)) {
            self.notes.truncate(self.notes_before_round);
        }
        match record {
            Record::Case { case, state } => {
                let is_empty_kernel =
                    |launch: LaunchFacts| launch.accesses == launch.groups && launch.unroll == 0;
                let does_work = state.launch.is_some_and(|launch| {
                    launch.accesses > 0 && (launch.bytes.0 > 0 || is_empty_kernel(launch))
                });
                if state.status == Status::Measured && !does_work {
                    return Err(format!("case {case} is measured, but has no launch that moves any bytes"));
                }
                self.last_failed = state.status.is_failure().then_some(case);
                let samples = Samples::new(state.launch.map_or(0, |launch| launch.work()), self.stopping);
                *self.cases.get_mut(case).ok_or(format!("the first line has no case {case}"))? =
                    Some(CaseLog { state, samples, retimed: None });
            }
            Record::Round { cases, ns } if cases.len() != ns.len() => {
                return Err(format!("a round has {} cases and {} times", cases.len(), ns.len()));
            }
            Record::Round { cases, ns } => {
                self.rounds += 1;
                self.notes_before_round = self.notes.len();
                for (case, ns) in cases.into_iter().zip(ns) {
                    let round = self.rounds;
                    let rounds_ns = &mut self.timed(case)?.samples.rounds_ns;
                    if rounds_ns.last().is_some_and(|&(last, _)| last == round) {
                        return Err(format!("case {case} is twice in one round"));
                    }
                    rounds_ns.extend((ns > 0).then_some((round, ns)));
                }
            }
            Record::Retimed { pair, speedups } => {
                self.timed(pair.subject)?.retimed = Some((pair.control, speedups))
            }
            Record::Note(note) => {
                self.in_flight.extend(self.last_failed.filter(|_| note.text.starts_with(STOPPED_EARLY)));
                self.notes.push(note);
            }
            Record::Explanation { experiment, explanation } => {
                drop(self.explanations.insert(experiment, explanation))
            }
            Record::End { filtered } => (self.complete, self.filtered) = (true, filtered),
            Record::Unknown => {}
        }
        Ok(())
    }

    fn timed(&mut self, case: usize) -> Result<&mut CaseLog, String> {
        let log = self.cases.get_mut(case).and_then(Option::as_mut);
        log.ok_or_else(|| format!("case {case} is timed before its own line"))
    }

    /// Whether a case failed, and not just by being in flight when the device was lost. One that was
    /// in flight twice is taken to be the cause.
    pub fn is_to_blame(&self, case: usize) -> bool {
        self.case(case).is_some_and(|log| log.state.status.is_failure())
            && self.in_flight.iter().filter(|&&other| other == case).count() != 1
    }

    /// `None` if the run did not get as far as the case, or ended before its first sample.
    pub fn case(&self, case: usize) -> Option<&CaseLog> {
        self.cases.get(case)?.as_ref().filter(|log| log.state.status != Status::Measured || log.rounds() > 0)
    }

    pub fn cases(&self) -> impl Iterator<Item = &CaseLog> {
        (0..self.cases.len()).filter_map(|case| self.case(case))
    }

    pub fn has_failure(&self) -> bool {
        self.cases().any(|log| log.state.status.is_failure()) || self.notes.iter().any(|note| note.failure)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub file: PathBuf,
    pub header: Header,
    pub log: RunLog,
}

impl Run {
    pub fn new(file: PathBuf, header: Header) -> Self {
        let cases = header.experiments.iter().map(|outline| outline.cases.len()).sum();
        Self { file, log: RunLog::new(cases, header.settings.stopping()), header }
    }

    /// Whether a case has failed, is unsupported, or has its fewest rounds.
    pub fn is_finished(&self, case: usize) -> bool {
        let rounds = self.header.settings.rounds as usize;
        self.log.case(case).is_some_and(|log| log.state.status != Status::Measured || log.rounds() >= rounds)
    }

    /// Each experiment, with the position of its first case among all the run's.
    pub fn experiments(&self) -> impl Iterator<Item = (&Outline, usize)> {
        self.header.experiments.iter().scan(0, |next, outline| {
            *next += outline.cases.len();
            Some((outline, *next - outline.cases.len()))
        })
    }
}
