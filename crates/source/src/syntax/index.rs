//! What names mean, worked out in one pass, so that no question about a name has to search the source.

use super::tree::{Field, NodeKind};
use super::{Node, Syntax, Variable};
use std::collections::{HashMap, HashSet};

/// Nodes are given by their positions in the tree, and variables by those of their declarators.
#[derive(Default)]
pub struct Index {
    /// Each function's prototypes and definitions.
    pub headers: HashMap<String, Vec<usize>>,
    /// The key is the name that is called.
    pub calls: HashMap<String, Vec<usize>>,
    pub typedefs: HashMap<String, Vec<usize>>,
    /// These typedefs are within functions.
    pub local_typedefs: HashMap<String, Vec<usize>>,
    pub tags: HashMap<String, Vec<usize>>,
    pub enumerators: HashSet<String>,
    /// The names that functions give to typedefs, tags and enumerators.
    pub local_names: Vec<usize>,
    /// The functions in which a `goto` may do more than leave blocks.
    pub tangled: HashSet<usize>,
    /// The variable of each identifier that names one.
    pub meanings: HashMap<usize, usize>,
    /// The identifiers that name each variable.
    pub uses: HashMap<usize, Vec<usize>>,
    /// The kernel and all that it calls. A function comes after one of its callers.
    pub reachable: Vec<usize>,
    pub is_reachable: HashSet<usize>,
}

impl Index {
    pub fn of(syntax: &Syntax, kernel: &str) -> Self {
        let mut index = Self::default();
        for node in syntax.root().children() {
            if node.kind() == NodeKind::TypeDefinition {
                for typedef in Variable::declared_by(node) {
                    index.typedefs.entry(typedef.name().into()).or_default().push(typedef.declarator.at);
                }
            } else if node.signature().is_some() {
                index.headers.entry(node.function_name().into()).or_default().push(node.at);
            }
        }
        index.resolve_names(syntax);
        index.reach_from(syntax, kernel);
        index
    }

    fn resolve_names(&mut self, syntax: &Syntax) {
        // For each name, the variables that it has meant, each with its scope.
        let mut declared: HashMap<&str, Vec<(Variable, Node)>> = HashMap::new();
        for node in syntax.root().descendants() {
            if let Some(scope) = scope_of(node) {
                let variable = syntax.variable(node.at);
                declared.entry(variable.name()).or_default().push((variable, scope));
            }
            if matches!(node.kind(), NodeKind::StructSpecifier | NodeKind::UnionSpecifier)
                && let (Some(tag), Some(_)) = (node.field(Field::Name), node.field(Field::Body))
            {
                self.tags.entry(tag.word().into()).or_default().push(node.at);
            }
            let names = names_defined_by(node).into_iter().filter(|name| name.function().is_some());
            self.local_names.extend(names.map(|name| name.at));
            match node.kind() {
                NodeKind::Enumerator => drop(self.enumerators.insert(node.word().into())),
                NodeKind::TypeDefinition if node.function().is_some() => {
                    for typedef in Variable::declared_by(node) {
                        let namesakes = self.local_typedefs.entry(typedef.name().into()).or_default();
                        namesakes.push(typedef.declarator.at);
                    }
                }
                NodeKind::JumpStatement if node.word() == "goto" && !only_leaves(node) => {
                    self.tangled.extend(node.function().map(|function| function.at));
                }
                _ => {}
            }
            if let Some(name) = node.callee() {
                self.calls.entry(name.into()).or_default().push(node.at);
            }
            if node.kind() == NodeKind::Identifier
                && let Some(visible) = declared.get_mut(node.word())
            {
                while visible.pop_if(|(_, scope)| !scope.contains(node)).is_some() {}
                let Some((variable, _)) = visible.last() else { continue };
                self.meanings.insert(node.at, variable.declarator.at);
                if node != variable.name_node() {
                    self.uses.entry(variable.declarator.at).or_default().push(node.at);
                }
            }
        }
    }

    fn reach_from(&mut self, syntax: &Syntax, kernel: &str) {
        let mut names = vec![kernel];
        while let Some(name) = names.pop() {
            for &at in self.headers.get(name).into_iter().flatten() {
                let function = syntax.node(at);
                if function.kind() == NodeKind::FunctionDefinition && self.is_reachable.insert(at) {
                    self.reachable.push(at);
                    names.extend(function.descendants().rev().filter_map(Node::callee));
                }
            }
        }
    }
}

/// The names of the typedefs, the tag or the enumerator that a node defines.
fn names_defined_by(node: Node) -> Vec<Node> {
    match node.kind() {
        NodeKind::Enumerator => vec![node],
        NodeKind::TypeDefinition => {
            Variable::declared_by(node).into_iter().map(Variable::name_node).collect()
        }
        NodeKind::StructSpecifier | NodeKind::UnionSpecifier => {
            Vec::from_iter(node.field(Field::Body).and(node.field(Field::Name)))
        }
        _ => Vec::new(),
    }
}

/// Whether a `goto` leads forwards, to a statement of a block around it.
fn only_leaves(jump: Node) -> bool {
    let label = jump.syntax.word(jump.tokens().start + 1);
    let mut statements = jump.ancestors().flat_map(Node::children);
    statements.any(|it| it.kind() == NodeKind::LabeledStatement && it.word() == label && it.at > jump.at)
}

/// Where a declarator's variable can be named, if the node is the declarator of one.
fn scope_of(node: Node) -> Option<Node> {
    let declaration = node.parent().filter(|_| node.is(Field::Declarator))?;
    let is_block =
        |outer: &Node| matches!(outer.kind(), NodeKind::CompoundStatement | NodeKind::ForStatement);
    match declaration.kind() {
        NodeKind::Declaration => Some(declaration.ancestors().find(is_block).unwrap_or(node.syntax.root())),
        NodeKind::ParameterDeclaration => {
            declaration.function().filter(|function| Some(function.parameter_list()) == declaration.parent())
        }
        _ => None,
    }
}
