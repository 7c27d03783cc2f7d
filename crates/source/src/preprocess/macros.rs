//! Expands macros, and remembers where each token came from, so that an edit can find its way back to the text.

use super::lexer::{self, Span, Token};
use crate::limits::{DEEPEST_NESTING, MOST_MACRO_TOKENS, SourceError};
use itertools::Itertools;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::rc::Rc;

struct Macro {
    /// `None` for one that is used without parentheses.
    parameters: Option<Vec<Rc<str>>>,
    is_variadic: bool,
    body: Vec<Token>,
}

impl Macro {
    fn parameter(&self, token: &Token) -> Option<usize> {
        self.parameters.as_ref()?.iter().position(|name| *name == token.text)
    }
}

/// A use of a macro in a file's own text.
pub struct Site {
    /// All the text that it took in, which may go past its own arguments.
    pub place: Span,
    /// The macro's name and arguments, and what one step of expansion makes of them.
    pub call: Span,
    pub written_out: String,
}

#[derive(Default)]
pub struct Macros {
    defined: HashMap<Rc<str>, Rc<Macro>>,
    pub sites: Vec<Site>,
    /// These macros have been expanded.
    pub used: BTreeSet<Rc<str>>,
    tokens_made: usize,
    depth: usize,
}

impl Macros {
    /// Takes what follows `#define`.
    pub fn define(&mut self, line: &[Token]) {
        let Some(name) = line.first() else { return };
        let body = lexer::after_parentheses(line, 1).filter(|_| !line[1].follows_blank);
        let list = &line[2.min(line.len())..body.map_or(2, |body| body - 1).min(line.len())];
        let parameter = |tokens: &[Token]| {
            Some(if tokens.first()?.is("...") { "__VA_ARGS__".into() } else { tokens[0].text.clone() })
        };
        let parameters = body.map(|_| list.split(|token| token.is(",")).filter_map(parameter).collect());
        let is_variadic = list.last().is_some_and(|last| last.is("..."));
        let body =
            line[body.unwrap_or(1)..].iter().map(|token| Token { place: None, ..token.clone() }).collect();
        self.defined.insert(name.text.clone(), Rc::new(Macro { parameters, is_variadic, body }));
    }

    pub fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    /// Whether it has been expanded outside conditions, and is not empty.
    pub fn gave_code(&self, name: &str) -> bool {
        self.used.contains(name) && self.defined.get(name).is_none_or(|defined| !defined.body.is_empty())
    }

    pub fn has(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    /// Leaves the `unknown` macros as they are.
    pub fn expand(
        &mut self,
        tokens: Vec<Token>,
        unknown: &BTreeSet<String>,
    ) -> Result<Vec<Token>, SourceError> {
        let mut input = VecDeque::from(tokens);
        let mut output = Vec::new();
        while let Some(name) = input.pop_front() {
            let is_called = |found: &&Rc<Macro>| {
                let has_arguments =
                    found.parameters.is_none() || input.front().is_some_and(|next| next.is("("));
                has_arguments && !name.hidden.contains(&name.text) && !unknown.contains(&*name.text)
            };
            match self.defined.get(&name.text).filter(is_called).cloned() {
                Some(called) => self.call(&called, &name, &mut input, unknown)?,
                None => output.push(name),
            }
        }
        Ok(output)
    }

    /// Takes a macro's arguments from the front of the input, and puts its body there.
    fn call(
        &mut self,
        called: &Macro,
        name: &Token,
        input: &mut VecDeque<Token>,
        unknown: &BTreeSet<String>,
    ) -> Result<(), SourceError> {
        let unending =
            || SourceError::NotUnderstood(format!("a use of the macro {} does not end", name.text));
        let (mut arguments, last) = match &called.parameters {
            Some(parameters) => take_arguments(input, parameters.len()).ok_or_else(unending)?,
            None => (Vec::new(), name.clone()),
        };
        if self.depth + name.hidden.len() >= DEEPEST_NESTING {
            return Err(SourceError::PastLimit(format!(
                "the macro {} lies within over {DEEPEST_NESTING} others",
                name.text
            )));
        }
        self.count(called, name, &arguments)?;
        let site = self.site(name, &last, || substitute(called, &arguments, &arguments));
        arguments.iter_mut().flatten().for_each(|token| token.site = site);
        self.depth += 1;
        let expanded: Result<Vec<_>, _> =
            arguments.iter().map(|argument| self.expand(argument.clone(), unknown)).collect();
        self.depth -= 1;
        let expanded = expanded?;
        self.count(called, name, &expanded)?;
        let outer = name.hidden.iter().filter(|outer| last.hidden.contains(outer));
        let hidden: Rc<[_]> = outer.cloned().chain([name.text.clone()]).collect();
        for (at, mut token) in substitute(called, &arguments, &expanded).into_iter().enumerate().rev() {
            // Only the name of a macro needs to remember those that it has come through before.
            let is_plain = token.hidden.is_empty() || !self.has(&token.text);
            token.hidden = if is_plain {
                hidden.clone()
            } else {
                token.hidden.iter().chain(&*hidden).unique().cloned().collect()
            };
            token.follows_blank = if at == 0 { name.follows_blank } else { token.follows_blank };
            input.push_front(Token { site, ..token });
        }
        self.used.insert(name.text.clone());
        Ok(())
    }

    /// Adds what a call would give with these arguments, before it is made. Each call is counted with its arguments as
    /// written and as expanded.
    fn count(&mut self, called: &Macro, name: &Token, arguments: &[Vec<Token>]) -> Result<(), SourceError> {
        let weight = |token: &Token| 1 + token.text.len() / 8;
        let weights =
            arguments.iter().map(|argument| argument.iter().map(weight).sum::<usize>()).collect_vec();
        let given =
            called.body.iter().map(|token| called.parameter(token).map_or(weight(token), |at| weights[at]));
        self.tokens_made += 1 + given.sum::<usize>().max(weights.iter().sum());
        if self.tokens_made / 2 > MOST_MACRO_TOKENS {
            return Err(SourceError::PastLimit(format!(
                "with {}, its macros expand to over {MOST_MACRO_TOKENS} tokens",
                name.text
            )));
        }
        Ok(())
    }

    /// The site of a call that runs from `name` to `last`.
    fn site(&mut self, name: &Token, last: &Token, one_step: impl FnOnce() -> Vec<Token>) -> Option<usize> {
        let end = last.place.as_ref().filter(|_| last.site.is_none()).map(|place| place.bytes.end);
        if let Some(site) = name.site {
            end.into_iter().for_each(|end| self.sites[site].place.bytes.end = end);
            return Some(site);
        }
        let start = name.place.as_ref()?;
        let call = Span { file: start.file, bytes: start.bytes.start..end? };
        self.sites.push(Site { place: call.clone(), call, written_out: lexer::join(&one_step()) });
        Some(self.sites.len() - 1)
    }
}

/// The arguments of a call, and its `)`. The last takes any that are left over, as `...` does.
fn take_arguments(input: &mut VecDeque<Token>, count: usize) -> Option<(Vec<Vec<Token>>, Token)> {
    let mut arguments = vec![Vec::new(); count.max(1)];
    let mut at = 0;
    let mut depth = 0;
    input.pop_front();
    loop {
        let token = input.pop_front()?;
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        match depth {
            -1 => return Some((arguments, token)),
            0 if token.is(",") && at + 1 < count => at += 1,
            _ => arguments[at].push(token),
        }
    }
}

/// A macro's body with its arguments put in. `#` and `##` take them as they were written.
fn substitute(called: &Macro, written: &[Vec<Token>], expanded: &[Vec<Token>]) -> Vec<Token> {
    let parameter = |token: &Token| called.parameter(token);
    let is_at = |at: usize, text: &str| called.body.get(at).is_some_and(|token| token.is(text));
    let mut output = Vec::<Token>::new();
    let mut has_left_side = false;
    for (at, token) in called.body.iter().enumerate() {
        let is_quoting = token.is("#") && called.body.get(at + 1).and_then(parameter).is_some();
        if token.is("##") || is_quoting {
            continue;
        }
        let is_pasted = is_at(at.wrapping_sub(1), "##");
        let mut piece = match parameter(token) {
            Some(argument) if is_at(at.wrapping_sub(1), "#") => {
                lexer::tokens(&format!("{:?}", lexer::join(&written[argument])))
            }
            Some(argument) if is_pasted || is_at(at + 1, "##") => written[argument].clone(),
            Some(argument) => expanded[argument].clone(),
            None => vec![token.clone()],
        };
        piece.iter_mut().take(1).for_each(|first| first.follows_blank = token.follows_blank);
        // `, ##__VA_ARGS__` pastes nothing, and drops the comma if there are no such arguments.
        let is_rest = called.is_variadic && parameter(token) == Some(written.len() - 1);
        if is_pasted && is_rest && is_at(at.wrapping_sub(2), ",") {
            output.pop_if(|_| piece.is_empty());
        } else if is_pasted
            && has_left_side
            && !piece.is_empty()
            && let Some(left) = output.pop()
        {
            let mut pasted = lexer::tokens(&format!("{}{}", left.text, piece[0].text));
            pasted.iter_mut().take(1).for_each(|first| first.follows_blank = left.follows_blank);
            piece.splice(..1, pasted);
        }
        has_left_side = !piece.is_empty() || (is_pasted && has_left_side);
        output.extend(piece);
    }
    output
}
