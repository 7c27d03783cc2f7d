//! Makes plain results of the candidates.

use super::candidates::{Candidate, Candidates, ORIGINAL};
use crate::launch::{Input, Launch};
use base::units::Bytes;
use itertools::{Either, Itertools, chain};
use model::path::{FillMethod, GLOBAL_RESTRICT, READ_ONLY, READ_ONLY_COPY};
use model::qualifiers::AddressSpace;
use model::refusal::Refusal;
use model::results::Status;
use model::tuning::*;
use std::collections::BTreeMap;
use std::time::Instant;

/// The least `__local` memory that OpenCL promises.
const SURE_LOCAL: Bytes = Bytes::kib(32);

/// A combination that does not apply, or that was never got to, is left out. Other builds are examined until the deadline.
pub fn variants(
    original: &Launch,
    candidates: &mut Candidates,
    ending: Ending,
    deadline: Instant,
) -> Vec<Variant> {
    let is_shown = |each: &Candidate| match &each.result {
        Ok(timed) => timed.speedup.is_some() || ending == Ending::DryRun,
        Err(_) => each.launch.is_ok() || each.choice.len() == 1,
    };
    let shown = candidates.all.iter().positions(is_shown).filter(|&at| at != ORIGINAL).collect_vec();
    for &at in &shown {
        if candidates.all[at].general.is_none() {
            candidates.generalize(at, deadline);
        }
    }
    shown.into_iter().map(|at| variant(original, candidates, &candidates.all[at])).collect()
}

fn variant(original: &Launch, candidates: &Candidates, candidate: &Candidate) -> Variant {
    let launch = candidate.launch.as_ref().unwrap_or(original);
    let steps = candidates.steps_of(candidate).into_iter().cloned().collect_vec();
    let failure = candidate.result.as_ref().err();
    let general = candidate.general.as_ref().filter(|_| failure.is_none());
    let mut promises = promises_of_steps(original, &steps);
    promises.extend(promises_of_launch(original, launch));
    promises.extend(general.iter().flat_map(|general| general.promises.clone()));
    let all = promises.clone();
    promises.retain(|promise| !all.iter().any(|other| other.implies(promise)));
    let winner = general.filter(|_| candidate.confirmation.is_some());
    Variant {
        status: failure.map_or(Status::Measured, |failure| failure.status),
        reason: failure.map(|failure| failure.reason.clone()).unwrap_or_default(),
        refusal: candidate.launch.as_ref().err().cloned(),
        measurement: candidate.measurement(),
        launch: launch.outline(),
        buffers: steps.iter().flat_map(|step| buffers(launch, step)).collect(),
        promises: promises.into_iter().unique().collect(),
        host_changes: host_changes(original, launch),
        patch: general.and_then(|general| source::patch(&general.source.files)),
        only_if: general.and_then(|general| general.only_if.clone()),
        files: winner
            .map(|general| launch.clone().with_source(general.source.clone()).changed_files())
            .unwrap_or_default(),
        whole_source: winner.and_then(|_| launch.source.text_with_headers()),
        confirmation: candidate.confirmation.clone(),
        steps,
    }
}

/// What follows from all the steps together.
/// One promise names all the buffers that have to be apart.
fn promises_of_steps(original: &Launch, steps: &[Step]) -> Vec<Promise> {
    let all = steps.iter().flat_map(|step| step.promises.clone());
    let (apart, others): (Vec<_>, Vec<_>) = all.partition_map(|promise| match promise {
        Promise::NoAlias(names) => Either::Left(names),
        other => Either::Right(other),
    });
    let apart = apart.into_iter().flatten().unique().collect_vec();
    let is_memory = |input: &&Input| {
        matches!(input.parameter.qualifiers.space, AddressSpace::Global | AddressSpace::Constant)
    };
    let has_several = original.inputs.iter().filter(is_memory).count() > 1;
    chain((has_several && !apart.is_empty()).then_some(Promise::NoAlias(apart)), others).collect()
}

fn promises_of_launch(original: &Launch, launch: &Launch) -> Vec<Promise> {
    let mut promises = Vec::new();
    for axis in launch.axes.iter().filter(|axis| axis.guard.is_none()) {
        // The user's own work-groups already make it a multiple of their size.
        let own_size = original.local.as_ref().map_or(1, |local| local.0[axis.from]);
        if !own_size.is_multiple_of(axis.multiple) {
            promises.push(Promise::Multiple { dimension: axis.from, of: axis.multiple });
        }
    }
    if launch.key() != original.key() {
        promises.extend(promises_of_source(original, launch));
    }
    if launch.local_bytes() > SURE_LOCAL.max(original.local_bytes()) {
        promises.push(Promise::LocalMemory(launch.local_bytes()));
    }
    let headers = launch.source.files[1..].iter().filter(|header| header.text != header.saved);
    promises.extend(headers.map(|header| Promise::SharedHeader(header.name.clone())));
    promises
}

fn promises_of_source(original: &Launch, launch: &Launch) -> Vec<Promise> {
    let mentions = |word: &str| launch.source.files.iter().any(|file| file.text.contains(word));
    let may_have_any = mentions("barrier") || mentions("reqd_work_group_size");
    let Some((before, after)) =
        may_have_any.then(|| original.syntax().ok().zip(launch.syntax().ok())).flatten()
    else {
        return Vec::new();
    };
    let has_more_branches = after.branches_around_barriers() > before.branches_around_barriers();
    let size = launch.local.as_ref().filter(|_| after.requires_group_size() && !before.requires_group_size());
    chain(
        has_more_branches.then_some(Promise::BarriersInBranch),
        size.map(|size| Promise::GroupSize(size.0.clone())),
    )
    .collect()
}

fn buffers(launch: &Launch, step: &Step) -> Vec<VariedBuffer> {
    let varied = launch
        .inputs
        .iter()
        .filter(|input| input.is_buffer() && step.arguments.contains(&input.parameter.name));
    let describe = |input: &Input| VariedBuffer {
        argument: input.name().into(),
        path: step.label.clone(),
        declaration: input.declaration(),
        buffer: match input.fill {
            FillMethod::Host => READ_ONLY.buffer,
            FillMethod::Copy => READ_ONLY_COPY.buffer,
            _ => GLOBAL_RESTRICT.buffer,
        },
    };
    varied.map(describe).collect()
}

fn host_changes(original: &Launch, launch: &Launch) -> Vec<HostChange> {
    let mut changes = Vec::new();
    let mut defines = BTreeMap::clone(&launch.source.defines);
    defines.retain(|name, value| original.source.defines.get(name) != Some(value));
    let sizes = |launch: &Launch| {
        (launch.global.clone(), launch.local.clone(), launch.offset.clone(), launch.axes.clone())
    };
    changes.extend((sizes(launch) != sizes(original)).then_some(HostChange::Sizes));
    changes.splice(..0, (!defines.is_empty()).then_some(HostChange::Defines(defines)));
    for (input, argument) in launch.inputs.iter().zip(launch.arguments()) {
        changes.extend(input.rearranged.clone().map(HostChange::Rearranged));
        let is_rows =
            |other: &Input| other.rearranged.iter().any(|each| each.rows_argument == argument.position);
        match original.inputs.get(argument.position) {
            None if launch.inputs.iter().any(is_rows) => {}
            None if input.data().is_some() => changes.push(HostChange::NewBuffer(argument)),
            None => changes.push(HostChange::NewSize(argument)),
            Some(_) if input.is_padded => changes.push(HostChange::Padded(argument)),
            Some(before) if before.summary != input.summary => changes.push(HostChange::Resized(argument)),
            Some(_) => {}
        }
    }
    changes
}

/// The steps that failed in every combination, where that is a loss.
pub fn failed_steps(candidates: &Candidates, ending: Ending) -> Vec<NotTried> {
    let timed = candidates
        .all
        .iter()
        .filter(|each| each.speedup().is_some() || (ending == Ending::DryRun && each.result.is_ok()));
    let timed = timed.flat_map(|each| candidates.steps_of(each)).collect_vec();
    let mut failed = Vec::new();
    for candidate in candidates.all.iter().sorted_by_key(|each| each.choice.len()) {
        let reason = match (&candidate.launch, &candidate.result) {
            (Err(why), _) if why.may_lose_a_gain() => why.clone(),
            (Ok(_), Err(failure)) => Refusal::Failed(failure.reason.clone()),
            _ => continue,
        };
        for step in candidates.steps_of(candidate) {
            // A setting that fails leaves nothing untried while another of its slot works. Each place of a table counts.
            let mut rivals = timed.iter().filter(|other| other.slot == step.slot);
            let what = match &step.slot {
                Slot::Table(table) if rivals.all(|other| other.label != step.label) => {
                    format!("`{table}` as {}", step.label)
                }
                Slot::Table(_) => continue,
                _ if rivals.next().is_none() => step.label.clone(),
                _ => continue,
            };
            failed.push(NotTried { rewrite: step.rewrite.name, what, reason: reason.clone() });
        }
    }
    failed.into_iter().unique_by(|each| each.what.clone()).collect()
}
