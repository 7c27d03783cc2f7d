//! Proposes edits that declare one of a kernel's parameters differently.

use super::aliases::Aliases;
use super::declaration::requalify;
use super::signature;
use super::tokens::{self, Token, Tokens};
use crate::base::text;
use crate::driver::{Parameter, Qualifiers};
use itertools::Itertools;
use std::ops::Range;

/// How many ways of writing out a declaration's macros are tried at each depth.
const MOST_EXPANSIONS: usize = 200;
/// Expansion needs a limit, because a macro may name itself.
const DEEPEST_EXPANSION: usize = 12;
/// A declaration that has grown to this length is not one that its author would want.
const LONGEST_EXPANSION_BYTES: usize = 2000;

/// Puts `text` in place of a byte range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
    /// Whether `text` spells out a macro or typedef, which another build may define otherwise.
    pub writes_out_alias: bool,
}

/// The source after edits that do not overlap.
pub fn apply<'e>(source: &str, edits: impl IntoIterator<Item = &'e Edit>) -> String {
    let mut edited = source.to_owned();
    for edit in edits.into_iter().sorted_by_key(|edit| (edit.range.start, edit.range.end)).rev() {
        edited.replace_range(edit.range.clone(), &edit.text);
    }
    edited
}

pub struct Editor<'a> {
    source: &'a str,
    code: Vec<Token<'a>>,
    aliases: Aliases<'a>,
    kernel: &'a str,
    parameters: &'a [Parameter],
}

impl<'a> Editor<'a> {
    /// `prelude` holds the macros that come from outside the file.
    pub fn new(prelude: &'a str, source: &'a str, kernel: &'a str, parameters: &'a [Parameter]) -> Self {
        let tokens = Tokens::of(source);
        let aliases = Aliases::defined_in([&Tokens::of(prelude), &tokens]);
        Self { source, code: tokens.code, aliases, kernel, parameters }
    }

    /// One set of edits for each place that may be the compiled declaration, or why there is none.
    /// Only the driver can tell which of them, if any, has the effect.
    pub fn proposals(&self, index: usize, to: Qualifiers) -> Result<Vec<Vec<Edit>>, String> {
        let from = self.parameters[index].qualifiers;
        if from == to {
            return Ok(vec![Vec::new()]);
        }
        let names: Vec<&str> = self.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        let sites = signature::sites(&self.code, self.kernel, &names, index);
        let edits = |range: &Range<usize>| self.edits(range.clone(), from, to);
        let prototypes = sites.prototypes.iter().map(edits).collect::<Result<Vec<_>, _>>()?;
        let mut refusal = format!(
            "`{}` is declared inside a macro or in another file, which other kernels may share; write the \
             kernel's signature out in this file",
            names[index]
        );
        let mut proposals = Vec::new();
        for definition in &sites.definitions {
            match edits(definition) {
                Ok(edits) => proposals.extend(edits.into_iter().enumerate().map(|(meaning, edit)| {
                    let alike =
                        prototypes.iter().map(|edits| edits.get(meaning).unwrap_or(&edits[0]).clone());
                    alike.chain([edit]).collect()
                })),
                Err(why) => refusal = why,
            }
        }
        if proposals.is_empty() { Err(refusal) } else { Ok(proposals) }
    }

    /// Edits the declaration in `range`, expanding as few macros and typedefs as possible and leaving their
    /// definitions alone. A macro with several definitions gives one edit for each.
    fn edits(&self, range: Range<usize>, from: Qualifiers, to: Qualifiers) -> Result<Vec<Edit>, String> {
        let written = &self.source[range.clone()];
        let (mut forms, mut hidden) = (vec![written.to_owned()], None);
        for depth in 0..DEEPEST_EXPANSION {
            let mut edits = Vec::new();
            for form in &forms {
                match requalify(form, from, to) {
                    Ok(text) => edits.push(Edit { range: range.clone(), text, writes_out_alias: depth > 0 }),
                    Err(part) => hidden = hidden.or(Some(part)),
                }
            }
            if !edits.is_empty() {
                return Ok(edits);
            }
            let short = forms.iter().filter(|form| form.len() < LONGEST_EXPANSION_BYTES);
            forms = short.flat_map(|form| self.aliases.expansions(form)).take(MOST_EXPANSIONS).collect();
        }
        Err(format!(
            "`{}` does not show {}, nor does a macro or typedef in this file; write the declaration out",
            text::shorten(&tokens::join(&Tokens::of(written).code), 80),
            hidden.unwrap_or_default()
        ))
    }
}
