//! Names the best of several rivals that share a control.

use super::effect::{Tally, conditions, difference, failures};
use super::{Gist, Statement};
use crate::findings::{Evidence, Finding};
use crate::stats::MARGIN;
use crate::units::{figure, ratio};

pub fn statement<'a>(evidence: &Evidence<'a>, findings: &[Finding<'a>], control: &str) -> Statement<'a> {
    let tally = Tally::of(findings);
    let rate = |case: usize| {
        let gb_per_s = evidence.log(case).and_then(|log| log.gb_per_s());
        let rate = gb_per_s.map(|rate| format!("{} GB/s", figure(rate.median))).unwrap_or_default();
        (rate, evidence.outline.cases[case].table())
    };
    let mut parts = Vec::new();
    let (gist, short, lead) = if let Some(&(top, speedup)) = tally.faster.first() {
        // Of those that the noise or the margin cannot tell from the top one, the first is named.
        let is_tied = |finding: &&Finding| {
            finding.verdict == top.verdict
                && finding.speedup.is_some_and(|other| other.high * (1.0 + MARGIN) >= speedup.low)
        };
        let tied: Vec<_> = findings
            .iter()
            .filter(is_tied)
            .filter_map(|&finding| Some((finding, finding.speedup?)))
            .collect();
        let (best, speedup) = tied[0];
        let (rate, table) = rate(best.pair.subject);
        parts.push(format!(
            "{} is {} than {control}, at {rate} ({table})",
            best.condition,
            difference(speedup)
        ));
        parts.extend((tied.len() > 1).then(|| format!("about as good {}", conditions(&tied[1..], "other "))));
        let short = format!("{}, {}x over {control} ({rate})", best.condition, ratio(speedup.median));
        (Gist::Found(best.condition.into()), short, Some(best))
    } else {
        let rivals = [&tally.same, &tally.unclear, &tally.slower].into_iter().flatten();
        let Some(&(rival, speedup)) = rivals.max_by(|a, b| a.1.median.total_cmp(&b.1.median)) else {
            return Statement::not_measured("no rival has figures");
        };
        let (rate, table) = rate(rival.pair.control);
        let (gist, verb) = match tally.unclear.len() {
            0 => (Gist::Found(format!("nothing beats {control}")), "beats"),
            _ => (Gist::Unclear, "clearly beats"),
        };
        parts.push(format!("nothing {verb} {control}, at {rate} ({table})"));
        parts.push(format!("the best rival is {}, {speedup}", rival.condition));
        (gist, format!("nothing {verb} {control} ({rate}; {}x at best)", ratio(speedup.median)), Some(rival))
    };
    parts.extend(
        tally
            .slower
            .first()
            .map(|(worst, speedup)| format!("{} is {}", worst.condition, difference(*speedup))),
    );
    parts.extend(failures(evidence, findings));
    Statement::new(gist, short, parts.join("; "), lead)
}
