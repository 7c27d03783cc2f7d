//! Interleaves the parts that work-items have to themselves in `__local` memory, so that each keeps to its own bank.

use super::tools::bounds::{self, Bounds};
use super::tools::elements::{self, Elements};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Launch, Original};
use itertools::{Itertools, chain};
use model::refusal::Refusal;
use model::tuning::Requirement;
use model::tuning::Requirement::OneMeaning;
use model::tuning::Slot;
use source::syntax::{Dependence, Edits, Field, Flow, Node, NodeKind, Polynomial, Variable};

pub const REWRITE: Rewrite = Rewrite {
    name: "interleave-local",
    is_drop_in: true,
    role: Role::Cure,
    cures: &[Problem::BankConflict],
    requires: &[OneMeaning],
    why: "Each work-item's elements then lie in one bank, and its neighbours' in others, whichever they pick.",
};

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let launch = &original.launch;
    let syntax = original.syntax()?;
    let arguments: Vec<_> = launch.local_arguments().map(|(name, _)| syntax.table(name)).try_collect()?;
    for array in chain(syntax.local_variables(), arguments) {
        let name = array.name().to_owned();
        let promises = match (array.levels(), part_length(array)) {
            (2, _) if has_row_for_each(array) => within_rows(launch, array),
            (1, Some(length)) if !array.is_kernel_parameter() => of_parts(launch, array, &length),
            (1, Some(length)) if is_shared_out(launch, array, &length) => {
                let reads = bounds::reads(&length);
                Ok(vec![Promise::ElementsEach { argument: name.clone(), each: length.written(), reads }])
            }
            _ => continue,
        };
        match promises {
            Ok(promises) => {
                let words = format!("interleave the work-items' parts of {name}");
                let step = offers.add(words, move |launch| apply(launch, &name));
                step.on([array.name()]).slot = Slot::Layout(array.name().into());
                step.promises = promises;
            }
            Err(reason) => offers.cannot(format!("interleaving `{name}`"), reason),
        }
    }
    Ok(())
}

/// Any positive length gives each element a place of its own.
fn of_parts<'a>(
    launch: &Launch,
    array: Variable<'a>,
    length: &Polynomial<'a>,
) -> Result<Vec<Promise>, Refusal> {
    let mut bounds = Bounds::new(launch);
    bounds.is_positive(array.declaration, length).then_some(()).ok_or(Refusal::NoOwnParts)?;
    // A macro that sizes an array is positive in any build that works.
    Ok(if length.subtracts() { bounds.promises() } else { Vec::new() })
}

fn within_rows(launch: &Launch, array: Variable) -> Result<Vec<Promise>, Refusal> {
    let length = Polynomial::of(array.dimensions()[1].field(Field::Size).ok_or(Refusal::NoSize)?);
    let mut bounds = Bounds::new(launch);
    for [_, column] in subscripts(array).ok_or(Refusal::ThroughPointer)? {
        if !bounds.within(column, &Polynomial::of(column), &length) {
            return Err(Refusal::MayLeaveRow(column.line()));
        }
    }
    Ok(bounds.promises())
}

fn is_lane(node: Node) -> bool {
    node.dimension_of("get_local_id") == Some(0)
}

/// How far apart neighbouring work-items are in a flat array.
fn part_length(array: Variable<'_>) -> Option<Polynomial<'_>> {
    let elements = Elements::of(array).ok().filter(|_| array.levels() == 1)?;
    let offsets = elements.all.iter().filter_map(|element| elements.offset(element).ok());
    let is_known = |length: &Polynomial| {
        let is_argument = |node: Node| node.variable().is_some_and(Variable::is_kernel_parameter);
        length.is_of_macros()
            || (array.is_kernel_parameter()
                && length.factors().all(is_argument)
                && length.dependence().is_uniform())
    };
    let mut lengths = offsets.map(|offset| offset.split(is_lane).0.without_names());
    let is_falling = |length: &Polynomial| !length.negated().subtracts();
    lengths.find(|length| length.constant() != Some(1) && !is_falling(length) && is_known(length))
}

/// Whether a `__local` argument has just so many elements for each work-item.
fn is_shared_out(launch: &Launch, array: Variable, length: &Polynomial) -> bool {
    let input = &launch.inputs[array.parameter_index().unwrap_or(0)];
    let bytes = launch.local_arguments().find(|(name, _)| *name == array.name()).map(|(_, bytes)| bytes.0);
    let lanes = launch.local.as_ref().map_or(0, |local| local.0[0]);
    launch
        .value_of(length)
        .is_none_or(|length| length > 0 && bytes == Some(length as u64 * lanes * input.element.bytes as u64))
}

/// The two subscripts of each use, if the array is used in no other way.
fn subscripts(array: Variable<'_>) -> Option<Vec<[Node<'_>; 2]>> {
    array.uses().into_iter().map(subscripts_of).collect()
}

fn subscripts_of(name: Node<'_>) -> Option<[Node<'_>; 2]> {
    let is_subscript = |outer: &Node| {
        outer.kind() == NodeKind::SubscriptExpression && outer.tokens().start == name.tokens().start
    };
    let (row, element) = name.ancestors().take_while(is_subscript).next_tuple()?;
    let address = element.changer().filter(|change| change.operator() == "&");
    address.is_none_or(|address| address.ancestors().nth(1).is_some_and(Node::is_atomic)).then_some(())?;
    Some([row.field(Field::Index)?, element.field(Field::Index)?])
}

fn has_row_for_each(array: Variable) -> bool {
    let is_own_row = |&[row, _]: &[Node; 2]| Dependence::of([row]).varying.into_iter().any(is_lane);
    array.dimensions().len() == 2
        && !array.is_kernel_parameter()
        && subscripts(array).is_some_and(|all| all.iter().any(is_own_row))
}

fn apply(launch: Launch, name: &str) -> Applied {
    let launch = elements::isolate(launch, name)?;
    let syntax = launch.syntax()?;
    let array = syntax.table(name)?;
    let sizes =
        array.dimensions().into_iter().filter_map(|brackets| brackets.field(Field::Size)).collect_vec();
    let mut edits = Edits::new(&syntax);
    if let [rows, columns] = sizes[..] {
        within_rows(&launch, array)?;
        for [first, second] in chain(subscripts(array).ok_or(Refusal::ThroughPointer)?, [[rows, columns]]) {
            edits.replace(first.tokens(), second.written());
            edits.replace(second.tokens(), first.written());
        }
        return Ok(launch.with_source(edits.apply()?));
    }
    let length = part_length(array).ok_or(Refusal::NoOwnParts)?;
    Elements::of(array)?.require_visible(&length)?;
    let each = length.as_operand();
    let parts = match sizes.first().filter(|_| !array.is_kernel_parameter()) {
        None if !is_shared_out(&launch, array, &length) => return Err(Refusal::NoOwnParts),
        None => syntax.require(Requirement::NoCaller).map(|()| "(uint)get_local_size(0)".to_owned())?,
        Some(&size) => match Polynomial::of(size).without_names().divided_by(&length) {
            Some((parts, rest)) if rest.constant() == Some(0) && parts.is_of_macros() => parts.as_operand(),
            _ if Flow::of(array).is_measured => return Err(Refusal::SizeTaken),
            _ => {
                let parts = format!("(({} + {each} - 1) / {each})", size.as_operand());
                edits.replace(size.tokens(), format!("{parts} * {each}"));
                parts
            }
        },
    };
    let place = |index: &str| format!("(uint)({index}) % {each} * {parts} + (uint)({index}) / {each}");
    elements::reorder(&mut edits, &syntax, name, "INTERLEAVED", place)?;
    Ok(launch.with_source(edits.apply()?))
}
