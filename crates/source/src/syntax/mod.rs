//! The syntax tree of a user's program, what it shows about the kernel, and edits that go back into the files.

mod edits;
mod functions;
mod index;
mod lines;
mod meaning;
mod members;
mod node;
mod other_kernels;
#[cfg(test)]
pub mod tests;
mod tree;
mod variables;

pub use edits::Edits;
pub use lines::Lines;
pub use meaning::*;
pub use members::Member;
pub use node::Node;
pub use tree::{Field, NodeKind};
pub use variables::Variable;

use crate::Source;
use crate::preprocess::{Preprocessed, lexer};
use index::Index;
use model::refusal::Refusal;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

/// Walks of the tree recurse, so deeper code is not analysed.
const DEEPEST_NODE: usize = 1000;

pub struct Syntax {
    pub text: Preprocessed,
    tree: Vec<tree::Entry>,
    index: Index,
    in_attribute: Vec<bool>,
    /// What a call of each of the kernel's helpers can do.
    helper_effects: HashMap<String, Effects>,
    kernel: String,
}

impl Syntax {
    /// Fails unless the kernel and all that it calls can be parsed. The rest of the source may be anything.
    pub fn of(source: &Source, kernel: &str) -> Result<Self, Refusal> {
        let text = Preprocessed::of(source)?;
        let in_attribute = tree::attributes(&text.tokens);
        let mut this = Self {
            tree: tree::parse(&text.tokens, &in_attribute, &tree::Names::default()),
            text,
            index: Index::default(),
            in_attribute,
            helper_effects: HashMap::new(),
            kernel: kernel.into(),
        };
        this.index = Index::of(&this, kernel);
        let typedefs = this.index.typedefs.keys().cloned().collect();
        let names = tree::Names { variables: this.variables_taken_for_types(), typedefs };
        if !(names.typedefs.is_empty() && names.variables.is_empty()) {
            this.tree = tree::parse(&this.text.tokens, &this.in_attribute, &names);
            this.index = Index::of(&this, kernel);
        }
        if this.index.reachable.is_empty() {
            return Err(Refusal::NoDefinition(kernel.to_string()));
        }
        let is_error =
            |node: &Node| node.entry().has_error && node.children().all(|child| !child.entry().has_error);
        let unparsed = this.kernel_nodes().find(|node| is_error(node) || node.entry().depth > DEEPEST_NODE);
        match unparsed {
            Some(node) if node.entry().depth > DEEPEST_NODE => {
                Err(Refusal::TooDeep(node.line(), DEEPEST_NODE.to_string()))
            }
            Some(node) => Err(Refusal::NotParsed(node.line())),
            None => Ok(Self { helper_effects: this.effects_of_helpers(), ..this }),
        }
    }

    fn variables_taken_for_types(&self) -> HashSet<String> {
        let nodes = self.root().descendants();
        let declared =
            nodes.clone().filter(|node| node.kind() == NodeKind::Identifier && node.variable().is_some());
        let declared: HashSet<&str> = declared.map(Node::word).collect();
        let named = nodes
            .filter_map(|node| node.field(Field::Type).filter(|_| node.kind() == NodeKind::TypeDescriptor));
        let is_variable = |name: &&str| declared.contains(name) && !self.index.typedefs.contains_key(*name);
        named.map(Node::word).filter(is_variable).map(String::from).collect()
    }

    fn node(&self, at: usize) -> Node<'_> {
        Node { syntax: self, at }
    }

    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    fn variable(&self, declarator: usize) -> Variable<'_> {
        let declarator = self.node(declarator);
        Variable { declaration: declarator.parent().unwrap_or(declarator), declarator }
    }

    fn nodes<'a>(
        &'a self,
        positions: Option<&'a Vec<usize>>,
    ) -> impl DoubleEndedIterator<Item = Node<'a>> + Clone + use<'a> {
        positions.into_iter().flatten().map(|&at| self.node(at))
    }

    pub fn source(&self) -> &Source {
        &self.text.source
    }

    pub fn word(&self, token: usize) -> &str {
        self.text.tokens.get(token).map_or("", |token| &token.text)
    }

    /// The tokens as the compiler sees them, on one line.
    pub fn expanded(&self, tokens: Range<usize>) -> String {
        lexer::join(&self.text.tokens[tokens])
    }

    /// Whether a macro that a build's options may set has a part in these tokens.
    pub fn follows_options(&self, tokens: Range<usize>) -> bool {
        let mut names =
            self.text.tokens[tokens].iter().flat_map(|token| token.hidden.iter().chain([&token.text]));
        names.any(|name| self.text.settable.contains(&**name))
    }

    /// The words of the branches that this build skips, and that have a kernel in them.
    pub fn words_in_skipped_kernels(&self) -> HashSet<String> {
        let mut words = HashSet::new();
        for (span, _) in self.text.branches.iter().filter(|(_, is_compiled)| !is_compiled) {
            let tokens = lexer::tokens(&self.source().files[span.file].text[span.bytes.clone()]);
            if tokens.iter().any(|token| token.is("kernel") || token.is("__kernel")) {
                words.extend(tokens.iter().map(|token| token.text.to_string()));
            }
        }
        words
    }

    /// Whether it names a macro whose value this build leaves unknown.
    pub fn is_unknown(&self, node: Node) -> bool {
        node.kind() == NodeKind::Identifier && self.source().build.unknown.contains(node.word())
    }

    /// Two builds have the same fingerprint if the kernel, its helpers, their callers and all outside functions have the
    /// same text.
    pub fn fingerprint(&self) -> u64 {
        let helpers = self.nodes(Some(&self.index.reachable));
        let callers = helpers.clone().flat_map(|function| self.calls_to(function.function_name()));
        let outside = self.root().children().filter(|node| node.kind() != NodeKind::FunctionDefinition);
        let mut hasher = DefaultHasher::new();
        for token in helpers.chain(callers).chain(outside).flat_map(Node::tokens_with_attributes) {
            (self.word(token), self.origin(token), self.text.pragmas.get(&token)).hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Whether the author has said how to unroll the loop that starts at this token.
    pub fn has_unroll_hint(&self, token: usize) -> bool {
        self.hints(token).any(|hint| hint.contains("unroll"))
    }

    /// Whether that hint asks for more than one iteration at a time.
    pub fn asks_to_unroll(&self, token: usize) -> bool {
        let keeps_rolled = |hint: &str| {
            let mut words = hint.split(|c: char| !c.is_alphanumeric());
            words.any(|word| matches!(word, "1" | "nounroll" | "disable"))
        };
        self.has_unroll_hint(token) && !self.hints(token).any(keeps_rolled)
    }

    /// The pragmas before a token, and the words of its attributes.
    fn hints(&self, token: usize) -> impl Iterator<Item = &str> {
        let attribute = (0..token).rev().take_while(|&before| self.in_attribute[before]);
        let pragmas = self.text.pragmas.get(&token).into_iter().flatten().map(String::as_str);
        pragmas.chain(attribute.map(|before| self.word(before)))
    }

    /// A name like `wanted` that the source does not use.
    pub fn fresh_name(&self, wanted: &str) -> String {
        let is_free = |name: &String| {
            !self.text.macros.has(name) && !self.text.tokens.iter().any(|token| token.is(name))
        };
        let numbered = (2..).map(|number| format!("{wanted}{number}"));
        [wanted.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    }
}
