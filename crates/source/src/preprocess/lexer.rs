//! The preprocessor's tokens, which know where they came from.

pub use scan::lexer::TokenKind;

use scan::lexer::spanned;
use std::ops::Range;
use std::rc::Rc;

/// A stretch of one of the source's files.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: usize,
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub text: Rc<str>,
    pub follows_blank: bool,
    /// Where it stands, unless that is in a macro's definition.
    pub place: Option<Span>,
    /// The outermost use of a macro that it came out of.
    pub site: Option<usize>,
    /// The macros that it came out of, which may not be expanded again.
    pub hidden: Rc<[Rc<str>]>,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }
}

pub fn lines(code: &str, file: Option<usize>) -> Vec<Vec<Token>> {
    let mut lines = Vec::new();
    let mut line = Vec::new();
    let mut follows_blank = true;
    let hidden: Rc<[_]> = Rc::new([]);
    for (kind, bytes) in spanned(code) {
        match kind {
            TokenKind::LineEnd if !line.is_empty() => lines.push(std::mem::take(&mut line)),
            _ if kind.is_space() => {}
            _ => {
                let text = code[bytes.clone()].into();
                let place = file.map(|file| Span { file, bytes });
                line.push(Token { kind, text, follows_blank, place, site: None, hidden: hidden.clone() });
            }
        }
        follows_blank = kind.is_space();
    }
    lines.extend((!line.is_empty()).then_some(line));
    lines
}

pub fn tokens(code: &str) -> Vec<Token> {
    lines(code, None).concat()
}

/// Text that gives these tokens again.
pub fn join(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        let would_merge = || spanned(&format!("{}{}", tokens[at - 1].text, token.text)).count() < 2;
        if at > 0 && (token.follows_blank || would_merge()) {
            text.push(' ');
        }
        text += &token.text;
    }
    text
}

/// The position after the `)` that closes the `(` at `open`.
pub fn after_parentheses(tokens: &[Token], open: usize) -> Option<usize> {
    tokens.get(open).filter(|token| token.is("("))?;
    let mut depth = 0;
    let close = tokens[open..].iter().position(|token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0
    });
    Some(open + close? + 1)
}
