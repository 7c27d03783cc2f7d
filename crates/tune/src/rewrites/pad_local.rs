//! Pads a `__local` tile, so that a column of it lies in different banks.

use super::tools::bounds::Bounds;
use super::tools::elements::{self, Element, Elements};
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Launch, Original};
use itertools::chain;
use model::gpu::USUAL_BANKS;
use model::refusal::Refusal;
use model::tuning::Requirement::OneMeaning;
use model::tuning::Slot;
use source::syntax::{Edits, Field, Flow, Node, NodeKind, Polynomial, Syntax, Variable};

pub const REWRITE: Rewrite = Rewrite {
    name: "pad-local",
    is_drop_in: true,
    role: Role::Plain,
    cures: &[Problem::BankConflict],
    requires: &[OneMeaning],
    why: "With rows a power of two long, a column of the tile lies in one bank, and its reads take turns.",
};

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    for tile in original.syntax()?.local_variables().into_iter().filter(|tile| !tile.dimensions().is_empty())
    {
        let name = tile.name().to_owned();
        let has_rows = tile.dimensions().len() > 1;
        let promises = match has_rows {
            true => row_sizes(tile).and_then(|_| within_rows(&original.launch, tile)).map(Some),
            false => has_flat_rows(tile).map(|has_any| has_any.then(Vec::new)),
        };
        let words = match has_rows {
            true => format!("pad each row of {name} by one element"),
            false => format!("pad {name} by one element after every {USUAL_BANKS}"),
        };
        match promises {
            Err(reason) => offers.cannot(format!("the layout of `{name}`"), reason),
            Ok(None) => {}
            Ok(Some(promises)) => {
                let step = offers.add(words, move |launch| apply(launch, &name)).on([tile.name()]);
                step.slot = Slot::Layout(tile.name().into());
                step.promises = promises;
            }
        }
    }
    Ok(())
}

/// Proves that no access runs from one row into the next.
fn within_rows(launch: &Launch, tile: Variable) -> Result<Vec<Promise>, Refusal> {
    let flow = Flow::of(tile);
    let length = Polynomial::of(
        tile.dimensions().last().and_then(|row| row.field(Field::Size)).ok_or(Refusal::NoSize)?,
    );
    let mut bounds = Bounds::new(launch);
    for &access in chain(&flow.reads, &flow.writes) {
        let Element { pointer, index, .. } = Element::of(access)?;
        let is_within = (access.callee().is_none() || access.is_atomic())
            && is_whole_row(pointer, 0)
            && index.is_none_or(|index| bounds.within(index, &Polynomial::of(index), &length));
        if !is_within {
            return Err(Refusal::MayLeaveRow(access.line()));
        }
    }
    Ok(bounds.promises())
}

/// Whether a pointer is to the first element of a row.
fn is_whole_row(pointer: Node, depth: usize) -> bool {
    const DEEPEST: usize = 8;
    pointer.value_type().is_array()
        || pointer.bare().variable().is_some_and(|variable| {
            let mut sources = variable.sources().into_iter().filter(|source| source.is_reachable());
            depth < DEEPEST
                && variable.changes().is_empty()
                && sources.all(|source| is_whole_row(source, depth + 1))
        })
}

/// Whether an index into a flat array is made with a product.
pub fn has_flat_rows(array: Variable) -> Result<bool, Refusal> {
    let elements = Elements::of(array)?;
    let indices = elements.all.iter().flat_map(|element| chain(element.index, [element.pointer]));
    let pointers = elements.flow.carriers.iter().flat_map(|carrier| carrier.sources());
    let is_product = |part: &Node| {
        part.operands("*").or(part.operands("<<")).is_some()
            || matches!(part.built_in(), Some("mad24" | "mul24"))
    };
    Ok(Node::ingredients(chain(indices, pointers)).iter().any(is_product))
}

/// Gives the name of the macro that pads an index.
pub fn pad_flat(edits: &mut Edits, syntax: &Syntax, name: &str) -> Result<String, Refusal> {
    elements::reorder(edits, syntax, name, "PADDED", |index| format!("({index}) + ({index}) / {USUAL_BANKS}"))
}

/// Each place that states the length of a row: the array, and the pointers to its rows.
fn row_sizes(tile: Variable<'_>) -> Result<Vec<Node<'_>>, Refusal> {
    let flow = Flow::of(tile);
    let is_flattened = |name: &Node| {
        let address = name.ancestors().find(|outer| {
            !matches!(outer.kind(), NodeKind::SubscriptExpression | NodeKind::ParenthesizedExpression)
        });
        address.is_some_and(|it| it.operator() == "&" && !it.ancestors().nth(1).is_some_and(Node::is_atomic))
    };
    let names = chain(&flow.carriers, [&tile]).filter(|each| each.levels() > 1).flat_map(|each| each.uses());
    let cast = flow
        .carriers
        .iter()
        .find(|each| each.is_cast() || (each.levels() > 1 && each.dimensions().is_empty()));
    if let Some(flat) = flow.lost.or(cast.map(|each| each.declaration)).or({ names }.find(is_flattened)) {
        return Err(Refusal::FlatUse(flat.line()));
    }
    let with_rows = chain([tile], flow.carriers).filter(|each| each.levels() > 1);
    with_rows
        .map(|each| each.dimensions().last().and_then(|row| row.field(Field::Size)).ok_or(Refusal::NoSize))
        .collect()
}

fn apply(launch: Launch, name: &str) -> Applied {
    let mut launch = elements::isolate(launch, name)?;
    let syntax = launch.syntax()?;
    let tile = syntax.table(name)?;
    if let Some(measured) = tile
        .uses()
        .into_iter()
        .find(|name| name.ancestors().any(|outer| outer.kind() == NodeKind::SizeofExpression))
    {
        return Err(Refusal::SizeTakenAt(measured.line()));
    }
    let mut edits = Edits::new(&syntax);
    let mut row = USUAL_BANKS.into();
    if tile.dimensions().len() > 1 {
        within_rows(&launch, tile)?;
        for size in row_sizes(tile)? {
            let binds_loosely = size.kind() == NodeKind::ConditionalExpression
                || !matches!(size.operator(), "" | "+" | "-" | "*" | "/");
            let [open, close] = if binds_loosely { ["(", ") + 1"] } else { ["", " + 1"] };
            edits.enclose(size.tokens(), open, close);
            row = size.constant().filter(|&row| row > 0).map_or(row, i64::unsigned_abs);
        }
    } else {
        let size = tile.dimensions().first().and_then(|all| all.field(Field::Size)).ok_or(Refusal::NoSize)?;
        let padded = pad_flat(&mut edits, &syntax, name)?;
        edits.enclose(size.tokens(), format!("{padded}("), ")");
    }
    for (_, bytes) in launch.local_arrays.iter_mut().flatten().filter(|(array, _)| array == name) {
        bytes.0 += bytes.0 / row;
    }
    Ok(launch.with_source(edits.apply()?))
}
