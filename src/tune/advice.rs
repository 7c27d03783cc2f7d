//! The answer in words, and what its reader should bear in mind.

use super::candidate::Candidate;
use super::inputs::element_name;
use super::launch::Launch;
use super::search::{Conclusion, Search};
use super::syntax::Qualifiers;
use super::variant::{Rewrite, Variant, qualifiers};
use crate::base::stats::{MARGIN, Verdict, twin_gap};
use crate::base::text;
use crate::base::units::{duration, ratio};
use crate::model::path::{FillMethod, GLOBAL_RESTRICT};
use crate::model::results::Status;

/// Below this, the host's clock measures the submission of a launch as much as the launch.
const SHORT_FOR_HOST_NS: f64 = 1e6;

/// How a change declares its argument.
pub fn declaration(launch: &Launch, change: &Rewrite) -> String {
    let parameter = &launch.inputs[change.input].parameter;
    qualifiers(change.path, Qualifiers::of(parameter)).declare(element_name(parameter), &parameter.name)
}

/// How a change makes its buffer.
pub fn buffer(change: &Rewrite) -> &'static str {
    if change.path.fill == FillMethod::Kernel { GLOBAL_RESTRICT.buffer } else { change.path.buffer }
}

pub fn answer(search: &Search) -> String {
    let count = |verdict| search.candidates.iter().filter(|candidate| candidate.verdict() == verdict).count();
    match &search.conclusion {
        Conclusion::Race(difference) => format!(
            "The kernel probably has a race, so nothing is recommended. As written, its output changes from \
             run to run: {difference}. Look for work-items that store to the same place, a missing barrier, or \
             a read outside a buffer or of memory that was never set. Output whose order comes from an atomic \
             counter is no fault, but cannot be compared. If only the order of a sum of floats \
             changes, raise --tolerance."
        ),
        Conclusion::Adopt(index) => adopt(search.runner.launch, &search.candidates[*index]),
        Conclusion::LeaveAsItIs if search.candidates.is_empty() => {
            "Leave the kernel as it is: it has no buffer that it only reads, so there is nothing to vary."
                .into()
        }
        Conclusion::LeaveAsItIs if count(Verdict::NotMeasured) == search.candidates.len() => {
            "Leave the kernel as it is: no variant could be measured.".into()
        }
        Conclusion::LeaveAsItIs => {
            let doubt = match count(Verdict::Unclear) {
                0 => String::new(),
                unclear => format!(
                    " The timing left {} unclear; a larger --global or an idle device may settle that.",
                    text::count(unclear, "variant")
                ),
            };
            format!(
                "Leave the kernel as it is: no variant was shown to be over {}% faster.{doubt}",
                MARGIN * 100.0
            )
        }
    }
}

fn adopt(launch: &Launch, candidate: &Candidate) -> String {
    let original = Variant::original(launch);
    let mut steps = Vec::new();
    for change in &candidate.changes {
        if !change.edits.is_empty() {
            steps.push(format!("declare `{}`", declaration(launch, change)));
        }
        if change.path.fill != original.allocations[change.input] {
            steps.push(format!(
                "in the host code make {} {}",
                launch.inputs[change.input].name(),
                buffer(change)
            ));
        }
    }
    let speedup = candidate.speedup().map(|speedup| speedup.to_string()).unwrap_or_default();
    format!("For a speedup of {speedup} with the same output: {}.", steps.join("; "))
}

pub fn notes(search: &Search) -> Vec<String> {
    if matches!(search.conclusion, Conclusion::Race(_)) {
        return Vec::new();
    }
    let mut notes = change_notes(search);
    notes.extend(output_notes(search));
    notes.extend(
        search.runner.connection.recovered.iter().map(|(outcome, cause)| format!("{outcome}: {cause}.")),
    );
    notes.extend(timing_notes(search));
    notes
}

fn change_notes(search: &Search) -> Vec<String> {
    let (launch, device) = (search.runner.launch, &search.runner.connection.found.device);
    let mut notes = Vec::new();
    let measured = search.candidates.iter().filter(|candidate| candidate.status() == Status::Measured);
    if measured.flat_map(|candidate| &candidate.changes).any(|change| change.path == GLOBAL_RESTRICT) {
        notes.push(
            "`restrict` is a promise that you have to keep: no other argument may ever refer to the same \
             memory. Nothing checks it, and a broken promise gives wrong results."
                .to_owned(),
        );
    }
    if let Err(why) = Variant::original(launch).check_constant_limits(launch, device) {
        notes.push(format!("The kernel as written may fail on a stricter driver: {why}."));
    }
    let Conclusion::Adopt(index) = search.conclusion else { return notes };
    for change in &search.candidates[index].changes {
        let input = &launch.inputs[change.input];
        let name = input.name();
        if !Qualifiers::of(&input.parameter).is_const {
            notes.push(format!("{name} was not written with these inputs. Make sure that it never is."));
        }
        if change.edits.iter().any(|edit| edit.writes_out_alias) {
            notes.push(format!(
                "The change to {name} writes out a macro or typedef as this build defines it. Check it against your other builds."
            ));
        }
        match (change.path.fill, search.runner.copy_timings.get(&change.input)) {
            _ if change.path.is_constant() => notes.push(format!(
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
    notes.push(if search.runner.connection.found.device.is_cpu() {
        "This holds for this device, driver and inputs. It is a CPU, which says nothing about GPUs.".into()
    } else {
        "This holds for this device, driver and inputs.".into()
    });
    notes
}
