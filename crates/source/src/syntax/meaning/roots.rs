//! Follows a pointer backwards, to the arguments and variables that it may point into.

use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Variable};
use std::collections::HashSet;

pub struct Roots<'a> {
    pub variables: Vec<Variable<'a>>,
    /// False if a pointer comes out of a struct or an integer, so that only a run can show where it leads.
    pub is_complete: bool,
    via: Option<Node<'a>>,
    pending: Vec<Node<'a>>,
    followed: HashSet<Variable<'a>>,
}

impl<'a> Roots<'a> {
    /// Finds the roots of an expression that gives a pointer or an image. With `via`, only that call of a helper counts.
    pub fn of_pointer(pointer: Node<'a>, via: Option<Node<'a>>) -> Self {
        Self::found_by(via, |roots| roots.pending.push(pointer))
    }

    /// Finds the roots of an expression that names an object.
    pub fn of_object(object: Node<'a>, via: Option<Node<'a>>) -> Self {
        Self::found_by(via, |roots| roots.object(object))
    }

    /// The one variable, if there can be no other.
    pub fn only(&self) -> Option<Variable<'a>> {
        self.variables.first().copied().filter(|_| self.is_complete && self.variables.len() == 1)
    }

    fn found_by(via: Option<Node<'a>>, start: impl FnOnce(&mut Self)) -> Self {
        let mut roots = Self {
            variables: Vec::new(),
            is_complete: true,
            via,
            pending: Vec::new(),
            followed: HashSet::new(),
        };
        start(&mut roots);
        while let Some(pointer) = roots.pending.pop() {
            roots.pointer(pointer.bare());
        }
        roots
    }

    fn add(&mut self, root: Variable<'a>) {
        if !self.variables.contains(&root) {
            self.variables.push(root);
        }
    }

    fn follow(&mut self, pointer: Option<Node<'a>>) {
        self.is_complete &= pointer.is_some();
        self.pending.extend(pointer);
    }

    fn object(&mut self, object: Node<'a>) {
        let object = object.bare();
        match (object.kind(), object.operator(), object.field(Field::Argument), object.variable()) {
            (_, _, _, Some(variable)) => self.add(variable),
            (NodeKind::FieldExpression, ".", Some(whole), _) => self.object(whole),
            (NodeKind::SubscriptExpression | NodeKind::PointerExpression | NodeKind::FieldExpression, ..) => {
                self.follow(object.pointer_operand())
            }
            _ => self.is_complete = false,
        }
    }

    fn pointer(&mut self, pointer: Node<'a>) {
        if pointer.value_type().is_array() {
            return self.object(pointer);
        }
        match (pointer.kind(), pointer.operator()) {
            (NodeKind::NumberLiteral, _) => {}
            (NodeKind::Identifier, _) => pointer.variable().into_iter().for_each(|each| self.variable(each)),
            (NodeKind::PointerExpression, "&") => pointer.children().for_each(|object| self.object(object)),
            (NodeKind::CastExpression, _) => self.follow(pointer.field(Field::Value)),
            (NodeKind::BinaryExpression | NodeKind::UpdateExpression | NodeKind::AssignmentExpression, _) => {
                self.follow(pointer.pointer_operand())
            }
            (NodeKind::CommaExpression, _) => self.follow(pointer.field(Field::Right)),
            (NodeKind::ConditionalExpression, _) => {
                self.follow(pointer.field(Field::Consequence));
                self.follow(pointer.field(Field::Alternative));
            }
            (NodeKind::CallExpression, _) if pointer.built_in().is_none() => {
                let helpers = pointer.syntax.definitions(pointer.callee().unwrap_or_default());
                let mut declared = helpers.into_iter().flat_map(Variable::declared_by);
                if declared.any(|helper| self.followed.insert(helper)) {
                    self.pending.extend(pointer.returned());
                }
            }
            _ => self.is_complete = false,
        }
    }

    fn variable(&mut self, variable: Variable<'a>) {
        if !self.followed.insert(variable) {
            return;
        }
        if variable.is_kernel_parameter() {
            self.add(variable);
        }
        self.is_complete &=
            variable.changes().iter().all(|change| change.kind() != NodeKind::PointerExpression);
        let via =
            self.via.filter(|_| variable.parameter_index().is_some() && !variable.is_kernel_parameter());
        let is_on_the_way = |source: &Node| {
            via.is_none_or(|call| call.contains(*source) || source.function() != call.function())
        };
        self.pending.extend(
            variable.sources().into_iter().filter(|source| source.is_reachable()).filter(is_on_the_way),
        );
    }
}
