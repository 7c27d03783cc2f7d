//! Has work-groups that start one after another go along a diagonal of the grid.

use super::tools::{helpers, parts};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Launch, Original};
use model::refusal::Refusal;
use source::syntax::{Edits, Node, Syntax};

pub const REWRITE: Rewrite = Rewrite {
    name: "reorder-groups",
    is_drop_in: true,
    role: Role::Cure,
    cures: &[Problem::ChannelConflict],
    why: "On AMD GPUs, groups that work a multiple of 2 KiB apart at one time share a memory channel. NVIDIA's gain nothing.",
};

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let launch = &original.launch;
    if launch.global.0.len() < 2 || places(original.syntax()?)?.is_empty() {
        return Ok(());
    }
    original.syntax()?.require_no_caller()?;
    let options = &launch.source.compiler.options;
    let may_be_ragged = ["-cl-std=CL2", "-cl-std=CL3"].iter().any(|option| options.contains(option));
    let step = offers.add("take the work-groups along diagonals", apply);
    step.promises.extend(may_be_ragged.then_some(Promise::WholeGroups));
    Ok(())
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
