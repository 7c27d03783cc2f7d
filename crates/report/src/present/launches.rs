//! Says what to launch, for a kernel with one element for each work-item.

use crate::analysis::facts::Facts;
use crate::analysis::launches::Launches;
use base::units::{figure, whole};
use itertools::Itertools;
use model::case::*;

impl Launches {
    /// `8 B, in groups of 128 to 512`.
    pub fn words(&self) -> String {
        let ends = [self.group_sizes.start(), self.group_sizes.end()];
        let sizes = ends.into_iter().dedup().map(|&size| whole(size.into())).join(" to ");
        let or_more = if self.or_wider { " or more" } else { "" };
        format!("{} B{or_more}, in groups of {sizes}", self.element_bytes)
    }

    pub fn advice(&self) -> String {
        match self.is_enough() {
            true => format!("For 90% of the bandwidth, give each work-item {}.", self.words()),
            false => format!(
                "Give each work-item a loop: without one the best is {}, with {:.0}% of the bandwidth.",
                self.words(),
                (100.0 * self.gb_per_s / self.bandwidth_gb_per_s).floor()
            ),
        }
    }
}

/// The least time that the device takes to start a work-group, going by the empty kernel.
pub fn group_start_ns(facts: &Facts) -> Option<f64> {
    let empty = facts.cases().filter(|case| case.operation == Operation::Empty);
    empty.filter_map(|case| Some(facts.log(case)?.access_ns()?.median)).reduce(f64::min)
}

pub fn group_rate(facts: &Facts) -> Option<String> {
    let least_ns = group_start_ns(facts)?;
    Some(format!(
        "With an empty kernel, the device starts at most {} work-groups a microsecond.",
        figure(1e3 / least_ns)
    ))
}
