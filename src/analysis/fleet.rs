//! Sorts runs into devices, and chooses the run that answers each question for each of them.

use crate::analysis::answers::Answer;
use crate::analysis::findings::Evidence;
use crate::base::text;
use crate::model::device::Device;
use crate::model::results::{CaseLog, Outline, Run, Status, Timer};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// For readers of the report: what [`Fleet::new`] does.
pub const RULE: &str = "Runs belong to one device if its name, platform, driver and card are the same; devices of \
    one name that differ in these are shown apart. Runs are never pooled: each question is answered by the device's \
    newest run that finished it, or else by the newest that began it. A run in which all its cases were \
    unsupported comes last.";

/// One device with one driver.
pub struct Member<'a> {
    /// Different for every member.
    pub label: String,
    /// Different for every member, and safe in a file name or a link.
    pub slug: String,
    /// Its colour and marker in every chart.
    pub style: usize,
    pub device: &'a Device,
    /// Oldest first.
    pub runs: Vec<&'a Run>,
    pub answers: Vec<Answer<'a>>,
}

pub struct Fleet<'a> {
    /// GPUs first.
    pub members: Vec<Member<'a>>,
    pub questions: Vec<&'a Outline>,
}

impl<'a> Fleet<'a> {
    pub fn new(runs: &'a [Run]) -> Self {
        let mut groups = BTreeMap::<_, Vec<&Run>>::new();
        for run in runs {
            let device = &run.header.device;
            // A card's place in its machine counts only where nothing else tells cards apart.
            let card = (&device.unit, device.unit.is_none().then_some(device.ordinal));
            groups
                .entry((device.is_cpu(), &device.name, &device.platform, &device.driver_version, card))
                .or_default()
                .push(run);
        }
        let groups: Vec<_> = groups.into_values().collect();
        let mut members: Vec<Member> = groups.into_par_iter().enumerate().map(Member::new).collect();
        tell_apart(&mut members);

        // In the order of the run that has most of them, which is the catalogue's.
        let mut outlines: Vec<&Vec<Outline>> =
            members.iter().flat_map(|member| &member.runs).map(|run| &run.header.experiments).collect();
        outlines.sort_by_key(|outlines| std::cmp::Reverse(outlines.len()));
        let mut questions: Vec<&Outline> = Vec::new();
        for outline in outlines.into_iter().flatten() {
            let is_new = questions.iter().all(|known| known.name != outline.name);
            if is_new && members.iter().any(|member| member.answer(outline).is_some()) {
                questions.push(outline);
            }
        }
        Self { members, questions }
    }

    /// The members that answer a question.
    pub fn answers(&self, question: &Outline) -> Vec<(&Member<'a>, &Answer<'a>)> {
        self.members.iter().filter_map(|member| Some((member, member.answer(question)?))).collect()
    }
}

impl<'a> Member<'a> {
    fn new((style, mut runs): (usize, Vec<&'a Run>)) -> Self {
        runs.sort_by_key(|run| {
            (&run.header.started, run.header.seed, run.log.complete, run.log.cases().count())
        });
        let mut chosen: Vec<Evidence> = Vec::new();
        for evidence in runs.iter().flat_map(|run| Evidence::of(run)) {
            match chosen.iter_mut().find(|older| older.outline.name == evidence.outline.name) {
                Some(older) if worth(&evidence) >= worth(older) => *older = evidence,
                Some(_) => {}
                None => chosen.push(evidence),
            }
        }
        let device = &runs[runs.len() - 1].header.device;
        let answers = chosen.into_iter().map(Answer::new).collect();
        Self { label: device.label(), slug: device.slug(), style, device, runs, answers }
    }

    pub fn answer(&self, question: &Outline) -> Option<&Answer<'a>> {
        self.answers.iter().find(|answer| answer.evidence.outline.name == question.name)
    }

    /// The label, with a CPU marked. The mark comes first, so that it outlasts a cut.
    pub fn title(&self) -> String {
        if self.device.is_cpu() { format!("CPU: {}", self.label) } else { self.label.clone() }
    }
}

/// A run in which every case was unsupported says less than any other.
fn worth(evidence: &Evidence) -> (bool, bool) {
    (evidence.cases().any(|(_, log)| log.state.status != Status::Unsupported), evidence.is_finished())
}

/// Adds to equal labels whatever sets their devices apart, and numbers equal slugs.
fn tell_apart(members: &mut [Member]) {
    let details: [fn(&Member) -> String; 4] = [
        |member| member.device.platform.clone(),
        |member| format!("driver {}", member.device.driver_version),
        |member| format!("card {}", member.device.unit.as_deref().unwrap_or("unknown")),
        |member| format!("device {}", member.style + 1),
    ];
    for detail in details {
        let differs = |member: &Member| {
            members.iter().any(|other| other.label == member.label && detail(other) != detail(member))
        };
        let additions: Vec<_> =
            members.iter().map(|member| differs(member).then(|| detail(member))).collect();
        for (member, addition) in members.iter_mut().zip(additions) {
            member.label.extend(addition.map(|addition| format!(" ({})", text::one_line(&addition))));
        }
    }
    for position in 0..members.len() {
        let base = members[position].slug.clone();
        for number in 2.. {
            if members[..position].iter().all(|other| other.slug != members[position].slug) {
                break;
            }
            members[position].slug = format!("{base}-{number}");
        }
    }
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
    parts.push(format!("kernels {}", text::shorten(&run.header.kernel_hash, 16)));
    parts.join(", ")
}
