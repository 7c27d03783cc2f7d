//! Counts the banks of `__local` memory. Each doubling of a stride halves the banks in use, until one is left.

use crate::analysis::facts::Facts;
use itertools::Itertools;
use model::case::{Case, Pattern};
use model::path::LOCAL;

/// Costs within this factor of each other count as level.
const LEVEL: f64 = 1.25;
/// How many strides must be level, counting the first. Two will do at the end of a sweep.
const LEVEL_STRIDES: usize = 3;

/// The stride at which the cost stops growing. It must have about doubled to get there, stay level for
/// the next strides, and never rise again.
pub fn count(facts: &Facts) -> Option<u32> {
    let stride = |case: Case| match case.pattern {
        Pattern::Stride(words) if case.path == LOCAL && words.is_power_of_two() => Some(words),
        _ => None,
    };
    let costs = facts.costs(|case| stride(case).map(|_| Case { pattern: Pattern::Stride(1), ..case }));
    let curve = costs.iter().filter_map(|cost| Some((stride(cost.subject)?, cost.times())));
    let curve = curve.sorted_by_key(|&(words, _)| words).collect_vec();
    let knee = (1..curve.len().saturating_sub(1)).find(|&at| {
        let ((half, before), (words, cost)) = (curve[at - 1], curve[at]);
        let has_doubled = half == words / 2 && (2.0 / LEVEL..=2.0 * LEVEL).contains(&(cost / before));
        let is_level = curve[at..].iter().take(LEVEL_STRIDES).all(|&(_, later)| later >= cost / LEVEL);
        has_doubled && is_level && curve[at..].iter().all(|&(_, later)| later <= cost * LEVEL)
    });
    // Lanes that queue for one bank are that many times slower, where a cache's sets give milder steps.
    let (banks, cost) = curve[knee?];
    (cost >= f64::from(banks.min(32)) / 2.0 && padding_cures(facts, banks, cost)).then_some(banks)
}

/// In main memory, the lines that a wave touches double and stop just as banks do, but one more word changes nothing.
/// Where that was not timed, the driver's word decides.
fn padding_cures(facts: &Facts, words: u32, cost: f64) -> bool {
    let strided = facts.cases().find(|case| case.path == LOCAL && case.pattern == Pattern::Stride(words));
    let gain =
        strided.and_then(|case| facts.speedup(Case { pattern: Pattern::Stride(words + 1), ..case }, case));
    gain.map_or(!facts.device.local_is_global, |gain| gain.median >= cost / 2.0)
}

pub(super) fn sentence(facts: &Facts) -> String {
    match count(facts) {
        Some(banks) => {
            format!("The cost doubles up to a stride of {banks} and then stops, which means {banks} banks.")
        }
        None if facts.device.local_is_global => {
            "The curve shows no banks, and the driver says that __local is main memory.".into()
        }
        None => "The curve does not show a number of banks.".into(),
    }
}
