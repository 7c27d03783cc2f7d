//! Times cases that decide how others are made, and that no results file lists.

use super::launcher::{Calibrated, Launcher};
use crate::workload::shape::Shape;
use anyhow::{Result, bail};
use device::driver::Timing;
use device::engine::Failure;
use device::engine::clock::TimedDevice;
use device::engine::rounds::{self, Event, Rounds, Subjects, Times};
use model::case::Case;
use model::results::{Pair, Status};
use std::collections::HashMap;

pub struct Probes<'a> {
    launcher: &'a mut Launcher,
    /// What the probes are for, as the subject of a sentence.
    purpose: String,
    subjects: Vec<(Case, Shape)>,
    calibrated: HashMap<usize, Calibrated>,
}

impl<'a> Probes<'a> {
    pub fn new(launcher: &'a mut Launcher, purpose: String, subjects: Vec<(Case, Shape)>) -> Self {
        Self { launcher, purpose, subjects, calibrated: HashMap::new() }
    }

    /// Fails if the driver does, and leaves a note of that on the connection.
    pub fn time(&mut self, chosen: &[usize], pairs: &[Pair], rounds: Rounds) -> Result<Times> {
        let mut random = self.launcher.random.fork();
        rounds::time(self, chosen, pairs, rounds, &mut random)
    }
}

impl Subjects for Probes<'_> {
    fn device(&mut self) -> &mut dyn TimedDevice {
        &mut self.launcher.connection
    }

    fn prepare(&mut self, subject: usize) -> Result<u64, Failure> {
        if !self.calibrated.get(&subject).is_some_and(|calibrated| self.launcher.is_current(calibrated)) {
            let (case, shape) = self.subjects[subject];
            self.calibrated.insert(subject, self.launcher.calibrate(case, shape)?);
        }
        Ok(self.launcher.describe(&self.calibrated[&subject]).work())
    }

    fn launch(&mut self, subject: usize) -> Result<Timing, Failure> {
        self.launcher.sample(&self.calibrated[&subject])
    }

    fn are_shown(&self) -> bool {
        false
    }

    fn observe(&mut self, event: Event) -> Result<()> {
        if let Event::Failed(_, failure) = event
            && !matches!(failure.status, Status::Unsupported | Status::BuildFailed)
        {
            let outcome = format!("{} ended early", self.purpose);
            self.launcher.connection.note(&outcome, failure.clone());
            bail!(outcome);
        }
        Ok(())
    }
}
