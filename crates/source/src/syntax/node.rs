//! A node of the syntax tree.

use super::Syntax;
use super::tree::{Entry, Field, NodeKind};
use crate::preprocess::arithmetic;
use crate::preprocess::lexer::Span;
use std::hash::{Hash, Hasher};
use std::iter::successors;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub syntax: &'a Syntax,
    pub(super) at: usize,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.at.hash(hasher);
    }
}

impl<'a> Node<'a> {
    pub(super) fn entry(self) -> &'a Entry {
        &self.syntax.tree[self.at]
    }

    pub fn kind(self) -> NodeKind {
        self.entry().kind
    }

    pub fn is(self, field: Field) -> bool {
        self.entry().role == Some(field)
    }

    pub fn field(self, field: Field) -> Option<Self> {
        self.children().find(|child| child.is(field))
    }

    /// Punctuation and keywords are left out.
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let within = move |at: usize| (at < self.entry().end).then(|| self.syntax.node(at));
        successors(within(self.at + 1), move |child| within(child.entry().end))
    }

    pub fn parent(self) -> Option<Self> {
        Some(self.syntax.node(self.entry().parent?))
    }

    /// The parent comes first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        successors(self.parent(), |node| node.parent())
    }

    /// What takes its value, past any parentheses.
    pub fn user(self) -> Option<Self> {
        self.ancestors().find(|outer| outer.kind() != NodeKind::ParenthesizedExpression)
    }

    /// Whether anything takes its value.
    pub fn is_used(self) -> bool {
        self.user().is_some_and(|user| user.kind() != NodeKind::ExpressionStatement)
    }

    /// Itself and all within it, in the order of the text.
    pub fn descendants(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (self.at..self.entry().end).map(move |at| self.syntax.node(at))
    }

    pub fn contains(self, other: Self) -> bool {
        (self.at..self.entry().end).contains(&other.at)
    }

    pub fn tokens(self) -> Range<usize> {
        self.entry().tokens.clone()
    }

    /// Includes the attributes that stand before the node.
    pub fn tokens_with_attributes(self) -> Range<usize> {
        let Range { start, end } = self.tokens();
        start - (0..start).rev().take_while(|&before| self.syntax.in_attribute[before]).count()..end
    }

    pub fn word(self) -> &'a str {
        self.syntax.word(self.tokens().start)
    }

    pub fn operator(self) -> &'a str {
        self.entry().operator.map_or("", |token| self.syntax.word(token))
    }

    pub fn is_loop(self) -> bool {
        matches!(self.kind(), NodeKind::ForStatement | NodeKind::WhileStatement)
    }

    /// The expression inside any parentheses.
    pub fn bare(self) -> Self {
        self.children()
            .next()
            .filter(|_| self.kind() == NodeKind::ParenthesizedExpression)
            .map_or(self, Self::bare)
    }

    /// The expression inside any parentheses and casts.
    pub fn uncast(self) -> Self {
        let bare = self.bare();
        bare.field(Field::Value)
            .filter(|_| bare.kind() == NodeKind::CastExpression)
            .map_or(bare, Self::uncast)
    }

    /// The two sides of this binary operator.
    pub fn operands(self, operator: &str) -> Option<[Self; 2]> {
        (self.kind() == NodeKind::BinaryExpression && self.operator() == operator).then_some(())?;
        Some([self.field(Field::Left)?, self.field(Field::Right)?])
    }

    /// Its value, if it is an integer expression of literals.
    pub fn constant(self) -> Option<i64> {
        arithmetic::evaluate_tokens(&self.syntax.text.tokens[self.tokens()], &|_| None).ok()
    }

    /// Its text as the author wrote it.
    pub fn written(self) -> String {
        self.syntax.written(self.tokens())
    }

    /// Whether it is written in another file than the kernel is, which other programs may include too.
    pub fn is_foreign(self) -> bool {
        let file = |node: Self| node.syntax.origin(node.tokens().start).map(|span| span.file);
        file(self) != file(self.syntax.kernel())
    }

    /// `file:line`, for messages.
    pub fn line(self) -> String {
        let Some(Span { file, bytes }) = self.syntax.origin(self.tokens().start) else {
            return self.syntax.source().name().into();
        };
        let file = &self.syntax.source().files[*file];
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        let end = if file.line_end() == "\r" { '\r' } else { '\n' };
        format!("{name}:{}", 1 + file.text[..bytes.start].matches(end).count())
    }
}
