//! Holds one run against another. They were not interleaved, so more noise is allowed for than
//! between the cases of one run.

pub mod cases;
#[cfg(test)]
mod tests;

use crate::analysis::facts::Facts;
use crate::analysis::findings::{Evidence, Finding};
use crate::present::card::{Answer, Card, QUESTIONS, Question, YesOrNo};
use crate::present::details::{Statement, Summary, statements};
use crate::present::fleet::{Member, method};
use base::stats::MARGIN;
use base::text::list;
use cases::Cases;
use serde::Serialize;
use std::collections::BTreeSet;

/// An effect on the card has changed if it grew or shrank by this factor.
pub const CHANGE_OF_SIZE: f64 = 1.5;

pub struct RunComparison<'a> {
    pub sides: [&'a Member<'a>; 2],
    pub cases: Cases<'a>,
    /// The card's questions whose old and new answers differ, going by the experiments that both sides have.
    pub card: Vec<(&'static Question, [Answer; 2])>,
    pub topics: Vec<ChangedTopic<'a>>,
}

/// A topic on which the two sides come to different conclusions.
#[derive(Serialize)]
pub struct ChangedTopic<'a> {
    pub experiment: &'a str,
    pub topic: &'a str,
    pub old: String,
    pub new: String,
}

impl<'a> RunComparison<'a> {
    pub fn new(old: &'a Member<'a>, new: &'a Member<'a>) -> Self {
        let both = itertools::iproduct!(&old.evidence, &new.evidence)
            .filter(|(then, now)| then.outline.name == now.outline.name);
        let topics = both.clone().flat_map(|(then, now)| changed_topics(then, now)).collect();
        let (then, now): (Vec<Evidence>, Vec<Evidence>) = both.map(|(&then, &now)| (then, now)).unzip();
        let [then, now] =
            [(old, then), (new, now)].map(|(side, shared)| Card::new(&Facts::new(side.device, &shared)));
        let answers = itertools::izip!(QUESTIONS, then.answers, now.answers);
        let card = answers.map(|(question, then, now)| (question, [then, now]));
        let card = card.filter(|(_, answers)| has_changed(answers)).collect();
        Self { sides: [old, new], cases: Cases::new(old, new), card, topics }
    }

    /// Why `--fail-on-slower` fails, if it does.
    pub fn regression(&self) -> Option<String> {
        let mut reasons = self.cases.regressions();
        reasons.extend((!ends_complete(self.sides[1])).then(|| "the new run is incomplete".into()));
        (!reasons.is_empty()).then(|| list(&reasons))
    }

    /// What keeps the two sides from being alike, apart from their device and driver.
    pub fn warnings(&self) -> Vec<String> {
        let methods = |side: &Member| -> Vec<String> {
            let each: BTreeSet<_> = side.used_runs().map(method).collect();
            each.into_iter().collect()
        };
        let [old, new] = self.sides.map(methods);
        let mut warnings = Vec::from_iter((old != new || old.len() > 1).then(|| {
            format!("The runs differ in their settings or timers. Old: {}. New: {}.", list(&old), list(&new))
        }));
        warnings.extend(crate::present::fleet::unlike_kernels(self.sides));
        for (side, name) in self.sides.iter().zip(["old", "new"]) {
            if !ends_complete(side) {
                warnings.push(format!("The {name} run is incomplete."));
            }
        }
        warnings
    }
}

/// Whether the newest run is complete. An older one may answer in its place, and must not hide that.
fn ends_complete(side: &Member) -> bool {
    side.runs.last().is_some_and(|run| run.log.complete)
}

/// A question that only one side measured shows in the lists of cases.
fn has_changed([old, new]: &[Answer; 2]) -> bool {
    let has_effect = matches!(new.verdict, YesOrNo::Yes | YesOrNo::Depends);
    let is_resized =
        old.ratio.zip(new.ratio).is_some_and(|(old, new)| (old / new).max(new / old) > CHANGE_OF_SIZE);
    ![old.verdict, new.verdict].contains(&YesOrNo::NotMeasured)
        && (old.verdict != new.verdict || (has_effect && is_resized))
}

fn changed_topics<'a>(old: &Evidence<'a>, new: &Evidence<'a>) -> Vec<ChangedTopic<'a>> {
    let newer = statements(new);
    let changed = statements(old).into_iter().filter_map(|(topic, then)| {
        let (other, now) = newer.iter().find(|(other, _)| other.label == topic.label)?;
        let mut findings = [old.findings(topic), new.findings(other)];
        findings.iter_mut().for_each(|findings| findings.retain(|finding| finding.speedup.is_some()));
        (differ(&then, now) && !only_adds(&findings)).then(|| ChangedTopic {
            experiment: &old.outline.name,
            topic: &topic.label,
            old: then.short(),
            new: now.short(),
        })
    });
    changed.collect()
}

/// Whether one side repeats the other's findings and adds conditions, as a full run does to a quick one.
fn only_adds([old, new]: &[Vec<Finding>; 2]) -> bool {
    let (fewer, more) = if old.len() < new.len() { (old, new) } else { (new, old) };
    let is_repeated = |finding: &Finding| {
        more.iter().any(|other| (other.condition, other.verdict) == (finding.condition, finding.verdict))
    };
    fewer.len() < more.len() && fewer.iter().all(is_repeated)
}

/// Whether two conclusions differ by more than chance.
fn differ(old: &Statement, new: &Statement) -> bool {
    let speedup = |statement: &Statement| statement.lead.and_then(|finding| finding.speedup);
    let (is_apart, is_small) = speedup(old).zip(speedup(new)).map_or((true, false), |(old, new)| {
        (
            new.over(old).least_distance() > 1.0 + MARGIN,
            old.distance().max(new.distance()) < 1.0 + 2.0 * MARGIN,
        )
    });
    match (&old.summary, &new.summary) {
        (then, now) if then == now => false,
        // The lists of cases show these.
        (Summary::NotMeasured, _) | (_, Summary::NotMeasured) => false,
        (Summary::Unclear, _) | (_, Summary::Unclear) => is_apart,
        // An effect at the margin falls on either side of it from run to run.
        _ => is_apart || !is_small,
    }
}
