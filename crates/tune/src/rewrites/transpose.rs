//! Has the host store a matrix transposed, where each work-item has a row of it.

use super::tools::bounds::Bounds;
use super::tools::elements::{Element, Elements};
use super::tools::{code, layout};
use super::{Applied, Offers, Problem, Rewrite, Role};
use crate::launch::{Launch, Original};
use model::layout::Pieces;
use model::refusal::Refusal;
use model::tuning::Requirement::{NoCaller, SteadyNames};
use model::tuning::Slot;
use source::syntax::{Edits, Flow, Node, Polynomial, Syntax, Variable};

pub const REWRITE: Rewrite = Rewrite {
    name: "transpose",
    is_drop_in: false,
    role: Role::Cure,
    cures: &[Problem::Strided],
    requires: &[NoCaller, SteadyNames],
    why: "Work-items that run together then read adjacent elements, where they read a row apart.",
};

/// A kernel with more accesses to one buffer has been unrolled by hand, and the patch would be too long.
const MOST_ACCESSES: usize = 128;

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let syntax = original.syntax()?;
    for (index, name) in layout::buffers(original) {
        let is_few = Flow::of(syntax.table(name)?).reads.len() <= MOST_ACCESSES;
        let Some((elements, length)) = is_few.then(|| row_length(syntax, name).ok()).flatten() else {
            continue;
        };
        let mut bounds = Bounds::new(&original.launch);
        match elements.all.iter().try_for_each(|each| place(&elements, each, &length, &mut bounds).map(drop))
        {
            Ok(()) => {
                let step = offers.add(format!("store {name} transposed"), move |launch| apply(launch, index));
                step.on([name]).promise_no_alias().slot = Slot::Layout(name.into());
                step.promises.extend(bounds.promises());
            }
            Err(reason) => offers.cannot(format!("the layout of `{name}`"), reason),
        }
    }
    Ok(())
}

/// Gives an element's row, and a column that is proved to lie within it.
fn place<'a>(
    elements: &Elements<'a>,
    element: &Element<'a>,
    length: &Polynomial<'a>,
    bounds: &mut Bounds<'a, '_>,
) -> Result<[Polynomial<'a>; 2], Refusal> {
    let access = element.access;
    elements.require_in_kernel()?;
    elements.require_single()?;
    let offset = elements.offset(element)?;
    let is_plain = offset.is_visible_at(access)
        && elements.typed_start().is_some_and(|start| access.means(start))
        && !offset.factors().any(Node::has_effect);
    let (row, column) = offset
        .divided_by(length)
        .filter(|_| is_plain)
        .ok_or_else(|| Refusal::NoRowAndColumn(access.line()))?;
    // In `r * n + n - 1`, the column is `n - 1`.
    let from_end = [row.minus(&Polynomial::number(1)), column.plus(length)];
    let within =
        [[row, column], from_end].into_iter().find(|[_, column]| bounds.within(access, column, length));
    within.ok_or_else(|| Refusal::MayLeaveRow(access.line()))
}

/// How far apart neighbouring work-items are.
fn row_length<'a>(syntax: &'a Syntax, name: &str) -> Result<(Elements<'a>, Polynomial<'a>), Refusal> {
    let elements = Elements::from_any_start(syntax.table(name)?)?;
    let strides = elements.all.iter().filter_map(|element| elements.offset(element).ok());
    let mut strides = strides.map(|offset| offset.split(|factor| factor.global_id() == Some(0)).0);
    let length = strides
        .find(|stride| stride.constant().is_none_or(|length| length > 1) && stride.dependence().is_uniform());
    Ok((elements, length.ok_or(Refusal::NoOwnRows)?))
}

fn apply(mut launch: Launch, input: usize) -> Applied {
    let syntax = launch.syntax()?;
    let buffer = launch.inputs[input].clone();
    let name = buffer.name();
    let (elements, length) = row_length(&syntax, name)?;
    // In a build that leaves a macro unknown, only the text matters.
    let columns =
        launch.value_of(&length).or(length.is_of_macros().then_some(1)).filter(|&columns| columns > 0);
    let count = columns.ok_or(Refusal::UnknownRowLength)? as usize;
    let bytes = buffer.element.bytes;
    let reinterpreted = || Refusal::Reinterpreted(elements.flow.root.declaration.line());
    let is_as_filled = |start: &Variable| {
        *start == elements.flow.root || start.element_number().is_some_and(|number| number.bytes() == bytes)
    };
    let start = elements.typed_start().filter(is_as_filled).ok_or_else(reinterpreted)?.name();
    let mut edits = Edits::new(&syntax);
    let pieces = vec![Pieces { offset: 0, bytes, count }];
    let rows = layout::rearrange(&mut launch, &mut edits, &syntax, input, count * bytes, pieces)?;
    for element in &elements.all {
        let [row, column] = place(&elements, element, &length, &mut Bounds::new(&launch))?;
        let object = element.object.ok_or_else(|| Refusal::NoRowAndColumn(element.access.line()))?;
        let row = if row.subtracts() { row.as_operand() } else { row.written() };
        let planes = match column.constant() {
            Some(0) => String::new(),
            Some(1) => format!("{rows} + "),
            _ => format!("{} * {rows} + ", column.as_operand()),
        };
        edits.replace(object.tokens(), format!("{start}[{planes}{row}]"));
    }
    code::remove_unused(launch.with_source(edits.apply()?), &syntax)
}
