//! What a value depends on.

use super::tree::{Field, NodeKind};
use super::{Node, Syntax, Variable};
use model::data_type::DataType;
use model::scalar::Scalar;
use std::collections::HashSet;

/// Built-in functions that do more than give a value, by how their names start.
const WITH_EFFECTS: [&str; 9] =
    ["atom", "vstore", "write_", "printf", "barrier", "work_group_", "sub_group_", "async_", "enqueue_"];

impl<'a> Variable<'a> {
    /// The expressions that change it or a part of it, or that take its address.
    pub fn changers(self) -> Vec<Node<'a>> {
        self.uses().into_iter().filter_map(Node::changer).collect()
    }

    /// The one value that it has wherever it is read: its initializer, or an assignment that comes before all reads.
    pub fn only_value(self) -> Option<Node<'a>> {
        if self.parameter_index().is_some() || self.declared_type().is_array() {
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

    /// Its type, or that of its elements, if that is a number or a vector.
    fn data_type(self) -> Option<DataType> {
        let named = std::iter::successors(Some(self), |variable| variable.typedef()).last()?;
        let name = named.declaration.field(Field::Type)?;
        let name = name.syntax.expanded(name.tokens());
        let name = match name.as_str() {
            "unsigned" => "uint",
            "size_t" => "ulong",
            name => name,
        };
        DataType::built_in(name).ok()
    }

    pub fn scalar(self) -> Option<Scalar> {
        self.data_type()?.scalar()
    }

    /// A struct counts as one word, and so does a type that this build leaves unknown. The driver knows better.
    pub fn element_bytes_at_least(self) -> u64 {
        self.data_type().map_or(4, |element| element.bytes as u64)
    }
}

impl<'a> Node<'a> {
    /// The dimension, if this is the work-item's global id, as a call or spelled out from its group's.
    pub fn global_id(self) -> Option<usize> {
        self.dimension_of("get_global_id").or(self.spelled_out_id())
    }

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

    /// Whether it is a call that may do more than give a value.
    pub fn is_call_with_effect(self) -> bool {
        let is_built_in_with_effect = |node: Self| {
            node.kind() == NodeKind::GnuAsmExpression
                || node
                    .built_in()
                    .is_some_and(|name| WITH_EFFECTS.iter().any(|start| name.starts_with(start)))
        };
        let stores = |node: Self| {
            node.operator() != "&" && node.target().is_some_and(|target| target.whole_variable().is_none())
        };
        is_built_in_with_effect(self)
            || self
                .syntax
                .called_by(self)
                .into_iter()
                .any(|node| is_built_in_with_effect(node) || stores(node))
    }

    /// Whether working it out twice would do anything twice.
    pub fn has_effect(self) -> bool {
        self.descendants()
            .any(|node| (node.target().is_some() && node.operator() != "&") || node.is_call_with_effect())
    }
}

impl Syntax {
    /// Every node of the helper that a call calls, and of all that this calls.
    pub fn called_by<'a>(&'a self, call: Node<'a>) -> Vec<Node<'a>> {
        let mut names = Vec::from_iter(call.callee());
        let mut seen = HashSet::new();
        let mut nodes = Vec::new();
        while let Some(name) = names.pop() {
            for helper in self.definitions(name).into_iter().filter(|helper| seen.insert(*helper)) {
                names.extend(helper.descendants().filter_map(Node::callee));
                nodes.extend(helper.body().descendants());
            }
        }
        nodes
    }
}

/// This is what some expressions are made from, leaving out constants, sizes and the kernel's arguments.
#[derive(Default)]
pub struct Dependence<'a> {
    /// The expressions that differ among the work-items of a group.
    pub ids: Vec<Node<'a>>,
    pub group_ids: Vec<Node<'a>>,
    /// The variables with [one value](Variable::only_value), which have been followed.
    pub steady: Vec<Variable<'a>>,
    pub changing: Vec<Variable<'a>>,
    /// Elements, and calls that read memory.
    pub loads: Vec<Node<'a>>,
}

impl<'a> Dependence<'a> {
    pub fn of(nodes: impl IntoIterator<Item = Node<'a>>) -> Self {
        let mut found = Self::default();
        let mut pending = Vec::from_iter(nodes);
        let mut seen = HashSet::new();
        while let Some(node) = pending.pop() {
            found.note_id(node);
            if node.spelled_out_id().is_some() || node.kind() == NodeKind::SizeofExpression {
                continue;
            }
            let called = node.syntax.called_by(node);
            called.iter().for_each(|&inner| found.note_id(inner));
            if reads(node) || called.into_iter().any(reads) {
                found.loads.push(node);
            }
            pending.extend(node.children());
            let is_named = |variable: &Variable<'a>| variable.name_node() != node && seen.insert(*variable);
            let Some(variable) = node.variable().filter(is_named) else { continue };
            if variable.declaration.function().is_none() {
                continue;
            } else if let Some(value) = variable.only_value() {
                found.steady.push(variable);
                pending.push(value);
            } else if !variable.is_kernel_parameter() || !variable.changers().is_empty() {
                found.changing.push(variable);
            }
        }
        found
    }

    fn note_id(&mut self, node: Node<'a>) {
        let is_own = |name: &str| name.starts_with("get_") && name.ends_with("_id") && name != "get_group_id";
        if node.spelled_out_id().is_some() || node.built_in().is_some_and(is_own) {
            self.ids.push(node);
        } else if node.built_in() == Some("get_group_id") {
            self.group_ids.push(node);
        }
    }

    /// Whether the value is the same for a whole work-group, from start to end.
    pub fn is_group_uniform(&self) -> bool {
        self.ids.is_empty() && self.changing.is_empty() && self.loads.is_empty()
    }

    /// Whether the value is the same for the whole launch.
    pub fn is_uniform(&self) -> bool {
        self.is_group_uniform() && self.group_ids.is_empty()
    }
}

fn reads(node: Node) -> bool {
    node.is_element()
        || node.built_in().is_some_and(|name| name.starts_with("vload") || name.starts_with("read_image"))
}
