//! Functions, and who calls whom.

use super::tree::{Field, NodeKind};
use super::{Node, Syntax, Variable};

impl Syntax {
    pub fn kernel(&self) -> Node<'_> {
        self.node(self.index.reachable[0])
    }

    /// There are several for an overloaded name, and none for a built-in function.
    pub fn definitions(&self, name: &str) -> Vec<Node<'_>> {
        self.headers(name).filter(|header| header.kind() == NodeKind::FunctionDefinition).collect()
    }

    /// A function's definition and its prototypes.
    pub fn headers(&self, name: &str) -> impl Iterator<Item = Node<'_>> + use<'_> {
        self.nodes(self.index.headers.get(name))
    }

    pub fn kernel_nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.nodes(Some(&self.index.reachable)).flat_map(Node::descendants)
    }

    /// Searches the whole source, other kernels included.
    pub fn calls_to(&self, name: &str) -> impl Iterator<Item = Node<'_>> + use<'_> {
        self.nodes(self.index.calls.get(name))
    }
}

impl<'a> Node<'a> {
    /// The name that a call calls.
    pub fn callee(self) -> Option<&'a str> {
        self.children()
            .next()
            .filter(|name| name.is(Field::Function) && name.kind() == NodeKind::Identifier)
            .map(Node::word)
    }

    /// Gives the name that is called, unless the source has a function of that name.
    pub fn built_in(self) -> Option<&'a str> {
        self.callee().filter(|name| {
            self.syntax.headers(name).all(|header| header.kind() != NodeKind::FunctionDefinition)
        })
    }

    pub fn arguments(self) -> Vec<Self> {
        self.field(Field::Arguments).into_iter().flat_map(Node::children).collect()
    }

    pub fn function(self) -> Option<Self> {
        self.ancestors().find(|node| node.kind() == NodeKind::FunctionDefinition)
    }

    /// Whether it is in the kernel, or in something that the kernel calls.
    pub fn is_reachable(self) -> bool {
        self.function().is_some_and(|function| self.syntax.index.is_reachable.contains(&function.at))
    }

    /// The name and parameter list of a definition or prototype.
    pub fn signature(self) -> Option<Self> {
        std::iter::successors(self.field(Field::Declarator), |node| node.field(Field::Declarator))
            .find(|node| node.kind() == NodeKind::FunctionDeclarator)
    }

    pub fn function_name(self) -> &'a str {
        self.signature().map_or("", Node::word)
    }

    pub fn is_kernel(self) -> bool {
        let name = self.signature().map_or(0, |signature| signature.tokens().start);
        (self.tokens().start..name).any(|token| matches!(self.syntax.word(token), "kernel" | "__kernel"))
    }

    pub fn parameter_list(self) -> Self {
        self.signature().and_then(|signature| signature.field(Field::Parameters)).unwrap_or(self)
    }

    pub fn parameters(self) -> Vec<Variable<'a>> {
        self.parameter_list().children().flat_map(Variable::declared_by).collect()
    }

    /// What the helpers that a call may mean return.
    pub fn returned(self) -> impl Iterator<Item = Self> {
        let helpers = self.callee().map(|name| self.syntax.definitions(name)).unwrap_or_default();
        let statements = helpers.into_iter().flat_map(Node::descendants);
        statements.filter(|node| node.kind() == NodeKind::ReturnStatement).flat_map(Node::children)
    }

    pub fn body(self) -> Self {
        self.field(Field::Body).unwrap_or(self)
    }
}
