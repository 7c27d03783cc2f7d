//! `answers.json`: every device's card. Released fields must keep their names and meanings.

use crate::analysis::names::known_name;
use crate::present::card::{Exception, YesOrNo};
use crate::present::fleet::Fleet;
use anyhow::Result;
use serde::Serialize;

#[derive(Serialize)]
struct Entry<'a> {
    question: &'a str,
    device: &'a str,
    known_name: String,
    verdict: YesOrNo,
    ratio: Option<f64>,
    exceptions: Vec<Exception>,
    text: &'a str,
    advice: &'a str,
    code: &'a str,
}

fn rounded(ratio: f64) -> f64 {
    (ratio * 1e3).round() / 1e3
}

pub fn json(fleet: &Fleet) -> Result<Vec<u8>> {
    let entries = fleet.members.iter().flat_map(|member| {
        member.card.questions().map(|(question, answer)| Entry {
            question: question.id,
            device: &member.label,
            known_name: known_name(member.device),
            verdict: answer.verdict,
            ratio: answer.ratio.map(rounded),
            exceptions: answer
                .exceptions
                .iter()
                .map(|each| Exception { ratio: rounded(each.ratio), ..each.clone() })
                .collect(),
            text: &answer.text,
            advice: &answer.advice,
            code: answer.code,
        })
    });
    Ok((serde_json::to_string_pretty(&entries.collect::<Vec<_>>())? + "\n").into())
}
