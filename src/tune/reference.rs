//! What the kernel as written does to its buffers. Every variant has to do the same.

use super::bench::Bench;
use super::compare::{self, Expected};
use super::inputs::Content;
use super::job::Job;
use super::variant::Variant;
use crate::console::Usage;
use crate::driver::Fault;
use anyhow::{Result, anyhow};
use std::collections::BTreeMap;

/// How often the original and its twin are each run in a search for a race.
const RACE_LAUNCHES: usize = 3;

pub struct Reference {
    /// By input: what a launch leaves in each buffer that it changes.
    outputs: BTreeMap<usize, Vec<u8>>,
    /// Whether the original's output has varied, though only within the tolerance.
    pub wavers: bool,
}

impl Reference {
    /// Runs the original for the first time, and tells the bench which buffers to restore from now on.
    pub fn take(bench: &mut Bench) -> Result<Self> {
        let (job, original) = (bench.job, Variant::original(bench.job));
        bench.launch(&original).map_err(original_failed)?;
        let mut outputs = BTreeMap::new();
        for (index, before) in job.buffers() {
            let after = bench.read(&original, index).map_err(original_failed)?;
            let is_out = matches!(job.inputs[index].content, Content::Buffer { is_out: true, .. });
            if is_out || after != before {
                bench.written.insert(index);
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
        Ok(Self { outputs, wavers: false })
    }

    /// Launches a variant, and says how its buffers differ from the original's, if they do.
    pub fn check(&mut self, bench: &mut Bench, variant: &Variant) -> Result<Option<String>, Fault> {
        let job = bench.job;
        bench.launch(variant)?;
        for (index, before) in job.buffers() {
            let (input, actual) = (&job.inputs[index], bench.read(variant, index)?);
            let expected = Expected { before, after: self.outputs.get(&index).map_or(before, Vec::as_slice) };
            let differ =
                |tolerance| compare::difference(input.name(), &input.element, expected, &actual, tolerance);
            if let Some(difference) = differ(if bench.written.contains(&index) { job.tolerance } else { 0.0 })
            {
                bench.reset();
                return Ok(Some(difference));
            }
            self.wavers |= variant.is_original(job) && differ(0.0).is_some();
        }
        Ok(None)
    }

    /// Runs the original again, and says how its output differs from the first time, if it does.
    pub fn find_race(&mut self, bench: &mut Bench) -> Result<Option<String>> {
        let both = [Variant::original(bench.job), Variant::twin(bench.job)];
        for variant in both.iter().cycle().take(2 * RACE_LAUNCHES) {
            if let Some(difference) = self.check(bench, variant).map_err(original_failed)? {
                return Ok(Some(difference));
            }
        }
        Ok(None)
    }

    /// The names of the outputs that are too full of NaN and infinity to show a mistake.
    pub fn weak_outputs<'a>(&self, job: &'a Job) -> Vec<&'a str> {
        let outputs = self.outputs.iter().map(|(&index, data)| (&job.inputs[index], data));
        let weak = outputs.filter(|(input, data)| compare::is_mostly_not_finite(&input.element, data));
        weak.map(|(input, _)| input.name()).collect()
    }
}

/// Says what a fault of the kernel as written most likely means.
pub fn original_failed(fault: Fault) -> anyhow::Error {
    const OUT_OF_BOUNDS: &str = "It probably reads or writes outside a buffer: check each SIZE (in \
                                 bytes) against --global, and give indices as random:SIZE:LO..HI";
    match &fault {
        Fault::TimedOut { phase, seconds } if phase == "launch" => anyhow!(
            "the kernel as written did not end in {seconds} s. Check its loops and the arguments that bound \
             them; if it is only slow, raise --timeout"
        ),
        // On a CPU, what a kernel has overwritten may bring down a later build.
        Fault::Crashed { .. } => {
            anyhow!("the kernel as written crashed: {fault}. {OUT_OF_BOUNDS}")
        }
        Fault::Refused { call, .. } if call == "clEnqueueNDRangeKernel" => anyhow!(
            "the driver would not launch the kernel as written: {fault}. Try a smaller --local or --global, or \
             less local memory"
        ),
        Fault::Refused { call, .. } if call == "clSetKernelArg" || call == "clCreateBuffer" => {
            anyhow!("the driver would not take an argument: {fault}. Check the size of each --arg")
        }
        Fault::Refused { .. } => anyhow!("the kernel as written failed: {fault}. {OUT_OF_BOUNDS}"),
        _ => anyhow!("the kernel as written could not be run: {fault}"),
    }
}
