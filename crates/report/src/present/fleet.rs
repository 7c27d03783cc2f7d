//! Sorts runs into devices, and chooses the run that answers each question for each of them.

use crate::analysis::facts::Facts;
use crate::analysis::findings::Evidence;
use crate::analysis::names::known_name;
use crate::present::card::{Card, YesOrNo};
use base::text;
use itertools::Itertools;
use model::device::Device;
use model::results::{CaseLog, Run, Status, Timer};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// One device with one driver.
pub struct Member<'a> {
    /// Different for every member.
    pub label: String,
    /// Different for every member, and safe in a file name or a link.
    pub slug: String,

    pub device: &'a Device,
    /// The oldest comes first.
    pub runs: Vec<&'a Run>,
    /// Each experiment comes from the newest run that finished it, or else from the newest that began it. A run
    /// whose settings leave a question unanswered does not take the place of one that answers it.
    pub evidence: Vec<Evidence<'a>>,
    pub card: Card,
}

pub struct Fleet<'a> {
    /// GPUs come first.
    pub members: Vec<Member<'a>>,
}

impl<'a> Fleet<'a> {
    pub fn new(runs: &'a [Run]) -> Self {
        let mut groups = BTreeMap::<_, Vec<&Run>>::new();
        for run in runs {
            let device = &run.header.device;
            // A card's place in its machine counts only where nothing else tells cards apart.
            let card = (&device.unit, device.unit.is_none().then_some(device.ordinal));
            groups
                .entry((
                    device.is_cpu(),
                    known_name(device),
                    &device.name,
                    &device.board,
                    &device.platform,
                    &device.driver_version,
                    card,
                ))
                .or_default()
                .push(run);
        }
        let groups: Vec<_> = groups.into_values().collect();
        let mut members: Vec<Member> = groups.into_par_iter().map(Member::new).collect();
        let details: [fn(&Member<'a>) -> String; 3] = [
            |member| member.device.platform.clone(),
            |member| format!("driver {}", member.device.driver_version),
            |member| format!("card {}", member.device.unit.as_deref().unwrap_or("unknown")),
        ];
        tell_apart(&mut members, |member| &mut member.label, &details);
        let mut taken = HashSet::new();
        for member in &mut members {
            let numbered = (2..).map(|number| format!("{}-{number}", member.slug));
            let free =
                [member.slug.clone()].into_iter().chain(numbered).find(|slug| taken.insert(slug.clone()));
            member.slug = free.unwrap_or_default();
        }
        Self { members }
    }
}

impl<'a> Member<'a> {
    fn new(mut runs: Vec<&'a Run>) -> Self {
        runs.sort_by_key(|run| {
            (&run.header.started, run.header.seed, run.log.complete, run.log.cases().count())
        });
        let mut chosen: Vec<Evidence> = Vec::new();
        let device = &runs[runs.len() - 1].header.device;
        for evidence in runs.iter().flat_map(|run| Evidence::of(run)) {
            match chosen.iter().position(|older| older.outline.name == evidence.outline.name) {
                Some(at) if worth(&evidence) >= worth(&chosen[at]) => {
                    let mut newer = chosen.clone();
                    newer[at] = evidence;
                    let is_narrowed =
                        !evidence.run.header.settings.axes.is_empty() || evidence.run.log.filtered;
                    if !is_narrowed || answered(device, &newer) >= answered(device, &chosen) {
                        chosen = newer;
                    }
                }
                Some(_) => {}
                None => chosen.push(evidence),
            }
        }
        let card = Card::new(&Facts::new(device, &chosen));
        Self { label: device.label(), slug: device.slug(), device, runs, evidence: chosen, card }
    }

    pub fn facts(&self) -> Facts<'a> {
        Facts::new(self.device, &self.evidence)
    }

    pub fn used_runs(&self) -> impl Iterator<Item = &'a Run> {
        self.runs
            .iter()
            .copied()
            .filter(|&run| self.evidence.iter().any(|evidence| std::ptr::eq(evidence.run, run)))
    }
}

fn answered(device: &Device, evidence: &[Evidence]) -> usize {
    let card = Card::new(&Facts::new(device, evidence));
    card.answers.iter().filter(|answer| answer.verdict != YesOrNo::NotMeasured).count()
}

/// A run in which every case was unsupported says less than any other.
fn worth(evidence: &Evidence) -> (bool, bool) {
    (evidence.cases().any(|(_, log)| log.state.status != Status::Unsupported), evidence.is_finished())
}

/// Adds to equal labels the details in which their items differ, and if all else fails a number.
pub fn tell_apart<T>(items: &mut [T], label: fn(&mut T) -> &mut String, details: &[fn(&T) -> String]) {
    for step in 0..=details.len() {
        let detail = |(position, item): (usize, &mut T)| {
            let detail =
                details.get(step).map_or_else(|| format!("device {}", position + 1), |detail| detail(item));
            (label(item).clone(), text::one_line(&detail))
        };
        let pairs = items.iter_mut().enumerate().map(detail).collect_vec();
        let variants = pairs.iter().unique().counts_by(|(label, _)| label);
        for (item, (old, detail)) in items.iter_mut().zip(&pairs) {
            label(item).extend((variants[old] > 1).then(|| format!(" ({detail})")));
        }
    }
}

/// A sentence on the experiments that these devices did not all time with the same kernels.
pub fn unlike_kernels<'a>(members: impl IntoIterator<Item = &'a Member<'a>>) -> Option<String> {
    let evidence = members.into_iter().flat_map(|member| &member.evidence);
    let hashes = evidence.map(|evidence| (&evidence.outline.name, evidence.kernel_hash())).unique();
    let names = hashes.map(|(name, _)| name).duplicates().map(|name| text::one_line(name)).collect_vec();
    (!names.is_empty()).then(|| format!("The runs used different kernels for {}.", text::list(&names)))
}

/// How a run was measured, in the ways that keep two runs from being alike.
pub fn method(run: &Run) -> String {
    let settings = &run.header.settings;
    let by_events =
        |log: &CaseLog| log.launch().filter(|launch| !launch.is_buffer_copy()).map(|launch| launch.timer);
    let timers: BTreeSet<Timer> = run.log.cases().filter_map(by_events).collect();
    let mut parts = vec![
        if settings.quick { "quick" } else { "full" }.into(),
        settings.most_rounds.map_or_else(
            || text::count(settings.rounds as usize, "round"),
            |most| format!("{} to {most} rounds", settings.rounds),
        ),
    ];
    parts.extend(settings.axes.iter().map(|(axis, values)| format!("{axis} = {}", values.join(" / "))));
    parts.extend(timers.iter().map(|timer| format!("{} timer", timer.name())));
    parts.join(", ")
}
