//! Decides what rewrites require of a whole kernel.

use super::built_ins::BuiltIn;
use super::{Counted, Effects, Flow, Numeric};
use crate::preprocess::lexer::Span;
use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Syntax, Variable};
use itertools::Itertools;
use model::qualifiers::AddressSpace;
use model::refusal::Refusal;
use model::tuning::Requirement;
use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

/// These give another value once the code has moved.
const POSITIONS: [&str; 10] = [
    "__LINE__",
    "__FILE__",
    "__COUNTER__",
    "__func__",
    "__FUNCTION__",
    "__PRETTY_FUNCTION__",
    "__builtin_LINE",
    "__builtin_COLUMN",
    "__builtin_FILE",
    "__builtin_FUNCTION",
];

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
            Requirement::SteadyNames => {
                let defined = self.defined_within(self.kernel().body().tokens()).min();
                defined.map(|name| Refusal::MovesPastDefinition(name.into())).or_else(|| self.redefined())
            }
            Requirement::OneMeaning => self.redefined(),
            Requirement::OwnBuiltIns => self.macro_over_built_in(),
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
        let kernel = self.kernel();
        let mut variables = Variable::declared_among(kernel.body().descendants());
        let is_sized_by_variable = |array: Variable| {
            let sizes = array.dimensions().into_iter().filter_map(|brackets| brackets.field(Field::Size));
            sizes
                .flat_map(Node::descendants)
                .filter_map(Node::variable)
                .any(|it| it.declaration.function().is_some())
        };
        // A pointer can stand for an array only where that decays to one.
        let is_taken_whole = |array: Variable| {
            let has_address_taken = array.changes().iter().any(|change| change.operator() == "&");
            let is_typedef = array.typedef().is_some_and(|typedef| typedef.levels() > 0);
            has_address_taken || is_typedef || Flow::of(array).is_measured
        };
        let bound = variables.find(|&each| match each.declared_type().space {
            Some(AddressSpace::Local) => {
                (each.levels() > 0 && is_taken_whole(each))
                    || is_sized_by_variable(each)
                    || self.require_movable(each.declaration.tokens()).is_err()
            }
            _ => !each.is_private(),
        });
        let header = kernel.tokens_with_attributes().start..kernel.body().tokens().start;
        bound
            .map(|bound| Refusal::StaysInKernel(bound.name().to_string(), bound.declaration.line()))
            .or_else(|| self.require_movable(header).err())
    }

    /// Fails unless these tokens would mean the same anywhere in the kernel, and just after it.
    pub fn require_movable(&self, moved: Range<usize>) -> Result<(), Refusal> {
        let kernel = self.kernel().tokens();
        let own = self.root().children().map(Node::tokens).find(|tokens| tokens.contains(&moved.start));
        let own = own.unwrap_or(moved.clone());
        let defined: HashSet<&str> =
            self.defined_within(own.start.min(kernel.start)..own.end.max(kernel.end)).collect();
        let mut names =
            self.text.tokens[moved].iter().flat_map(|token| token.hidden.iter().chain([&token.text]));
        let unsteady = names.find(|name| defined.contains(&***name));
        unsteady.map_or(Ok(()), |name| Err(Refusal::MovesPastDefinition(name.to_string())))
    }

    /// The macros that are defined or undefined among these tokens, and the names that functions there give to types and
    /// enumerators.
    fn defined_within(&self, tokens: Range<usize>) -> impl Iterator<Item = &str> {
        let is_within = move |token: usize| tokens.start < token && token < tokens.end;
        let macros = self.text.macro_changes.iter().map(|(token, name)| (*token, &**name));
        let names = self.nodes(Some(&self.index.local_names)).map(|name| (name.tokens().start, name.word()));
        macros.chain(names).filter(move |(token, _)| is_within(*token)).map(|(_, name)| name)
    }

    /// A macro that the kernel or a helper uses and that is then defined again, or an enumerator of their own.
    fn redefined(&self) -> Option<Refusal> {
        let tokens = self.nodes(Some(&self.index.reachable)).flat_map(Node::tokens);
        let end = tokens.clone().max()?;
        let uses =
            tokens.flat_map(|token| self.text.tokens[token].hidden.iter().map(move |name| (name, token)));
        let uses = uses.into_grouping_map().minmax();
        let changes = self.text.macro_changes.iter().map(|(token, name)| (name, *token)).into_group_map();
        let is_redefined = |name: &&Rc<str>| {
            let Some((first, last)) = uses.get(name).and_then(|uses| uses.into_option()) else {
                return false;
            };
            let mut later = changes[name].iter().filter(|&&token| first < token && token <= end);
            later.next().is_some_and(|&token| token <= last) || later.next().is_some()
        };
        let of_macro = changes.keys().copied().filter(is_redefined).min().map(|name| &**name);
        let enumerator = self.kernel_nodes().find(|node| node.kind() == NodeKind::Enumerator);
        of_macro.or(enumerator.map(Node::word)).map(|name| Refusal::MovesPastDefinition(name.into()))
    }

    fn macro_over_built_in(&self) -> Option<Refusal> {
        let is_same_integer = |name: &str| {
            let Some(Span { file, bytes }) = self.text.definitions.get(name) else { return false };
            let words = self.source().files[*file].text[bytes.clone()].split_whitespace().collect_vec();
            Numeric::spelled(&words) == Numeric::named(name)
        };
        let is_needed = |name: &str| match name {
            "barrier" => true,
            "int" | "uint" | "long" | "ulong" | "size_t" => !is_same_integer(name),
            _ => name.starts_with("get_") && BuiltIn::named(name).is_some(),
        };
        let (_, name) = self.text.macro_changes.iter().find(|(_, name)| is_needed(name))?;
        Some(Refusal::NameTaken(name.to_string()))
    }

    /// Fails if a variable hides a built-in function that is called.
    pub fn require_visible_built_ins(&self) -> Result<(), Refusal> {
        let is_hidden = |call: &Node| {
            let variable = call.field(Field::Function).and_then(Node::variable);
            variable.is_some_and(|variable| variable.declaration.signature().is_none())
                && call.callee().and_then(BuiltIn::named).is_some()
        };
        let hidden = self.calls().find(is_hidden);
        hidden.map_or(Ok(()), |call| Err(Refusal::NameTaken(call.word().into())))
    }

    /// Fails if a word that a patch is about to write would be expanded, or would call the source's own function.
    pub fn require_free_name(&self, word: &str) -> Result<(), Refusal> {
        let is_macro = self.text.macro_changes.iter().any(|(_, name)| **name == *word);
        let is_function = self.headers(word).any(|header| header.kind() == NodeKind::FunctionDefinition);
        if is_macro || is_function { Err(Refusal::NameTaken(word.into())) } else { Ok(()) }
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
