//! What the kernel as written does to its buffers. Every candidate has to do the same.

use super::candidate::Candidate;
use super::difference::{Expected, difference, is_mostly_not_finite};
use super::inputs::Content;
use super::launch::Launch;
use super::runner::Runner;
use crate::base::Usage;
use crate::driver::DriverError;
use anyhow::{Result, anyhow, bail};
use std::collections::BTreeMap;

/// How often the original and its twin are each run in a search for a race.
const RACE_LAUNCHES: usize = 3;

pub struct Reference {
    /// What the original leaves in each buffer that it changes, by the position of the input.
    outputs: BTreeMap<usize, Vec<u8>>,
    /// Whether the original's output has varied, though only within the tolerance.
    pub is_noisy: bool,
}

impl Reference {
    /// Runs the original for the first time, and tells the runner which buffers to restore from now on.
    pub fn take(runner: &mut Runner) -> Result<Self> {
        let (launch, original) = (runner.launch, Candidate::original(runner.launch));
        runner.launch(&original).map_err(original_failed)?;
        let mut outputs = BTreeMap::new();
        for (index, before) in launch.buffers() {
            let after = runner.read(&original, index).map_err(original_failed)?;
            let is_out = matches!(launch.inputs[index].content, Content::Buffer { is_out: true, .. });
            if is_out || after != before {
                runner.written.insert(index);
            }
            if after != before {
                outputs.insert(index, after);
            }
        }
        if outputs.is_empty() {
            bail!(Usage(
                "the kernel changed no buffer, so there is no output to check variants by. Give its output \
                 as out:SIZE, and check --global and the values of its arguments"
                    .into()
            ));
        }
        Ok(Self { outputs, is_noisy: false })
    }

    /// Launches a candidate, and says how its buffers differ from the original's, if they do.
    pub fn check(
        &mut self,
        runner: &mut Runner,
        candidate: &Candidate,
    ) -> Result<Option<String>, DriverError> {
        let launch = runner.launch;
        runner.launch(candidate)?;
        for (index, before) in launch.buffers() {
            let (input, actual) = (&launch.inputs[index], runner.read(candidate, index)?);
            let expected = Expected { before, after: self.outputs.get(&index).map_or(before, Vec::as_slice) };
            let differ = |tolerance| difference(input.name(), &input.element, expected, &actual, tolerance);
            let tolerance = if runner.written.contains(&index) { launch.tolerance } else { 0.0 };
            if let Some(difference) = differ(tolerance) {
                // A kernel that went wrong may also have overwritten other buffers.
                runner.connection.restart();
                return Ok(Some(difference));
            }
            self.is_noisy |= candidate.rewrites.is_empty() && differ(0.0).is_some();
        }
        Ok(None)
    }

    /// Runs the original again, and says how its output differs from the first time, if it does.
    pub fn find_race(&mut self, runner: &mut Runner) -> Result<Option<String>> {
        let both = [Candidate::original(runner.launch), Candidate::twin(runner.launch)];
        for candidate in both.iter().cycle().take(2 * RACE_LAUNCHES) {
            if let Some(difference) = self.check(runner, candidate).map_err(original_failed)? {
                return Ok(Some(difference));
            }
        }
        Ok(None)
    }

    /// The names of the outputs that are too full of NaN and infinity to show a mistake.
    pub fn weak_outputs<'a>(&self, launch: &'a Launch) -> Vec<&'a str> {
        let outputs = self.outputs.iter().map(|(&index, data)| (&launch.inputs[index], data));
        let weak = outputs.filter(|(input, data)| is_mostly_not_finite(&input.element, data));
        weak.map(|(input, _)| input.name()).collect()
    }
}

/// Explains a driver error that the original kernel ran into, with its most likely cause.
pub fn original_failed(error: DriverError) -> anyhow::Error {
    const OUT_OF_BOUNDS: &str = "It probably reads or writes outside a buffer: check each SIZE (in \
                                 bytes) against --global, and give indices as random:SIZE:LO..HI";
    match &error {
        DriverError::TimedOut { phase, seconds } if phase == "launch" => anyhow!(
            "the kernel as written did not end in {seconds} s. Check its loops and the arguments that bound \
             them; if it is only slow, raise --timeout"
        ),
        // On a CPU, a kernel that writes out of bounds may crash a later build, so any phase counts.
        DriverError::Crashed { .. } => anyhow!("the kernel as written crashed: {error}. {OUT_OF_BOUNDS}"),
        DriverError::Refused { call, .. } if call == "clEnqueueNDRangeKernel" => anyhow!(
            "the driver would not launch the kernel as written: {error}. Try a smaller --local or --global, or \
             less local memory"
        ),
        DriverError::Refused { call, .. } if call == "clSetKernelArg" || call == "clCreateBuffer" => {
            anyhow!("the driver would not take an argument: {error}. Check the size of each --arg")
        }
        DriverError::Refused { .. } => anyhow!("the kernel as written failed: {error}. {OUT_OF_BOUNDS}"),
        _ => anyhow!("the kernel as written could not be run: {error}"),
    }
}
