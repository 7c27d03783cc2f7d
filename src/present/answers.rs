//! `answers.json`: every device's card. Released fields must keep their names and meanings.

use crate::analysis::card::YesOrNo;
use crate::analysis::fleet::Fleet;
use crate::analysis::names::known_name;
use anyhow::Result;
use serde::Serialize;

#[derive(Serialize)]
struct Entry<'a> {
    question: &'a str,
    device: &'a str,
    known_name: String,
    verdict: YesOrNo,
    ratio: Option<f64>,
    text: &'a str,
    advice: &'a str,
    code: &'a str,
}

pub fn json(fleet: &Fleet) -> Result<Vec<u8>> {
    let entries = fleet.members.iter().flat_map(|member| {
        member.card.questions().map(|(question, answer)| Entry {
            question: question.id,
            device: &member.label,
            known_name: known_name(member.device),
            verdict: answer.verdict,
            ratio: answer.ratio.map(|ratio| (ratio * 1e3).round() / 1e3),
            text: &answer.text,
            advice: &answer.advice,
            code: answer.code,
        })
    });
    Ok((serde_json::to_string_pretty(&entries.collect::<Vec<_>>())? + "\n").into())
}
