//! From findings to plain sentences. Each [`Reading`] has a file.

mod best;
mod cure;
mod effect;
pub mod levels;
mod payback;
mod saturation;
pub mod short;
#[cfg(test)]
mod tests;

use crate::analysis::findings::{Evidence, Finding};
use crate::base::stats::{Estimate, Verdict};
use crate::base::text::{self, TextTable};
use crate::model::results::{Reading, Topic};

/// What a statement amounts to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Summary {
    /// In a few words with no ratio, so that two runs can be held against each other.
    Found(String),
    NoDifference,
    Unclear,
    NotMeasured,
}

impl Summary {
    pub fn words(&self) -> &str {
        match self {
            Self::Found(words) => words,
            Self::NoDifference => "no difference",
            Self::Unclear => "unclear",
            Self::NotMeasured => "not measured",
        }
    }
}

/// What one topic shows.
pub struct Statement<'a> {
    pub summary: Summary,
    /// For a table's cell: a few words and a ratio.
    pub short: String,
    /// With intervals and conditions.
    pub text: String,
    /// The finding that it rests on most.
    pub lead: Option<Finding<'a>>,
    /// OpenCL C that it recommends.
    pub code: Option<&'a str>,
    pub table: Option<TextTable>,
}

impl<'a> Statement<'a> {
    fn new(summary: Summary, short: String, text: String, lead: Option<Finding<'a>>) -> Self {
        Self { summary, short, text, lead, code: None, table: None }
    }

    fn not_measured(why: &str) -> Self {
        Self::new(Summary::NotMeasured, "not measured".into(), format!("not measured: {why}"), None)
    }

    fn of(evidence: &Evidence<'a>, topic: &'a Topic) -> Self {
        let findings = evidence.findings(topic);
        if let Reading::Levels { latency, bandwidth, claimed_bytes } = &topic.reading {
            return levels::statement(evidence, latency, bandwidth, *claimed_bytes);
        }
        if findings.iter().all(|finding| finding.verdict == Verdict::NotMeasured) {
            let why = findings.first().map(|finding| evidence.why_not_measured(finding.pair));
            return Self::not_measured(&why.unwrap_or_default());
        }
        match &topic.reading {
            Reading::Best { control } => best::statement(evidence, &findings, control),
            Reading::Payback { copies } => payback::statement(evidence, &findings, copies),
            Reading::Cure { code } => cure::statement(evidence, &findings, code),
            Reading::Banks { strides } => saturation::banks(evidence, &findings, strides),
            Reading::Channels { strides } => saturation::channels(evidence, &findings, strides),
            Reading::Effect | Reading::Levels { .. } => effect::statement(evidence, &findings),
        }
    }
}

/// What one run says to one question.
pub struct Answer<'a> {
    pub evidence: Evidence<'a>,
    pub statements: Vec<(&'a Topic, Statement<'a>)>,
}

impl<'a> Answer<'a> {
    pub fn new(evidence: Evidence<'a>) -> Self {
        let statements = evidence.outline.topics.iter().map(|topic| (topic, Statement::of(&evidence, topic)));
        Self { evidence, statements: statements.collect() }
    }

    /// The key statements that have figures, weightiest first. Failing that the others, and failing
    /// that the reason.
    pub fn main_statements(&self) -> Vec<&(&'a Topic, Statement<'a>)> {
        let measured =
            self.statements.iter().filter(|(_, statement)| statement.summary != Summary::NotMeasured);
        let choices = [
            measured.clone().filter(|(topic, _)| topic.key).collect(),
            measured.collect(),
            self.statements.iter().take(1).collect(),
        ];
        let mut main = choices.into_iter().find(|choice: &Vec<_>| !choice.is_empty()).unwrap_or_default();
        main.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        main
    }

    /// The main statements as few sentences: plain effects that show nothing share one. Each
    /// comes with the code that it recommends.
    pub fn sentences(&self) -> Vec<(String, Option<&'a str>)> {
        let main = self.main_statements();
        let is_dull = |topic: &Topic, statement: &Statement| {
            topic.reading == Reading::Effect
                && matches!(statement.summary, Summary::NoDifference | Summary::Unclear)
        };
        let mut sentences = Vec::new();
        for summary in [Summary::NoDifference, Summary::Unclear] {
            let alike = main
                .iter()
                .filter(|(topic, statement)| is_dull(topic, statement) && statement.summary == summary);
            let (labels, findings): (Vec<_>, Vec<_>) =
                alike.map(|(topic, _)| (topic.label.as_str(), self.evidence.findings(topic))).unzip();
            if !labels.is_empty() {
                let separator = if labels.iter().any(|label| label.contains(',')) { "; " } else { ", " };
                let text = effect::statement(&self.evidence, &findings.concat()).text;
                sentences.push((sentence(&labels.join(separator), &text), None));
            }
        }
        let others = main.iter().filter(|(topic, statement)| !is_dull(topic, statement));
        others
            .map(|(topic, statement)| (sentence(&topic.label, &statement.text), statement.code))
            .chain(sentences)
            .collect()
    }
}

/// What was found comes before what was not, and plain effects go by their size.
fn weight((topic, statement): &(&Topic, Statement)) -> f64 {
    match (&statement.summary, &topic.reading) {
        (Summary::Found(_), Reading::Effect) => {
            statement.lead.and_then(|lead| lead.speedup).map_or(1.0, Estimate::distance)
        }
        (Summary::Found(_), _) => f64::INFINITY,
        _ => 0.0,
    }
}

pub fn sentence(label: &str, text: &str) -> String {
    format!("{}: {text}.", opening(label))
}

/// A topic's label as the start of a sentence. Keywords of OpenCL C keep their case.
fn opening(label: &str) -> String {
    let is_code =
        ["const", "restrict", "volatile", "max_constant_size"].iter().any(|word| label.starts_with(word));
    if is_code { label.into() } else { text::capitalised(label) }
}
