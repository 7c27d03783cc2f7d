//! Splits source text into tokens, leaving out space and comments.

use regex_lite::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// A block comment (which may be unclosed), a line comment (which may be continued), or a line continuation.
static COMMENT_OR_CONTINUATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)^(?:/\*.*?(?:\*/|$)|//(?:\\\r?[\r\n]|[^\r\n])*|\\\r?\n)").expect("a valid pattern")
});
/// A string or character literal that ends on its line. An apostrophe in prose under `#if 0` starts none.
static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)^(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"#).expect("a valid pattern")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub text: &'a str,
    /// Its byte offset in the source.
    pub start: usize,
    /// Whether a preprocessor directive stands between it and the token before.
    pub follows_directive: bool,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end()
    }

    /// Whether it is an identifier or a keyword.
    pub fn is_word(&self) -> bool {
        self.text.starts_with(|c: char| is_word_part(c) && !c.is_ascii_digit())
    }
}

/// The tokens of a source. Every branch of a conditional is in `code`.
#[derive(Debug, Default)]
pub struct Tokens<'a> {
    pub code: Vec<Token<'a>>,
    /// The tokens after each `#`.
    pub directives: Vec<Vec<Token<'a>>>,
}

impl<'a> Tokens<'a> {
    pub fn of(source: &'a str) -> Self {
        let mut tokens = Self::default();
        let (mut in_directive, mut follows_directive) = (false, false);
        let mut start = 0;
        while start < source.len() {
            let rest = &source[start..];
            if let Some(length) = gap_length(rest) {
                in_directive &= !rest.starts_with(['\n', '\r']);
                start += length;
                continue;
            }
            let token = Token { text: &rest[..token_length(rest)], start, follows_directive };
            start = token.end();
            match tokens.directives.last_mut() {
                Some(directive) if in_directive => directive.push(token),
                _ if token.text == "#" => {
                    tokens.directives.push(Vec::new());
                    (in_directive, follows_directive) = (true, true);
                }
                _ => {
                    tokens.code.push(token);
                    follows_directive = false;
                }
            }
        }
        tokens
    }
}

fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The length of the space, comment or line continuation that `text` starts with.
fn gap_length(text: &str) -> Option<usize> {
    match text.chars().next()? {
        '/' | '\\' => COMMENT_OR_CONTINUATION.find(text).map(|gap| gap.end()),
        first => (first.is_whitespace() || first == '\u{feff}').then(|| first.len_utf8()),
    }
}

fn token_length(text: &str) -> usize {
    match text.chars().next() {
        Some('"' | '\'') => LITERAL.find(text).map_or(1, |literal| literal.end()),
        Some(first) if is_word_part(first) => text.find(|c| !is_word_part(c)).unwrap_or(text.len()),
        first => first.map_or(0, char::len_utf8),
    }
}

/// The position of the bracket that closes the one at `open`.
pub fn closing(tokens: &[Token], open: usize) -> Option<usize> {
    let mut depth = 0usize;
    for (position, token) in tokens.iter().enumerate().skip(open) {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 {
            return (position > open).then_some(position);
        }
    }
    None
}

/// The positions of the tokens that no bracket encloses. An opening bracket is included, its partner is not.
pub fn outermost(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let next = |&position: &usize| Some(closing(tokens, position).unwrap_or(position) + 1);
    std::iter::successors(Some(0), next).take_while(|&position| position < tokens.len())
}

/// Cuts at each `separator` that no bracket encloses.
pub fn split<'t, 'a>(tokens: &'t [Token<'a>], separator: &str) -> Vec<&'t [Token<'a>]> {
    let cuts = outermost(tokens).filter(|&position| tokens[position].text == separator);
    let mut start = 0;
    cuts.chain([tokens.len()]).map(|end| &tokens[std::mem::replace(&mut start, end + 1)..end]).collect()
}

/// The tokens without any `__attribute__((...))`.
pub fn without_attributes<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut kept = Vec::new();
    let mut position = 0;
    while let Some(token) = tokens.get(position) {
        match token.text {
            "__attribute__" | "__attribute" => position = closing(tokens, position + 1).unwrap_or(position),
            _ => kept.push(*token),
        }
        position += 1;
    }
    kept
}

/// The tokens on one line, as `spell` writes each, with a space wherever the source has a gap.
pub fn join_with(tokens: &[Token], spell: impl Fn(&Token) -> String) -> String {
    let gap = |position: usize| position > 0 && tokens[position - 1].end() < tokens[position].start;
    let spaced = |(position, token)| format!("{}{}", if gap(position) { " " } else { "" }, spell(token));
    tokens.iter().enumerate().map(spaced).collect()
}

pub fn join(tokens: &[Token]) -> String {
    join_with(tokens, |token| token.text.into())
}
