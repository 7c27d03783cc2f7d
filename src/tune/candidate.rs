//! A launch with some rewrites applied, and what became of it.

use super::timing::Measurement;
use super::variant::Rewrite;
use crate::base::stats::{Estimate, Verdict};
use crate::engine::Failure;
use crate::model::path::SIMPLEST_FIRST;
use crate::model::results::Status;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub changes: Vec<Rewrite>,
    /// The measurement is empty until the candidate is timed.
    pub result: Result<Measurement, Failure>,
}

impl Candidate {
    pub fn status(&self) -> Status {
        self.result.as_ref().map_or_else(|failure| failure.status, |_| Status::Measured)
    }

    pub fn speedup(&self) -> Option<Estimate> {
        self.result.as_ref().ok()?.speedup
    }

    pub fn verdict(&self) -> Verdict {
        self.result.as_ref().map_or(Verdict::NotMeasured, Measurement::verdict)
    }

    /// The speedup, if it is shown to be faster.
    pub fn gain(&self) -> Option<Estimate> {
        self.speedup().filter(|_| self.verdict() == Verdict::Faster)
    }
}

/// The positions of the candidates, with the one that changes least first.
pub fn simplest_first(candidates: &[Candidate]) -> Vec<usize> {
    let effort = |rewrite: &Rewrite| SIMPLEST_FIRST.iter().position(|&path| path == rewrite.path);
    let mut positions = Vec::from_iter(0..candidates.len());
    positions.sort_by_key(|&at| (candidates[at].changes.len(), effort(&candidates[at].changes[0])));
    positions
}
