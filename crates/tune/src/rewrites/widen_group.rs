//! Puts work-groups that are one work-item wide side by side, each with its own part of the `__local` arguments.

use super::tools::code;
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Content, Launch, Original};
use base::units::{Bytes, floor_power_of_two};
use device::driver::Argument;
use itertools::{Itertools, chain};
use model::refusal::Refusal;
use model::tuning::Requirement::{AnyGroupSize, ConstantDimensions, NoCaller, NoLanes, NoWaiting};
use source::syntax::{Dependence, Edits, Effects, Field, Flow, Node, Syntax, Variable};

pub const REWRITE: Rewrite = Rewrite {
    name: "widen-group",
    is_drop_in: false,
    role: Role::Cure,
    cures: &[Problem::Strided, Problem::SmallGroups],
    requires: &[AnyGroupSize, ConstantDimensions, NoCaller, NoLanes, NoWaiting],
    why: "Work-items that run together are neighbours in dimension 0, so a wider group reads adjacent elements.",
};

const GROUP_SIZES: [u64; 2] = [1024, 256];
const WIDEST: u64 = 32;

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let launch = &original.launch;
    let syntax = original.syntax()?;
    let is_column = launch.local.as_ref().is_some_and(|local| local.0[0] == 1 && local.work_items() > 1);
    if !is_column || launch.local_arguments().next().is_none() {
        return Ok(());
    }
    require_separate_columns(syntax)?;
    let pitches = pitches(launch, syntax)?;
    let promise = |(name, pitch): &(String, u64)| Promise::ElementsEach {
        argument: name.clone(),
        each: pitch.to_string(),
        reads: Vec::new(),
    };
    for size in GROUP_SIZES.into_iter().filter(|&size| size <= original.group_limit) {
        let promised = pitches.clone();
        let words = format!("widen the work-groups in dimension 0, to at most {size} work-items");
        let step = offers.add(words, move |launch| apply(launch, size, &promised));
        step.label(format!("wider groups of {size}")).promises = pitches.iter().map(promise).collect();
    }
    Ok(())
}

/// Fails unless a column of work-items does the same beside others as alone, and meets them at each barrier.
fn require_separate_columns(syntax: &Syntax) -> Result<(), Refusal> {
    if let Some(own) = syntax.local_variables().first() {
        return Err(Refusal::FixedArray(own.name().into(), own.declaration.line()));
    }
    let is_of_group = |&(call, dimension): &(Node, usize)| {
        dimension == 0 && call.own_effects().contains(Effects::GROUP) && !call.is_within_spelled_out_id()
    };
    if let Some((call, _)) = syntax.work_item_calls()?.into_iter().find(is_of_group) {
        return Err(Refusal::DependsOnGroup(call.word().into(), call.line()));
    }
    let mut waits = syntax.kernel_nodes().filter(|node| node.own_effects().contains(Effects::BARRIER));
    waits
        .find(|&wait| !is_met_by_all_columns(wait))
        .map_or(Ok(()), |wait| Err(Refusal::BarrierMayDiffer(wait.line())))
}

fn is_met_by_all_columns(wait: Node) -> bool {
    let Ok(conditions) = wait.conditions() else { return false };
    let loops = wait.ancestors().filter(|outer| outer.is_loop()).collect_vec();
    let fields = [Field::Initializer, Field::Condition, Field::Update];
    let heads =
        loops.iter().cartesian_product(fields).filter_map(|(each, field)| each.field(field)).collect_vec();
    let made_from = Dependence::of(chain(heads.clone(), conditions.iter().map(|each| each.test)));
    let is_in_heads = |node: Node| heads.iter().any(|head| head.contains(node));
    let is_counter =
        |it: &Variable| is_in_heads(it.declaration) && it.changers().into_iter().all(is_in_heads);
    wait.built_in() == Some("barrier")
        && wait.function() == Some(wait.syntax.kernel())
        && made_from.varying.is_empty()
        && made_from.loads.is_empty()
        && made_from.changing.iter().all(is_counter)
        && loops.iter().all(|each| each.body().exits().next().is_none())
}

/// The elements that a column gets of each `__local` argument. An odd count spreads the columns over the banks.
fn pitches(launch: &Launch, syntax: &Syntax) -> Result<Vec<(String, u64)>, Refusal> {
    let pitch = |(name, bytes): (&str, Bytes)| {
        let argument = syntax.table(name)?;
        let number = argument.element_number().filter(|_| argument.levels() == 1);
        let number = number.ok_or_else(|| Refusal::UnknownType(name.into()))?;
        let qualifiers = syntax.expanded(argument.specifiers().end..argument.name_node().tokens().start);
        if !argument.has_star() || qualifiers.contains("const") {
            return Err(Refusal::FixedPointer(name.into()));
        }
        let flow = Flow::of(argument);
        let other = flow.carriers.iter().find(|each| each.element_number() != Some(number));
        match flow.lost.or(other.map(|each| each.declaration)) {
            Some(place) => Err(Refusal::Reinterpreted(place.line())),
            None => Ok((name.to_owned(), bytes.0.div_ceil(number.bytes() as u64) | 1)),
        }
    };
    launch.local_arguments().map(pitch).collect()
}

fn apply(mut launch: Launch, size: u64, promised: &[(String, u64)]) -> Applied {
    let syntax = launch.syntax()?;
    require_separate_columns(&syntax)?;
    (pitches(&launch, &syntax)? == promised).then_some(()).ok_or(Refusal::OtherPromises)?;
    let local = launch.local.as_mut().filter(|local| local.0[0] == 1).ok_or(Refusal::DoesNotFit)?;
    let most = floor_power_of_two((size / local.work_items()).clamp(1, WIDEST));
    let width = num_integer::gcd(most, launch.global.0[0]);
    (width > 1).then_some(()).ok_or(Refusal::DoesNotFit)?;
    local.0[0] = width;
    launch.axes[0].multiple = width;
    for (name, pitch) in promised {
        let element_bytes = syntax.table(name)?.element_bytes_at_least();
        for input in launch.inputs.iter_mut().filter(|input| input.name() == name) {
            let bytes = Bytes(width * pitch * element_bytes);
            input.content = Content::Argument(Argument::Local(bytes));
            input.summary = format!("{} bytes", bytes.0);
        }
    }
    let moves = promised.iter().map(|(name, pitch)| format!("{name} += get_local_id(0) * {pitch};"));
    let mut edits = Edits::new(&syntax);
    code::prepend(&mut edits, &syntax, &moves.collect_vec());
    Ok(launch.with_source(edits.apply()?))
}
