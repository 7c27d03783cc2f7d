//! Whether a value is the same for a launch or for a group.

use super::Effects;
use crate::syntax::tree::NodeKind;
use crate::syntax::{Node, Variable};
use std::collections::HashSet;

/// This is what some expressions are made from, leaving out constants, sizes and the kernel's arguments.
#[derive(Default)]
pub struct Dependence<'a> {
    /// What may differ among the work-items of a group: their ids, and the results of atomics and of unknown functions.
    pub varying: Vec<Node<'a>>,
    pub group_ids: Vec<Node<'a>>,
    /// The variables with [one value](Variable::only_value), which have been followed.
    pub steady: Vec<Variable<'a>>,
    pub changing: Vec<Variable<'a>>,
    /// Elements, shared variables, and calls that read memory.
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
            node.syntax.called_by(node).into_iter().for_each(|inner| found.note_id(inner));
            if node.is_element() || node.effects_with_helpers().contains(Effects::LOADS) {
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
        let is_call = matches!(node.kind(), NodeKind::CallExpression | NodeKind::GnuAsmExpression);
        let effects = if is_call { node.own_effects() } else { Effects::empty() };
        if node.spelled_out_id().is_some() || effects.contains(Effects::VARIES) {
            self.varying.push(node);
        } else if effects.contains(Effects::BY_GROUP) {
            self.group_ids.push(node);
        }
    }

    /// Whether a work-item gets the same value from start to end.
    pub fn is_steady(&self) -> bool {
        self.changing.is_empty() && self.loads.is_empty()
    }

    /// Whether the value is the same for the whole launch, from start to end.
    pub fn is_uniform(&self) -> bool {
        self.is_steady() && self.varying.is_empty() && self.group_ids.is_empty()
    }
}
