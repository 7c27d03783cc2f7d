//! Says where subjects are faster or slower than their controls.

use super::{Statement, Summary};
use crate::analysis::findings::{Evidence, Finding};
use crate::present::words::{Wording, bound, faster_or_slower, span};
use base::stats::{Estimate, Verdict};
use base::text::{count, sentence_case};
use itertools::Itertools;
use model::case::Pattern;

/// Beyond this, a bound on a difference says too little to lead a sentence.
const LOOSEST_BOUND: f64 = 1.5;

/// A finding that has figures, in words.
pub struct Described<'a> {
    pub finding: Finding<'a>,
    /// This is the speed-up of the wording's subject, which need not be the finding's.
    pub speedup: Estimate,
    pub wording: Wording,
}

impl<'a> Described<'a> {
    pub fn all(evidence: &Evidence, findings: &[Finding<'a>]) -> Vec<Self> {
        let describe = |&finding: &Finding<'a>| {
            let [subject, control] =
                [finding.pair.subject, finding.pair.control].map(|at| &evidence.outline.cases[at]);
            let (speedup, is_in_dram) = (finding.speedup?, subject.beyond_cache);
            let (speedup, wording) = match subject.case().zip(control.case()) {
                // The question is what one address costs, so that is the subject.
                Some((subject, control))
                    if control.pattern == Pattern::Distinct(1) && subject.pattern != control.pattern =>
                {
                    (speedup.inverse(1.0), Wording::of(control, subject, is_in_dram))
                }
                Some((subject, control)) => (speedup, Wording::of(subject, control, is_in_dram)),
                None => (
                    speedup,
                    Wording {
                        subject: subject.id.clone(),
                        control: control.id.clone(),
                        condition: String::new(),
                    },
                ),
            };
            Some(Self { finding, speedup, wording })
        };
        findings.iter().filter_map(describe).collect()
    }

    pub fn differs(&self) -> bool {
        matches!(self.finding.verdict, Verdict::Faster | Verdict::Slower)
    }

    pub fn sentence(&self) -> String {
        let Wording { subject, control, condition } = &self.wording;
        sentence_case(&format!(
            "{subject} is {} than {control}{condition}.",
            faster_or_slower(self.speedup.median)
        ))
    }
}

/// At least one of the findings must have figures.
pub fn statement<'a>(evidence: &Evidence<'a>, findings: &[Finding<'a>]) -> Statement<'a> {
    let all = Described::all(evidence, findings);
    let (differing, alike): (Vec<_>, Vec<_>) = all.iter().partition(|each| each.differs());
    let unclear = alike.iter().filter(|each| each.finding.verdict == Verdict::Unclear).count();
    let widest = alike.iter().max_by(|a, b| a.speedup.most_distance().total_cmp(&b.speedup.most_distance()));
    let most = widest.map_or(1.0, |widest| widest.speedup.most_distance());
    let differing = differing
        .into_iter()
        .sorted_by(|a, b| b.speedup.distance().total_cmp(&a.speedup.distance()))
        .collect_vec();

    let Some((lead, others)) = differing.split_first() else {
        let (first, last) = (&all[0].wording, &all[all.len() - 1].wording);
        let (subject, control) = (span(&first.subject, &last.subject), span(&first.control, &last.control));
        let condition = match all.iter().map(|each| &each.wording.condition).all_equal() {
            true => first.condition.clone(),
            false if all.len() == 2 => " in both conditions".into(),
            false => format!(" in all {} conditions", all.len()),
        };
        let text = match most {
            _ if unclear == 0 => format!("{subject} is as fast as {control}{condition}."),
            ..=LOOSEST_BOUND => format!("{subject} is within {} of {control}{condition}.", bound(most)),
            _ => format!(
                "The times are too noisy to compare {subject} with {control}: they may differ by up to {}.",
                bound(most)
            ),
        };
        let summary = if unclear == 0 { Summary::NoDifference } else { Summary::Unclear };
        return Statement::new(summary, sentence_case(&text), widest.map(|widest| widest.finding));
    };
    let directions = differing.iter().map(|each| each.finding.verdict.name()).unique().sorted().join(" or ");
    let mut statement = Statement::new(Summary::Found(directions), lead.sentence(), Some(lead.finding));
    let conditions = count(alike.len(), "other condition");
    statement.say(widest.map(|_| match unclear {
        0 => format!("There is no difference in {conditions}."),
        _ => format!("Any difference is under {} in {conditions}.", bound(most)),
    }));
    let phrase = |other: &&Described| {
        let Wording { subject, condition, .. } = &other.wording;
        let difference = faster_or_slower(other.speedup.median);
        match (*subject == lead.wording.subject, *condition == lead.wording.condition) {
            (true, _) => format!("{difference}{condition}"),
            (false, true) => format!("{difference}: {subject}"),
            (false, false) => format!("{difference}: {subject}{condition}"),
        }
    };
    Statement { others: others.iter().map(phrase).collect(), ..statement }
}

/// Says so if a failed case, or a run that was cut short, left findings out.
pub fn failures(evidence: &Evidence, findings: &[Finding]) -> Option<String> {
    let is_lost = |case| evidence.log(case).is_none_or(|log| log.state.status.is_failure());
    let lost = findings
        .iter()
        .filter(|finding| is_lost(finding.pair.subject) || is_lost(finding.pair.control))
        .count();
    (lost > 0).then(|| format!("It was not measured in {}.", count(lost, "condition")))
}
