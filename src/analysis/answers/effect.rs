//! Says where subjects are faster or slower than their controls.

use super::{Statement, Summary};
use crate::analysis::findings::{Evidence, Finding};
use crate::base::stats::{Estimate, Verdict};
use crate::base::text::count;
use crate::base::units::ratio;

/// Conditions are listed up to this length, and counted beyond it. Paths are always listed.
const LONGEST_LIST: usize = 60;

/// A finding that has a speedup.
pub type Measured<'a> = (Finding<'a>, Estimate);

/// Findings by verdict, with the largest difference first: the one shown, or else the one left open.
pub struct Tally<'a> {
    pub faster: Vec<Measured<'a>>,
    pub slower: Vec<Measured<'a>>,
    pub same: Vec<Measured<'a>>,
    pub unclear: Vec<Measured<'a>>,
}

impl<'a> Tally<'a> {
    pub fn of(findings: &[Finding<'a>]) -> Self {
        let with = |verdict| {
            let alike = findings.iter().filter(|finding| finding.verdict == verdict);
            let mut alike: Vec<Measured> =
                alike.filter_map(|&finding| Some((finding, finding.speedup?))).collect();
            let size = if matches!(verdict, Verdict::Same | Verdict::Unclear) {
                Estimate::most_distance
            } else {
                Estimate::distance
            };
            alike.sort_by(|a, b| size(b.1).total_cmp(&size(a.1)));
            alike
        };
        let [faster, slower, same, unclear] =
            [Verdict::Faster, Verdict::Slower, Verdict::Same, Verdict::Unclear].map(with);
        Self { faster, slower, same, unclear }
    }

    pub fn summary(&self) -> Summary {
        match (self.faster.len(), self.slower.len()) {
            (1.., 1..) => Summary::Found("faster or slower".into()),
            (1.., 0) => Summary::Found("faster".into()),
            (0, 1..) => Summary::Found("slower".into()),
            _ if !self.unclear.is_empty() => Summary::Unclear,
            _ if !self.same.is_empty() => Summary::NoDifference,
            _ => Summary::NotMeasured,
        }
    }

    /// The largest difference that was shown; failing that, the largest that was seen.
    pub fn lead(&self) -> Option<Measured<'a>> {
        let shown = self.faster.first().into_iter().chain(self.slower.first());
        let largest = shown.max_by(|a, b| a.1.distance().total_cmp(&b.1.distance()));
        largest.or(self.unclear.first()).or(self.same.first()).copied()
    }

    pub fn short(&self) -> String {
        let Some((_, lead)) = self.lead() else { return self.summary().words().into() };
        match self.summary() {
            Summary::Found(_) => {
                let side = |group: &[Measured]| {
                    let (finding, speedup) = group.first()?;
                    let place = match group.len() {
                        all if all == self.len() => String::new(),
                        1 if finding.condition.len() <= 20 => format!(" ({})", finding.condition),
                        some => format!(" in {some} of {} conditions", self.len()),
                    };
                    let up_to = if group.len() > 1 { "up to " } else { "" };
                    Some(format!("{up_to}{}x {}{place}", ratio(speedup.distance()), finding.verdict.name()))
                };
                [side(&self.faster), side(&self.slower)]
                    .into_iter()
                    .flatten()
                    .collect::<Vec<_>>()
                    .join(", or ")
            }
            Summary::Unclear if !self.same.is_empty() => {
                format!(
                    "no difference in {} of {}, unclear in the rest ({}x)",
                    self.same.len(),
                    self.len(),
                    ratio(lead.median)
                )
            }
            summary => format!("{} ({}x)", summary.words(), ratio(lead.median)),
        }
    }

    fn len(&self) -> usize {
        self.faster.len() + self.slower.len() + self.same.len() + self.unclear.len()
    }
}

/// `22.4x slower [22.1, 22.7]`.
pub fn difference(speedup: Estimate) -> String {
    let (times, word) =
        if speedup.median >= 1.0 { (speedup, "faster") } else { (speedup.inverse(1.0), "slower") };
    format!("{}x {word} [{}, {}]", ratio(times.median), ratio(times.low), ratio(times.high))
}

/// `(a; b)`, or `in 9 conditions`.
pub fn conditions(group: &[Measured], adjective: &str) -> String {
    let names: Vec<_> = group.iter().map(|(finding, _)| finding.condition).collect();
    let list = names.join(if names.iter().any(|name| name.contains(',')) { "; " } else { ", " });
    let repeats = names.iter().enumerate().any(|(position, name)| names[..position].contains(name));
    let are_paths = names.iter().all(|name| !name.contains(' '));
    if (list.len() <= LONGEST_LIST || names.len() == 1 || are_paths) && !repeats {
        format!("({list})")
    } else {
        format!("in {}", count(group.len(), &format!("{adjective}condition")))
    }
}

pub fn statement<'a>(evidence: &Evidence<'a>, findings: &[Finding<'a>]) -> Statement<'a> {
    let tally = Tally::of(findings);
    let mut parts = Vec::new();
    for group in [&tally.faster, &tally.slower] {
        if let [(finding, speedup), others @ ..] = &group[..] {
            let also = match others.last() {
                Some((_, least)) => {
                    format!(", and {}x or more {}", ratio(least.distance()), conditions(others, "other "))
                }
                None => String::new(),
            };
            parts.push(format!("{} ({}){also}", difference(*speedup), finding.condition));
        }
    }
    let differs = !parts.is_empty();
    for (group, words) in [(&tally.same, "no difference"), (&tally.unclear, "unclear")] {
        if let Some((_, widest)) = group.first() {
            let mut part = format!("{words} {}", conditions(group, ""));
            if !differs && !part.ends_with(')') {
                part += &sizes(evidence, group);
            }
            if !differs {
                part += &format!(", {}{widest}", if group.len() > 1 { "at the widest " } else { "" });
            }
            parts.push(part);
        }
    }
    parts.extend(failures(evidence, findings));
    Statement::new(tally.summary(), tally.short(), parts.join("; "), tally.lead().map(|(finding, _)| finding))
}

/// Says so if a failed case, or a run that was cut short, left findings out.
pub fn failures(evidence: &Evidence, findings: &[Finding]) -> Option<String> {
    let is_lost = |case| evidence.log(case).is_none_or(|log| log.state.status.is_failure());
    let lost = findings
        .iter()
        .filter(|finding| is_lost(finding.pair.subject) || is_lost(finding.pair.control))
        .count();
    (lost > 0).then(|| format!("not measured in {}", count(lost, "condition")))
}

/// ` with tables of 1 KiB to 1 GiB`.
fn sizes(evidence: &Evidence, group: &[Measured]) -> String {
    let sizes = group.iter().map(|(finding, _)| evidence.outline.cases[finding.pair.subject].size_bytes);
    match (sizes.clone().min(), sizes.max()) {
        (Some(least), Some(most)) if least < most => format!(" with tables of {least} to {most}"),
        (Some(only), _) => format!(" with a table of {only}"),
        _ => String::new(),
    }
}
