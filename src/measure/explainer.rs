//! Stores with a run what `explain` shows, from the very programs that were timed.

use super::{Session, Sink};
use crate::explain;
use crate::results::Record;
use crate::workload::case::Case;
use anyhow::Result;

/// Explains the first experiment that times any of the cases of `explain`.
#[derive(Default)]
pub struct Explainer {
    experiment: Option<String>,
    binaries: Vec<(Case, Vec<u8>)>,
    done: bool,
}

impl Explainer {
    /// Takes the binaries of the session's current batch.
    pub fn collect(&mut self, experiment: &str, session: &mut Session) {
        for case in explain::cases() {
            // Some drivers compile a program again to give its binary, so one unreadable is enough.
            let is_futile = self.binaries.first().is_some_and(|(_, binary)| !explain::is_readable(binary));
            if !self.done
                && !is_futile
                && let Some(binary) = session.binary(&case)
            {
                self.binaries.push((case, binary));
                self.experiment = Some(experiment.into());
            }
        }
    }

    /// Records the explanation, once the run has left its experiment for `next`.
    pub fn move_on(&mut self, next: Option<&str>, sink: &mut dyn Sink) -> Result<()> {
        let Some(experiment) = self.experiment.take_if(|experiment| next != Some(experiment)) else {
            return Ok(());
        };
        self.done = true;
        let order = explain::cases();
        self.binaries.sort_by_key(|(case, _)| order.iter().position(|each| each == case));
        sink.record(Record::Explanation { experiment, explanation: explain::from_binaries(&self.binaries) })
    }
}
