//! A comparison as text and as JSON. Released JSON fields must keep their names and meanings.

use crate::analysis::names::known_name;
use crate::present::card::Answer;
use crate::present::compare::cases::{CasePair, LEAST_ALLOWANCE, OneSided};
use crate::present::compare::{CHANGE_OF_SIZE, RunComparison};
use crate::present::fleet::Member;
use base::stats::Verdict;
use base::text::{count, list, one_line, table, wrap};
use base::units::figure;
use model::results::Status;
use serde_json::{Value, json};

/// `--json` has the rest of a longer list.
const MOST_ROWS: usize = 25;

fn started<'a>(side: &Member<'a>) -> Vec<&'a str> {
    side.used_runs().map(|run| run.header.started.as_str()).collect()
}

/// The conclusion: which of the card's answers changed.
fn card_changes(comparison: &RunComparison) -> Vec<String> {
    let mut lines = vec![match comparison.card.len() {
        0 if comparison.cases.overall().is_none() => "No answer could be compared.".into(),
        0 => format!("No answer changed its verdict, or its figure by over {CHANGE_OF_SIZE}x."),
        changed => format!("{} changed.", count(changed, "answer")),
    }];
    for (question, [old, new]) in &comparison.card {
        let verdict = |answer: &Answer| format!("{} ({})", answer.verdict, answer.figure(question));
        lines.push(format!("{} Was {}, now {}.", question.text, verdict(old), verdict(new)));
        lines.push(wrap("    ", &format!("{} {}", new.text, new.advice)));
    }
    lines
}

pub fn text(comparison: &RunComparison) -> String {
    let RunComparison { sides, cases, topics, .. } = comparison;
    let mut lines = card_changes(comparison);
    lines.push(String::new());
    let unclear = cases.changes.iter().filter(|change| change.verdict == Verdict::Unclear).count();
    let doubts = match (unclear, cases.too_noisy().count()) {
        (0, _) => String::new(),
        (_, 0) => format!("Another {unclear} may have moved, but none lost much. "),
        (_, noisy) => format!("Another {unclear} may have moved, and {noisy} of those may have lost much. "),
    };
    lines.push(wrap("", &match cases.overall() {
        None => "The runs have no measured case in common.".into(),
        Some((speedup, verdict)) => format!(
            "Of {} in common, {} moved by more than the noise between runs, which is {:.0}% for a typical case here. \
             {doubts}The median case runs at {speedup} of its old speed, which {} a move of over {:.0}%.",
            count(cases.changes.len(), "case"),
            cases.moved().count(),
            cases.allowance() * 100.0,
            if matches!(verdict, Verdict::Faster | Verdict::Slower) { "is" } else { "does not show" },
            LEAST_ALLOWANCE * 100.0
        ),
    }));

    lines.push(String::new());
    for (side, lead) in sides.iter().zip(["Old: ", "New: "]) {
        let device = format!("{}, driver {}", known_name(side.device), side.device.driver_version);
        let about = match &started(side)[..] {
            [] => device,
            runs => format!("{device}, {}", list(runs)),
        };
        lines.push(wrap(lead, &one_line(&about)));
    }
    lines.extend(comparison.warnings().iter().map(|warning| wrap("Note: ", &one_line(warning))));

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
    lines.extend((!topics.is_empty()).then(|| "\nDetails that changed:".into()));
    for changed in topics {
        let change = format!(
            "In {}, on {}. Was: {}. Now: {}.",
            changed.experiment, changed.topic, changed.old, changed.new
        );
        lines.push(wrap("  - ", &one_line(&change)));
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
    let RunComparison { sides, cases, card, topics } = comparison;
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
    let card = card.iter().map(|(question, [old, new])| {
        json!({"question": question.id, "old": old.verdict, "new": new.verdict, "text": new.text, "advice": new.advice})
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
        "changed_card": card.collect::<Vec<_>>(),
        "changed_answers": topics,
        "only_old": only_old,
        "only_new": only_new,
        "regression": comparison.regression(),
    })
}
