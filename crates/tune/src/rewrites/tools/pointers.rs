//! Gives a pointer that the kernel moves by an offset a variable of its own, so that each name keeps one value.

use super::code;
use crate::launch::Launch;
use crate::rewrites::{Applied, Offer};
use model::qualifiers::AddressSpace;
use source::syntax::{Edits, Field, Node, NodeKind, Syntax, Variable};

const MOST_MOVES: usize = 16;

/// A statement of the kernel's outermost block that gives a pointer argument another value.
struct Move<'a> {
    pointer: Variable<'a>,
    change: Node<'a>,
    statement: Node<'a>,
}

fn last_move(syntax: &Syntax) -> Option<Move<'_>> {
    let statements =
        syntax.kernel().body().children().filter(|it| it.kind() == NodeKind::ExpressionStatement);
    let moves = statements.filter_map(|statement| {
        let change = statement.children().next().filter(|it| matches!(it.operator(), "=" | "+=" | "-="))?;
        let pointer = change.target()?.variable().filter(|it| it.is_kernel_parameter() && it.has_star())?;
        let space = pointer.declared_type().element()?.space;
        let is_plain = pointer.levels() == 1
            && matches!(space, Some(AddressSpace::Global | AddressSpace::Constant))
            && pointer.changers().iter().all(|other| other.operator() != "&")
            && statement.conditions().is_ok();
        is_plain.then_some(Move { pointer, change, statement })
    });
    moves.last()
}

pub fn has_moves(syntax: &Syntax) -> bool {
    last_move(syntax).is_some()
}

impl Offer {
    /// Gives an offer that first settles the pointers which the kernel moves. If it edits nothing else, they stay.
    pub fn with_settled_pointers(self) -> Self {
        let Self { step, apply } = self;
        let apply = move |launch: Launch| {
            let source = launch.source.clone();
            let settled = settle(launch)?;
            let key = settled.program_key();
            let after = apply(settled)?;
            Ok(if after.program_key() == key { after.with_source(source) } else { after })
        };
        Self { step, apply: Box::new(apply) }
    }
}

/// Turns `a += n;` into `float *a_moved = a + n;`.
pub fn settle(mut launch: Launch) -> Applied {
    for _ in 0..MOST_MOVES {
        let syntax = launch.syntax()?;
        let Some(Move { pointer, change, statement }) = last_move(&syntax) else { break };
        let Some(value) = change.field(Field::Right) else { break };
        let name = syntax.fresh_name(&format!("{}_moved", pointer.name()));
        let value = match change.operator().trim_end_matches('=') {
            "" => value.written(),
            sign => format!("{} {sign} {}", pointer.name(), value.as_operand()),
        };
        let mut edits = Edits::new(&syntax);
        let declaration = format!("{} *{name} = {value};", syntax.written(pointer.specifiers()));
        code::replace(&mut edits, statement, vec![declaration]);
        for later in pointer.uses().into_iter().filter(|it| it.tokens().start >= statement.tokens().end) {
            edits.replace(later.tokens(), &name);
        }
        launch = launch.with_source(edits.apply()?);
    }
    Ok(launch)
}
