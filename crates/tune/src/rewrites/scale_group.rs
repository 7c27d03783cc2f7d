//! Launches in larger or smaller work-groups, where the kernel takes their size from `get_local_size`.
//!
//! Where its work-items only take turns at loops, that is proved to change nothing. Where they work together, no proof
//! reaches. What is plainly written for one size is then refused, and the rest asks for a promise.

use super::tools::elements::Elements;
use super::tools::parts;
use super::tools::turns::{self, Among};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Content, Extent, Input, Launch, Original, Scale};
use base::units::Bytes;
use device::driver::Argument;
use itertools::Itertools;
use model::refusal::Refusal;
use model::tuning::Requirement::{AnyGroupSize, ConstantDimensions, NoLanes, NoWaiting};
use model::tuning::Slot;
use source::syntax::{Counted, Edits, Field, Flow, Node, NodeKind, Polynomial, Syntax, Variable};

pub const REWRITE: Rewrite = Rewrite {
    name: "scale-group",
    is_drop_in: false,
    role: Role::Setting,
    cures: &[Problem::SmallGroups, Problem::FewWorkItems, Problem::FewResident],
    requires: &[AnyGroupSize, ConstantDimensions, NoLanes, NoWaiting],
    why: "The work-group's size decides how many work-items share its work, and how many are on the device at once.",
};

/// A factor is a power of two, so that a tree of sums still halves evenly.
const SCALES: [Scale; 9] = [
    Scale::Up(2),
    Scale::Up(4),
    Scale::Up(8),
    Scale::Up(16),
    Scale::Up(32),
    Scale::Up(256),
    Scale::Down(2),
    Scale::Down(4),
    Scale::Down(8),
];
const SIZES: std::ops::RangeInclusive<u64> = 32..=1024;
const TYPICAL_SIZES: [u64; 2] = [256, 1024];
/// An id that meets a constant of at least this stands for a wave or a group of a fixed size.
const FEWEST_FIXED_LANES: i64 = 4;

/// What stays as it is when the groups change their size.
#[derive(Clone, Copy, PartialEq)]
enum Keeps {
    /// Each group has its own work, which its work-items share.
    Groups,
    /// Each work-item has its own element.
    WorkItems,
}

/// The dimensions in which the kernel asks for its group's size, other than to spell out a global id or size.
pub fn dimensions(syntax: &Syntax) -> Vec<usize> {
    let is_spelled_out = |call: &Node| {
        call.is_within_spelled_out_id() || call.ancestors().take(4).any(|outer| outer.global_size().is_some())
    };
    let calls = syntax
        .kernel_nodes()
        .filter(|node| node.built_in() == Some("get_local_size") && !is_spelled_out(node));
    calls.filter_map(|call| call.dimension_of("get_local_size")).sorted().dedup().collect()
}

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let launch = &original.launch;
    let syntax = original.syntax()?;
    let Some(local) = launch.local.as_ref().filter(|_| original.params.values.is_empty()) else {
        return Ok(());
    };
    for dimension in dimensions(syntax).into_iter().filter(|&it| it < local.0.len()) {
        let (keeps, promises) = match examine(launch, syntax, dimension) {
            Ok(found) => found,
            Err(why) => {
                offers.cannot("other group sizes", why);
                continue;
            }
        };
        // The first is the one that a profile and a short search try.
        let is_unusual = |scale: &Scale| scale.of(local.work_items()) != TYPICAL_SIZES[0];
        let scales = SCALES.into_iter().filter(|scale| scale.divides(local.0[dimension]));
        for scale in scales.sorted_by_key(is_unusual) {
            let mut shape = local.clone();
            shape.0[dimension] = scale.of(shape.0[dimension]);
            if !SIZES.contains(&shape.work_items()) || shape.work_items() > original.group_limit {
                continue;
            }
            let size = shape.0.iter().join("x");
            let promised = promises.clone();
            let before = local.clone();
            let step = offers.add(words(launch, &size, scale, keeps), move |launch| {
                let syntax = launch.syntax()?;
                // An earlier step may have exchanged the dimensions.
                let is_same_group =
                    launch.local.as_ref() == Some(&before) && dimensions(&syntax).contains(&dimension);
                is_same_group.then_some(()).ok_or(Refusal::DoesNotFit)?;
                let is_as_offered = examine(&launch, &syntax, dimension)? == (keeps, promised.clone());
                is_as_offered.then_some(()).ok_or(Refusal::OtherPromises)?;
                apply(launch, dimension, scale, keeps)
            });
            step.label(format!("groups of {size}")).slot = Slot::Group;
            step.is_typical = TYPICAL_SIZES.contains(&shape.work_items());
            step.promises = promises.clone();
        }
    }
    Ok(())
}

/// The group's size alone would be a wrong change, so the words name what goes with it.
fn words(launch: &Launch, size: &str, scale: Scale, keeps: Keeps) -> String {
    let is_local = |input: &Input| matches!(input.content, Content::Argument(Argument::Local(_)));
    let scales_local = matches!(scale, Scale::Up(_)) && launch.inputs.iter().any(is_local);
    let scaled = match (keeps, scales_local) {
        (Keeps::Groups, true) => "the global size and `__local` memory",
        (Keeps::Groups, false) => "the global size",
        (Keeps::WorkItems, true) => "the `__local` memory",
        (Keeps::WorkItems, false) => return format!("launch in groups of {size}"),
    };
    format!("launch in groups of {size}, with {scale} {scaled}")
}

fn examine(launch: &Launch, syntax: &Syntax, dimension: usize) -> Result<(Keeps, Vec<Promise>), Refusal> {
    let among = Among::Group(dimension);
    if !among.loops(syntax).is_empty()
        && let Ok(promises) = turns::prove(launch, syntax, among)
    {
        return Ok((Keeps::Groups, promises));
    }
    if let Some(fixed) = syntax.kernel_nodes().find(|&node| fixes_lanes(node, dimension)) {
        return Err(Refusal::FixedGroup(Refusal::FixedLanes(fixed.line()).into()));
    }
    let has_own_elements = parts::ids(syntax, dimension).into_iter().any(|id| {
        launch.local.as_ref().is_none_or(|local| local.0[dimension] == 1)
            || !is_for_groups_of_one(id, dimension)
    });
    let is_of_group = |node: &Node| {
        ["get_group_id", "get_num_groups"].iter().any(|it| node.dimension_of(it) == Some(dimension))
    };
    let mut places = syntax.kernel_nodes().filter(is_of_group);
    if has_own_elements && let Some(own) = places.find(|&call| !is_scaled_by_size(call, dimension)) {
        return Err(Refusal::ResultForEachGroup(own.line()));
    }
    let strides = !Among::Launch(dimension).loops(syntax).is_empty();
    let keeps = if has_own_elements && !strides { Keeps::WorkItems } else { Keeps::Groups };
    Ok((keeps, vec![Promise::AnyGroupSize]))
}

/// Whether only a test such as `get_local_size(0) == 1` leads to a node.
fn is_for_groups_of_one(node: Node, dimension: usize) -> bool {
    let is_test = |[size, one]: [Node; 2]| {
        let (once, rest) =
            Polynomial::of(size).split(|it| it.dimension_of("get_local_size") == Some(dimension));
        (once.constant(), rest.constant(), one.constant()) == (Some(1), Some(0), Some(1))
    };
    let mut branches = [node].into_iter().chain(node.ancestors()).filter(|it| it.is(Field::Consequence));
    let helper = node.function().filter(|&function| function != node.syntax.kernel());
    branches.any(|branch| {
        let test = branch.parent().and_then(|choice| choice.field(Field::Condition));
        test.and_then(|test| test.bare().operands("==")).is_some_and(is_test)
    }) || helper.is_some_and(|helper| {
        let mut calls = node.syntax.calls_to(helper.function_name()).filter(|call| call.is_reachable());
        calls.all(|call| !helper.contains(call) && is_for_groups_of_one(call, dimension))
    })
}

fn is_of_lane(node: Node, dimension: usize) -> bool {
    ["get_local_id", "get_local_size"].iter().any(|name| node.dimension_of(name) == Some(dimension))
}

/// Whether it holds a work-item's place in its group against a constant, as `lane < 32` does.
fn fixes_lanes(node: Node, dimension: usize) -> bool {
    let is_test = matches!(node.operator(), "<" | "<=" | ">" | ">=" | "==" | "!=" | "%" | "&" | "/" | ">>");
    let Some([left, right]) = node.operands(node.operator()).filter(|_| is_test) else { return false };
    let least = if node.operator() == ">>" { FEWEST_FIXED_LANES.ilog2().into() } else { FEWEST_FIXED_LANES };
    let is_fixed = |[lane, other]: [Node; 2]| {
        let sum = Polynomial::of(lane);
        let is_place = sum.factors().all(|it| is_of_lane(it, dimension) || it.constant().is_some());
        is_place && sum.factors().any(|it| is_of_lane(it, dimension)) && other.constant() >= Some(least)
    };
    is_fixed([left, right]) || is_fixed([right, left])
}

/// Whether a group's id is only ever multiplied by the group's size, and so stands for a place among the elements.
fn is_scaled_by_size(node: Node, dimension: usize) -> bool {
    let is_transparent = |outer: &Node| {
        matches!(
            outer.kind(),
            NodeKind::ParenthesizedExpression | NodeKind::CastExpression | NodeKind::ArgumentList
        ) || matches!(outer.operator(), "+" | "-")
    };
    let Some(user) = node.ancestors().find(|outer| !is_transparent(outer)) else { return false };
    if user.operator() == "*" || matches!(user.built_in(), Some("mul24" | "mad24")) {
        return Node::ingredients([user])
            .iter()
            .any(|it| it.dimension_of("get_local_size") == Some(dimension));
    }
    let holder = Variable::declared_among(user.parent().into_iter())
        .find(|it| it.only_value().is_some_and(|value| value.contains(node)));
    holder.is_some_and(|holder| holder.uses().into_iter().all(|name| is_scaled_by_size(name, dimension)))
}

fn apply(mut launch: Launch, dimension: usize, scale: Scale, keeps: Keeps) -> Applied {
    let mut local = launch.local.clone().ok_or(Refusal::NoGroupSize)?;
    scale.divides(local.0[dimension]).then_some(()).ok_or(Refusal::DoesNotFit)?;
    local.0[dimension] = scale.of(local.0[dimension]);
    launch = match keeps {
        Keeps::Groups => launch.with_work_items(dimension, scale)?,
        Keeps::WorkItems => regrouped(launch, dimension, &local)?,
    };
    launch.local = Some(local);
    // A smaller group may need all the memory that the larger one did.
    let Scale::Up(factor) = scale else { return Ok(launch) };
    for input in &mut launch.inputs {
        if let Content::Argument(Argument::Local(size)) = &mut input.content {
            *size = Bytes(size.0 * factor);
            input.summary = format!("{} bytes", size.0);
        }
    }
    scale_own_arrays(launch, dimension, factor)
}

fn regrouped(mut launch: Launch, dimension: usize, local: &Extent) -> Applied {
    launch.global.0[dimension].is_multiple_of(local.0[dimension]).then_some(()).ok_or(Refusal::DoesNotFit)?;
    launch.axes[dimension].multiple = local.0[dimension];
    Ok(launch)
}

fn scale_own_arrays(mut launch: Launch, dimension: usize, factor: u64) -> Applied {
    let syntax = launch.syntax()?;
    let mut edits = Edits::new(&syntax);
    for array in
        syntax.local_variables().into_iter().filter(|&it| it.levels() > 0 && follows_lanes(it, dimension))
    {
        let fixed =
            || Refusal::FixedGroup(Refusal::FixedArray(array.name().into(), array.declaration.line()).into());
        let brackets = array.dimensions().into_iter().exactly_one().map_err(|_| fixed())?;
        let length =
            brackets.field(Field::Size).filter(|_| !Flow::of(array).is_measured).ok_or_else(fixed)?;
        edits.replace(length.tokens(), format!("{} * {factor}", length.as_operand()));
        for (_, bytes) in launch.local_arrays.iter_mut().flatten().filter(|(name, _)| name == array.name()) {
            bytes.0 *= factor;
        }
    }
    Ok(launch.with_source(edits.apply()?))
}

/// Whether more work-items may reach further into an array. The counter of a loop with an end of its own does not.
fn follows_lanes(array: Variable, dimension: usize) -> bool {
    let Ok(elements) = Elements::of(array) else { return true };
    let depends = |node: Node| Node::ingredients([node]).into_iter().any(|it| is_of_lane(it, dimension));
    let is_bounded = |factor: Node| {
        let mut loops = factor.ancestors().filter_map(Counted::with_any_step);
        loops.any(|it| factor.variable() == Some(it.counter) && !depends(it.end))
    };
    elements.all.iter().any(|element| {
        elements
            .offset(element)
            .map_or(true, |offset| offset.factors().any(|it| depends(it) && !is_bounded(it)))
    })
}
