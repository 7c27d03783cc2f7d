//! What evaluating a piece of code can do.

use super::Roots;
use super::built_ins::{BuiltIn, Effects};
use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Syntax, Variable};
use itertools::Itertools;
use model::qualifiers::AddressSpace;
use std::collections::{HashMap, HashSet};

impl<'a> Node<'a> {
    /// What the node itself does, leaving out its operands and the body of any helper that it calls.
    pub fn own_effects(self) -> Effects {
        let loads = |is_load: bool| {
            let is_only_stored =
                || self.changer().is_some_and(|change| matches!(change.operator(), "=" | "&"));
            if is_load && !is_only_stored() { Effects::LOADS } else { Effects::empty() }
        };
        match self.kind() {
            NodeKind::GnuAsmExpression => Effects::UNKNOWN,
            NodeKind::CallExpression => self.effects_of_call(),
            NodeKind::AssignmentExpression | NodeKind::UpdateExpression => {
                let variable = self.target().and_then(Node::whole_variable);
                if variable.is_some_and(Variable::is_private) { Effects::ASSIGNS } else { Effects::STORES }
            }
            NodeKind::Identifier => loads(self.variable().is_some_and(|variable| {
                variable.name_node() != self && variable.is_shared() && !variable.declared_type().is_array()
            })),
            _ => loads(self.may_be_element()),
        }
    }

    fn effects_of_call(self) -> Effects {
        let Some(name) = self.built_in() else {
            return if self.callee().is_some() { Effects::empty() } else { Effects::UNKNOWN };
        };
        let effects = BuiltIn::named(name).map_or(Effects::UNKNOWN, |known| known.effects);
        let is_into_variable = || {
            let address = self.arguments().pop().map(Node::bare).filter(|last| last.operator() == "&");
            address.and_then(|it| it.target()?.whole_variable()).is_some_and(Variable::is_private)
        };
        if effects.contains(Effects::SECOND_RESULT) && is_into_variable() {
            return Effects::ASSIGNS | Effects::SECOND_RESULT;
        }
        let is_within_group = name.ends_with("_explicit") && self.has_scope_within_group();
        if is_within_group { effects | Effects::LANES } else { effects }
    }

    /// On global memory, such an atomic is right only while the work-items that share its element share a group.
    fn has_scope_within_group(self) -> bool {
        let [pointer, .., last] = self.arguments()[..] else { return false };
        let last = self.syntax.expanded(last.bare().tokens());
        let spans_groups = ["memory_order_", "memory_scope_device", "memory_scope_all_"];
        let space = pointer.value_type().element().and_then(|element| element.space);
        space != Some(AddressSpace::Local) && !spans_groups.iter().any(|start| last.starts_with(start))
    }

    /// Unlike [`Self::is_element`], it holds where the type is not known.
    fn may_be_element(self) -> bool {
        let is_access = matches!(
            (self.kind(), self.operator()),
            (NodeKind::SubscriptExpression, _)
                | (NodeKind::PointerExpression, "*")
                | (NodeKind::FieldExpression, "->")
        );
        is_access
            && self.field(Field::Argument).is_none_or(|whole| whole.number().is_none())
            && !self.value_type().is_array()
    }

    /// What the node does with the helper that it calls, if it calls one.
    pub fn effects_with_helpers(self) -> Effects {
        match self.callee().filter(|_| self.built_in().is_none()) {
            Some(helper) => self.syntax.helper_effects.get(helper).copied().unwrap_or(Effects::UNKNOWN),
            None => self.own_effects(),
        }
    }

    /// All that evaluating it can do.
    pub fn effects(self) -> Effects {
        self.descendants().map(Node::effects_with_helpers).collect()
    }

    /// Whether it is a call that may do more than give a value and set the variables whose addresses it is given.
    pub fn is_call_with_effect(self) -> bool {
        matches!(self.kind(), NodeKind::CallExpression | NodeKind::GnuAsmExpression)
            && self.effects_with_helpers().intersects(Effects::LASTING - Effects::ASSIGNS)
    }

    /// The private variables that a call of a helper may set through pointers. `None` if it may do more than that.
    pub fn variables_set_by_call(self) -> Option<Vec<Variable<'a>>> {
        self.callee().filter(|_| self.built_in().is_none())?;
        let mut variables = Vec::new();
        for inner in self.syntax.called_by(self) {
            if inner.own_effects().intersects(Effects::LASTING - Effects::ASSIGNS) {
                let roots = Roots::of_object(inner.target()?, Some(self));
                let is_own = |root: &Variable| root.is_private() && !root.is_kernel_parameter();
                (roots.is_complete && roots.variables.iter().all(is_own)).then_some(())?;
                variables.extend(roots.variables);
            }
        }
        Some(variables)
    }

    /// Whether working it out twice would do anything twice.
    pub fn has_effect(self) -> bool {
        self.effects().intersects(Effects::LASTING)
    }

    /// Whether it calls one of OpenCL's atomic functions.
    pub fn is_atomic(self) -> bool {
        self.kind() == NodeKind::CallExpression && self.own_effects().contains(Effects::ATOMIC)
    }
}

impl Syntax {
    /// A helper's own variables are nothing to its caller.
    pub(in crate::syntax) fn effects_of_helpers(&self) -> HashMap<String, Effects> {
        let calls = self.calls().filter(|call| call.built_in().is_none()).unique_by(|call| call.callee());
        let of_call = |call: Node| {
            let all: Effects = self.called_by(call).into_iter().map(Node::own_effects).collect();
            Some((call.callee()?.into(), all - Effects::ASSIGNS - Effects::ATOMIC - Effects::SECOND_RESULT))
        };
        calls.filter_map(of_call).collect()
    }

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

    /// The calls, and any assembly, that the kernel and its helpers have.
    pub(super) fn calls(&self) -> impl Iterator<Item = Node<'_>> {
        self.kernel_nodes()
            .filter(|node| matches!(node.kind(), NodeKind::CallExpression | NodeKind::GnuAsmExpression))
    }

    /// Whether a work-item may rely on seeing what another has stored.
    pub fn synchronizes(&self) -> bool {
        self.calls()
            .any(|call| call.own_effects().contains(Effects::FENCE) || (call.is_atomic() && call.is_used()))
    }

    /// How many `if` statements have a barrier within them, or within a helper that they call.
    pub fn branches_around_barriers(&self) -> usize {
        let waits = self.calls().filter(|call| call.effects_with_helpers().contains(Effects::BARRIER));
        let around = waits.flat_map(Node::ancestors).filter(|outer| outer.kind() == NodeKind::IfStatement);
        around.collect::<HashSet<_>>().len()
    }
}
