//! Names the best of several rivals that share a control.

use super::effect::Described;
use super::{Statement, Summary};
use crate::analysis::findings::{Evidence, Finding};
use crate::present::words::{Wording, faster_or_slower};
use base::stats::{MARGIN, Verdict};
use base::text::sentence_case;
use base::units::figure;

/// At least one of the findings must have figures.
pub fn statement<'a>(evidence: &Evidence<'a>, findings: &[Finding<'a>]) -> Statement<'a> {
    let rivals = Described::all(evidence, findings);
    let rate = |case: usize| {
        evidence.log(case).and_then(|log| log.gb_per_s()).map(|rate| figure(rate.median)).unwrap_or_default()
    };
    let winner = evidence
        .winner(findings, MARGIN)
        .and_then(|at| rivals.iter().find(|rival| rival.finding.pair == findings[at].pair));
    let best = winner
        .or_else(|| rivals.iter().max_by(|a, b| a.speedup.median.total_cmp(&b.speedup.median)))
        .unwrap_or(&rivals[0]);
    let Wording { subject, control, condition } = &best.wording;
    let (summary, text) = if winner.is_some() {
        let (gain, rate) = (faster_or_slower(best.speedup.median), rate(best.finding.pair.subject));
        (
            Summary::Found(subject.clone()),
            format!("{subject} is best{condition}: {gain} than {control}, at {rate} GB/s."),
        )
    } else {
        let is_unclear = findings.iter().any(|finding| finding.verdict == Verdict::Unclear);
        let summary =
            if is_unclear { Summary::Unclear } else { Summary::Found(format!("nothing beats {control}")) };
        let (verb, rate) =
            (if is_unclear { "clearly beats" } else { "beats" }, rate(best.finding.pair.control));
        (summary, format!("nothing {verb} {control}{condition}, at {rate} GB/s."))
    };
    let others = rivals
        .iter()
        .filter(|rival| rival.differs() && !winner.is_some_and(|best| std::ptr::eq(best, *rival)));
    let others =
        others.map(|rival| format!("{}: {}", faster_or_slower(rival.speedup.median), rival.wording.subject));
    Statement {
        others: others.collect(),
        ..Statement::new(summary, sentence_case(&text), Some(best.finding))
    }
}
