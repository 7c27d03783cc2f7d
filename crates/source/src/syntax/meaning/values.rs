//! Which variables keep their value, and what an expression names.

use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Variable};

impl<'a> Variable<'a> {
    /// The expressions that change it or a part of it, or that take its address.
    pub fn changers(self) -> Vec<Node<'a>> {
        self.uses()
            .into_iter()
            .filter_map(|name| name.changer().or_else(|| name.changer_of_array_member()))
            .collect()
    }

    /// The one value that it has wherever it is read: its initializer, or an assignment that comes before all reads.
    pub fn only_value(self) -> Option<Node<'a>> {
        if self.parameter_index().is_some() || self.declared_type().is_array() || self.is_shared() {
            return None;
        }
        match (self.initializer(), &self.changers()[..]) {
            (Some(value), []) => self.uses().into_iter().all(|name| !value.contains(name)).then_some(value),
            (None, &[change]) if change.operator() == "=" => {
                let target = change.field(Field::Left).filter(|left| left.variable().is_some())?;
                let statement = change.parent().filter(|it| it.kind() == NodeKind::ExpressionStatement)?;
                let block = statement.parent().filter(|it| it.kind() == NodeKind::CompoundStatement)?;
                let is_later =
                    |name: Node| block.contains(name) && name.tokens().start >= statement.tokens().end;
                self.uses()
                    .into_iter()
                    .all(|name| name == target || is_later(name))
                    .then(|| change.field(Field::Right))?
            }
            _ => None,
        }
    }
}

impl<'a> Node<'a> {
    /// Whether it names an object in memory, and is not just on the way to an address.
    pub fn is_element(self) -> bool {
        let goes_through_pointer = match (self.kind(), self.operator()) {
            (NodeKind::SubscriptExpression, _) => self.pointer_operand().is_some(),
            (NodeKind::PointerExpression, "*") | (NodeKind::FieldExpression, "->") => true,
            _ => false,
        };
        goes_through_pointer
            && !self.value_type().is_array()
            && self.changer().is_none_or(|change| change.operator() != "&")
    }

    /// What an assignment, `++`, `--` or `&` is applied to.
    pub fn target(self) -> Option<Self> {
        match (self.kind(), self.operator()) {
            (NodeKind::AssignmentExpression, _) => self.field(Field::Left),
            (NodeKind::UpdateExpression, _) | (NodeKind::PointerExpression, "&") => self.children().next(),
            _ => None,
        }
        .map(Self::bare)
    }

    /// The variable that an object is, or is a member or a component of. `None` for what a pointer leads to.
    pub fn whole_variable(self) -> Option<Variable<'a>> {
        let object = self.bare();
        let whole = object.field(Field::Argument);
        match (object.kind(), whole) {
            (NodeKind::FieldExpression, Some(whole)) if object.operator() == "." => whole.whole_variable(),
            (NodeKind::SubscriptExpression, Some(whole)) if whole.value_type().is_array() => {
                whole.whole_variable()
            }
            _ => object.variable(),
        }
    }

    /// If this names a struct, gives what changes an element of an array in it, or takes that array for a pointer.
    fn changer_of_array_member(self) -> Option<Self> {
        let is_path = |outer: &Self| {
            outer.tokens().start <= self.tokens().start
                && (outer.operator() == "."
                    || matches!(
                        outer.kind(),
                        NodeKind::ParenthesizedExpression | NodeKind::SubscriptExpression
                    ))
                && outer.whole_variable() == self.variable()
        };
        let path = self.ancestors().take_while(is_path).last()?;
        let may_be_array =
            path.value_type().is_array() || (self.value_type().is_unknown() && path.operator() == ".");
        path.changer().or(may_be_array.then_some(path)).filter(|_| !self.value_type().is_array())
    }

    /// Whether both are written alike, and name the same variables.
    pub fn is_same(self, other: Self) -> bool {
        let [one, other] = [self, other].map(Node::bare);
        let text = |node: Self| node.syntax.expanded(node.tokens()).replace(' ', "");
        let variables = |node: Self| node.descendants().filter_map(Node::variable);
        one.kind() == other.kind() && text(one) == text(other) && variables(one).eq(variables(other))
    }
}
