//! Finds how much a device fetches from main memory at a time, from the cost of each stride between lanes.

use super::facts::Facts;
use base::units::Bytes;
use itertools::Itertools;
use model::case::{Case, Operation, Pattern};
use model::path::GLOBAL_CONST;

const WORD_BYTES: u64 = 4;
/// Twice the stride costs twice the time while lanes share a line, so a smaller rise means that they no longer do.
const DOUBLED: f64 = 1.6;

/// It is the stride at which the cost first stops doubling, once it has doubled.
pub fn length(facts: &Facts) -> Option<Bytes> {
    let rate = |case: Case| match case.pattern {
        Pattern::Stride(words) if words.is_power_of_two() && facts.is_in_dram(case) => {
            Some((words, facts.gb_per_s(case)?.median))
        }
        _ => None,
    };
    let reads = facts.cases().filter(|case| (case.path, case.operation) == (GLOBAL_CONST, Operation::Read));
    let curve =
        reads.filter_map(rate).sorted_by_key(|&(words, _)| words).dedup_by(|a, b| a.0 == b.0).collect_vec();
    let knee = curve.array_windows().find(|[before, at, after]| {
        let are_in_row = at.0 == 2 * before.0 && after.0 == 2 * at.0;
        are_in_row && before.1 >= DOUBLED * at.1 && at.1 < DOUBLED * after.1
    });
    knee.map(|[_, (words, _), _]| Bytes(WORD_BYTES * u64::from(*words)))
}
