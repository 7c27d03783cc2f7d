//! The report for a terminal.

use super::{Change, TuneReport, json};
use crate::base::text::{one_line, table, wrap};
use crate::base::units::{duration, ratio};
use crate::tune::rewrites::{AS_WRITTEN, Step};
use itertools::Itertools;

impl TuneReport<'_> {
    /// The answer, the changes and the promises.
    pub fn brief(&self) -> String {
        let mut explained = Vec::new();
        let mut parts = vec![wrap("", &self.answer)];
        parts.extend(self.changes().map(|change| change_text(change, &mut explained)));
        let [drop_in, with_host_changes] = [&self.drop_in, &self.with_host_changes]
            .map(|change| change.as_ref().map_or(&[][..], |change| &change.promises));
        parts.extend(promises(drop_in, with_host_changes));
        parts.into_iter().filter(|part| !part.is_empty()).join("\n\n")
    }

    /// Everything but the diff. `files` says where the tuned kernels are, or how to get them.
    pub fn text(&self, has_details: bool, files: &str) -> String {
        let mut parts = vec![self.brief()];
        parts.push(bullets("Not tried:", self.not_tried.iter()));
        parts.push(self.notes.iter().map(|note| wrap("", note)).join("\n"));
        if has_details {
            parts.extend([self.arguments(), table(&self.variant_rows()), self.reasons()]);
        }
        parts.push(wrap("", files));
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    fn arguments(&self) -> String {
        let launch = &self.search.original.launch;
        let local = launch.local.as_ref().map_or("chosen by the driver".into(), ToString::to_string);
        let row = |argument: json::Argument| {
            vec![
                String::new(),
                argument.declaration,
                one_line(argument.holds),
                if argument.written { "written" } else { "" }.into(),
            ]
        };
        let arguments = table(&json::arguments(self.search).into_iter().map(row).collect_vec());
        format!(
            "{} in {}: global size {}; work-group size {local}\n{arguments}",
            launch.kernel,
            launch.source.name(),
            launch.global
        )
    }

    /// A header, and a row for each variant, fastest first.
    pub fn variant_rows(&self) -> Vec<Vec<String>> {
        let candidates = &self.search.candidates;
        let speedup = |at: &usize| candidates.all[*at].speedup().map_or(0.0, |speedup| speedup.median);
        let row = |at: usize| {
            let candidate = &candidates.all[at];
            let verdict = match &candidate.result {
                Ok(_) => candidate.verdict().name(),
                Err(failure) if failure.reason == AS_WRITTEN => "as written",
                Err(failure) => failure.status.name(),
            };
            let time =
                candidate.result.as_ref().ok().and_then(|timed| timed.ns).map(|ns| duration(ns.median));
            vec![
                candidate.speedup().map(|speedup| speedup.to_string()).unwrap_or_default(),
                time.unwrap_or_default(),
                verdict.into(),
                self.variant_name(at),
            ]
        };
        let rows = json::listed(self.search).sorted_by(|a, b| speedup(b).total_cmp(&speedup(a))).map(row);
        [["speedup [95%]", "launch", "verdict", "variant"].map(String::from).into()]
            .into_iter()
            .chain(rows)
            .collect()
    }

    fn variant_name(&self, at: usize) -> String {
        let steps = self.search.candidates.steps_of(&self.search.candidates.all[at]);
        let name = |step: &&Step| match step.table() {
            Some(table) => format!("{table} {}", step.label),
            None if step.fixed_inputs.is_empty() => step.label.clone(),
            None => format!("{} {}", step.label, step.arguments.join(",")),
        };
        steps.iter().map(name).join(" + ")
    }

    /// Why variants were not measured.
    fn reasons(&self) -> String {
        let failure = |at: usize| Some((self.search.candidates.all[at].result.as_ref().err()?, at));
        let failed =
            json::listed(self.search).filter_map(failure).filter(|(failure, _)| failure.reason != AS_WRITTEN);
        let lines = failed.map(|(failure, at)| format!("{}: {}", self.variant_name(at), failure.reason));
        bullets("Not measured:", lines.collect_vec().iter())
    }
}

fn bullets<'a>(heading: &str, items: impl Iterator<Item = &'a String>) -> String {
    let lines = items.map(|item| wrap("- ", item)).join("\n");
    if lines.is_empty() { lines } else { format!("{heading}\n{lines}") }
}

/// Whoever takes only the drop-in change is not asked for the other's promises.
fn promises(drop_in: &[String], with_host_changes: &[String]) -> [String; 2] {
    let others = with_host_changes.iter().filter(|promise| !drop_in.contains(promise));
    [
        bullets("You promise that:", drop_in.iter()),
        bullets("With the host changes, you promise that:", others),
    ]
}

/// A step's reason is given only the first time.
fn change_text(change: &Change, explained: &mut Vec<&str>) -> String {
    let mut lines = vec![change.heading.clone()];
    for step in &change.steps {
        let gain = step.gain.map_or("with".into(), |gain| format!("{}x", ratio(gain)));
        let why = if explained.contains(&step.why) { "" } else { *explained.push_mut(step.why) };
        lines.push(wrap(&format!("  {gain:>6}  "), format!("{}. {why}", step.words).trim_end()));
    }
    lines.extend((!change.host_changes.is_empty()).then(|| wrap("  ", &change.host_changes.join(" "))));
    lines.join("\n")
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
