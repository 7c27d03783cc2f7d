//! Macros and typedefs, which may hide the part of a declaration that has to change.

use super::tokens::{self, Token, Tokens};
use itertools::Itertools;
use std::collections::HashMap;

#[derive(Debug)]
struct Alias<'a> {
    /// The parameters, if it is a function-like macro.
    parameters: Option<Vec<&'a str>>,
    body: Vec<Token<'a>>,
}

/// A name has several meanings where it is defined in several branches of a conditional.
#[derive(Debug)]
pub struct Aliases<'a>(HashMap<&'a str, Vec<Alias<'a>>>);

impl<'a> Aliases<'a> {
    pub fn defined_in(sources: [&Tokens<'a>; 2]) -> Self {
        let aliases = sources.into_iter().flat_map(|Tokens { code, directives }| {
            let macros = directives.iter().filter_map(|directive| defined_macro(directive));
            let typedefs = code.iter().positions(|token| token.text == "typedef");
            macros.chain(typedefs.filter_map(|position| defined_type(&code[position + 1..])))
        });
        Self(aliases.into_group_map())
    }

    /// Each text that comes of writing out one alias in `declaration`.
    pub fn expansions(&self, declaration: &str) -> Vec<String> {
        let code = Tokens::of(declaration).code;
        let mut texts = Vec::new();
        for (position, token) in code.iter().enumerate() {
            for alias in self.0.get(token.text).into_iter().flatten() {
                if let Some((body, end)) = alias.expand(&code[position..]) {
                    texts.push(format!("{}{body}{}", &declaration[..token.start], &declaration[end..]));
                }
            }
        }
        texts
    }
}

impl Alias<'_> {
    /// What the use at the start of `code` stands for, and the offset where that use ends.
    fn expand(&self, code: &[Token]) -> Option<(String, usize)> {
        let Some(parameters) = &self.parameters else {
            return Some((tokens::join(&self.body), code[0].end()));
        };
        let close = tokens::closing(code, 1).filter(|_| code[1].text == "(")?;
        let arguments = tokens::split(&code[2..close], ",");
        let spell = |token: &Token| {
            let argument = parameters.iter().zip(&arguments).find(|(name, _)| **name == token.text);
            argument.map_or(token.text.into(), |(_, argument)| tokens::join(argument))
        };
        let body = tokens::join_with(&self.body, spell);
        // In `IN(float)src` only the bracket separates two words, so the expansion needs a space.
        let touches = code.get(close + 1).is_some_and(|next| next.start == code[close].end());
        Some((if touches { body + " " } else { body }, code[close].end()))
    }
}

fn defined_macro<'a>(directive: &[Token<'a>]) -> Option<(&'a str, Alias<'a>)> {
    let [Token { text: "define", .. }, name, rest @ ..] = directive else { return None };
    if rest.iter().any(|token| token.text == "#") {
        return None;
    }
    if !rest.first().is_some_and(|open| open.text == "(" && open.start == name.end()) {
        return Some((name.text, Alias { parameters: None, body: rest.into() }));
    }
    let close = tokens::closing(rest, 0)?;
    let parameters = rest[..close].iter().filter(|token| token.is_word()).map(|token| token.text).collect();
    Some((name.text, Alias { parameters: Some(parameters), body: rest[close + 1..].into() }))
}

/// Only a typedef made of words and stars can be written out in place.
fn defined_type<'a>(code: &[Token<'a>]) -> Option<(&'a str, Alias<'a>)> {
    let end = code.iter().position(|token| !token.is_word() && token.text != "*")?;
    let (name, body) = code[..end].split_last().filter(|_| code[end].text == ";")?;
    Some((name.text, Alias { parameters: None, body: body.into() }))
}
