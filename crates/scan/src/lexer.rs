//! Splits OpenCL C into the preprocessor's tokens, and into its lines.

use logos::Logos;
use std::ops::Range;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    #[regex(r"[A-Za-z_$\u{c0}-\u{1fff}\u{3040}-\u{d7ff}][A-Za-z0-9_$\u{c0}-\u{1fff}\u{3040}-\u{d7ff}]*")]
    Word,
    #[regex(r"\.?[0-9]([eEpP][+-]|[0-9A-Za-z_.])*")]
    Number,
    #[regex(r#""([^"\\\r\n]|\\\r\n|\\[\s\S])*"?"#)]
    String,
    #[regex(r"'([^'\\\r\n]|\\.){1,8}'")]
    Character,
    #[regex(r"\.\.\.|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||##|[-+*/%&|^<>=!]=|[!-/:-@\[-^`{-~]", priority = 1)]
    Mark,
    #[regex(r"\r\n|\r|\n")]
    LineEnd,
    /// A backslash at the end of a line, which joins the next one to it.
    #[regex(r"\\[ \t]*(\r\n|\r|\n)")]
    Splice,
    #[regex(r"[ \t\x0b\x0c\u{feff}]+")]
    #[regex(r"//([^\r\n\\]|\\\r\n|\\[\s\S])*")]
    #[token("/*", skip_comment)]
    Blank,
}

fn skip_comment(lexer: &mut logos::Lexer<TokenKind>) {
    lexer.bump(lexer.remainder().find("*/").map_or(lexer.remainder().len(), |end| end + 2));
}

impl TokenKind {
    pub fn is_space(self) -> bool {
        matches!(self, Self::LineEnd | Self::Splice | Self::Blank)
    }
}

/// Every token with its place, white space and comments included.
pub fn spanned(code: &str) -> impl Iterator<Item = (TokenKind, Range<usize>)> {
    TokenKind::lexer(code).spanned().map(|(kind, bytes)| (kind.unwrap_or(TokenKind::Mark), bytes))
}

/// A line as the preprocessor sees it: joined to those that continue it, and with a space for each comment.
pub struct Line {
    /// Where it is in the text, without its end.
    pub span: Range<usize>,
    pub code: String,
}

impl Line {
    /// The word after the `#`, and what follows that.
    pub fn directive(&self) -> Option<(&str, &str)> {
        let text = self.code.trim_start().strip_prefix('#')?.trim_start();
        Some(text.split_at(spanned(text).next()?.1.end))
    }

    /// The tokens of its code, each with its place in that.
    pub fn tokens(&self) -> impl Iterator<Item = (usize, &str)> {
        let tokens = spanned(&self.code).filter(|(kind, _)| !kind.is_space());
        tokens.map(|(_, bytes)| (bytes.start, &self.code[bytes]))
    }
}

pub fn lines(text: &[u8]) -> Vec<Line> {
    // A byte that is not UTF-8 gives way to one that is, so that places stay the same.
    let pieces =
        text.utf8_chunks().map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len()));
    let text: String = pieces.collect();
    let mut lines = Vec::new();
    let mut code = String::new();
    let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
    for (kind, bytes) in spanned(&text) {
        match kind {
            TokenKind::LineEnd => {
                lines.push(Line { span: start..bytes.start, code: std::mem::take(&mut code) });
                start = bytes.end;
            }
            TokenKind::Splice => {}
            TokenKind::Blank => code.push(' '),
            _ => code += &text[bytes],
        }
    }
    lines.push(Line { span: start..text.len(), code });
    lines
}
