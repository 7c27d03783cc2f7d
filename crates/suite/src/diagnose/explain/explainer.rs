//! Stores with a run what `explain` shows, from the same programs that were timed.

use crate::diagnose::explain;
use crate::measure::recording::BinaryReader;
use model::case::Case;
use model::results::Record;
use std::thread::{self, JoinHandle};

/// Explains the first experiment that times any of the cases of `explain`.
#[derive(Default)]
pub struct Explainer {
    experiment: Option<String>,
    binaries: Vec<(Case, Vec<u8>)>,
    done: bool,
    /// Assembling the binaries takes seconds, so the run goes on meanwhile.
    reading: Option<JoinHandle<Record>>,
}

impl BinaryReader for Explainer {
    fn collect(&mut self, experiment: &str, binary_of: &mut dyn FnMut(&Case) -> Option<Vec<u8>>) {
        for case in explain::cases() {
            // Some drivers compile a program again to give its binary, so stop at an unreadable one.
            let is_futile = self.binaries.first().is_some_and(|(_, binary)| !explain::is_readable(binary));
            if !self.done
                && !is_futile
                && let Some(binary) = binary_of(&case)
            {
                self.binaries.push((case, binary));
                self.experiment = Some(experiment.into());
            }
        }
    }

    fn move_on(&mut self, next: Option<&str>) -> Option<Record> {
        if let Some(experiment) = self.experiment.take_if(|experiment| next != Some(experiment)) {
            self.done = true;
            let (order, mut binaries) = (explain::cases(), std::mem::take(&mut self.binaries));
            binaries.sort_by_key(|(case, _)| order.iter().position(|each| each == case));
            self.reading = Some(thread::spawn(move || Record::Explanation {
                experiment,
                explanation: explain::from_binaries(&binaries),
            }));
        }
        self.reading.take_if(|reading| next.is_none() || reading.is_finished())?.join().ok()
    }
}
