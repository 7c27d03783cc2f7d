//! The answer in words, and what its reader should bear in mind.

use super::candidate::Candidate;
use super::launch::Launch;
use super::search::Search;
use crate::base::stats::{MARGIN, Verdict, twin_gap};
use crate::base::text;
use crate::base::units::{duration, ratio};
use crate::model::path::{FillMethod, GLOBAL_RESTRICT};
use crate::model::results::Status;

/// Below this, the host's clock measures the submission of a launch as much as the launch.
const SHORT_FOR_HOST_NS: f64 = 1e6;

pub fn answer(search: &Search) -> String {
    let count = |verdict| search.candidates.iter().filter(|candidate| candidate.verdict() == verdict).count();
    if let Some(difference) = &search.race {
        return format!(
            "The kernel probably has a race, so nothing is recommended. As written, its output changes from \
             run to run: {difference}. Look for work-items that store to the same place, a missing barrier, or \
             a read outside a buffer or of memory that was never set. Output whose order comes from an atomic \
             counter is no fault, but cannot be compared. If only the order of a sum of floats \
             changes, raise --tolerance."
        );
    }
    if let Some(index) = search.recommended {
        return adopt(search.runner.launch, &search.candidates[index]);
    }
    let no_gain = format!("no variant was shown to be over {}% faster.", MARGIN * 100.0);
    let why = match (search.candidates.len(), count(Verdict::Unclear)) {
        (0, _) => "it has no buffer that it only reads, so there is nothing to vary.".into(),
        (all, _) if count(Verdict::NotMeasured) == all => "no variant could be measured.".into(),
        (_, 0) => no_gain,
        (_, unclear) => format!(
            "{no_gain} The timing left {} unclear; a larger --global or an idle device may settle that.",
            text::count(unclear, "variant")
        ),
    };
    format!("Leave the kernel as it is: {why}")
}

fn adopt(launch: &Launch, candidate: &Candidate) -> String {
    let mut steps = Vec::new();
    for rewrite in &candidate.rewrites {
        if !rewrite.edits.is_empty() {
            steps.push(format!("declare `{}`", rewrite.declaration(launch)));
        }
        let input = &launch.inputs[rewrite.input];
        if rewrite.path.fill != input.fill() {
            steps.push(format!("in the host code make {} {}", input.name(), rewrite.buffer()));
        }
    }
    let speedup = candidate.speedup().map(|speedup| speedup.to_string()).unwrap_or_default();
    format!("For a speedup of {speedup} with the same output: {}.", steps.join("; "))
}

pub fn notes(search: &Search) -> Vec<String> {
    if search.race.is_some() {
        return Vec::new();
    }
    let recovered = search.runner.connection.recovered.iter();
    let recovered = recovered.map(|(outcome, cause)| format!("{outcome}: {cause}.")).collect();
    [rewrite_notes(search), output_notes(search), recovered, timing_notes(search)].concat()
}

fn rewrite_notes(search: &Search) -> Vec<String> {
    let (launch, device) = (search.runner.launch, &search.runner.connection.found.device);
    let mut notes = Vec::new();
    let measured = search.candidates.iter().filter(|candidate| candidate.status() == Status::Measured);
    if measured.flat_map(|candidate| &candidate.rewrites).any(|rewrite| rewrite.path == GLOBAL_RESTRICT) {
        notes.push(
            "`restrict` is a promise that you have to keep: no other argument may ever refer to the same \
             memory. Nothing checks it, and a broken promise gives wrong results."
                .to_owned(),
        );
    }
    if let Err(why) = launch.check_constant_limits(&[], device) {
        notes.push(format!("The kernel as written may fail on a stricter driver: {why}."));
    }
    let Some(index) = search.recommended else { return notes };
    for rewrite in &search.candidates[index].rewrites {
        let input = &launch.inputs[rewrite.input];
        let name = input.name();
        if !input.parameter.qualifiers.is_const {
            notes.push(format!("{name} was not written with these inputs. Make sure that it never is."));
        }
        if rewrite.edits.iter().any(|edit| edit.writes_out_alias) {
            notes.push(format!(
                "The change to {name} writes out a macro or typedef as this build defines it. Check it against your other builds."
            ));
        }
        match (rewrite.path.fill, search.runner.copy_timings.get(&rewrite.input)) {
            _ if rewrite.path.is_constant() => notes.push(format!(
                "With {name} in constant memory, all the kernel's constant data has to stay within {}.",
                device.constant_bytes
            )),
            (FillMethod::Copy, Some(&timing)) => notes.push(format!(
                "The speedup leaves out the copy, which takes about {} each time that {name} changes.",
                duration(search.runner.connection.clock.rough_ns(timing) as f64)
            )),
            _ => {}
        }
    }
    notes
}

fn output_notes(search: &Search) -> Vec<String> {
    let launch = search.runner.launch;
    let mut notes = vec![format!(
        "Outputs were compared with the original's: integers exactly, floats within a relative {:?} \
         (--tolerance).",
        launch.tolerance
    )];
    notes.extend(search.loop_limit.iter().map(|observed| {
        format!("This driver cuts long loops short ({observed}). If the kernel has such a loop, these times are of less work.")
    }));
    if search.reference.is_noisy {
        notes.push(
            "The original's output changes from run to run, within the tolerance. Unless it adds floats \
             atomically, it probably has a race."
                .into(),
        );
    }
    let weak = search.reference.weak_outputs(launch);
    if !weak.is_empty() {
        notes.push(format!(
            "Most of {} is NaN or infinite, so the check of outputs proves little. Give realistic inputs with \
             @FILE or random:SIZE:LO..HI.",
            text::list(&weak)
        ));
    }
    notes
}

fn timing_notes(search: &Search) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(gap) = search.original.twins.and_then(twin_gap) {
        notes.push(format!(
            "Two copies of the original differ by {}x, so anything smaller is unclear.",
            ratio(gap)
        ));
    }
    if let Some(because) = &search.runner.connection.clock.complaint {
        notes.push(format!("The host's clock was used: {because}."));
        if search.original.ns.is_some_and(|ns| ns.median < SHORT_FOR_HOST_NS) {
            notes.push(
                "That clock understates differences in a launch this short. Give a larger --global.".into(),
            );
        }
    }
    let is_cpu = search.runner.connection.found.device.is_cpu();
    let caveat = if is_cpu { " It is a CPU, which says nothing about GPUs." } else { "" };
    notes.push(format!("This holds for this device, driver and inputs.{caveat}"));
    notes
}
