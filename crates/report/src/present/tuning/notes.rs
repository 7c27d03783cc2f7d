//! What the reader of an answer should bear in mind.

use super::change;
use base::stats::twin_gap;
use base::text;
use base::units::{duration, ratio};
use itertools::Itertools;
use model::tuning::{Check, Coverage, Ending, Obstacle, Replay, Tuning};

/// Below this, the host's clock measures the submission of a launch as much as the launch.
const SHORT_FOR_HOST_NS: f64 = 1e6;
/// Two winners' rounds that give the original times this far apart would confuse a reader who compares times.
const NOTABLE_DRIFT: f64 = 1.25;

pub fn notes(tuning: &Tuning) -> Vec<String> {
    let Tuning { findings, doubts, .. } = tuning;
    let runs =
        findings.oclgrind.iter().chain(tuning.winners().flat_map(|(_, confirmed)| &confirmed.oclgrind));
    let is_the_answer =
        |text: &String| matches!(&findings.obstacle, Some(Obstacle::Oclgrind(said)) if said.text == *text);
    let messages =
        runs.flat_map(|run| &run.messages).map(|message| &message.text).filter(|text| !is_the_answer(text));
    let mut notes = messages.unique().map(|text| format!("Oclgrind reports: {text}.")).collect_vec();
    if findings.obstacle.is_some() || findings.ending == Ending::DryRun {
        return notes;
    }
    notes.extend(tuning.winners().filter_map(|(winner, _)| change::only_if(winner)).unique());
    if let Some(why) = &doubts.constant_excess {
        notes.push(format!("The kernel as written may fail on a stricter driver: {why}."));
    }
    if let Some(observed) = &doubts.loop_limit {
        notes.push(format!(
            "This driver cuts long loops short ({observed}). If the kernel has such a loop, these times are of less work."
        ));
    }
    notes.extend(doubts.recovered.iter().map(|(outcome, cause)| format!("{outcome}: {cause}.")));
    [notes, output_notes(tuning), timing_notes(tuning)].concat()
}

fn output_notes(tuning: &Tuning) -> Vec<String> {
    let mut notes = Vec::new();
    for ((argument, _), leeway) in tuning.arguments.iter().zip(&tuning.findings.leeways) {
        let name = &argument.name;
        notes.extend(
            leeway.is_unordered.then(|| {
                format!("`{name}` is filled through an atomic counter, so it was compared as a set.")
            }),
        );
        notes.extend((leeway.integer_slack > 0).then(|| {
            format!(
                "The original's own runs differ in `{name}`, so its integers could be off by {}.",
                leeway.integer_slack
            )
        }));
    }
    if tuning.doubts.is_noisy && tuning.findings.leeways.iter().all(|leeway| leeway.integer_slack == 0) {
        notes.push(
            "The original's output changes from run to run, within the tolerance. Unless it adds floats atomically, it \
             probably has a race."
                .into(),
        );
    }
    match tuning.findings.replay {
        Replay::Matches => notes.push("The replay gives the program's own output.".into()),
        Replay::NotCompared => notes.push(
            "The launch has been changed since its capture, so the program's own output was not compared."
                .into(),
        ),
        Replay::NotCaptured | Replay::Differs(_) => {}
    }
    if tuning.timed_variants() > 0 || tuning.findings.oclgrind.is_none() {
        notes.push(what_was_compared(tuning));
    }
    notes
}

fn what_was_compared(tuning: &Tuning) -> String {
    let mut note = format!(
        "Every sample's output was compared with the original's: integers exactly, floats within {:?} (--tolerance). ",
        tuning.tolerance
    );
    let checks = tuning.winners().flat_map(|(_, confirmed)| &confirmed.checks).unique().collect_vec();
    let further = checks.iter().copied().filter_map(check).collect_vec();
    if !further.is_empty() {
        note += &format!("What is recommended also matched with {}. ", text::list(&further));
    }
    let built = checks
        .into_iter()
        .filter_map(|check| if let Check::OtherBranches(count) = check { Some(*count) } else { None });
    if let Some(count) = built.min() {
        note += &format!("It builds with {} of the source's #if conditions flipped, one at a time. ", count);
    }
    match &tuning.findings.oclgrind {
        Some(run) => {
            let is_clean = run.messages.is_empty() && !matches!(run.coverage, Coverage::Nothing(_));
            let result = if is_clean { " It found no fault in the original." } else { "" };
            format!(
                "{note}Oclgrind, a simulator that finds races and invalid accesses, ran {}.{result}",
                coverage(&run.coverage)
            )
        }
        None => format!(
            "{note}Races were looked for only by repeating launches, which misses many; install Oclgrind to have them checked."
        ),
    }
}

fn check(check: &Check) -> Option<String> {
    Some(match check {
        Check::OtherData => "a second set of inputs".into(),
        Check::TellingData => "inputs that vary the output".into(),
        Check::OtherValue(name, value) => format!("{name} = {value}"),
        Check::NoOtherValue => "no other sizes (the original fails on those tried)".into(),
        Check::OtherSize(global, None) => {
            format!("a problem with the global size {}", global.iter().join("x"))
        }
        Check::OtherSize(global, Some(offset)) => {
            format!(
                "a problem with the global size {} at the offset {}",
                global.iter().join("x"),
                offset.iter().join(",")
            )
        }
        Check::OtherBranches(_) => return None,
        Check::OtherLaunches { passed: 0, of } => {
            format!("none of the {of} other captured launches (they are missing or do not run)")
        }
        Check::OtherLaunches { passed, of } => format!("{passed} of the {of} other captured launches"),
    })
}

pub fn coverage(coverage: &Coverage) -> String {
    match coverage {
        Coverage::All => "all of it".into(),
        Coverage::EndsAndMore => {
            "its first and last work-groups, and as many more as there was time for".into()
        }
        Coverage::Ends(limit) => {
            format!(
                "its first and last work-groups, but did not look for races, since the buffers have over {limit}"
            )
        }
        Coverage::PartOfOneGroup => "only a part of one work-group in the time that it had".into(),
        Coverage::Nothing(why) => format!("none of it ({why})"),
    }
}

fn timing_notes(tuning: &Tuning) -> Vec<String> {
    let mut notes = Vec::new();
    match tuning.findings.ending {
        Ending::Interrupted => {
            notes.push("The search was interrupted, and this is the best that it had found.".into())
        }
        Ending::OutOfTime => {
            notes.push("The budget ended the search, so a larger --budget may find more.".into())
        }
        Ending::Complete | Ending::DryRun => {}
    }
    if let Some(gap) = tuning.original.twins.and_then(twin_gap) {
        notes.push(format!(
            "Two copies of the original differ by {}x, so anything smaller is unclear.",
            ratio(gap)
        ));
    }
    if let Some(drift) = drift(tuning).filter(|&drift| drift > NOTABLE_DRIFT) {
        notes.push(format!(
            "The device's speed changed by {}x while the winners were timed, so go by the speedups and not by the times.",
            ratio(drift)
        ));
    }
    notes.extend(tuning.doubts.scaling.iter().map(|why| format!("Times were scaled, since {why}.")));
    let original_ns = tuning.original.ns.map(|ns| ns.median);
    if let Some(because) = &tuning.doubts.timer_complaint {
        let note = notes.push_mut(format!("The host's clock was used: {because}."));
        if original_ns.is_some_and(|ns| ns < SHORT_FOR_HOST_NS) {
            *note += " That clock understates differences in a launch this short. Give a larger --global.";
        }
    }
    let time = original_ns.map(|ns| format!("The original takes {}. ", duration(ns))).unwrap_or_default();
    let caches =
        if tuning.is_cold { "emptied before each launch" } else { "as repeated launches leave them" };
    let caveat = if tuning.device.is_cpu() { " A CPU says nothing about GPUs." } else { "" };
    notes.push(format!(
        "{time}This holds for this device, driver and inputs, with the caches {caches}.{caveat}"
    ));
    notes
}

/// How far the original's time in the drop-in's rounds is from that in the last ones.
fn drift(tuning: &Tuning) -> Option<f64> {
    let timed = tuning.drop_in()?.measurement;
    let factor = timed.ns?.median * timed.speedup?.median / tuning.original.ns?.median;
    Some(factor.max(1.0 / factor))
}
