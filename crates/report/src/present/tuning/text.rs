//! For a terminal.

use super::{answer, change, notes};
use base::text::{bullets, one_line, paragraphs, table, wrap};
use base::units::{duration, ratio};
use itertools::Itertools;
use model::refusal::Refusal;
use model::results::Status;
use model::tuning::{Patch, Slot, Step, Tuning, Variant};
use std::collections::HashSet;

/// The answer, the changes and the promises.
fn brief(tuning: &Tuning) -> String {
    let mut parts = vec![wrap("", &answer::answer(tuning))];
    // A step's reason is given only the first time.
    let mut explained = HashSet::new();
    for (winner, confirmation) in tuning.winners() {
        let mut lines = vec![change::heading(winner, confirmation)];
        for step in change::contributions(confirmation) {
            let gain = step.gain.map_or("with".into(), |gain| format!("{}x", ratio(gain)));
            let why = if explained.insert(step.why) { step.why } else { "" };
            lines.push(wrap(&format!("  {gain:>6}  "), format!("{}. {why}", step.words).trim_end()));
        }
        if !winner.host_changes.is_empty() {
            lines.push(wrap("  ", &change::host_changes(winner).join(" ")));
        }
        lines.extend(change::losses(winner).map(|losses| wrap("  ", &losses)));
        lines.extend(change::passed_over(winner).map(|other| wrap("  ", &other)));
        parts.push(lines.join("\n"));
    }
    let promised = |winner: Option<&Variant>| winner.map(change::promises).unwrap_or_default();
    parts.extend(promises(&promised(tuning.drop_in()), &promised(tuning.with_host_changes())));
    paragraphs(parts)
}

/// Everything but the diff. `page` is where that was written, if it was.
pub fn text(tuning: &Tuning, has_details: bool, page: Option<&std::path::Path>) -> String {
    let mut parts = vec![
        brief(tuning),
        bullets(answer::UNCHECKED, answer::unchecked(tuning)),
        bullets("Not tried:", answer::not_tried(tuning)),
    ];
    parts.push(notes::notes(tuning).iter().map(|note| wrap("", note)).join("\n"));
    if has_details {
        let failed = tuning
            .variants
            .iter()
            .filter(|each| each.status != Status::Measured && each.refusal != Some(Refusal::AsWritten));
        let reasons = failed.map(|variant| format!("{}: {}", variant_name(variant), variant.reason));
        parts.extend([arguments(tuning), table(&variant_rows(tuning)), bullets("Not measured:", reasons)]);
    }
    if let Some(page) = page {
        let has_patch = tuning.winners().any(|(winner, _)| winner.patch.is_some());
        let beside = if has_patch { ", with the tuned kernel and its patch beside it" } else { "" };
        parts.push(wrap("", &format!("The page is {}{beside}.", page.display())));
    } else if tuning.with_host_changes().is_some_and(|winner| winner.patch.is_some()) {
        parts.push("Add --out DIR to get the kernel that goes with the host changes.".into());
    }
    paragraphs(parts)
}

/// Each step of a dry run, with what it asks of the user and its diff.
pub fn plan(tuning: &Tuning) -> Vec<(String, Option<&Patch>)> {
    let mut parts = vec![(wrap("", &answer::answer(tuning)), None)];
    let planned = tuning.variants.iter().filter(|variant| variant.status == Status::Measured);
    for variant in planned.sorted_by_key(|variant| variant.steps[0].rewrite.role) {
        let step = &variant.steps[0];
        let kind = if variant.is_drop_in() { "drop-in" } else { "with host changes" };
        let mut lines = vec![wrap("", &format!("{} ({kind}): {}.", step.rewrite.name, step.words))];
        let conditions = itertools::chain!(
            change::host_changes(variant),
            change::promises(variant),
            change::only_if(variant)
        );
        lines.extend(conditions.map(|condition| wrap("- ", &condition)));
        parts.push((format!("\n{}", lines.join("\n")), variant.patch.as_ref()));
    }
    let not_tried = bullets("Not tried:", answer::not_tried(tuning));
    parts.extend((!not_tried.is_empty()).then(|| (format!("\n{not_tried}"), None)));
    parts
}

fn arguments(Tuning { kernel, file, launch, arguments, .. }: &Tuning) -> String {
    let global = launch.global.iter().join(",");
    let local = launch.local.as_ref().map_or("chosen by the driver".into(), |local| local.iter().join(","));
    let rows = arguments.iter().map(|(argument, is_written)| {
        let mark = if *is_written { "written" } else { "" };
        vec![String::new(), argument.declaration.clone(), one_line(&argument.holds), mark.into()]
    });
    format!(
        "{kernel} in {file}: global size {global}; work-group size {local}\n{}",
        table(&rows.collect_vec())
    )
}

/// A header, and a row for each variant, fastest first.
pub fn variant_rows(tuning: &Tuning) -> Vec<Vec<String>> {
    let speedup = |variant: &Variant| variant.speedup().unwrap_or(0.0);
    let mut rows = vec![["speedup [95%]", "launch", "verdict", "variant"].map(String::from).into()];
    for variant in tuning.variants.iter().sorted_by(|a, b| speedup(b).total_cmp(&speedup(a))) {
        let verdict = match variant.status {
            Status::Measured => variant.measurement.verdict().name(),
            _ if variant.refusal == Some(Refusal::AsWritten) => "as written",
            status => status.name(),
        };
        rows.push(vec![
            variant.measurement.speedup.map(|speedup| speedup.to_string()).unwrap_or_default(),
            variant.measurement.ns.map(|ns| duration(ns.median)).unwrap_or_default(),
            verdict.into(),
            variant_name(variant),
        ]);
    }
    rows
}

fn variant_name(variant: &Variant) -> String {
    let name = |step: &Step| match &step.slot {
        Slot::Table(table) => format!("{table} {}", step.label),
        _ if step.fixed_inputs.is_empty() => step.label.clone(),
        _ => format!("{} {}", step.label, step.arguments.join(",")),
    };
    variant.steps.iter().map(name).join(" + ")
}

/// Whoever takes only the drop-in change is not asked for the other's promises.
fn promises(drop_in: &[String], with_host_changes: &[String]) -> [String; 2] {
    let others = with_host_changes.iter().filter(|promise| !drop_in.contains(promise));
    [bullets("You promise that:", drop_in), bullets("With the host changes, you promise that:", others)]
}

#[cfg(test)]
mod tests {
    use super::promises;

    #[test]
    fn what_only_the_host_changes_need_is_promised_apart() {
        let [both, host] = ["both", "host"].map(String::from);
        assert_eq!(
            promises(std::slice::from_ref(&both), &[both.clone(), host]),
            ["You promise that:\n- both", "With the host changes, you promise that:\n- host"]
        );
    }
}
