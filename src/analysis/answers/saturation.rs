//! Reads banks and channels from a sweep of power-of-two strides. Where addresses are dealt out in
//! turn, each doubling of the stride halves the units in use, until one is left.

use super::{Statement, Summary, effect};
use crate::analysis::findings::{Evidence, Finding};
use crate::base::stats::Verdict;
use crate::base::units::{Bytes, ratio};

/// Penalties within this factor of each other count as level.
const LEVEL: f64 = 1.25;
/// How many strides must be level, counting the first. Two will do at the end of a sweep.
const LEVEL_STRIDES: usize = 3;

/// The stride at which the penalty stops growing, and that penalty. It must have about doubled to
/// get there, stay level for the next strides, and never rise again. It may fall: the longest strides
/// wrap round the table.
fn knee(findings: &[Finding], strides: impl Iterator<Item = u64>) -> Option<(u64, f64)> {
    let point =
        |(stride, finding): (u64, &Finding)| Some((stride, 1.0 / finding.speedup?.median, finding.verdict));
    let curve: Vec<_> =
        strides.zip(findings).filter(|(stride, _)| stride.is_power_of_two()).filter_map(point).collect();
    (1..curve.len().saturating_sub(1)).find_map(|at| {
        let ((before_stride, before, _), (stride, penalty, _)) = (curve[at - 1], curve[at]);
        let is_level = |&(_, later, verdict): &(u64, f64, Verdict)| {
            verdict == Verdict::Slower && (penalty / LEVEL..=penalty * LEVEL).contains(&later)
        };
        let doubled =
            before_stride == stride / 2 && (2.0 / LEVEL..=2.0 * LEVEL).contains(&(penalty / before));
        let rises = curve[at..].iter().any(|&(_, later, _)| later > penalty * LEVEL);
        (doubled && !rises && curve[at..].iter().take(LEVEL_STRIDES).all(is_level))
            .then_some((stride, penalty))
    })
}

pub fn banks<'a>(evidence: &Evidence<'a>, findings: &[Finding<'a>], strides: &[u32]) -> Statement<'a> {
    let mut statement = effect::statement(evidence, findings);
    // Lanes that queue for one bank are that many times slower; a cache's sets give milder steps.
    let lanes = f64::from(evidence.run.header.traits.wave_lanes);
    let knee = knee(findings, strides.iter().map(|&words| words.into()));
    // In main memory, the lines that a wave touches double and stop in just the same way.
    let has_banks = !evidence.run.header.device.local_is_global;
    match knee.filter(|&(banks, penalty)| has_banks && penalty >= (banks as f64).min(lanes) / 2.0) {
        Some((banks, penalty)) => {
            statement.summary = Summary::Found(format!("{banks} banks"));
            statement.short = format!("{banks} banks, {}x slower at worst", ratio(penalty));
            statement.text = format!(
                "the cost doubles up to stride {banks} and then stops, which means {banks} banks; {}",
                statement.text
            );
        }
        None if !has_banks => {
            statement.text += "; the driver says that __local is main memory, which has no banks"
        }
        None => statement.text += "; the curve does not show a number of banks",
    }
    statement
}

pub fn channels<'a>(evidence: &Evidence<'a>, findings: &[Finding<'a>], strides: &[Bytes]) -> Statement<'a> {
    let mut statement = effect::statement(evidence, findings);
    if let Some((period, penalty)) = knee(findings, strides.iter().map(|stride| stride.0)) {
        let channels = 1u64 << (penalty.log2().round() as u32).min(20);
        let (period, width) = (Bytes(period), Bytes(period / channels));
        statement.short = format!("{}x slower from {period}", ratio(penalty));
        statement.text = format!(
            "the cost doubles up to {period} and then stops, as it would with {channels} channels interleaved every {width}; {}",
            statement.text
        );
    }
    statement
}
