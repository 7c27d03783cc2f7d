//! Decides the conditions of `#if`: as the device's compiler has, where that has been asked.

use super::arithmetic;
use super::lexer::{self, Token, TokenKind};
use super::macros::Macros;
use crate::Source;
use crate::limits::SourceError;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Conditions {
    /// Each that another build could flip, as it is written, with the way that it went.
    pub met: BTreeMap<String, bool>,
    /// What the compiler has not been asked, each with our guess.
    pub open: BTreeMap<String, bool>,
}

impl Conditions {
    /// The default in `#ifndef X`, `#define X` is not `turnable`, and neither is the guard of a header.
    pub fn holds(
        &mut self,
        condition: &[Token],
        is_turnable: bool,
        macros: &mut Macros,
        source: &Source,
    ) -> Result<bool, SourceError> {
        let (text, is_negated) = match tested_macro(condition) {
            Some((name, is_negated)) => (format!("defined {name}"), is_negated),
            None => (lexer::join(condition), false),
        };
        if let Some(flipped) = source.build.flipped.get(&text) {
            return Ok(*flipped != is_negated);
        }
        let known = self.without_defined(condition, macros, source);
        // A macro that only a condition uses is no part of the code.
        let used = std::mem::take(&mut macros.used);
        let expanded = macros.expand(known, &BTreeSet::new())?;
        macros.used = used;
        let expanded = self.without_defined(&expanded, macros, source);
        // In OpenCL C, `true` is 1 here too.
        let guess = arithmetic::evaluate_tokens(&expanded, &|name| Some((name == "true").into()))
            .is_ok_and(|value| value != 0);
        let is_plain =
            expanded.iter().all(|token| matches!(&*token.text, "0" | "1" | "(" | ")" | "!" | "&&" | "||"));
        let holds = if is_plain { guess } else { self.ask(lexer::join(&expanded), guess, source) };
        if is_turnable && condition.iter().any(|token| token.kind == TokenKind::Word) {
            self.met.insert(text, holds != is_negated);
        }
        Ok(holds)
    }

    fn without_defined(&mut self, mut rest: &[Token], macros: &Macros, source: &Source) -> Vec<Token> {
        let mut output = Vec::new();
        while let Some(token) = rest.split_off_first() {
            let Some((name, length)) = operand(rest).filter(|_| token.is("defined")) else {
                output.push(token.clone());
                continue;
            };
            let question = format!("defined {name}");
            let is_defined = match source.build.flipped.get(&question) {
                Some(flipped) => *flipped,
                None => macros.has(name) || self.ask(question, false, source),
            };
            output.extend(lexer::tokens(if is_defined { "1" } else { "0" }));
            rest = &rest[length..];
        }
        output
    }

    fn ask(&mut self, question: String, guess: bool, source: &Source) -> bool {
        source.answers.get(&question).copied().unwrap_or_else(|| *self.open.entry(question).or_insert(guess))
    }
}

/// The name that follows `defined`, and how many tokens it takes.
fn operand(tokens: &[Token]) -> Option<(&str, usize)> {
    match tokens {
        [open, name, close, ..] if open.is("(") && close.is(")") => Some((&name.text, 3)),
        [name, ..] if name.kind == TokenKind::Word => Some((&name.text, 1)),
        _ => None,
    }
}

/// The macro, if a condition only asks whether it is defined, and whether it asks for the opposite.
pub fn tested_macro(condition: &[Token]) -> Option<(&str, bool)> {
    let is_negated = condition.first()?.is("!");
    let (word, rest) = condition[usize::from(is_negated)..].split_first()?;
    operand(rest)
        .filter(|&(_, length)| word.is("defined") && length == rest.len())
        .map(|(name, _)| (name, is_negated))
}
