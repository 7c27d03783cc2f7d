//! What became of each variant, and which of them to recommend.

use super::timing::{Control, Samples};
use super::variant::Change;
use crate::driver::Fault;
use crate::results::Status;
use crate::stats::{Estimate, Verdict};

#[derive(Clone, Debug)]
pub struct Candidate {
    pub changes: Vec<Change>,
    /// The measurement is empty until the variant is timed.
    pub result: Result<Measurement, Setback>,
}

#[derive(Clone, Debug)]
pub struct Measurement {
    pub samples: Samples,
    /// Over the original.
    pub speedup: Option<Estimate>,
    pub verdict: Verdict,
}

/// Why a variant has no time.
#[derive(Clone, Debug, PartialEq)]
pub struct Setback {
    pub status: Status,
    pub reason: String,
}

impl Measurement {
    pub fn new(samples: Samples, control: &Control) -> Self {
        let verdict = control.verdict(&samples, &control.original);
        Self { speedup: samples.speedup_over(&control.original), verdict, samples }
    }

    pub fn empty() -> Self {
        Self::new(Samples::default(), &Control::default())
    }
}

impl Setback {
    pub fn unsupported(reason: impl Into<String>) -> Self {
        Self { status: Status::Unsupported, reason: reason.into() }
    }
}

impl From<Fault> for Setback {
    fn from(fault: Fault) -> Self {
        Self { status: fault.status(), reason: fault.to_string() }
    }
}

impl Candidate {
    pub fn status(&self) -> Status {
        self.result.as_ref().map_or_else(|setback| setback.status, |_| Status::Measured)
    }

    pub fn speedup(&self) -> Option<Estimate> {
        self.result.as_ref().ok()?.speedup
    }

    pub fn verdict(&self) -> Verdict {
        self.result.as_ref().map_or(Verdict::NotMeasured, |measurement| measurement.verdict)
    }

    /// The median speedup; 0 if there is none.
    pub fn gain(&self) -> f64 {
        self.speedup().map_or(0.0, |speedup| speedup.median)
    }
}

/// The position of the candidate to recommend, among those that are `eligible`: of the ones that beat
/// the original, the simplest that the fastest does not beat. All were timed in the rounds of `control`.
pub fn winner(
    candidates: &[Candidate],
    control: &Control,
    eligible: impl Fn(&Candidate) -> bool,
) -> Option<usize> {
    let faster = || {
        let all = candidates.iter().enumerate();
        let faster =
            all.filter(|(_, candidate)| candidate.verdict() == Verdict::Faster && eligible(candidate));
        faster.filter_map(|(index, candidate)| {
            Some((index, candidate, &candidate.result.as_ref().ok()?.samples))
        })
    };
    let (_, _, fastest) = faster().max_by(|a, b| a.1.gain().total_cmp(&b.1.gain()))?;
    let ties = faster().filter(|(_, _, samples)| control.verdict(fastest, samples) != Verdict::Faster);
    let effort = |candidate: &Candidate| candidate.changes.iter().map(|change| change.way).max();
    let simplest = ties.min_by(|a, b| effort(a.1).cmp(&effort(b.1)).then(b.1.gain().total_cmp(&a.1.gain())));
    simplest.map(|(index, ..)| index)
}

#[cfg(test)]
mod tests {
    use super::super::variant::Way;
    use super::*;

    /// The winning way, where the original takes 100 ns and the others take what is given.
    fn winning(twin_ns: f64, times: &[(Way, f64)]) -> Option<Way> {
        let steady = |ns| Samples { ns: vec![ns; 9] };
        let control = Control { original: steady(100.0), twin: steady(twin_ns) };
        let candidate = |&(way, ns): &(Way, f64)| Candidate {
            changes: vec![Change { input: 0, way, edits: Vec::new() }],
            result: Ok(Measurement::new(steady(ns), &control)),
        };
        let candidates: Vec<Candidate> = times.iter().map(candidate).collect();
        winner(&candidates, &control, |_| true).map(|index| times[index].0)
    }

    #[test]
    fn a_tie_with_the_original_leaves_it_as_it_is() {
        assert_eq!(winning(100.0, &[(Way::Const, 97.0), (Way::Constant, 150.0)]), None);
    }

    #[test]
    fn the_simplest_of_the_fastest_wins() {
        let times = [(Way::Const, 80.0), (Way::Constant, 49.0), (Way::Restrict, 50.0)];
        assert_eq!(winning(100.0, &times), Some(Way::Restrict));
        assert_eq!(winning(100.0, &times[..2]), Some(Way::Constant));
    }

    #[test]
    fn a_gain_within_the_gap_between_twins_does_not_win() {
        assert_eq!(winning(80.0, &[(Way::Constant, 85.0)]), None);
    }
}
