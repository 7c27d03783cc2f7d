//! Follows a pointer through arithmetic, variables, casts and helpers, to all that is done with it.

use super::{Effects, Shape};
use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Variable};
use itertools::Itertools;
use model::refusal::Refusal;
use model::scalar::{Kind, Scalar};
use std::collections::HashSet;

pub struct Flow<'a> {
    pub root: Variable<'a>,
    /// The other variables, helpers' parameters and casts that carry the pointer, and so state its address space.
    pub carriers: Vec<Variable<'a>>,
    pub calls: Vec<Node<'a>>,
    pub reads: Vec<Node<'a>>,
    pub writes: Vec<Node<'a>>,
    /// Where it goes out of sight, as into a struct or an integer.
    pub lost: Option<Node<'a>>,
    /// Where it is compared with null.
    pub tested: Option<Node<'a>>,
    /// Whether `sizeof` is taken of the whole.
    pub is_measured: bool,
    /// Every expression whose value is the pointer.
    values: HashSet<Node<'a>>,
    followed: HashSet<Variable<'a>>,
    pending: Vec<Variable<'a>>,
    is_update: fn(Node) -> bool,
}

fn is_copy(function: &str) -> bool {
    function.starts_with("async_work_group_")
}

fn is_null(pointer: Node) -> bool {
    pointer.uncast().constant() == Some(0) || pointer.word() == "NULL"
}

impl<'a> Flow<'a> {
    pub fn of(root: Variable<'a>) -> Self {
        Self::up_to(root, |_| false)
    }

    /// Takes the calls of some helpers for updates of one element, and does not follow the pointer into them.
    pub fn up_to(root: Variable<'a>, is_update: fn(Node) -> bool) -> Self {
        let mut flow = Self {
            root,
            carriers: Vec::new(),
            calls: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            lost: None,
            tested: None,
            is_measured: false,
            values: HashSet::new(),
            followed: HashSet::from([root]),
            pending: vec![root],
            is_update,
        };
        while let Some(variable) = flow.pending.pop() {
            variable.uses().into_iter().for_each(|name| flow.pointer(name));
        }
        flow
    }

    /// Whether a variable is the root, or may hold its pointer.
    pub fn passes_through(&self, variable: Variable<'a>) -> bool {
        self.followed.contains(&variable)
    }

    pub fn may_be_written(&self) -> bool {
        self.require_read_only().is_err()
    }

    /// The one type of float as which all accesses take it, if there is one.
    pub fn only_float(&self) -> Option<Scalar> {
        let taken_as = |access: &Node| {
            let pointer = access.arguments().into_iter().find_map(|argument| argument.value_type().element());
            Some(pointer.unwrap_or_else(|| access.value_type()).number()?.scalar)
        };
        let scalar = self.reads.iter().chain(&self.writes).map(taken_as).all_equal_value().ok()??;
        (self.lost.is_none() && scalar.kind == Kind::Float).then_some(scalar)
    }

    /// Whether each store goes to a place that an atomic has handed out, so that the elements come in any order.
    pub fn is_appended_to(&self) -> bool {
        let is_appended = |write: &Node| {
            let address = if write.callee().is_some() { write.arguments() } else { write.address_parts() };
            !write.is_atomic() && Node::ingredients(address).iter().any(|part| part.is_atomic())
        };
        self.lost.is_none() && !self.writes.is_empty() && self.writes.iter().all(is_appended)
    }

    pub fn is_only_updated_atomically(&self) -> bool {
        self.lost.is_none() && !self.writes.is_empty() && self.writes.iter().all(|write| write.is_atomic())
    }

    pub fn may_be_read(&self) -> bool {
        !self.reads.is_empty() || self.lost.is_some()
    }

    pub fn require_read_only(&self) -> Result<(), Refusal> {
        match (self.writes.first(), self.lost) {
            (Some(write), _) => Err(Refusal::MayBeWritten(write.line())),
            (_, Some(lost)) => Err(Refusal::LostAndMayBeWritten(lost.line())),
            _ => Ok(()),
        }
    }

    /// Fails if something that carries the pointer may also carry another, or if it is compared with one, which a change to it would affect.
    pub fn require_unmixed(&self) -> Result<(), Refusal> {
        let is_own = |node: &Node| {
            let has_space = node.value_type().element().is_some_and(|element| element.space.is_some());
            self.values.contains(node) || (is_null(*node) && !has_space)
        };
        let beside = self.values.iter().filter_map(|value| value.parent());
        let compared = beside
            .filter(|user| {
                user.kind() == NodeKind::BinaryExpression && !matches!(user.operator(), "&&" | "||")
            })
            .flat_map(Node::children)
            .filter(|operand| operand.value_type().element().is_some());
        let choices = self
            .values
            .iter()
            .flat_map(|value| [value.field(Field::Consequence), value.field(Field::Alternative)]);
        let variables = self.carriers.iter().filter(|carrier| !carrier.is_cast()).chain([&self.root]);
        let stored = variables
            .filter(|each| each.declaration.function().is_some() && !each.declared_type().is_array())
            .flat_map(|each| each.sources());
        let other = choices
            .flatten()
            .chain(stored)
            .chain(compared)
            .filter(|node| !is_own(node))
            .min_by_key(|node| node.at);
        other.map_or(Ok(()), |other| Err(Refusal::MixedPointers(other.line())))
    }

    /// Fails if it goes out of sight, to a function that takes only one address space, or to overloads that differ.
    pub fn require_any_space(&self) -> Result<(), Refusal> {
        let depends_on_space = |call: &Node| {
            let syntax = call.syntax;
            let name = call.callee().unwrap_or_default();
            let mut bodies =
                syntax.definitions(name).into_iter().map(|each| syntax.expanded(each.body().tokens()));
            name == "prefetch" || is_copy(name) || !bodies.all_equal()
        };
        let lists = self.values.iter().filter_map(|value| value.parent());
        let calls = lists.filter(|list| list.kind() == NodeKind::ArgumentList).filter_map(Node::parent);
        match (self.lost, calls.filter(depends_on_space).min_by_key(|call| call.at)) {
            (Some(lost), _) => Err(Refusal::PointerLost(lost.line())),
            (_, Some(call)) => Err(Refusal::NeedsItsSpace(call.word().into(), call.line())),
            _ => Ok(()),
        }
    }

    fn variable(&mut self, variable: Variable<'a>, is_carrier: bool) {
        if self.followed.insert(variable) {
            self.carriers.extend(is_carrier.then_some(variable));
            self.pending.push(variable);
        }
    }

    fn lose(&mut self, node: Node<'a>) {
        self.lost.get_or_insert(node);
    }

    /// `node` points into the table.
    fn pointer(&mut self, node: Node<'a>) {
        let Some(user) = node.parent().filter(|_| self.values.insert(node)) else { return };
        let is_compared = matches!(user.operator(), "==" | "!=") && user.children().any(is_null);
        if is_compared || node.is(Field::Condition) || matches!(user.operator(), "!" | "&&" | "||") {
            self.tested.get_or_insert(user);
        }
        match (user.kind(), user.operator()) {
            (NodeKind::BinaryExpression, "-") if user.is_integer() => {}
            (NodeKind::ParenthesizedExpression | NodeKind::UpdateExpression, _)
            | (NodeKind::BinaryExpression, "+" | "-") => self.pointer(user),
            (NodeKind::ConditionalExpression, _) if !node.is(Field::Condition) => self.pointer(user),
            (NodeKind::CommaExpression, _) if node.is(Field::Right) => self.pointer(user),
            (NodeKind::SubscriptExpression | NodeKind::FieldExpression, _)
            | (NodeKind::PointerExpression, "*") => self.element(user),
            (NodeKind::CastExpression, _) => self.cast(user),
            (NodeKind::AssignmentExpression, _) if node.is(Field::Left) => self.pointer(user),
            (NodeKind::AssignmentExpression, _) => {
                self.store(user.field(Field::Left).and_then(|left| left.bare().variable()), user)
            }
            (NodeKind::InitDeclarator, _) => {
                self.store(user.parent().map(|declaration| Variable { declaration, declarator: user }), user)
            }
            (NodeKind::ArgumentList, _) => self.argument(node, user),
            (NodeKind::SizeofExpression, _) => self.is_measured |= node.bare().kind() == NodeKind::Identifier,
            (
                NodeKind::BinaryExpression
                | NodeKind::UnaryExpression
                | NodeKind::ConditionalExpression
                | NodeKind::IfStatement,
                _,
            ) => {}
            (
                NodeKind::CommaExpression
                | NodeKind::ExpressionStatement
                | NodeKind::ForStatement
                | NodeKind::WhileStatement,
                _,
            ) => {}
            _ => self.lose(user),
        }
    }

    fn store(&mut self, target: Option<Variable<'a>>, user: Node<'a>) {
        match target.filter(|target| target.declared_type().element().is_some()) {
            Some(target) => self.variable(target, true),
            None => self.lose(user),
        }
    }

    fn cast(&mut self, cast: Node<'a>) {
        let Some(named) = cast.cast_type() else { return };
        match named.declared_type().shape {
            Shape::Void => {}
            Shape::Pointer(_) => {
                self.carriers.push(named);
                self.followed.insert(named);
                self.pointer(cast);
            }
            _ => self.lose(cast),
        }
    }

    fn argument(&mut self, node: Node<'a>, list: Node<'a>) {
        let Some((call, name)) = list.parent().and_then(|call| Some((call, call.callee()?))) else {
            return self.lose(node);
        };
        let index = list.children().position(|each| each == node).unwrap_or(0);
        let effects = call.own_effects();
        let is_copy = is_copy(name) && effects != Effects::UNKNOWN;
        match &node.syntax.definitions(name)[..] {
            [] if effects == Effects::LOADS || effects.is_empty() || (is_copy && index == 1) => {
                self.reads.push(call)
            }
            [] if effects == Effects::STORES || is_copy => self.writes.push(call),
            _ if call.is_atomic() || (self.is_update)(call) => {
                self.reads.push(call);
                self.writes.push(call);
            }
            [] => self.lose(call),
            [helper] => {
                self.calls.push(call);
                self.store(helper.parameters().get(index).copied(), call);
            }
            // The compiler picks among overloads by the pointer's type, so they stay as they are.
            overloads => overloads
                .iter()
                .filter_map(|each| each.parameters().get(index).copied())
                .for_each(|each| self.variable(each, false)),
        }
    }

    /// `node` is an element of the table, a part of one, or an array of them.
    fn element(&mut self, node: Node<'a>) {
        let Some(user) = node.parent() else { return };
        let own = node.value_type();
        // A member of a struct that is not known may be an array, and so give a pointer.
        let is_component = |name: Node| name.word().len() == 1 && "xyzw".contains(name.word());
        let may_be_array =
            own.is_unknown() && node.field(Field::Member).is_some_and(|name| !is_component(name));
        match (user.kind(), user.operator()) {
            (NodeKind::PointerExpression, "&") => self.pointer(user),
            (NodeKind::FieldExpression, ".") | (NodeKind::ParenthesizedExpression, _) => self.element(user),
            (NodeKind::AssignmentExpression, operator) if node.is(Field::Left) => {
                self.writes.push(node);
                self.reads.extend((operator != "=").then_some(node));
            }
            (NodeKind::UpdateExpression, _) => {
                self.writes.push(node);
                self.reads.push(node);
            }
            _ if own.is_array() => {
                self.reads.extend((node.kind() == NodeKind::FieldExpression).then_some(node));
                self.pointer(node);
            }
            (NodeKind::SubscriptExpression, _) if node.is(Field::Argument) && own.element().is_none() => {
                self.element(user)
            }
            (NodeKind::SizeofExpression, _) => {}
            _ if may_be_array => self.lose(node),
            _ => self.reads.push(node),
        }
    }
}
