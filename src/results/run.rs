//! A results file in memory.

use super::explanation::Explanation;
use super::{Header, Launch, Note, Outline, Record, State, Status};
use crate::stats::Estimate;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// What became of one case.
#[derive(Clone, Debug, PartialEq)]
pub struct CaseLog {
    pub state: State,
    /// The number of each round that timed it, rising, with the time.
    rounds_ns: Vec<(usize, u64)>,
}

impl CaseLog {
    pub fn rounds(&self) -> usize {
        self.rounds_ns.len()
    }

    /// `None` unless the case has figures.
    pub fn launch(&self) -> Option<Launch> {
        self.state.launch.filter(|_| self.state.status == Status::Measured && self.rounds() > 0)
    }

    pub fn launch_ns(&self) -> Option<Estimate> {
        self.launch().and_then(|_| Estimate::of(self.rounds_ns.iter().map(|&(_, ns)| ns as f64)))
    }

    pub fn gb_per_s(&self) -> Option<Estimate> {
        Some(self.launch_ns()?.inverse(self.launch()?.bytes.0 as f64))
    }

    /// The time of a launch over its accesses: the latency of a chase, or the time of a copy.
    pub fn access_ns(&self) -> Option<Estimate> {
        Some(self.launch_ns()?.scaled(1.0 / self.launch()?.accesses as f64))
    }

    /// How much faster this case moves a byte than `control`, in the rounds that timed both.
    pub fn speedup_over(&self, control: &Self) -> Option<Estimate> {
        let (ours, theirs) = (self.launch()?, control.launch()?);
        let costs = self.rounds_ns.iter().filter_map(|&(round, ns)| {
            let at = control.rounds_ns.binary_search_by_key(&round, |&(round, _)| round).ok()?;
            Some((ns as f64 / ours.bytes.0 as f64, control.rounds_ns[at].1 as f64 / theirs.bytes.0 as f64))
        });
        Estimate::speedup(costs).filter(|_| ours.timer == theirs.timer)
    }
}

/// What the records so far add up to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Samples {
    cases: Vec<Option<CaseLog>>,
    rounds: usize,
    pub notes: Vec<Note>,
    /// By the name of their experiment.
    pub explanations: BTreeMap<String, Explanation>,
    /// Whether the run came to its end.
    pub complete: bool,
    /// Whether a bench filter left cases out.
    pub filtered: bool,
}

impl Samples {
    pub fn new(cases: usize) -> Self {
        Self { cases: vec![None; cases], ..Self::default() }
    }

    /// Fails with what is wrong with the record.
    pub fn add(&mut self, record: Record) -> Result<(), String> {
        match record {
            Record::Case { case, state } => {
                let does_work = state.launch.is_some_and(|launch| launch.accesses > 0 && launch.bytes.0 > 0);
                if state.status == Status::Measured && !does_work {
                    return Err(format!("case {case} is measured, but has no launch that moves any bytes"));
                }
                *self.cases.get_mut(case).ok_or(format!("the first line has no case {case}"))? =
                    Some(CaseLog { state, rounds_ns: Vec::new() });
            }
            Record::Round { cases, ns } if cases.len() != ns.len() => {
                return Err(format!("a round has {} cases and {} times", cases.len(), ns.len()));
            }
            Record::Round { cases, ns } => {
                self.rounds += 1;
                for (case, ns) in cases.into_iter().zip(ns) {
                    let log = self.cases.get_mut(case).and_then(Option::as_mut);
                    let log = log.ok_or_else(|| format!("case {case} is timed before its own line"))?;
                    if log.rounds_ns.last().is_some_and(|&(round, _)| round == self.rounds) {
                        return Err(format!("case {case} is twice in one round"));
                    }
                    log.rounds_ns.extend((ns > 0).then_some((self.rounds, ns)));
                }
            }
            Record::Note(note) => self.notes.push(note),
            Record::Explanation { experiment, explanation } => {
                drop(self.explanations.insert(experiment, explanation))
            }
            Record::End { filtered } => (self.complete, self.filtered) = (true, filtered),
            Record::Unknown => {}
        }
        Ok(())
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
    pub samples: Samples,
}

impl Run {
    /// Whether a case has failed, is unsupported, or has all its rounds.
    pub fn is_settled(&self, case: usize) -> bool {
        let rounds = self.header.settings.rounds as usize;
        self.samples
            .case(case)
            .is_some_and(|log| log.state.status != Status::Measured || log.rounds() >= rounds)
    }

    /// Each experiment, with the position of its first case among all the run's.
    pub fn experiments(&self) -> impl Iterator<Item = (&Outline, usize)> {
        self.header.experiments.iter().scan(0, |next, outline| {
            *next += outline.cases.len();
            Some((outline, *next - outline.cases.len()))
        })
    }
}
