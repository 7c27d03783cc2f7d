//! Names the best of several rivals that share a control.

use super::effect::{Tally, difference, failures};
use super::{Statement, Summary};
use crate::analysis::findings::{Evidence, Finding};
use crate::base::stats::MARGIN;
use crate::base::units::{figure, ratio};

pub fn statement<'a>(evidence: &Evidence<'a>, findings: &[Finding<'a>], control: &str) -> Statement<'a> {
    let tally = Tally::of(findings);
    let rate = |case: usize| {
        let gb_per_s = evidence.log(case).and_then(|log| log.gb_per_s());
        let rate = gb_per_s.map(|rate| format!("{} GB/s", figure(rate.median))).unwrap_or_default();
        (rate, evidence.outline.cases[case].table())
    };
    let mut parts = Vec::new();
    let winner = evidence.winner(findings, MARGIN).and_then(|at| Some((findings[at], findings[at].speedup?)));
    let (summary, short, lead) = if let Some((best, speedup)) = winner {
        let (rate, table) = rate(best.pair.subject);
        parts.push(format!(
            "{} is {} than {control}, at {rate} ({table})",
            best.condition,
            difference(speedup)
        ));
        let short = format!("{}, {}x over {control} ({rate})", best.condition, ratio(speedup.median));
        (Summary::Found(best.condition.into()), short, Some(best))
    } else {
        let rivals = [&tally.same, &tally.unclear, &tally.slower].into_iter().flatten();
        let Some(&(rival, speedup)) = rivals.max_by(|a, b| a.1.median.total_cmp(&b.1.median)) else {
            return Statement::not_measured("no rival has figures");
        };
        let (rate, table) = rate(rival.pair.control);
        let (summary, verb) = match tally.unclear.len() {
            0 => (Summary::Found(format!("nothing beats {control}")), "beats"),
            _ => (Summary::Unclear, "clearly beats"),
        };
        parts.push(format!("nothing {verb} {control}, at {rate} ({table})"));
        parts.push(format!("the best rival is {}, {speedup}", rival.condition));
        (
            summary,
            format!("nothing {verb} {control} ({rate}; {}x at best)", ratio(speedup.median)),
            Some(rival),
        )
    };
    parts.extend(
        tally
            .slower
            .first()
            .map(|(worst, speedup)| format!("{} is {}", worst.condition, difference(*speedup))),
    );
    parts.extend(failures(evidence, findings));
    Statement::new(summary, short, parts.join("; "), lead)
}
