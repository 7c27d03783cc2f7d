//! Finds the parameter lists of a kernel.

use super::tokens::{self, Token};
use std::ops::Range;

/// The places where one parameter is declared, as byte ranges.
#[derive(Debug, Default)]
pub struct Sites {
    /// One for each branch of a conditional that defines the kernel. Only one is compiled.
    pub definitions: Vec<Range<usize>>,
    pub prototypes: Vec<Range<usize>>,
}

/// Where the parameter at `index` is declared. `names` are those of all the kernel's parameters.
pub fn sites(code: &[Token], kernel: &str, names: &[&str], index: usize) -> Sites {
    let mentions = |tokens: &[Token], name: &str| tokens.iter().any(|token| token.text == name);
    // Attributes hold brackets, and may stand on either side of the kernel's name.
    let bare = tokens::without_attributes(code);
    let (mut named, mut lookalikes, mut prototypes) = (Vec::new(), Vec::new(), Vec::new());
    for open in (2..bare.len()).filter(|&position| bare[position].text == "(") {
        let Some(close) = tokens::closing(&bare, open) else { continue };
        let [first, last] =
            [open, close].map(|end| code.partition_point(|token| token.start < bare[end].start));
        let list = &code[first + 1..last];
        let is_call = matches!(bare[open - 2].text, "else" | "do" | "return") || !bare[open - 2].is_word();
        let next = bare.get(close + 1).map(|token| token.text);
        match next {
            Some(";") if bare[open - 1].text == kernel && !is_call => prototypes.push(list),
            Some(";") => {}
            _ if bare[open - 1].text == kernel => named.push(list),
            Some("{") if names.iter().all(|name| mentions(list, name)) => lookalikes.push(list),
            _ => {}
        }
    }
    // Where a macro gives the kernel its name, it is known by its parameters.
    let definitions = if named.is_empty() { lookalikes } else { named };
    let declarations = definitions.into_iter().flat_map(parameters);
    // A prototype may name its parameters differently, or not at all.
    let prototypes = prototypes.into_iter().map(parameters).filter(|list| list.len() == names.len());
    Sites {
        definitions: declarations.filter(|tokens| mentions(tokens, names[index])).map(span).collect(),
        prototypes: prototypes.map(|list| span(list[index])).collect(),
    }
}

/// Cuts a list at commas and at directives, so that no part is empty or spans two branches.
fn parameters<'t, 'a>(list: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let parts = tokens::split(list, ",").into_iter();
    parts.flat_map(|part| part.chunk_by(|_, next| !next.follows_directive)).collect()
}

fn span(tokens: &[Token]) -> Range<usize> {
    tokens[0].start..tokens[tokens.len() - 1].end()
}
