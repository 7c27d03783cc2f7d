//! Has work-groups that start one after another go along a diagonal of the grid.

use super::tools::{helpers, parts};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Launch, Original};
use model::refusal::Refusal;
use model::tuning::Requirement::{ConstantDimensions, NoCaller, NoWaiting};
use source::syntax::{Edits, Node, Syntax};

pub const REWRITE: Rewrite = Rewrite {
    name: "reorder-groups",
    is_drop_in: true,
    role: Role::Cure,
    cures: &[Problem::ChannelConflict],
    requires: &[ConstantDimensions, NoWaiting, NoCaller],
    why: "On AMD GPUs, groups that work a multiple of 2 KiB apart at one time share a memory channel. NVIDIA's gain nothing.",
};

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let launch = &original.launch;
    if launch.global.0.len() < 2 || places(original.syntax()?)?.is_empty() {
        return Ok(());
    }
    let step = offers.add("take the work-groups along diagonals", apply);
    step.promises.extend(may_be_ragged(launch).then_some(Promise::WholeGroups));
    Ok(())
}

/// From OpenCL 2.0 on, the last groups of a launch may be smaller.
fn may_be_ragged(launch: &Launch) -> bool {
    let has = |option: &str| launch.source.compiler.options.contains(option);
    (has("-cl-std=CL2") || has("-cl-std=CL3")) && !has("-cl-uniform-work-group-size")
}

/// The calls that give the group's place in dimension 1, alone or as a part of the global id.
fn places(syntax: &Syntax) -> Result<Vec<Node<'_>>, Refusal> {
    let calls = syntax.work_item_calls()?.into_iter().filter(|&(_, dimension)| dimension == 1);
    Ok(calls
        .map(|(call, _)| call)
        .filter(|call| matches!(call.word(), "get_group_id" | "get_global_id"))
        .collect())
}

fn apply(launch: Launch) -> Applied {
    if launch.local.as_ref().is_some_and(|local| launch.global.rounded_up_to(local) != launch.global) {
        return Err(Refusal::DoesNotFit);
    } else if launch.local.is_none() && may_be_ragged(&launch) {
        return Err(Refusal::NoGroupSize);
    }
    let launch = helpers::isolate(launch, |syntax| Ok(helpers::calls_towards(syntax, &places(syntax)?)))?;
    let syntax = launch.syntax()?;
    let group = "(get_group_id(1) + get_group_id(0)) % get_num_groups(1)";
    let mut edits = Edits::new(&syntax);
    for call in places(&syntax)? {
        let text = match call.global_id() {
            Some(_) => format!("get_global_offset(1) + {group} * get_local_size(1) + get_local_id(1)"),
            None => group.into(),
        };
        edits.replace(call.tokens(), parts::in_place_of(call, text));
    }
    Ok(launch.with_source(edits.apply()?))
}
