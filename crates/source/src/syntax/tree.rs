//! Parses tokens with tree-sitter's C grammar, into a list in which every step between nodes takes constant time.
//!
//! The parser is given one token on each line, with OpenCL's own words turned into C's. So a node's lines are the
//! positions of its tokens.

use crate::preprocess::lexer::{self, Token, TokenKind};
use model::data_type::DataType;
use std::collections::HashSet;
use std::ops::Range;

/// The grammar's kinds of node, as far as they are told apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum NodeKind {
    FunctionDefinition,
    Declaration,
    TypeDefinition,
    ParameterList,
    ParameterDeclaration,
    InitDeclarator,
    FunctionDeclarator,
    #[strum(serialize = "array_declarator", serialize = "abstract_array_declarator")]
    ArrayDeclarator,
    #[strum(serialize = "pointer_declarator", serialize = "abstract_pointer_declarator")]
    PointerDeclarator,
    #[strum(serialize = "parenthesized_declarator", serialize = "abstract_parenthesized_declarator")]
    ParenthesizedDeclarator,
    TypeDescriptor,
    TypeIdentifier,
    TypeQualifier,
    StructSpecifier,
    UnionSpecifier,
    CompoundStatement,
    ForStatement,
    #[strum(serialize = "while_statement", serialize = "do_statement")]
    WhileStatement,
    IfStatement,
    SwitchStatement,
    CaseStatement,
    ReturnStatement,
    #[strum(serialize = "break_statement", serialize = "continue_statement", serialize = "goto_statement")]
    JumpStatement,
    ExpressionStatement,
    Identifier,
    NumberLiteral,
    #[strum(serialize = "true", serialize = "false")]
    Boolean,
    Enumerator,
    InitializerList,
    CompoundLiteralExpression,
    LabeledStatement,
    ArgumentList,
    AssignmentExpression,
    BinaryExpression,
    CallExpression,
    CastExpression,
    CommaExpression,
    ConditionalExpression,
    FieldExpression,
    GnuAsmExpression,
    ParenthesizedExpression,
    PointerExpression,
    SizeofExpression,
    SubscriptExpression,
    UnaryExpression,
    UpdateExpression,
    Other,
}

/// What a node is to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    Alternative,
    Argument,
    Arguments,
    Body,
    Condition,
    Consequence,
    Declarator,
    #[strum(serialize = "field")]
    Member,
    Function,
    Index,
    Initializer,
    Left,
    Name,
    Operator,
    Parameters,
    Right,
    Size,
    Type,
    Update,
    Value,
}

/// A node. Its descendants follow it in the list.
pub struct Entry {
    pub kind: NodeKind,
    pub role: Option<Field>,
    pub parent: Option<usize>,
    /// The position after its last descendant.
    pub end: usize,
    pub depth: usize,
    pub tokens: Range<usize>,
    pub operator: Option<usize>,
    /// Whether the parser failed on it, or within it.
    pub has_error: bool,
}

/// `(name)(x)` and `(name) + x` may be casts, and only what is known of the name tells.
#[derive(Default)]
pub struct Names {
    pub typedefs: HashSet<String>,
    pub variables: HashSet<String>,
}

pub fn parse(tokens: &[Token], in_attribute: &[bool], names: &Names) -> Vec<Entry> {
    let mut text = String::new();
    let mut typeof_end = 0;
    for (at, &is_hidden) in in_attribute.iter().enumerate() {
        // The grammar has no `typeof`, so its first and last token become a type of two words.
        text += match tokens[at].text.trim_matches('_') {
            _ if at + 1 == typeof_end => "int",
            _ if is_hidden || at < typeof_end => "",
            "typeof" if let Some(end) = lexer::after_parentheses(tokens, at + 1) => {
                typeof_end = end;
                "unsigned"
            }
            _ => as_c(tokens, at, names),
        };
        text.push('\n');
    }
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_c::LANGUAGE.into()).expect("the grammar fits the parser");
    let tree = parser.parse(text, None).expect("nothing cancels the parser");
    let mut entries = flatten(tree.walk(), tokens.len().saturating_sub(1));
    for entry in entries.iter_mut().filter(|entry| entry.kind == NodeKind::NumberLiteral) {
        if names.variables.contains(&*tokens[entry.tokens.start].text) {
            entry.kind = NodeKind::Identifier;
        }
    }
    entries
}

fn flatten(mut cursor: tree_sitter::TreeCursor, last_token: usize) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    loop {
        let node = cursor.node();
        let role = cursor.field_name().and_then(|name| name.parse().ok());
        let parent = open.last().copied();
        let first = node.start_position().row.min(last_token);
        if node.is_named() {
            entries.push(Entry {
                kind: node.kind().parse().unwrap_or(NodeKind::Other),
                role,
                parent,
                end: entries.len() + 1,
                depth: open.len(),
                tokens: first..node.end_position().row.min(last_token) + 1,
                operator: None,
                has_error: node.has_error(),
            });
            if cursor.goto_first_child() {
                open.push(entries.len() - 1);
                continue;
            }
        } else if let (Some(Field::Operator), Some(parent)) = (role, parent) {
            entries[parent].operator = Some(first);
        }
        while !cursor.goto_next_sibling() {
            let Some(finished) = open.pop() else { return entries };
            entries[finished].end = entries.len();
            cursor.goto_parent();
        }
    }
}

/// Marks the tokens that belong to attributes, which the parser does not see.
pub fn attributes(tokens: &[Token]) -> Vec<bool> {
    let mut in_attribute = vec![false; tokens.len()];
    for (at, token) in tokens.iter().enumerate() {
        if !in_attribute[at] && matches!(&*token.text, "__attribute__" | "__attribute" | "_Pragma") {
            in_attribute[at..lexer::after_parentheses(tokens, at + 1).unwrap_or(at)].fill(true);
        }
    }
    in_attribute
}

fn as_c<'a>(tokens: &'a [Token], at: usize, names: &Names) -> &'a str {
    let text = &*tokens[at].text;
    let is_at = |at: usize, text: &str| tokens.get(at).is_some_and(|token| token.is(text));
    let is_enclosed = is_at(at.wrapping_sub(1), "(") && is_at(at + 1, ")");
    let is_unknown_to_c = text.ends_with(['2', '3', '4', '6', '8']) || text.starts_with(['u', 'h']);
    match (tokens[at].kind, text.trim_start_matches("__").trim_end_matches("__")) {
        (TokenKind::Number | TokenKind::Character, _) => "0",
        (TokenKind::String, _) => "\"\"",
        (_, "global" | "local" | "constant" | "private" | "const") => "const",
        (_, "read_only" | "write_only" | "read_write") => "const",
        (_, "generic") if text == "__generic" => "const",
        (_, "kernel" | "inline") => "inline",
        (_, word @ ("restrict" | "volatile")) => word,
        // As in `case 1 ... 5`.
        (_, "...") if !is_at(at + 1, ")") => "+",
        (_, "vec_step") => "sizeof",
        _ if is_unknown_to_c && DataType::is_built_in(text) => "int",
        _ if is_enclosed && names.typedefs.contains(text) => "int",
        // A number cannot be taken for a type.
        _ if is_enclosed && names.variables.contains(text) => "0",
        _ => text,
    }
}
