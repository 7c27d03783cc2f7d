//! Swaps dimension 0 with another, so that neighbouring work-items may reach neighbouring addresses.

use super::tools::helpers;
use super::{Applied, Offers, Problem, Rewrite, Role};
use crate::launch::{Launch, Original};
use model::refusal::Refusal;
use model::tuning::Requirement;
use model::tuning::Requirement::{AnyGroupSize, ConstantDimensions, NoCaller, NoLanes, NoWaiting};
use source::syntax::{Edits, Node, Syntax};

pub const REWRITE: Rewrite = Rewrite {
    name: "swap-dimensions",
    is_drop_in: false,
    role: Role::Plain,
    cures: &[Problem::Strided],
    requires: &[ConstantDimensions, NoLanes, NoWaiting, NoCaller, AnyGroupSize],
    why: "Work-items that run together are neighbours in dimension 0, so their addresses should be neighbours too.",
};

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    for other in 1..original.launch.global.0.len() {
        let syntax = original.syntax()?;
        let keeps_shape = syntax.require(Requirement::IndependentItems).is_ok();
        offers
            .add(format!("swap dimensions 0 and {other}"), move |launch| apply(launch, other, keeps_shape))
            .label(format!("swap 0 and {other}"));
    }
    Ok(())
}

fn swapped_calls(syntax: &Syntax, other: usize) -> Result<Vec<Node<'_>>, Refusal> {
    Ok(syntax
        .work_item_calls()?
        .into_iter()
        .filter(|&(_, dimension)| dimension == 0 || dimension == other)
        .map(|(call, _)| call)
        .collect())
}

fn apply(launch: Launch, other: usize, keeps_shape: bool) -> Applied {
    let mut launch = helpers::isolate(launch, |syntax| {
        Ok(helpers::calls_towards(syntax, &swapped_calls(syntax, other)?))
    })?;
    let syntax = launch.syntax()?;
    let mut edits = Edits::new(&syntax);
    for dimension in swapped_calls(&syntax, other)?.into_iter().flat_map(Node::arguments) {
        edits
            .replace(dimension.tokens(), if dimension.constant() == Some(0) { other } else { 0 }.to_string());
    }
    launch.offset.iter_mut().chain([&mut launch.global]).for_each(|extent| extent.0.swap(0, other));
    launch.axes.swap(0, other);
    if let Some(local) = &mut launch.local {
        // A group that is wide in dimension 0 should stay so, if the kernel does not mind.
        if keeps_shape && launch.global.rounded_up_to(local) == launch.global {
            launch.axes.iter_mut().zip(&local.0).for_each(|(axis, &size)| axis.multiple = size);
        } else {
            local.0.swap(0, other);
        }
    }
    Ok(launch.with_source(edits.apply()?))
}
