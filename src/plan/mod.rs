//! From the catalogue and the user's settings to the cases of one run, in batches that fit in memory.

mod batches;
pub mod memory;
pub mod settings;
#[cfg(test)]
mod tests;

pub use batches::Batch;

use crate::catalog::Experiment;
use crate::catalog::design::{Design, MOST_CASES};
use crate::console::Usage;
use crate::results::{Outline, Settings};
use crate::workload::Target;
use crate::workload::case::Case;

pub struct Plan {
    pub outlines: Vec<Outline>,
    /// Every outline's cases in a row. A results file names them by these positions.
    pub cases: Vec<Case>,
    pub batches: Vec<Batch>,
    /// Of settings that could not be followed.
    pub warnings: Vec<String>,
}

impl Plan {
    pub fn new(experiments: &[&Experiment], target: &Target, settings: &Settings) -> Result<Self, Usage> {
        let mut plan = Self { outlines: vec![], cases: vec![], batches: vec![], warnings: vec![] };
        for experiment in experiments {
            let (cases, outline, warnings) = Design::of(experiment, target, settings);
            if plan.cases.len() + cases.len() > MOST_CASES {
                return Err(Usage(format!(
                    "this run would have over {MOST_CASES} cases. Give --set fewer values, or name fewer experiments"
                )));
            }
            let batches = batches::pack(&cases, &outline, target, settings.max_memory_bytes);
            plan.batches.extend(batches.into_iter().map(|batch| batch.shifted(plan.cases.len())));
            plan.cases.extend(cases);
            plan.outlines.push(outline);
            plan.warnings.extend(warnings);
        }
        Ok(plan)
    }

    pub fn id(&self, case: usize) -> &str {
        &self
            .outlines
            .iter()
            .flat_map(|outline| &outline.cases)
            .nth(case)
            .expect("the case is in the plan")
            .id
    }
}
