//! Proposes edits that declare one of a kernel's parameters differently.

use super::aliases::Aliases;
use super::declaration::{Qualifiers, requalify};
use super::signature;
use super::tokens::{self, Token, Tokens};
use crate::driver::Parameter;
use crate::text;
use std::collections::VecDeque;
use std::ops::Range;

/// How many ways of writing out a declaration's macros are tried. A macro may name itself.
const MOST_EXPANSIONS: usize = 200;
/// A declaration that has grown to this length is not one that its author would want.
const LONGEST_EXPANSION_BYTES: usize = 2000;

/// Puts `text` in place of a byte range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

/// The source after edits that do not overlap.
pub fn apply<'e>(source: &str, edits: impl IntoIterator<Item = &'e Edit>) -> String {
    let mut edits: Vec<&Edit> = edits.into_iter().collect();
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let mut edited = source.to_owned();
    for edit in edits.into_iter().rev() {
        edited.replace_range(edit.range.clone(), &edit.text);
    }
    edited
}

pub struct Rewriter<'a> {
    source: &'a str,
    code: Vec<Token<'a>>,
    aliases: Aliases<'a>,
    kernel: &'a str,
    parameters: &'a [Parameter],
}

impl<'a> Rewriter<'a> {
    /// `prelude` holds the macros that come from outside the file.
    pub fn new(prelude: &'a str, source: &'a str, kernel: &'a str, parameters: &'a [Parameter]) -> Self {
        let tokens = Tokens::of(source);
        let mut aliases = Aliases::default();
        aliases.learn(&Tokens::of(prelude));
        aliases.learn(&tokens);
        Self { source, code: tokens.code, aliases, kernel, parameters }
    }

    /// One set of edits for each place that may be the compiled declaration, or why there is none.
    /// Only the driver can tell which of them, if any, has the effect.
    pub fn proposals(&self, index: usize, to: Qualifiers) -> Result<Vec<Vec<Edit>>, String> {
        let from = Qualifiers::of(&self.parameters[index]);
        if from == to {
            return Ok(vec![Vec::new()]);
        }
        let names: Vec<&str> = self.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        let sites = signature::sites(&self.code, self.kernel, &names, index);
        let edit = |range: &Range<usize>| self.edit(range.clone(), from, to);
        let prototypes = sites.prototypes.iter().map(edit).collect::<Result<Vec<_>, _>>()?;
        let mut refusal = format!(
            "`{}` is declared inside a macro or in another file, which other kernels may share; write the \
             kernel's signature out in this file",
            names[index]
        );
        let mut proposals = Vec::new();
        for definition in &sites.definitions {
            match edit(definition) {
                Ok(edit) => proposals.push(prototypes.iter().cloned().chain([edit]).collect()),
                Err(why) => refusal = why,
            }
        }
        if proposals.is_empty() { Err(refusal) } else { Ok(proposals) }
    }

    /// Writes out as few macros and typedefs as it takes. Their definitions are never changed.
    fn edit(&self, range: Range<usize>, from: Qualifiers, to: Qualifiers) -> Result<Edit, String> {
        let written = &self.source[range.clone()];
        let mut forms = VecDeque::from([written.to_owned()]);
        let mut hidden = None;
        for _ in 0..MOST_EXPANSIONS {
            let Some(form) = forms.pop_front() else { break };
            match requalify(&form, from, to) {
                Ok(text) => return Ok(Edit { range, text }),
                Err(part) => hidden = hidden.or(Some(part)),
            }
            if form.len() < LONGEST_EXPANSION_BYTES {
                forms.extend(self.aliases.expansions(&form));
            }
        }
        Err(format!(
            "`{}` does not show {}, nor does a macro or typedef in this file; write the declaration out",
            text::shorten(&tokens::join(&Tokens::of(written).code), 80),
            hidden.unwrap_or_default()
        ))
    }
}
