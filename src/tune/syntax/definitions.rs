//! Finds the names in definitions, so that the compiler can be asked about them.

use super::tokens::{self, Token, Tokens};
use itertools::Itertools;

/// A member of a struct. It may be an array of its type.
#[derive(Debug, PartialEq, Eq)]
pub struct Member {
    pub name: String,
    pub type_name: String,
}

/// The members of a struct that the source defines, by its tag (`struct body`) or its typedef.
pub fn members(source: &str, type_name: &str) -> Option<Vec<Member>> {
    let code = tokens::without_attributes(&Tokens::of(source).code);
    let text = |position: usize| code.get(position).map_or("", |token| token.text);
    let structs = || (0..code.len()).filter(|&position| text(position) == "struct");
    let tag = type_name.strip_prefix("struct ").or_else(|| {
        structs().find(|&at| text(at + 2) == type_name && text(at + 3) == ";").map(|at| text(at + 1))
    });
    let body = structs().find_map(|at| {
        let open = (at + 1..=at + 2).find(|&position| text(position) == "{")?;
        let close = tokens::closing(&code, open)?;
        (Some(text(at + 1)) == tag || text(close + 1) == type_name).then(|| &code[open + 1..close])
    })?;
    let mut members = Vec::new();
    for declaration in tokens::split(body, ";").into_iter().filter(|tokens| !tokens.is_empty()) {
        let declarators = tokens::split(declaration, ",");
        let type_name = tokens::join(words(declarators[0])?.split_last()?.1);
        for declarator in declarators {
            let name = words(declarator)?.last()?.text.into();
            members.push(Member { name, type_name: type_name.clone() });
        }
    }
    Some(members)
}

/// What stands before any `[`, if that is all words.
fn words<'t, 'a>(declarator: &'t [Token<'a>]) -> Option<&'t [Token<'a>]> {
    declarator.split(|token| token.text == "[").next().filter(|head| head.iter().all(Token::is_word))
}

/// The names of the `__constant` arrays at program scope.
pub fn constant_arrays(source: &str) -> Vec<String> {
    let code = tokens::without_attributes(&Tokens::of(source).code);
    let outer: Vec<Token> = tokens::outermost(&code).map(|position| code[position]).collect();
    let mut names = Vec::new();
    let mut is_constant = false;
    for pair in outer.windows(2) {
        match pair[0].text {
            "__constant" | "constant" => is_constant = true,
            ";" | "(" => is_constant = false,
            name if is_constant && pair[0].is_word() && pair[1].text == "[" => names.push(name.to_owned()),
            _ => {}
        }
    }
    names.into_iter().sorted().dedup().collect()
}
