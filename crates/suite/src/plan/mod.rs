//! From the catalogue and the user's settings to the cases of one run, in batches that fit in memory.

mod batches;
pub mod memory;
pub mod settings;
#[cfg(test)]
mod tests;

pub use batches::Batch;

use crate::catalog::Experiment;
use crate::catalog::design::{Design, MOST_CASES};
use crate::workload::Target;
use base::Usage;
use model::case::Case;
use model::results::{Outline, Pair, Settings};

pub struct Plan {
    pub outlines: Vec<Outline>,
    /// Every outline's cases in a row. A results file names them by these positions.
    pub cases: Vec<Case>,
    pub batches: Vec<Batch>,
    /// Every two cases whose ratio is taken.
    pub pairs: Vec<Pair>,
    /// Each [contest](model::results::Topic::contest).
    pub contests: Vec<(Vec<Pair>, f64)>,
    /// Each warning names a setting that could not be followed.
    pub warnings: Vec<String>,
}

impl Plan {
    pub fn new(experiments: &[&Experiment], target: &Target, settings: &Settings) -> Result<Self, Usage> {
        let mut plan = Self {
            outlines: vec![],
            cases: vec![],
            batches: vec![],
            pairs: vec![],
            contests: vec![],
            warnings: vec![],
        };
        for experiment in experiments {
            let (cases, outline, warnings) = Design::of(experiment, target, settings);
            if plan.cases.len() + cases.len() > MOST_CASES {
                return Err(Usage(format!(
                    "this run would have over {MOST_CASES} cases. Give --set fewer values, or name fewer experiments"
                )));
            }
            let batches = batches::pack(&cases, &outline, target, settings.max_memory_bytes);
            let first = plan.cases.len();
            plan.batches.extend(batches.into_iter().map(|batch| batch.shifted(first)));
            plan.pairs.extend(outline.pairs().map(|pair| pair.shifted(first)));
            for (rivals, margin) in outline.topics.iter().filter_map(|topic| topic.contest()) {
                plan.contests.push((rivals.iter().map(|rival| rival.pair.shifted(first)).collect(), margin));
            }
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
