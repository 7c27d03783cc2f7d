//! Declarations, and which of them a name means.

use super::tree::{Field, NodeKind};
use super::{Node, Syntax};
use model::qualifiers::AddressSpace;
use model::refusal::Refusal;
use std::collections::HashSet;
use std::ops::Range;

/// One thing that a declaration declares: a variable, parameter, member or typedef. A cast's type is one without a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable<'a> {
    pub declaration: Node<'a>,
    pub declarator: Node<'a>,
}

impl<'a> Variable<'a> {
    pub fn declared_by(declaration: Node<'a>) -> Vec<Self> {
        let declarators = declaration.children().filter(|child| child.is(Field::Declarator));
        declarators.map(|declarator| Self { declaration, declarator }).collect()
    }

    pub fn declared_among(nodes: impl Iterator<Item = Node<'a>>) -> impl Iterator<Item = Self> {
        nodes.filter(|node| node.kind() == NodeKind::Declaration).flat_map(Self::declared_by)
    }

    /// Its declarator's layers, from the outside in.
    pub(super) fn layers(self) -> impl Iterator<Item = Node<'a>> {
        std::iter::successors(Some(self.declarator), |node| {
            let is_in_parentheses = node.kind() == NodeKind::ParenthesizedDeclarator;
            if is_in_parentheses { node.children().last() } else { node.field(Field::Declarator) }
        })
    }

    pub fn name_node(self) -> Node<'a> {
        self.layers().last().unwrap_or(self.declarator)
    }

    pub fn name(self) -> &'a str {
        self.name_node().word()
    }

    /// The tokens of its type and qualifiers, which it shares with the others of its declaration.
    pub fn specifiers(self) -> Range<usize> {
        let first = self.declaration.field(Field::Declarator).unwrap_or(self.declarator);
        self.declaration.tokens().start..first.tokens().start
    }

    /// The tokens of its declaration, up to its initializer.
    pub fn tokens_without_value(self) -> Range<usize> {
        let end = self.initializer().map_or(self.declarator.tokens().end, |value| value.tokens().start);
        self.declaration.tokens().start..end
    }

    /// The position of a specifier, which may have `__` before it.
    pub fn specifier(self, word: &str) -> Option<usize> {
        let members = self.declaration.field(Field::Type).and_then(|name| name.field(Field::Body));
        let mut own =
            self.specifiers().filter(|token| members.is_none_or(|body| !body.tokens().contains(token)));
        own.find(|&token| self.declaration.syntax.word(token).trim_start_matches("__") == word)
    }

    pub fn space(self) -> Option<(AddressSpace, usize)> {
        let spaces =
            [AddressSpace::Global, AddressSpace::Constant, AddressSpace::Local, AddressSpace::Private];
        spaces.into_iter().find_map(|space| Some((space, self.specifier(space.into())?)))
    }

    pub fn typedef(self) -> Option<Self> {
        let name =
            self.declaration.field(Field::Type).filter(|name| name.kind() == NodeKind::TypeIdentifier)?;
        name.syntax.typedef_before(name.word(), name.tokens().start)
    }

    /// How many subscripts reach an element.
    pub fn levels(self) -> usize {
        let is_level =
            |node: &Node| matches!(node.kind(), NodeKind::PointerDeclarator | NodeKind::ArrayDeclarator);
        self.layers().filter(is_level).count() + self.typedef().map_or(0, Self::levels)
    }

    pub fn is_cast(self) -> bool {
        self.declaration.kind() == NodeKind::TypeDescriptor
    }

    pub fn has_star(self) -> bool {
        self.layers().any(|node| node.kind() == NodeKind::PointerDeclarator)
    }

    /// Its pairs of brackets, from the left.
    pub fn dimensions(self) -> Vec<Node<'a>> {
        let mut arrays: Vec<_> =
            self.layers().filter(|node| node.kind() == NodeKind::ArrayDeclarator).collect();
        arrays.reverse();
        arrays
    }

    /// The brackets of an array's rows: `[8]` for `a[4][8]`.
    pub fn row_brackets(self) -> String {
        match &self.dimensions()[..] {
            [first, .., last] => first.syntax.written(first.tokens().end..last.tokens().end),
            _ => String::new(),
        }
    }

    /// Its type's name, without qualifiers.
    pub fn type_name(self) -> String {
        self.declaration.field(Field::Type).map(Node::written).unwrap_or_default()
    }

    pub fn initializer(self) -> Option<Node<'a>> {
        self.declarator.field(Field::Value)
    }

    pub fn parameter_index(self) -> Option<usize> {
        let list = self.declaration.parent().filter(|list| list.kind() == NodeKind::ParameterList)?;
        list.children().position(|each| each == self.declaration)
    }

    pub fn is_kernel_parameter(self) -> bool {
        self.parameter_index().is_some()
            && self.declaration.function() == Some(self.declaration.syntax.kernel())
    }

    /// Where the kernel or its helpers name it.
    pub fn uses(self) -> Vec<Node<'a>> {
        let syntax = self.declarator.syntax;
        syntax.nodes(syntax.index.uses.get(&self.declarator.at)).filter(|name| name.is_reachable()).collect()
    }

    /// The expressions that change it after its declaration, or that take its address.
    pub fn changes(self) -> Vec<Node<'a>> {
        let change = |name: Node<'a>| {
            let user = name.user()?;
            let is_target =
                user.kind() == NodeKind::AssignmentExpression && user.field(Field::Left)?.contains(name);
            let is_address = user.kind() == NodeKind::PointerExpression && user.operator() == "&";
            (is_target || is_address || user.kind() == NodeKind::UpdateExpression).then_some(user)
        };
        self.uses().into_iter().filter_map(change).collect()
    }

    /// The expressions that it gets its value from: initializer, assignments, and callers' arguments.
    pub fn sources(self) -> Vec<Node<'a>> {
        let mut sources = Vec::from_iter(self.initializer());
        let assignments = self.changes().into_iter().filter(|change| change.operator() == "=");
        sources.extend(assignments.filter_map(|change| change.field(Field::Right)));
        if let Some((index, function)) = self.parameter_index().zip(self.declaration.function()) {
            let calls = function.syntax.calls_to(function.function_name());
            sources.extend(calls.filter_map(|call| call.arguments().get(index).copied()));
        }
        sources
    }
}

impl<'a> Node<'a> {
    pub fn variable(self) -> Option<Variable<'a>> {
        Some(self.syntax.variable(*self.syntax.index.meanings.get(&self.at)?))
    }

    pub fn cast_type(self) -> Option<Variable<'a>> {
        let declaration = self.field(Field::Type).filter(|_| self.kind() == NodeKind::CastExpression)?;
        Some(Variable {
            declaration,
            declarator: declaration.field(Field::Declarator).unwrap_or(declaration),
        })
    }

    /// These expressions and all that their values may be made from, through variables and parameters.
    pub fn ingredients(of: impl IntoIterator<Item = Self>) -> HashSet<Self> {
        let mut pending = Vec::from_iter(of);
        let mut found = HashSet::new();
        let mut followed = HashSet::new();
        while let Some(node) = pending.pop() {
            if found.insert(node) {
                pending.extend(node.children());
                let variable = node.variable().filter(|each| each.levels() == 0 && followed.insert(*each));
                pending.extend(variable.into_iter().flat_map(Variable::sources));
            }
        }
        found
    }
}

impl Syntax {
    pub(super) fn typedef_before(&self, name: &str, token: usize) -> Option<Variable<'_>> {
        let mut all =
            self.nodes(self.index.typedefs.get(name)).map(|declarator| self.variable(declarator.at));
        all.rfind(|typedef| typedef.declaration.tokens().end <= token)
    }

    /// The `__constant` arrays at program scope.
    pub fn constant_arrays(&self) -> Vec<Variable<'_>> {
        let is_array = |each: &Variable| !each.dimensions().is_empty() && !each.has_star();
        let all = Variable::declared_among(self.root().children());
        all.filter(|each| each.specifier("constant").is_some() && is_array(each)).collect()
    }

    /// The variables and arrays that the kernel keeps in `__local` memory.
    pub fn local_variables(&self) -> Vec<Variable<'_>> {
        let all = Variable::declared_among(self.kernel().body().descendants());
        all.filter(|each| each.declared_type().space == Some(AddressSpace::Local)).collect()
    }

    /// A parameter of the kernel, or else an array at program scope or in `__local` memory.
    pub fn table(&self, name: &str) -> Result<Variable<'_>, Refusal> {
        let mut all =
            itertools::chain!(self.kernel().parameters(), self.constant_arrays(), self.local_variables());
        all.find(|each| each.name() == name).ok_or_else(|| Refusal::NotInSource(name.to_string()))
    }
}
