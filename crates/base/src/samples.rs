//! The times of one subject, round by round.

use super::stats::{Estimate, Stopping};

#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    /// The work done in one sample. Subjects that are compared must count it in the same unit.
    work: u64,
    pub stopping: Stopping,
    /// The number of each round that timed the subject, in rising order, with its time.
    pub rounds_ns: Vec<(usize, u64)>,
}

impl Samples {
    pub fn new(work: u64, stopping: Stopping) -> Self {
        Self { work, stopping, rounds_ns: Vec::new() }
    }

    pub fn ns(&self) -> Option<Estimate> {
        Estimate::after(self.stopping, self.rounds_ns.iter().map(|&(_, ns)| ns as f64))
    }

    /// How much faster it worked than `control`, in each round that timed both. Drift cancels in these.
    pub fn speedups_over(&self, control: &Self) -> impl Iterator<Item = f64> {
        self.rounds_ns.iter().filter_map(move |&(round, ns)| {
            let at = control.rounds_ns.binary_search_by_key(&round, |&(round, _)| round).ok()?;
            Some((control.rounds_ns[at].1 as f64 / control.work as f64) / (ns as f64 / self.work as f64))
        })
    }

    pub fn speedup_over(&self, control: &Self) -> Option<Estimate> {
        Estimate::after(self.stopping, self.speedups_over(control))
    }
}
