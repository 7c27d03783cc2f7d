//! For scripts.

use super::{answer, change, notes};
use crate::present::profile;
use base::stats::Estimate;
use itertools::Itertools;
use model::results::Status;
use model::tuning::{
    BoundArgument, Ending, NotTried, Obstacle, OclgrindMessage, OclgrindRun, Replay, Severity, Step, Tuning,
    Variant,
};
use serde_json::{Value, json};

pub fn json(tuning: &Tuning) -> Value {
    let Tuning { launch, original, findings, variants, .. } = tuning;
    let recommended = |is_drop_in: bool| {
        variants
            .iter()
            .position(|variant| variant.confirmation.is_some() && variant.is_drop_in() == is_drop_in)
    };
    let argument = |(BoundArgument { name, declaration, holds, scalar, .. }, written): &(
        BoundArgument,
        bool,
    )| {
        json!({"name": name, "declaration": declaration, "holds": holds, "scalar": scalar, "written": written})
    };
    let race = match &findings.obstacle {
        Some(
            Obstacle::Race(text) | Obstacle::Oclgrind(OclgrindMessage { text, severity: Severity::Race }),
        ) => Some(text),
        _ => None,
    };
    let is_replayed = matches!(findings.replay, Replay::Matches | Replay::Differs(_));
    let promises = tuning.winners().flat_map(|(winner, _)| change::promises(winner)).unique();
    let passed_over = tuning.winners().filter_map(|(winner, _)| change::passed_over(winner));
    json!({
        "device": tuning.device,
        "file": tuning.file,
        "kernel": tuning.kernel,
        "global": launch.global,
        "local": launch.local,
        "offset": launch.offset,
        "arguments": tuning.arguments.iter().map(argument).collect_vec(),
        "tolerance": tuning.tolerance,
        "cold": tuning.is_cold,
        "timer": tuning.timer,
        "rounds": original.ns.map_or(0, |ns| ns.rounds),
        "original_ns": original.ns.map(|ns| ns.median),
        "twin": with_speedup(json!({}), original.twins),
        "race": race,
        "replay_matches": is_replayed.then_some(findings.replay == Replay::Matches),
        "oclgrind": findings.oclgrind.as_ref().map(oclgrind),
        "candidates": variants.iter().map(|variant| candidate(variant, findings.ending)).collect_vec(),
        "recommended": recommended(true),
        "recommended_with_host_changes": recommended(false),
        "unchecked": findings.unchecked.iter().map(unchecked).collect_vec(),
        "profile": findings.profile.as_ref().map(profile::json),
        "not_tried": tuning.not_tried.iter().map(not_tried).collect_vec(),
        "seconds": tuning.elapsed.as_secs_f64(),
        "answer": answer::answer(tuning),
        "notes": promises.chain(passed_over).chain(notes::notes(tuning)).collect_vec(),
    })
}

fn unchecked((step, speedup): &(Step, Estimate)) -> Value {
    with_speedup(json!({"rewrite": step.rewrite.name, "change": step.words}), Some(*speedup))
}

fn not_tried(NotTried { rewrite, what, reason }: &NotTried) -> Value {
    json!({"rewrite": rewrite, "what": what, "reason": reason.to_string(), "reason_code": reason.code()})
}

fn candidate(variant: &Variant, ending: Ending) -> Value {
    let Variant { steps, measurement, confirmation, .. } = variant;
    let contribution = |step: change::Contribution| {
        with_speedup(json!({"change": step.words, "why": step.why, "gain": step.gain}), step.speedup)
    };
    let contributions = confirmation.as_ref().map(change::contributions);
    let conditions = [change::promises(variant), change::host_changes(variant)].concat();
    let is_planned = ending == Ending::DryRun && variant.status == Status::Measured;
    let row = json!({
        "argument": steps.iter().map(|step| step.arguments.join(",")).join("+"),
        "path": steps.iter().map(|step| &step.label).join("+"),
        "rewrites": steps.iter().map(|step| step.rewrite.name).unique().collect_vec(),
        "drop_in": variant.is_drop_in(),
        "reorders_sums": variant.reorders_sums(),
        "status": if is_planned { json!("planned") } else { json!(variant.status) },
        "reason": variant.reason,
        "reason_code": variant.refusal.as_ref().map(|why| why.code()),
        "ns": measurement.ns.map(|ns| ns.median),
        "verdict": measurement.verdict(),
        "changes": variant.buffers,
        "launch": variant.launch,
        "conditions": conditions,
        "only_if": variant.only_if,
        "oclgrind": confirmation.as_ref().and_then(|confirmed| confirmed.oclgrind.as_ref().map(oclgrind)),
        "steps": contributions.map(|all| all.into_iter().map(contribution).collect_vec()),
        "speedup_of_launch_alone": change::launch_alone(variant).map(|(_, speedup)| speedup.median),
        "speedup_over_all_launches": confirmation.as_ref().and_then(|confirmed| confirmed.overall),
        "changed_lines": variant.patch.as_ref().map_or(0, |patch| patch.changed_lines),
        "conversion_ns": confirmation.as_ref().and_then(|confirmed| confirmed.conversion_ns),
        "launches_to_repay": change::launches_to_repay(variant),
        "diff": variant.patch.as_ref().map(|patch| &patch.text),
    });
    with_speedup(row, measurement.speedup)
}

fn oclgrind(run: &OclgrindRun) -> Value {
    let messages = run.messages.iter().map(|message| &message.text).collect_vec();
    json!({"messages": messages, "coverage": notes::coverage(&run.coverage)})
}

/// Its figures are null if nothing was measured.
fn with_speedup(mut object: Value, speedup: Option<Estimate>) -> Value {
    object["speedup"] = json!(speedup.map(|speedup| speedup.median));
    object["low"] = json!(speedup.map(|speedup| speedup.low));
    object["high"] = json!(speedup.map(|speedup| speedup.high));
    object
}
