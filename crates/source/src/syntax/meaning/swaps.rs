//! Finds the plain reads that only guess for a compare-and-swap, as an atomic add of floats has.

use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Syntax, Variable};
use std::collections::HashSet;

impl Node<'_> {
    pub(super) fn is_compare_and_swap(self) -> bool {
        matches!(self.built_in(), Some("atomic_cmpxchg" | "atom_cmpxchg"))
    }
}

impl Syntax {
    /// Each guess comes with the pointer that it goes through. A stale guess only makes the loop run again.
    pub fn guesses(&self) -> HashSet<(Node<'_>, Variable<'_>)> {
        let swaps = self
            .kernel_nodes()
            .filter(|call| call.is_compare_and_swap() && call.ancestors().any(Node::is_loop));
        swaps.flat_map(guesses_for).collect()
    }
}

fn guesses_for(swap: Node<'_>) -> Vec<(Node<'_>, Variable<'_>)> {
    let [target, expected, _] = swap.arguments()[..] else { return Vec::new() };
    // The pointer may be a cast copy of the one that is read through.
    let mut pointers = Vec::from_iter(pointer_in(target));
    pointers.extend(pointers.first().and_then(|pointer| pointer_in(pointer.initializer()?)));
    let mut found = Vec::new();
    let mut followed = HashSet::new();
    let mut pending = vec![expected];
    while let Some(value) = pending.pop().map(same_bits) {
        let is_read = value.kind() == NodeKind::SubscriptExpression
            || (value.kind() == NodeKind::PointerExpression && value.operator() == "*");
        if is_read {
            found.extend(
                pointer_in(value)
                    .filter(|pointer| pointers.contains(pointer))
                    .map(|pointer| (value, pointer)),
            );
        } else if let Some(variable) = value.variable().filter(|variable| followed.insert(*variable)) {
            pending.extend(variable.initializer());
            let targets = variable.uses().into_iter().filter_map(|name| {
                name.ancestors().find(|outer| outer.kind() != NodeKind::FieldExpression).zip(Some(name))
            });
            let assignments = targets
                .filter(|(user, name)| user.operator() == "=" && user.tokens().start == name.tokens().start);
            pending.extend(assignments.filter_map(|(assignment, _)| assignment.field(Field::Right)));
        }
    }
    found
}

fn pointer_in(expression: Node<'_>) -> Option<Variable<'_>> {
    expression.descendants().filter_map(Node::variable).find(|variable| variable.levels() > 0)
}

/// What a value is a copy of, through casts, `as_type` and the members of a union.
fn same_bits(value: Node<'_>) -> Node<'_> {
    let value = value.uncast();
    let inner = match value.built_in() {
        Some(name) if name.starts_with("as_") => value.arguments().pop(),
        _ => value.field(Field::Argument).filter(|_| value.operator() == "."),
    };
    inner.map_or(value, same_bits)
}
