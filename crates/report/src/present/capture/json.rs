//! What `capture --json` prints.

use super::actions::actions;
use super::habits::diagnoses;
use super::notes;
use super::{Commands, account, refusals};
use crate::present::profile;
use crate::present::tuning::{answer, patch_name};
use base::text::printable;
use itertools::Itertools;
use model::account::Part;
use model::captured::{Captured, CapturedKernel, DistinctLaunch, Tuned};
use model::tuning::{Tuning, Variant};
use serde_json::{Value, json};

/// An entry for each distinct launch.
pub fn json(captured: &Captured, commands: &Commands) -> Value {
    let kernels = captured.kernels.iter().enumerate();
    let entries =
        kernels.flat_map(|(rank, kernel)| kernel.launches.iter().map(move |each| entry(rank, kernel, each)));
    let if_tuned = |ns: f64| captured.is_tuned().then_some(ns as u64);
    let [saved, best] = captured.saved_ns().map(if_tuned);
    let account = &captured.account;
    let diagnoses = diagnoses(captured).into_iter();
    let diagnoses = diagnoses.map(|each| json!({"name": each.name, "ns": each.ns, "text": each.text}));
    let actions = if captured.has_account() { actions(captured, commands) } else { Vec::new() };
    json!({
        "answer": actions.first().map(|first| format!("{} {}", first.text, account::summary(captured))),
        "actions": actions.iter().map(|it| json!({"text": it.text, "command": it.command, "saved_ns": it.saving_ns})).collect_vec(),
        "wall_ns": account.wall_ns,
        "bound_by": account.bound_by().to_string(),
        "kernels_ns": account.ns(Part::Kernels),
        "transfers": {"count": account.transfer_count(), "bytes": account.transferred(), "ns": account.ns(Part::Transfers)},
        "builds": {"count": account.builds, "ns": account.ns(Part::Builds)},
        "launches": {"count": captured.launches(), "ns": account.ns(Part::Launches)},
        "host_ns": account.ns(Part::Host),
        "recording_ns": account.recording_ns,
        "diagnoses": diagnoses.collect_vec(),
        "kernels": entries.collect_vec(),
        "total_ns": captured.total_ns() as u64,
        "saved_ns": saved,
        "saved_ns_with_host_changes": best,
        "saved_ns_by_apply": if_tuned(captured.applied_saving().exact_ns),
        "saved_ns_with_reorder_sums": if_tuned(captured.applied_saving().reordered_ns),
        "stops": captured.ran.stops,
        "notes": Vec::from_iter(notes::all(captured)),
    })
}

fn entry(rank: usize, kernel: &CapturedKernel, each: &DistinctLaunch) -> Value {
    let mut entry = json!({"name": kernel.name, "rank": rank, "device": kernel.device, "launches": each.launches, "total_ns": each.total_ns});
    match &each.file {
        Ok(file) => entry["file"] = json!(file.to_string_lossy()),
        Err(why) => {
            entry["reason"] = json!(refusals::not_recorded(why));
            entry["reason_code"] = refusals::code(why);
        }
    }
    if let Some(profiled) =
        kernel.profiled.as_ref().filter(|profiled| each.file.as_ref() == Ok(&profiled.file))
    {
        entry["profile"] =
            profiled.result.as_ref().map_or_else(|error| json!({"answer": error}), profile::json);
    }
    if let Some(tuned) = kernel.tuned.as_ref().filter(|tuned| each.file.as_ref() == Ok(&tuned.file)) {
        let drop_in = tuned.searched().and_then(Tuning::drop_in);
        let with_host_changes = tuned.searched().and_then(Tuning::with_host_changes);
        entry["tuned"] = json!({
            "answer": tuned.result.as_ref().map_or_else(Clone::clone, answer),
            "speedup": drop_in.and_then(Variant::speedup),
            "speedup_with_host_changes": with_host_changes.and_then(Variant::speedup),
            "patch": drop_in.and_then(|winner| patch_path(tuned, winner)),
            "patch_with_host_changes": with_host_changes.and_then(|winner| patch_path(tuned, winner)),
        });
    }
    entry
}

fn patch_path(tuned: &Tuned, winner: &Variant) -> Option<String> {
    winner
        .patch
        .as_ref()
        .map(|_| printable(&tuned.file.with_file_name(patch_name(winner)).display().to_string()))
}
