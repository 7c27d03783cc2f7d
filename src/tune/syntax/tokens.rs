//! Splits source text into tokens, leaving out space and comments.

use std::ops::Range;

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
    if let Some(comment) = text.strip_prefix("/*") {
        return Some(comment.find("*/").map_or(text.len(), |end| end + 4));
    }
    if text.starts_with("//") {
        let continued = |end: usize| text[..end].ends_with('\\') || text[..end].ends_with("\\\r");
        let mut ends = text.match_indices(['\n', '\r']).map(|(end, _)| end);
        return Some(ends.find(|&end| !continued(end)).unwrap_or(text.len()));
    }
    let continuation = ["\\\r\n", "\\\n"].into_iter().find(|splice| text.starts_with(splice));
    let space = text.chars().next().filter(|&c| c.is_whitespace() || c == '\u{feff}');
    continuation.map(str::len).or(space.map(char::len_utf8))
}

fn token_length(text: &str) -> usize {
    match text.chars().next() {
        Some(quote @ ('"' | '\'')) => literal_length(text, quote).unwrap_or(1),
        Some(first) if is_word_part(first) => text.find(|c| !is_word_part(c)).unwrap_or(text.len()),
        first => first.map_or(0, char::len_utf8),
    }
}

/// `None` if the line ends first, as after an apostrophe in prose under `#if 0`.
fn literal_length(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\n') => return None,
            (_, '\\') => drop(characters.next()),
            (position, c) if c == quote => return Some(position + 1),
            _ => {}
        }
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

/// The positions of the tokens that no bracket encloses. Of a pair, the opening one counts.
pub fn outermost(tokens: &[Token]) -> Vec<usize> {
    let next = |&position: &usize| Some(closing(tokens, position).unwrap_or(position) + 1);
    std::iter::successors(Some(0), next).take_while(|&position| position < tokens.len()).collect()
}

/// Cuts at each `separator` that no bracket encloses.
pub fn split<'t, 'a>(tokens: &'t [Token<'a>], separator: &str) -> Vec<&'t [Token<'a>]> {
    let cuts = outermost(tokens).into_iter().filter(|&position| tokens[position].text == separator);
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
