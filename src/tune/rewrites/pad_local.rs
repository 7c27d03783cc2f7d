//! Pads a `__local` tile, so that a column of it lies in different banks.

use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Launch, Original};
use crate::source::syntax::{Edits, Field, Node, NodeKind, Variable};

pub const REWRITE: Rewrite = Rewrite {
    name: "pad-local",
    is_drop_in: true,
    role: Role::Plain,
    cures: &[Problem::BankConflict],
    why: "With rows a power of two long, a column of the tile lies in one bank, and its reads take turns.",
};

/// The number of banks of current GPUs.
const BANKS: u32 = 32;

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), String> {
    for (name, _) in original.launch.local_arguments() {
        let reason = "it is an argument, whose size the host sets. Declare it in the kernel as an array to have padding tried";
        offers.cannot(format!("the layout of `{name}`"), reason);
    }
    for tile in original.syntax()?.local_variables().into_iter().filter(|tile| !tile.dimensions().is_empty())
    {
        let name = tile.name().to_owned();
        let what = format!("the layout of `{}`", tile.name());
        let is_product = |part: &Node| {
            part.operands("*").or(part.operands("<<")).is_some() || part.built_in() == Some("mad24")
        };
        let words = match (last_indices(tile), tile.dimensions().len()) {
            (Err(reason), _) => {
                offers.cannot(what, reason);
                continue;
            }
            (Ok(indices), 1) if !Node::ingredients(indices.clone()).iter().any(is_product) => continue,
            (Ok(_), 1) => format!("pad {name} by one element after every {BANKS}"),
            (Ok(_), _) => format!("pad each row of {name} by one element"),
        };
        let step = offers.add(words, move |launch| apply(launch, &name)).on_variable(tile.name());
        if tile.dimensions().len() > 1 {
            step.promise(Promise::WithinRows(tile.name().into()));
        }
    }
    Ok(())
}

/// The last subscript of each use. It fails if the tile is used in any other way than by element.
fn last_indices(tile: Variable<'_>) -> Result<Vec<Node<'_>>, String> {
    let subscripts = tile.dimensions().len();
    let mut found = Vec::new();
    for name in tile.uses() {
        let is_subscript = |outer: &Node| {
            outer.kind() == NodeKind::SubscriptExpression && outer.tokens().start == name.tokens().start
        };
        let element = name.ancestors().take_while(is_subscript).nth(subscripts - 1);
        let is_by_element = |user: Node| {
            user.kind() != NodeKind::PointerExpression || user.ancestors().nth(1).is_some_and(Node::is_atomic)
        };
        match element.filter(|element| element.user().is_some_and(is_by_element)) {
            Some(element) => found.extend(element.field(Field::Index)),
            None => return Err(format!("it is reached through a pointer, at {}", name.line())),
        }
    }
    Ok(found)
}

fn apply(mut launch: Launch, name: &str) -> Applied {
    let syntax = launch.syntax()?;
    let tile = syntax
        .local_variables()
        .into_iter()
        .find(|tile| tile.name() == name)
        .ok_or("the tile is not in this build")?;
    let size = tile.dimensions().last().and_then(|row| row.field(Field::Size)).ok_or("it has no size")?;
    let mut edits = Edits::new(&syntax);
    let indices = last_indices(tile)?;
    if tile.dimensions().len() > 1 {
        let binds_loosely = size.kind() == NodeKind::ConditionalExpression
            || !matches!(size.operator(), "" | "+" | "-" | "*" | "/");
        edits.insert_after(size.tokens().end - 1, if binds_loosely { ") + 1" } else { " + 1" });
        if binds_loosely {
            edits.insert_before(size.tokens().start, "(");
        }
    } else {
        let has_effect = |part: &Node| {
            matches!(part.kind(), NodeKind::AssignmentExpression | NodeKind::UpdateExpression)
                || part.is_atomic()
                || part.callee() != part.built_in()
        };
        if let Some(effect) = indices.iter().flat_map(|index| index.descendants()).find(has_effect) {
            return Err(format!("an index at {} may have a side effect", effect.line()).into());
        }
        let padded = syntax.fresh_name("PADDED");
        edits.insert_directive(
            tile.declaration.tokens_with_attributes().start,
            &format!("#define {padded}(index) ((index) + (index) / {BANKS})"),
        );
        for index in indices.into_iter().chain([size]) {
            edits.insert_before(index.tokens().start, format!("{padded}("));
            edits.insert_after(index.tokens().end - 1, ")");
        }
    }
    let row = size
        .constant()
        .filter(|&row| row > 0 && tile.dimensions().len() > 1)
        .map_or(BANKS.into(), i64::unsigned_abs);
    for (_, bytes) in launch.local_arrays.iter_mut().flatten().filter(|(array, _)| array == name) {
        bytes.0 += bytes.0 / row;
    }
    Ok(launch.with_source(edits.apply()?))
}
