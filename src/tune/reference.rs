//! What the kernel as written does to its buffers. Every variant has to do the same.

use super::compare::{self, Expected};
use super::inputs::Content;
use super::launch::Launch;
use super::runner::Runner;
use super::variant::Variant;
use crate::base::Usage;
use crate::driver::DriverError;
use anyhow::{Result, anyhow};
use std::collections::BTreeMap;

/// How often the original and its twin are each run in a search for a race.
const RACE_LAUNCHES: usize = 3;

pub struct Reference {
    /// By input: what a launch leaves in each buffer that it changes.
    outputs: BTreeMap<usize, Vec<u8>>,
    /// Whether the original's output has varied, though only within the tolerance.
    pub is_noisy: bool,
}

impl Reference {
    /// Runs the original for the first time, and tells the runner which buffers to restore from now on.
    pub fn take(runner: &mut Runner) -> Result<Self> {
        let (launch, original) = (runner.launch, Variant::original(runner.launch));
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
            return Err(Usage(
                "the kernel changed no buffer, so there is no output to check variants by. Give its output \
                 as out:SIZE, and check --global and the values of its arguments"
                    .into(),
            )
            .into());
        }
        Ok(Self { outputs, is_noisy: false })
    }

    /// Launches a variant, and says how its buffers differ from the original's, if they do.
    pub fn check(&mut self, runner: &mut Runner, variant: &Variant) -> Result<Option<String>, DriverError> {
        let launch = runner.launch;
        runner.launch(variant)?;
        for (index, before) in launch.buffers() {
            let (input, actual) = (&launch.inputs[index], runner.read(variant, index)?);
            let expected = Expected { before, after: self.outputs.get(&index).map_or(before, Vec::as_slice) };
            let differ =
                |tolerance| compare::difference(input.name(), &input.element, expected, &actual, tolerance);
            if let Some(difference) =
                differ(if runner.written.contains(&index) { launch.tolerance } else { 0.0 })
            {
                runner.connection.restart();
                return Ok(Some(difference));
            }
            self.is_noisy |= variant.is_original(launch) && differ(0.0).is_some();
        }
        Ok(None)
    }

    /// Runs the original again, and says how its output differs from the first time, if it does.
    pub fn find_race(&mut self, runner: &mut Runner) -> Result<Option<String>> {
        let both = [Variant::original(runner.launch), Variant::twin(runner.launch)];
        for variant in both.iter().cycle().take(2 * RACE_LAUNCHES) {
            if let Some(difference) = self.check(runner, variant).map_err(original_failed)? {
                return Ok(Some(difference));
            }
        }
        Ok(None)
    }

    /// The names of the outputs that are too full of NaN and infinity to show a mistake.
    pub fn weak_outputs<'a>(&self, launch: &'a Launch) -> Vec<&'a str> {
        let outputs = self.outputs.iter().map(|(&index, data)| (&launch.inputs[index], data));
        let weak = outputs.filter(|(input, data)| compare::is_mostly_not_finite(&input.element, data));
        weak.map(|(input, _)| input.name()).collect()
    }
}

/// Says what a fault of the kernel as written most likely means.
pub fn original_failed(error: DriverError) -> anyhow::Error {
    const OUT_OF_BOUNDS: &str = "It probably reads or writes outside a buffer: check each SIZE (in \
                                 bytes) against --global, and give indices as random:SIZE:LO..HI";
    match &error {
        DriverError::TimedOut { phase, seconds } if phase == "launch" => anyhow!(
            "the kernel as written did not end in {seconds} s. Check its loops and the arguments that bound \
             them; if it is only slow, raise --timeout"
        ),
        // On a CPU, what a kernel has overwritten may bring down a later build.
        DriverError::Crashed { .. } => {
            anyhow!("the kernel as written crashed: {error}. {OUT_OF_BOUNDS}")
        }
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
