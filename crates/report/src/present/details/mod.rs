//! Every finding of an experiment, in sentences. Each [`Reading`] has a file.

pub mod banks;
mod best;
mod cure;
mod effect;
pub mod levels;
mod payback;
#[cfg(test)]
mod tests;
mod transfer;

use crate::analysis::channels;
use crate::analysis::facts::Facts;
use crate::analysis::findings::{Evidence, Finding};
use crate::analysis::launches::Launches;
use crate::present::launches::group_rate;
use base::stats::Verdict;
use base::text::TextTable;
use model::results::{Reading, Topic};

#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
pub enum Summary {
    /// The text is a few words with no ratio, so that two runs can be compared.
    Found(String),
    #[display("no difference")]
    NoDifference,
    #[display("unclear")]
    Unclear,
    #[display("not measured")]
    NotMeasured,
}

pub struct Statement<'a> {
    pub summary: Summary,
    /// Whole sentences.
    pub text: String,
    /// The other findings that show a difference, a phrase for each.
    pub others: Vec<String>,
    /// The finding that it rests on most.
    pub lead: Option<Finding<'a>>,
    /// OpenCL C that it recommends.
    pub code: Option<&'a str>,
    pub table: Option<TextTable>,
}

impl<'a> Statement<'a> {
    fn new(summary: Summary, text: String, lead: Option<Finding<'a>>) -> Self {
        Self { summary, text, others: vec![], lead, code: None, table: None }
    }

    fn not_measured(topic: &Topic, why: &str) -> Self {
        Self::new(Summary::NotMeasured, format!("Not measured: {}, since {why}.", topic.label), None)
    }

    fn say(&mut self, sentence: impl Into<Option<String>>) {
        self.text.extend(sentence.into().map(|sentence| format!(" {sentence}")));
    }

    fn of(evidence: &Evidence<'a>, facts: &Facts, topic: &'a Topic) -> Self {
        let findings = evidence.findings(topic);
        if let Reading::Levels { latency, bandwidth, claimed_bytes } = &topic.reading {
            return levels::statement(evidence, topic, latency, bandwidth, *claimed_bytes);
        }
        let needed = if matches!(topic.reading, Reading::Cure { .. }) { 1 } else { findings.len() };
        if findings.iter().take(needed).all(|finding| finding.verdict == Verdict::NotMeasured) {
            let why = findings.first().map(|finding| evidence.why_not_measured(finding.pair));
            return Self::not_measured(topic, &why.unwrap_or_default());
        }
        let mut statement = match &topic.reading {
            Reading::Best { .. } => best::statement(evidence, &findings),
            Reading::Cure { code } => cure::statement(evidence, &findings, code),
            _ => effect::statement(evidence, &findings),
        };
        let lead = statement.lead.and_then(|lead| evidence.outline.cases[lead.pair.subject].case());
        match &topic.reading {
            Reading::Payback { copies } => payback::add_to(&mut statement, evidence, &findings, copies),
            Reading::Launches => {
                statement.say(lead.and_then(|like| Some(Launches::on_table(facts, like)?.advice())));
                statement.say(group_rate(facts));
            }
            Reading::Transfer => {
                statement.say(lead.and_then(|lead| transfer::what_mapping_does(facts, lead.path)))
            }
            Reading::InPlace => {
                transfer::reads_in_place(facts).into_iter().for_each(|sentence| statement.say(sentence))
            }
            Reading::Banks { .. } => statement.say(banks::sentence(facts)),
            Reading::Channels { .. } => statement.say(
                lead.and_then(|like| channels::fit(facts, like))
                    .map(|channels| format!("The costs are those of {channels}.")),
            ),
            _ => {}
        }
        statement.say(effect::failures(evidence, &findings));
        statement
    }

    pub fn short(&self) -> String {
        let speedup = self.lead.and_then(|lead| lead.speedup).map(|speedup| format!(" ({speedup})"));
        format!("{}{}", self.summary, speedup.unwrap_or_default())
    }
}

/// A statement for each of an experiment's topics: the key ones first, and those with no figures last.
pub fn statements<'a>(evidence: &Evidence<'a>) -> Vec<(&'a Topic, Statement<'a>)> {
    let facts = Facts::new(&evidence.run.header.device, &[*evidence]);
    let mut all: Vec<_> =
        evidence.outline.topics.iter().map(|topic| (topic, Statement::of(evidence, &facts, topic))).collect();
    all.sort_by_key(|(topic, statement)| (statement.summary == Summary::NotMeasured, !topic.key));
    all
}
