//! A whole answer in a few words, for a table's cell.

use super::effect::Tally;
use super::{Answer, Statement, Summary, opening};
use crate::analysis::findings::Evidence;
use crate::base::text::capitalised;
use crate::model::results::{Reading, Topic};
use serde::Serialize;

/// One sentence of a short answer.
#[derive(Clone, Debug, Serialize)]
pub struct Line {
    /// What it is about, where it does not speak for the whole question.
    pub topic: Option<String>,
    pub text: String,
    /// Whether it tells of something that was found.
    pub is_found: bool,
}

pub fn lines(answer: &Answer) -> Vec<Line> {
    let is_found = |statement: &Statement| matches!(statement.summary, Summary::Found(_));
    let main = answer.main_statements();
    let position = |topic: &Topic| answer.statements.iter().position(|(each, _)| std::ptr::eq(*each, topic));
    let found = main.iter().filter(|(_, statement)| is_found(statement));
    // An experiment's first topics answer its question most directly, however large the later effects.
    let Some(first) = found.clone().min_by_key(|(topic, _)| position(topic)) else {
        return vec![remark(&nothing_found(&answer.evidence, &main))];
    };
    let weightiest_other = main.iter().find(|(topic, _)| !std::ptr::eq(*topic, first.0));
    let mut shown: Vec<_> = [first].into_iter().chain(weightiest_other).collect();
    // In one order on every device, so that cells can be read side by side.
    shown.sort_by_key(|(topic, _)| position(topic));
    let left_out = found.count().saturating_sub(shown.len());
    let lines = shown.iter().map(|(topic, statement)| Line {
        topic: Some(opening(&topic.label)),
        text: format!("{}.", statement.short),
        is_found: is_found(statement),
    });
    lines.chain((left_out > 0).then(|| remark(&format!("and {left_out} more")))).collect()
}

/// A line that tells of no finding.
pub fn remark(words: &str) -> Line {
    Line { topic: None, text: format!("{}.", capitalised(words)), is_found: false }
}

fn nothing_found<'a>(evidence: &Evidence<'a>, main: &[&(&'a Topic, Statement<'a>)]) -> String {
    match main {
        [] => "nothing to compare".into(),
        [(_, only)] => only.short.clone(),
        _ => {
            let findings = main.iter().flat_map(|(topic, statement)| match topic.reading {
                Reading::Cure { .. } => statement.lead.into_iter().collect(),
                _ => evidence.findings(topic),
            });
            Tally::of(&findings.collect::<Vec<_>>()).short()
        }
    }
}
