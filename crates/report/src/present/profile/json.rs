//! For scripts.

use super::answer::{self, answer};
use super::{cures, notes, words};
use itertools::Itertools;
use model::profile::*;
use serde_json::{Value, json};

pub fn json(profile: &Profile) -> Value {
    let Profile { gpu, traffic, sampling, times, .. } = profile;
    let accesses = profile.accesses.iter().flat_map(|access| {
        access.operations.iter().map(move |&operation| self::access(profile, access, operation))
    });
    let not_covered = profile.not_covered.iter().map(|(whereabouts, why)| {
        with_whereabouts(json!({"reason": words::why_unfollowed(*why)}), profile, whereabouts)
    });
    json!({
        "answer": answer(profile),
        "device": profile.device,
        "file": profile.files[0].name,
        "kernel": profile.kernel,
        "local": sampling.group_size,
        "like": {
            "name": gpu.name,
            "from": gpu.basis,
            "wave_lanes": gpu.wave_lanes,
            "line_bytes": gpu.line_in_use(),
            "banks": gpu.banks_in_use().map(|banks| banks.count),
            "channels": gpu.channels.map(|channels| channels.count),
            "channel_bytes": gpu.channels.map(|channels| channels.interleave),
            "group_start_ns": gpu.group_start.map(|start| start.ns),
        },
        "causes": profile.causes().into_iter().map(|each| cause(profile, each)).collect_vec(),
        "nothing_to_gain": profile.has_nothing_to_gain(),
        "ns": times.launch_ns,
        "empty_ns": times.starts_ns,
        "arithmetic_ns": times.arithmetic_ns,
        "bytes_requested": traffic.requested,
        "bytes_touched": traffic.touched,
        "plain_read_ns": times.plain_read_ns,
        "bound": answer::bound(profile),
        "problem": profile.has(Problem::FewWorkItems).then(|| Problem::FewWorkItems.to_string()),
        "speedup_if_all_cured": profile.speedup_together.or(profile.diagnoses.iter().find_map(speedup)),
        "accesses": accesses.collect_vec(),
        "not_covered": not_covered.collect_vec(),
        "output_matches": (profile.output == OutputCheck::Same).then_some(true),
        "notes": notes::warnings(profile).into_iter().chain([notes::method(profile)]).collect_vec(),
    })
}

fn cause(profile: &Profile, cause: Cause) -> Value {
    let cost = cause.cost().or(profile.other_gain.as_ref().filter(|_| matches!(cause, Cause::Bound(_))));
    json!({
        "name": answer::name(cause),
        "file": cause.place().map(|place| &profile.files[place.file].name),
        "line": cause.place().map(|place| place.line),
        "variable": cause.variable(),
        "speedup_if_cured": cost.map(|cost| cost.speedup),
        "text": answer::cause(profile, cause),
    })
}

fn speedup(diagnosis: &Diagnosis) -> Option<f64> {
    Some(diagnosis.cost.as_ref().ok()?.speedup)
}

fn access(profile: &Profile, access: &ProfiledAccess, operation: MemoryOperation) -> Value {
    let diagnosis = access.diagnosis.map(|at| &profile.diagnoses[at]);
    let untimed = diagnosis.and_then(|diagnosis| diagnosis.cost.as_ref().err());
    let totals = match &access.activity {
        Activity::Counted(counts) => Some(counts.totals),
        Activity::NeverRan => Some(Totals::default()),
        Activity::InRegisters => None,
    };
    let in_sectors = totals.filter(|_| matches!(access.space, Space::Global | Space::Constant));
    let stride =
        access.counts().filter(|_| access.space != Space::Private).and_then(|counts| match counts.stride {
            Stride::Bytes(bytes) => Some(bytes),
            _ => None,
        });
    let fields = json!({
        "variable": access.variable,
        "space": access.space,
        "operation": operation,
        "requests": totals.map(|totals| totals.requests.round() as u64),
        "sectors": in_sectors.map(|totals| totals.sectors.round() as u64),
        "lines": in_sectors.filter(|_| profile.gpu.line_in_use().is_some()).map(|totals| totals.lines.round() as u64),
        "passes": totals.filter(|_| access.space == Space::Local && profile.gpu.banks_in_use().is_some()).map(|totals| totals.passes.round() as u64),
        "stride_bytes": stride,
        "used_share": access.counts().and_then(|counts| counts.used_share(&profile.gpu)),
        "pattern": words::doing(profile, access),
        "problem": diagnosis.map(|diagnosis| diagnosis.problem.to_string()),
        "cure": diagnosis.map(|diagnosis| cures::of_access(profile, diagnosis, access)),
        "speedup_if_cured": diagnosis.and_then(speedup),
        "speedup_of_line_alone": access.line_speedup,
        "speedup_after_others": diagnosis.and_then(|diagnosis| diagnosis.cost.as_ref().ok()?.speedup_after_others),
        "harmless": diagnosis.filter(|diagnosis| diagnosis.cost.is_ok()).map(Diagnosis::is_harmless),
        "not_timed": untimed.map(|why| words::why_untimed(profile, why)),
        "not_timed_code": untimed.map(<&str>::from),
    });
    with_whereabouts(fields, profile, &access.whereabouts)
}

fn with_whereabouts(mut fields: Value, profile: &Profile, whereabouts: &Whereabouts) -> Value {
    fields["file"] = json!(profile.files[whereabouts.place.file].name);
    fields["line"] = json!(whereabouts.place.line);
    fields["code"] = json!(whereabouts.code);
    fields["kernel_line"] = json!(whereabouts.kernel_place().line);
    fields["helper"] = json!(whereabouts.helper.as_ref().map(|(name, _)| name));
    fields["macro"] = json!(whereabouts.in_macro.as_ref().map(|(name, _)| name));
    fields
}
