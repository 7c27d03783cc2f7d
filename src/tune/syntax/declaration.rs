//! Changes the qualifiers in the text of one parameter, and nothing else in it.

use super::editor::{Edit, apply};
use super::tokens::{self, Token, Tokens};
use crate::driver::{AddressSpace, Qualifiers};
use itertools::Itertools;

const RESTRICT: [&str; 3] = ["restrict", "__restrict", "__restrict__"];

impl Qualifiers {
    /// A pointer to `element` with these qualifiers, for people to read.
    pub fn declare(self, element: &str, name: &str) -> String {
        let constness = if self.spells_const() { "const " } else { "" };
        let restrict = if self.is_restrict { "restrict " } else { "" };
        let volatile = if self.is_volatile { "volatile " } else { "" };
        format!("__{} {volatile}{constness}{element} *{restrict}{name}", <&str>::from(self.space))
    }

    fn spells_const(self) -> bool {
        self.is_const && self.space != AddressSpace::Constant
    }
}

/// The declaration with the qualifiers `to`, or else the name of the part that a macro or typedef hides.
pub fn requalify(declaration: &str, from: Qualifiers, to: Qualifiers) -> Result<String, &'static str> {
    let code = Tokens::of(declaration).code;
    let outer: Vec<Token> = tokens::outermost(&code).map(|position| code[position]).collect();
    let pointer = pointer_mark(&outer).ok_or("the `*` of a simple pointer")?;
    let (specifiers, declarator) = (&outer[..pointer], outer[pointer]);
    let [old_space, new_space]: [&str; 2] = [from.space.into(), to.space.into()];
    let space = specifiers.iter().find(|token| token.text.trim_start_matches("__") == old_space);
    let consts: Vec<&Token> = specifiers.iter().filter(|token| token.text == "const").collect();
    let remove = |token: &Token| {
        let rest = &declaration[token.end()..];
        let end = declaration.len() - rest.trim_start_matches([' ', '\t']).len();
        Edit { range: token.start..end, text: String::new(), writes_out_alias: false }
    };
    let insert = |at: usize, text: &str| Edit { range: at..at, text: text.into(), writes_out_alias: false };

    let mut edits = Vec::new();
    if from.space != to.space {
        let space = space.ok_or("its address space")?;
        let text = space.text.replace(old_space, new_space);
        edits.push(Edit { range: space.range(), text, writes_out_alias: false });
    }
    if !to.spells_const() {
        if consts.is_empty() && from.spells_const() && !to.is_const {
            return Err("its `const`");
        }
        edits.extend(consts.into_iter().map(remove));
    } else if consts.is_empty() && !from.spells_const() {
        edits.push(space.map_or(insert(0, "const "), |space| insert(space.end(), " const")));
    }
    if to.is_restrict && !from.is_restrict {
        let text = match declaration[declarator.end()..].chars().next() {
            None | Some(']') => "restrict",
            Some(next) if next.is_whitespace() => " restrict",
            Some(_) => "restrict ",
        };
        edits.push(insert(declarator.end(), text));
    } else if from.is_restrict && !to.is_restrict {
        let restrict = code.iter().find(|token| RESTRICT.contains(&token.text));
        edits.push(remove(restrict.ok_or("its `restrict`")?));
    }
    Ok(apply(declaration, &edits))
}

/// The position of the only `*`, or else of an array's first `[`.
fn pointer_mark(outer: &[Token]) -> Option<usize> {
    let stars = outer.iter().positions(|token| token.text == "*").collect_vec();
    let bracket = outer.iter().position(|token| token.text == "[");
    match (&stars[..], bracket) {
        (&[star], None) => Some(star),
        // In `(*rows)[4]` the bracket is not the parameter's own.
        ([], Some(bracket)) if bracket > 0 && outer[bracket - 1].is_word() => Some(bracket),
        _ => None,
    }
}
