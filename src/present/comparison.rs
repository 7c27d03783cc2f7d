//! A comparison as text and as JSON. Released JSON fields must keep their names and meanings.

use crate::analysis::answers::sentence;
use crate::analysis::compare::RunComparison;
use crate::analysis::compare::cases::{CasePair, OneSided};
use crate::analysis::fleet::Member;
use crate::base::stats::Verdict;
use crate::base::text::{count, list, one_line};
use crate::base::text::{table, wrap};
use crate::base::units::figure;
use crate::model::results::Status;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// `--json` has the rest of a longer list.
const MOST_ROWS: usize = 25;

fn started<'a>(side: &Member<'a>) -> Vec<&'a str> {
    let runs: BTreeSet<_> =
        side.answers.iter().map(|answer| answer.evidence.run.header.started.as_str()).collect();
    runs.into_iter().collect()
}

pub fn text(comparison: &RunComparison) -> String {
    let RunComparison { sides, cases, answers } = comparison;
    let mut lines = Vec::new();
    for (side, lead) in sides.iter().zip(["Old: ", "New: "]) {
        let about =
            format!("{}, driver {}, {}", side.title(), side.device.driver_version, list(&started(side)));
        lines.push(wrap(lead, &one_line(&about)));
    }
    lines.extend(comparison.warnings().iter().map(|warning| wrap("Note: ", &one_line(warning))));
    lines.push(String::new());
    let unclear = cases.changes.iter().filter(|change| change.verdict == Verdict::Unclear).count();
    lines.push(wrap("", &match cases.overall() {
        None => "The runs have no measured case in common.".into(),
        Some((speedup, _)) => format!(
            "Of {} in common, {} moved by more than is allowed for noise between runs (mostly {:.0}%), and {unclear} are too \
             noisy to tell. The typical case runs at {speedup} of its old speed.",
            count(cases.changes.len(), "case"),
            cases.moved().count(),
            cases.allowance() * 100.0
        ),
    }));

    let moved = cases.moved().chain(cases.too_noisy()).map(
        |CasePair { case, gb_per_s, speedup, verdict, .. }| {
            vec![
                one_line(case),
                figure(gb_per_s[0]),
                figure(gb_per_s[1]),
                speedup.to_string(),
                verdict.name().into(),
            ]
        },
    );
    lines.extend(section(
        "Cases that moved, largest first, and then those too noisy to judge",
        &["case", "old GB/s", "new GB/s", "speedup", ""],
        moved.collect(),
    ));
    lines.push(if answers.is_empty() { "\nNo answer changed." } else { "\nAnswers that changed:" }.into());
    for answer in answers {
        let change = format!("was {}; now {}", answer.old, answer.new);
        lines.push(wrap(
            "  - ",
            &one_line(&format!("{}. {}", answer.experiment, sentence(answer.topic, &change))),
        ));
    }
    for (name, other, cases) in
        [("old", "in the new", &cases.only_old), ("new", "in the old", &cases.only_new)]
    {
        let mut cases: Vec<&OneSided> = cases.iter().collect();
        cases.sort_by_key(|case| !case.other.is_some_and(Status::is_failure));
        let rows = cases
            .iter()
            .map(|case| vec![one_line(case.case), case.other.map_or("absent", Status::name).into()]);
        lines.extend(section(
            &format!("Cases that only the {name} run measured"),
            &["case", other],
            rows.collect(),
        ));
    }
    lines.join("\n")
}

fn section(title: &str, header: &[&str], rows: Vec<Vec<String>>) -> Option<String> {
    let header = header.iter().map(|&name| name.to_owned()).collect();
    let shown: Vec<Vec<String>> = [header].into_iter().chain(rows.iter().take(MOST_ROWS).cloned()).collect();
    let more = match rows.len().saturating_sub(MOST_ROWS) {
        0 => String::new(),
        more => format!("\n  and {more} more, which --json lists"),
    };
    (!rows.is_empty()).then(|| format!("\n{title}:\n{}{more}", textwrap::indent(&table(&shown), "  ")))
}

pub fn json(comparison: &RunComparison) -> Value {
    let RunComparison { sides, cases, answers } = comparison;
    let [old, new] = sides.map(
        |side| json!({"device": side.label, "driver": side.device.driver_version, "runs": started(side)}),
    );
    let moved = cases.moved().map(|CasePair { case, gb_per_s, speedup, verdict, .. }| {
        json!({
            "case": case, "old_gb_per_s": gb_per_s[0], "new_gb_per_s": gb_per_s[1],
            "speedup": speedup.median, "low": speedup.low, "high": speedup.high, "verdict": verdict,
            "excuse": null,
        })
    });
    let [only_old, only_new] = [&cases.only_old, &cases.only_new].map(|cases| {
        cases.iter().map(|case| json!({"case": case.case, "other_status": case.other})).collect::<Vec<_>>()
    });
    json!({
        "old": old,
        "new": new,
        "warnings": comparison.warnings(),
        "compared": cases.changes.len(),
        "allowance": cases.allowance(),
        "overall": cases.overall().map(|(speedup, verdict)| {
            json!({"speedup": speedup.median, "low": speedup.low, "high": speedup.high, "verdict": verdict})
        }),
        "moved": moved.collect::<Vec<_>>(),
        "too_noisy": cases.too_noisy().map(|case| case.case).collect::<Vec<_>>(),
    "changed_answers": answers,
        "only_old": only_old,
        "only_new": only_new,
        "regression": comparison.regression(),
    })
}
