//! Finds the launches in which a kernel with one element for each work-item reaches the bandwidth.

use super::facts::Facts;
use itertools::Itertools;
use model::case::{Case, Operation, Pattern, USUAL_GROUP_SIZE};
use model::path::GLOBAL_CONST;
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
    pub case: Case,
}

/// Whether it is the plain form of such a kernel.
pub fn is_launch(case: Case) -> bool {
    (case.operation, case.pattern, case.path) == (Operation::KernelCopy, Pattern::ONE_ELEMENT, GLOBAL_CONST)
}

impl Launches {
    /// Takes the largest table that has such cases.
    pub fn of(facts: &Facts) -> Option<Self> {
        Self::on_table(facts, facts.cases().filter(|&case| is_launch(case)).max_by_key(|case| case.size)?)
    }

    /// Takes the table of the case `like`.
    pub fn on_table(facts: &Facts, like: Case) -> Option<Self> {
        let facts = facts.with_case(like);
        let copies =
            facts.cases().filter(|case| case.operation == Operation::KernelCopy && case.size == like.size);
        let rates = copies.filter_map(|case| Some((case, facts.gb_per_s(case)?.median))).collect_vec();
        let bandwidth_gb_per_s = rates.iter().map(|&(_, rate)| rate).reduce(f64::max)?;
        Self::among(rates.into_iter().filter(|&(case, _)| is_launch(case)).collect(), bandwidth_gb_per_s)
    }

    /// The cases have to differ only in their element and in the size of their groups.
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
}
