//! What a run prints: the card, the details if they are wanted, and what went wrong.

use super::descriptions::heading;
use crate::analysis::facts::Facts;
use crate::analysis::findings::Evidence;
use crate::analysis::names::known_name;
use crate::present::card::{Card, QUESTIONS, YesOrNo};
use crate::present::details::statements;
use base::text::{count, one_line, printable, wrap};
use model::results::{Run, Status};

/// The report lists the rest.
const MOST_FAILURES_SHOWN: usize = 3;

/// Four more say where the files are, and what to do with them.
const MOST_LINES: usize = 32;

/// How much follows the card.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    None,
    /// The key findings of the experiments that the card does not speak for.
    OffTheCard,
    EveryFinding,
}

pub fn summary(run: &Run, detail: Detail) -> String {
    let (device, all) = (&run.header.device, Vec::from_iter(Evidence::of(run)));
    let card = Card::new(&Facts::new(device, &all));
    let is_planned = |name: &str| run.header.experiments.iter().any(|outline| outline.name == name);
    let is_on_card = |name: &str| {
        card.questions()
            .any(|(question, answer)| question.experiment == name && answer.verdict != YesOrNo::NotMeasured)
    };
    let mut lines = vec![String::new(), wrap("", &heading(&known_name(device), device, &card.speeds))];
    let widest = QUESTIONS.iter().map(|question| question.text.len()).max().unwrap_or(0);
    let mut answers = card
        .questions()
        .filter(|(question, answer)| match answer.verdict {
            YesOrNo::NotMeasured => detail != Detail::OffTheCard && is_planned(question.experiment),
            _ => true,
        })
        .peekable();
    lines.extend(answers.peek().map(|_| String::new()));
    for (question, answer) in answers {
        lines.push(format!("{:widest$}  {}", question.text, answer.verdict));
        lines.push(wrap("    ", &format!("{} {}", answer.text, answer.advice)));
    }
    let transfers =
        card.transfers.iter().map(|line| wrap("Transfers: ", &format!("{} {}", line.text, line.advice)));
    let mut closing: Vec<String> = transfers.collect();
    // The report has all of the advice, and the card as much as fits.
    let outcome = outcome(run);
    let taken = [&lines[..], &closing, &outcome].concat().join("\n").lines().count() + 1;
    let mut also = (1..=card.also.len()).rev().map(|most| wrap("Also: ", &card.also[..most].join(" ")));
    closing.extend(also.find(|also| taken + also.lines().count() <= MOST_LINES));
    lines.extend((!closing.is_empty()).then(|| format!("\n{}", closing.join("\n"))));
    for evidence in &all {
        if detail == Detail::EveryFinding
            || (detail == Detail::OffTheCard && !is_on_card(&evidence.outline.name))
        {
            lines.extend(details(evidence, detail));
        }
    }
    lines.extend(outcome);
    lines.join("\n")
}

fn details(evidence: &Evidence, detail: Detail) -> Vec<String> {
    let mut lines = vec![format!("\n{}", one_line(&evidence.outline.question))];
    let mut statements = statements(evidence);
    if detail == Detail::OffTheCard && statements.first().is_some_and(|(topic, _)| topic.key) {
        statements.retain(|(topic, _)| topic.key);
    }
    lines.extend(
        statements
            .is_empty()
            .then(|| "  - These settings leave nothing to compare; the report has the rates.".into()),
    );
    for (_, statement) in statements {
        lines.push(wrap("  - ", &one_line(&statement.text)));
        lines.extend(statement.code.map(|code| textwrap::indent(&printable(code), "        ")));
        if detail == Detail::EveryFinding {
            lines.extend(statement.others.iter().map(|other| wrap("        ", &one_line(other))));
        }
    }
    lines.extend(evidence.noise_warnings().iter().map(|warning| wrap("  - ", &one_line(warning))));
    lines
}

fn outcome(run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    let with = |test: fn(Status) -> bool| {
        Evidence::of(run).flat_map(Evidence::cases).filter(move |(_, log)| test(log.state.status))
    };
    let (failed, errors) =
        (with(Status::is_failure).count(), run.log.notes.iter().filter(|note| note.failure).count());
    lines.push(format!(
        "\n{} measured, {} unsupported{}.{}{}",
        count(with(|status| status == Status::Measured).count(), "case"),
        with(|status| status == Status::Unsupported).count(),
        if failed > 0 || (errors == 0 && run.log.complete) {
            format!(", {failed} failed")
        } else {
            String::new()
        },
        if errors > 0 {
            format!(" The driver failed {} outside any case.", count(errors, "time"))
        } else {
            String::new()
        },
        if run.log.complete { "" } else { " The run is incomplete." }
    ));
    let failures = with(Status::is_failure).take(MOST_FAILURES_SHOWN);
    lines.extend(failures.map(|(facts, log)| {
        wrap("  ", &format!("{}: {}: {}", facts.id, log.state.status.name(), log.state.reason))
    }));
    lines.extend(run.log.notes.iter().take(MOST_FAILURES_SHOWN).map(|note| wrap("", &note.text)));
    lines
}
