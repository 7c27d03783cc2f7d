//! Decides what rewrites require of a whole kernel.

use super::{Counted, Effects, Flow};
use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Syntax, Variable};
use model::qualifiers::AddressSpace;
use model::refusal::Refusal;
use model::tuning::Requirement;

/// These give another value once the code has moved.
const POSITIONS: [&str; 5] = ["__LINE__", "__FILE__", "__COUNTER__", "__func__", "__FUNCTION__"];

impl Syntax {
    pub fn require(&self, requirement: Requirement) -> Result<(), Refusal> {
        let obstacle = match requirement {
            Requirement::NoCaller => self.caller(),
            Requirement::ConstantDimensions => self.work_item_calls().err(),
            Requirement::NoLanes => self.user_of_lanes(),
            Requirement::NoWaiting => self.waiting_loop().map(|waiting| Refusal::Waits(waiting.line())),
            Requirement::AnyGroupSize => self.requires_group_size().then_some(Refusal::RequiredGroup),
            Requirement::IndependentItems => {
                let parts = [Requirement::NoWaiting, Requirement::AnyGroupSize];
                let other = || parts.into_iter().find_map(|part| self.require(part).err());
                self.user_of_lanes().or_else(|| self.user_of_group()).or_else(other)
            }
            Requirement::MovableBody => self.bound_to_kernel(),
            Requirement::SteadyMacros => self.changed_macro(),
            Requirement::NoPositions => self.user_of_position(),
        };
        obstacle.map_or(Ok(()), Err)
    }

    fn caller(&self) -> Option<Refusal> {
        let call = self.calls_to(&self.kernel).next()?;
        let caller = call.function().map_or("", Node::function_name);
        Some(Refusal::KernelIsCalled(caller.to_string(), self.kernel.to_string(), call.line()))
    }

    fn user_of_lanes(&self) -> Option<Refusal> {
        let user = self.calls().find(|call| call.own_effects().contains(Effects::LANES))?;
        Some(Refusal::UsesLanes(user.word().to_string(), user.line()))
    }

    fn user_of_group(&self) -> Option<Refusal> {
        let depends = |node: &Node| match node.kind() {
            NodeKind::CallExpression => {
                node.own_effects().contains(Effects::GROUP) && !node.is_within_spelled_out_id()
            }
            NodeKind::Declaration | NodeKind::ParameterDeclaration => Variable::declared_by(*node)
                .into_iter()
                .any(|each| each.declared_type().innermost().space == Some(AddressSpace::Local)),
            _ => false,
        };
        let user = self.kernel_nodes().find(depends)?;
        Some(Refusal::DependsOnGroup(user.callee().unwrap_or("__local").to_string(), user.line()))
    }

    /// A loop that goes on until another work-item has stored something. One that retries a compare-and-swap waits for none.
    fn waiting_loop(&self) -> Option<Node<'_>> {
        let only_looks = |node: &Node| match node.is_atomic() {
            true => {
                node.word().starts_with("atomic_load") || node.arguments().pop().is_some_and(Node::is_zero)
            }
            false => node.is_element() && node.value_type().is_volatile,
        };
        let waits = |each: &Node| {
            let tests =
                each.body().exits().flat_map(|exit| exit.ancestors().take_while(|outer| outer != each));
            let deciders = tests.chain([*each]).filter_map(|outer| outer.field(Field::Condition));
            let parts = Node::ingredients(deciders);
            let parts =
                Vec::from_iter(parts.iter().flat_map(|&part| [vec![part], self.called_by(part)].concat()));
            parts.iter().any(only_looks) && !parts.iter().any(|part| part.is_compare_and_swap())
        };
        let open = |node: &Node| {
            node.is_loop() && node.field(Field::Update).is_none() && Counted::of(*node).is_none()
        };
        self.kernel_nodes().filter(open).find(waits)
    }

    /// Something that only a kernel may have, and that cannot be passed to a helper.
    fn bound_to_kernel(&self) -> Option<Refusal> {
        let mut variables = Variable::declared_among(self.kernel().body().descendants());
        let bound = variables.find(|&each| match each.declared_type().space {
            Some(AddressSpace::Local) => each.levels() > 0 && Flow::of(each).is_measured,
            _ => !each.is_private(),
        })?;
        Some(Refusal::StaysInKernel(bound.name().to_string(), bound.declaration.line()))
    }

    fn changed_macro(&self) -> Option<Refusal> {
        let body = self.kernel().body().tokens();
        let (_, name) =
            self.text.macro_changes.iter().find(|(token, _)| (body.start + 1..body.end).contains(token))?;
        Some(Refusal::MacroInKernel(name.to_string()))
    }

    fn user_of_position(&self) -> Option<Refusal> {
        self.text
            .tokens
            .iter()
            .find(|token| token.text.starts_with("__") && POSITIONS.contains(&&*token.text))?;
        let outside = self.root().children().filter(|node| node.kind() != NodeKind::FunctionDefinition);
        let mut nodes = self.kernel_nodes().chain(outside.flat_map(Node::descendants));
        let user =
            nodes.find(|node| node.kind() == NodeKind::Identifier && POSITIONS.contains(&node.word()))?;
        Some(Refusal::UsesPosition(user.word().to_string(), user.line()))
    }
}
