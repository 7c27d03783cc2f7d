//! Has the host store a matrix transposed, where each work-item has a row of it.

use super::tools::elements::Elements;
use super::tools::{code, layout};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Launch, Original};
use model::layout::Pieces;
use model::refusal::Refusal;
use model::tuning::Slot;
use source::syntax::{Edits, Flow, Polynomial, Syntax};

pub const REWRITE: Rewrite = Rewrite {
    name: "transpose",
    is_drop_in: false,
    role: Role::Cure,
    cures: &[Problem::Strided],
    why: "Work-items that run together then read adjacent elements, where they read a row apart.",
};

/// A kernel with more accesses to one buffer has been unrolled by hand, and the patch would be too long.
const MOST_ACCESSES: usize = 128;

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let syntax = original.syntax()?;
    for (index, name) in layout::buffers(original) {
        if Flow::of(syntax.table(name)?).reads.len() <= MOST_ACCESSES && row_length(syntax, name).is_ok() {
            let step = offers.add(format!("store {name} transposed"), move |launch| apply(launch, index));
            step.on([name]).promise(Promise::WithinRows(name.into())).slot = Slot::Layout(name.into());
        }
    }
    Ok(())
}

/// How far apart neighbouring work-items are.
fn row_length<'a>(syntax: &'a Syntax, name: &str) -> Result<(Elements<'a>, Polynomial<'a>), Refusal> {
    let elements = Elements::of(syntax.table(name)?)?;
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
    elements.require_in_kernel()?;
    elements.require_single()?;
    // In a build that leaves a macro unknown, only the text matters.
    let columns =
        launch.value_of(&length).or(length.is_of_macros().then_some(1)).filter(|&columns| columns > 0);
    let count = columns.ok_or(Refusal::UnknownRowLength)? as usize;
    let bytes = buffer.element.bytes;
    let mut edits = Edits::new(&syntax);
    let pieces = vec![Pieces { offset: 0, bytes, count }];
    let rows = layout::rearrange(&mut launch, &mut edits, &syntax, input, count * bytes, pieces)?;
    for element in &elements.all {
        let offset = elements.offset(element)?;
        let is_plain =
            offset.is_visible_at(element.access) && !element.index.is_some_and(|index| index.has_effect());
        let found = offset.divided_by(&length).zip(element.object).filter(|_| is_plain);
        let ((row, column), object) = found.ok_or_else(|| Refusal::NoRowAndColumn(element.access.line()))?;
        let planes = match column.constant() {
            Some(0) => String::new(),
            Some(1) => format!("{rows} + "),
            _ => format!("{} * {rows} + ", column.as_operand()),
        };
        edits.replace(object.tokens(), format!("{name}[{planes}{}]", row.written()));
    }
    code::remove_unused(launch.with_source(edits.apply()?), &syntax)
}
