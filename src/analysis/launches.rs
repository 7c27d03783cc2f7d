//! Finds the launches in which a kernel with one element for each work-item reaches the bandwidth.

use super::facts::Facts;
use crate::base::units::{figure, whole};
use crate::model::case::{Case, Operation, Pattern, USUAL_GROUP_SIZE};
use crate::model::path::GLOBAL_CONST;
use itertools::Itertools;
use std::ops::RangeInclusive;

/// A launch is good enough once it has this share of the bandwidth.
pub const ENOUGH: f64 = 0.9;

pub struct Launches {
    /// The best rate at which any kernel that was timed beside them copies the same table.
    pub bandwidth_gb_per_s: f64,
    /// The fewest bytes that are enough, or else those that do best.
    pub element_bytes: u64,
    /// With those bytes, every size of group that was timed in this range is enough, or is the best.
    pub group_sizes: RangeInclusive<u32>,
    /// Whether wider elements were timed, and all of them are enough in that range too.
    pub or_wider: bool,
    /// The lowest rate in that range.
    pub gb_per_s: f64,
    /// One of the cases in that range.
    pub case: Case,
}

/// Whether it is the plain form of such a kernel.
pub fn is_launch(case: Case) -> bool {
    (case.operation, case.pattern, case.path) == (Operation::KernelCopy, Pattern::ONE_ELEMENT, GLOBAL_CONST)
}

impl Launches {
    /// For the largest table that has such cases.
    pub fn of(facts: &Facts) -> Option<Self> {
        Self::on_table(facts, facts.cases().filter(|&case| is_launch(case)).max_by_key(|case| case.size)?)
    }

    /// For the table of one such case.
    pub fn on_table(facts: &Facts, like: Case) -> Option<Self> {
        let facts = facts.with_case(like);
        let copies =
            facts.cases().filter(|case| case.operation == Operation::KernelCopy && case.size == like.size);
        let rates = copies.filter_map(|case| Some((case, facts.gb_per_s(case)?.median))).collect_vec();
        let bandwidth_gb_per_s = rates.iter().map(|&(_, rate)| rate).reduce(f64::max)?;
        Self::among(rates.into_iter().filter(|&(case, _)| is_launch(case)).collect(), bandwidth_gb_per_s)
    }

    /// From the rates of cases that differ only in their element and the size of their groups.
    fn among(mut rates: Vec<(Case, f64)>, bandwidth_gb_per_s: f64) -> Option<Self> {
        let best = rates.iter().map(|&(_, rate)| rate).reduce(f64::max)?;
        let least = best.min(ENOUGH * bandwidth_gb_per_s);
        rates.sort_by_key(|(case, _)| (case.element.bytes(), case.group_size));
        let runs = rates.chunk_by(|a, b| a.0.element == b.0.element && (a.1 >= least) == (b.1 >= least));
        let from_usual = |run: &[(Case, f64)]| {
            run.iter().filter_map(|(case, _)| Some(case.group_size?.abs_diff(USUAL_GROUP_SIZE))).min()
        };
        let run = runs
            .filter(|run| run[0].1 >= least)
            .min_by_key(|run| (run[0].0.element.bytes(), from_usual(run)))?;
        let case = run[0].0;
        let group_sizes = case.group_size?..=run.last()?.0.group_size?;
        let is_wider = |other: &Case| {
            other.element.bytes() > case.element.bytes()
                && other.group_size.is_some_and(|size| group_sizes.contains(&size))
        };
        let slowest_wider =
            rates.iter().filter(|(other, _)| is_wider(other)).map(|&(_, rate)| rate).reduce(f64::min);
        Some(Self {
            bandwidth_gb_per_s,
            element_bytes: case.element.bytes(),
            group_sizes,
            or_wider: slowest_wider.is_some_and(|rate| rate >= least),
            gb_per_s: run.iter().map(|&(_, rate)| rate).reduce(f64::min)?,
            case,
        })
    }

    pub fn is_enough(&self) -> bool {
        self.gb_per_s >= ENOUGH * self.bandwidth_gb_per_s
    }

    /// `8 B, in groups of 128 to 512`.
    pub fn words(&self) -> String {
        let ends = [self.group_sizes.start(), self.group_sizes.end()];
        let sizes = ends.into_iter().dedup().map(|&size| whole(size.into())).join(" to ");
        let or_more = if self.or_wider { " or more" } else { "" };
        format!("{} B{or_more}, in groups of {sizes}", self.element_bytes)
    }

    /// What to launch, as a sentence.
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

/// Says how fast the device starts work-groups, going by the empty kernel.
pub fn group_rate(facts: &Facts) -> Option<String> {
    let empty = facts.cases().filter(|case| case.operation == Operation::Empty);
    let least_ns = empty.filter_map(|case| Some(facts.log(case)?.access_ns()?.median)).reduce(f64::min)?;
    Some(format!(
        "With an empty kernel, the device starts at most {} work-groups a microsecond.",
        figure(1e3 / least_ns)
    ))
}
