//! What the questions about a path share: it is held against plain `__global const`, pattern by pattern.

use super::weigh::{Scales, Weighed};
use crate::analysis::facts::{Contrast, Facts};
use crate::present::words::adjective;
use base::text::list;
use itertools::Itertools;
use model::case::{Case, Operation, Pattern};
use model::path::{GLOBAL_CONST, GLOBAL_RESTRICT, Path};

pub const PLAIN_CODE: &str = "__kernel void k(__global const float *table)";
pub const RESTRICT_CODE: &str = "__kernel void k(__global const float *restrict table)";

/// A path's speedups for same-address, consecutive and random reads.
pub fn gains(facts: &Facts, path: &Path) -> Vec<Contrast> {
    facts.gains(|case| {
        let is_usual = matches!(case.pattern, Pattern::Same | Pattern::Consecutive | Pattern::Random);
        (case.path == path && case.operation == Operation::Read && is_usual)
            .then_some(Case { path: GLOBAL_CONST, ..case })
    })
}

pub fn weigh(scales: Scales, contrasts: impl IntoIterator<Item = Contrast>) -> Weighed {
    scales.weigh_pooled(contrasts.into_iter().collect(), |contrast| contrast.subject.pattern)
}

/// Where an effect holds, if not everywhere: ` when all work-items read one entry`.
pub fn circumstances(weighed: &Weighed) -> String {
    let shown = weighed.strongest().map(|contrast| contrast.subject);
    let patterns = shown.clone().map(|case| case.pattern).unique().collect_vec();
    let tested = weighed.tested.iter().map(|contrast| contrast.subject);
    let mut words = match &patterns[..] {
        _ if tested.clone().all(|case| patterns.contains(&case.pattern)) => String::new(),
        [Pattern::Same] => " when all work-items read one entry".into(),
        [_, _] if !patterns.contains(&Pattern::Same) => " when work-items read different entries".into(),
        _ => {
            format!(" for {} reads", list(&patterns.iter().filter_map(|&each| adjective(each)).collect_vec()))
        }
    };
    let tested_sizes = tested.filter(|case| patterns.contains(&case.pattern)).map(|case| case.size);
    let ranges = [shown.clone().map(|case| case.size).minmax(), tested_sizes.minmax()];
    if let [Some((least, most)), Some(tested)] = ranges.map(|range| range.into_option()) {
        words += &match (least > tested.0, most < tested.1) {
            (false, false) => String::new(),
            (false, true) => format!(", in tables of up to {most}"),
            (true, false) => format!(", in tables of {least} or more"),
            (true, true) => format!(", in tables of about {most}"),
        };
    }
    if shown.clone().all(|case| case.alias) {
        words += ", if the loop also stores";
    }
    words
}

/// Whether `restrict` gains about as much as the subject does, which takes far less change.
pub fn restrict_does_as_well(facts: &Facts, lead: Contrast) -> bool {
    let gain = facts.speedup(Case { path: GLOBAL_RESTRICT, ..lead.control }, lead.control);
    gain.is_some_and(|gain| is_about_as_much(gain.median, lead.times()))
}

pub fn is_about_as_much(gain: f64, other: f64) -> bool {
    gain >= other.powf(0.9)
}
