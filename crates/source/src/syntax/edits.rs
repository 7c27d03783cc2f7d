//! Turns changes to the preprocessed tokens into changes to the user's files.
//!
//! A change to a macro's argument is made where the argument is written. A change to what a macro's body gives is made
//! by first writing out that one use of the macro, a step at a time, so that its other uses stay as they are.

use super::{Node, Syntax};
use crate::Source;
use crate::preprocess::Preprocessed;
use crate::preprocess::lexer::{self, Span};
use itertools::Itertools;
use model::refusal::Refusal;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// How deep within macros a change may lie.
const MOST_STEPS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Action {
    InsertAfter,
    InsertBefore,
    Replace,
    /// Takes the blanks after the tokens too, and their line if nothing else is on it.
    Remove,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Edit {
    tokens: Range<usize>,
    action: Action,
    text: String,
}

pub struct Edits<'a> {
    syntax: &'a Syntax,
    list: Vec<Edit>,
    /// Each of these directives takes the place of the `#pragma unroll` before a token.
    unroll_lines: Vec<(usize, String)>,
}

impl<'a> Edits<'a> {
    pub fn new(syntax: &'a Syntax) -> Self {
        Self { syntax, list: Vec::new(), unroll_lines: Vec::new() }
    }

    fn push(&mut self, tokens: Range<usize>, action: Action, text: impl Into<String>) {
        let text = text.into();
        if !text.is_empty() || matches!(action, Action::Replace | Action::Remove) {
            self.list.push(Edit { tokens, action, text });
        }
    }

    pub fn insert_before(&mut self, token: usize, text: impl Into<String>) {
        self.push(token..token + 1, Action::InsertBefore, text);
    }

    pub fn insert_after(&mut self, token: usize, text: impl Into<String>) {
        self.push(token..token + 1, Action::InsertAfter, text);
    }

    pub fn enclose(&mut self, tokens: Range<usize>, open: impl Into<String>, close: impl Into<String>) {
        self.insert_before(tokens.start, open);
        self.insert_after(tokens.end - 1, close);
    }

    pub fn replace(&mut self, tokens: Range<usize>, text: impl Into<String>) {
        self.push(tokens, Action::Replace, text);
    }

    pub fn remove(&mut self, tokens: Range<usize>) {
        self.push(tokens, Action::Remove, "");
    }

    /// Puts a directive on a line of its own before a token.
    pub fn insert_directive(&mut self, token: usize, directive: &str) {
        let indent = self.syntax.indent(token).0;
        let start = if self.starts_line(token) { String::new() } else { format!("\n{indent}") };
        self.insert_before(token, format!("{start}{directive}\n{indent}"));
    }

    pub fn insert_pragma(&mut self, token: usize, pragma: &str) {
        match self.starts_line(token) {
            true => self.insert_directive(token, &format!("#pragma {pragma}")),
            false => self.insert_before(token, format!("_Pragma(\"{pragma}\") ")),
        }
    }

    /// Has a loop unrolled so many times, whatever its author asked for.
    pub fn set_unrolling(&mut self, the_loop: Node, count: u32) {
        let token = the_loop.tokens().start;
        let attributes = the_loop.tokens_with_attributes().start..token;
        if self.syntax.text.unroll_lines.contains_key(&token) {
            self.unroll_lines.push((token, format!("#pragma unroll {count}")));
        } else if !attributes.is_empty() {
            self.replace(attributes, format!("_Pragma(\"unroll {count}\")"));
        } else if !self.syntax.has_unroll_hint(token) {
            self.insert_pragma(token, &format!("unroll {count}"));
        }
    }

    fn starts_line(&self, token: usize) -> bool {
        self.syntax.indent(token).1
            && self.syntax.text.outer_place(&(token..token + 1), Action::InsertBefore).is_some()
    }

    pub fn apply(self) -> Result<Source, Refusal> {
        let edits = self.list.into_iter().unique().collect_vec();
        let mut written_out = None;
        for _ in 0..MOST_STEPS {
            let text = written_out.as_ref().unwrap_or(&self.syntax.text);
            let sites = match text.locate(&edits) {
                Ok(mut changes) => {
                    changes.extend(self.unroll_lines.iter().filter_map(|(token, line)| {
                        Some((text.unroll_lines.get(token)?.clone(), Action::Replace, line.as_str()))
                    }));
                    return change(&text.source, changes.into_iter().unique().collect());
                }
                Err(sites) if sites.is_empty() => break,
                Err(sites) => sites.into_iter().map(|site| &text.macros.sites[site]),
            };
            let calls = sites.map(|site| (site.call.clone(), Action::Replace, site.written_out.as_str()));
            let next = Preprocessed::of(&change(&text.source, calls.collect())?)?;
            if !next.is_like(text) {
                break;
            }
            written_out = Some(next);
        }
        Err(Refusal::MadeByMacro)
    }
}

impl Preprocessed {
    /// The place of each edit, or else the sites of the macros that are in the way.
    fn locate<'e>(&self, edits: &'e [Edit]) -> Result<Vec<(Span, Action, &'e str)>, BTreeSet<usize>> {
        let copies: HashMap<&Span, usize> =
            self.tokens.iter().filter_map(|token| token.place.as_ref()).counts();
        let inner = |edit: &'e Edit| Some((self.inner_place(&edit.tokens)?, edit.action, edit.text.as_str()));
        let alike = edits.iter().filter_map(inner).counts();
        let mut changes = Vec::new();
        let mut in_the_way = BTreeSet::new();
        let mut is_stuck = false;
        for edit in edits {
            let first = &self.tokens[edit.tokens.start];
            let last = &self.tokens[edit.tokens.end - 1];
            // Text that the compiler sees several times may change only if all its copies are to change alike.
            let is_for_all_copies =
                |change: &_| first.place.as_ref().is_some_and(|place| alike[change] == copies[place]);
            let is_in_macro = first.site.or(last.site).is_some();
            let change = inner(edit)
                .filter(|change| is_for_all_copies(change) && !(is_in_macro && edit.text.contains('\n')));
            let outer = || {
                Some((
                    self.outer_place(&edit.tokens, edit.action).filter(|_| is_in_macro)?,
                    edit.action,
                    edit.text.as_str(),
                ))
            };
            match change.or_else(outer) {
                Some(change) => changes.push(change),
                None => {
                    is_stuck = true;
                    in_the_way.extend(first.site.into_iter().chain(last.site));
                }
            }
        }
        if is_stuck {
            return Err(in_the_way);
        }
        let changes = changes.into_iter().unique().collect_vec();
        let sites = edits.iter().flat_map(|edit| [edit.tokens.start, edit.tokens.end - 1]);
        let sites: BTreeSet<usize> = sites.filter_map(|token| self.tokens[token].site).collect();
        in_the_way.extend(sites.into_iter().filter(|&site| !self.keeps_arguments(site, &changes)));
        if in_the_way.is_empty() { Ok(changes) } else { Err(in_the_way) }
    }

    /// Whether a macro is still given as many arguments, and ends where it did. Half of a pair of brackets would move its end.
    fn keeps_arguments(&self, site: usize, changes: &[(Span, Action, &str)]) -> bool {
        let Span { file, bytes: call } = &self.macros.sites[site].call;
        let text = &self.source.files[*file].text;
        let is_within = |place: &Span| {
            place.file == *file && call.start < place.bytes.start && place.bytes.end < call.end
        };
        let within = changes.iter().filter(|(place, ..)| is_within(place)).cloned();
        let outline = |call: &str| {
            let mut depth = 0;
            let tokens = lexer::tokens(call).into_iter().filter(|token| {
                depth += i32::from(token.is("(")) - i32::from(token.is(")"));
                depth == 0 || (depth == 1 && token.is(","))
            });
            tokens.map(|token| token.text).collect_vec()
        };
        changed_text(text, call.clone(), within, "\n")
            .is_ok_and(|new| outline(&new) == outline(&text[call.clone()]))
    }

    /// Where tokens stand, if that is in plain text or within one argument of a macro.
    fn inner_place(&self, tokens: &Range<usize>) -> Option<Span> {
        let all = &self.tokens[tokens.clone()];
        let first = all.first()?;
        let last = all.last()?;
        let start = first.place.as_ref()?;
        let end = last.place.as_ref()?;
        let place = Span { file: start.file, bytes: start.bytes.start..end.bytes.end };
        (first.site == last.site && start.file == end.file && start.bytes.start < end.bytes.end)
            .then_some(())?;
        let is_as_written = || {
            let written = lexer::tokens(&self.source.files[place.file].text[place.bytes.clone()]);
            written.iter().map(|token| &token.text).eq(all.iter().map(|token| &token.text))
        };
        (first.site.is_none() || is_as_written()).then(|| self.with_conditionals(place, tokens))?
    }

    /// Where tokens stand, if the ends that matter to the action are not in the middle of what a macro gives.
    fn outer_place(&self, tokens: &Range<usize>, action: Action) -> Option<Span> {
        let first = tokens.start;
        let last = tokens.end.checked_sub(1)?;
        let is_cut = |token: usize, neighbour: usize| {
            let site = self.tokens[token].site;
            site.is_some() && self.tokens.get(neighbour).is_some_and(|neighbour| neighbour.site == site)
        };
        let is_cut = (action != Action::InsertAfter && is_cut(first, first.wrapping_sub(1)))
            || (action != Action::InsertBefore && is_cut(last, last + 1));
        let start = self.origin(first)?;
        let end = self.origin(last)?;
        let place = Span { file: start.file, bytes: start.bytes.start..end.bytes.end };
        (!is_cut && start.file == end.file && first <= last).then(|| self.with_conditionals(place, tokens))?
    }

    /// Widens a place to the whole of each `#if` that it cuts, unless other code would come along.
    fn with_conditionals(&self, mut place: Span, tokens: &Range<usize>) -> Option<Span> {
        let narrow = place.clone();
        for Span { bytes, .. } in self.conditionals.iter().filter(|each| each.file == narrow.file) {
            if bytes.contains(&place.bytes.start) != bytes.contains(&(place.bytes.end - 1)) {
                place.bytes = place.bytes.start.min(bytes.start)..place.bytes.end.max(bytes.end);
            }
        }
        let is_inside = |token| {
            self.origin(token)
                .is_some_and(|at| at.file == place.file && place.bytes.contains(&at.bytes.start))
        };
        (place == narrow || !(is_inside(tokens.start.wrapping_sub(1)) || is_inside(tokens.end)))
            .then_some(place)
    }

    /// Where a token stands, or the use of the macro that it came out of.
    fn origin(&self, token: usize) -> Option<&Span> {
        let token = self.tokens.get(token)?;
        token.site.map_or(token.place.as_ref(), |site| Some(&self.macros.sites[site].place))
    }

    /// The source with another value in a file's own `#define`, if it has one of that name.
    pub fn redefined(&self, name: &str, value: i64) -> Option<Result<Source, Refusal>> {
        let place = self.definitions.get(name)?.clone();
        Some(change(&self.source, vec![(place, Action::Replace, &value.to_string())]))
    }
}

impl Syntax {
    pub(super) fn origin(&self, token: usize) -> Option<&Span> {
        self.text.origin(token)
    }

    /// Tokens as the author wrote them, with macros, comments and directives. A part of what a macro gives is expanded.
    pub fn written(&self, tokens: Range<usize>) -> String {
        self.written_with(tokens, &[])
    }

    /// Gives the tokens as written, with other text for some parts. Those parts must not overlap.
    pub fn written_with(&self, tokens: Range<usize>, changes: &[(Range<usize>, String)]) -> String {
        let within = changes.iter().filter(|(part, _)| tokens.start <= part.start && part.end <= tokens.end);
        let changes = within.sorted_by_key(|(part, _)| part.start).collect_vec();
        let as_written = || {
            let place = |tokens| {
                self.text.outer_place(tokens, Action::Replace).or_else(|| self.text.inner_place(tokens))
            };
            let Span { file, bytes } = place(&tokens)?;
            let source = &self.source().files[file].text;
            let mut text = String::new();
            let mut done = bytes.start;
            for (part, new) in &changes {
                let place = place(part)?.bytes;
                text += source.get(done..place.start)?;
                text += new;
                done = place.end;
            }
            Some((text + source.get(done..bytes.end)?).replace("\r\n", "\n").replace('\r', "\n"))
        };
        as_written().unwrap_or_else(|| {
            let mut parts = Vec::new();
            let mut done = tokens.start;
            for (part, new) in &changes {
                parts.extend([self.expanded(done..part.start.max(done)), new.clone()]);
                done = part.end;
            }
            parts.push(self.expanded(done..tokens.end));
            parts.iter().filter(|part| !part.is_empty()).join(" ")
        })
    }

    /// The blanks that start a token's line, and whether nothing else stands before it.
    pub fn indent(&self, token: usize) -> (&str, bool) {
        let Some(Span { file, bytes }) = self.origin(token) else { return ("", false) };
        let line =
            self.source().files[*file].text[..bytes.start].rsplit(['\n', '\r']).next().unwrap_or_default();
        let code = line.trim_start_matches([' ', '\t']);
        (&line[..line.len() - code.len()], code.is_empty())
    }
}

fn change(source: &Source, changes: Vec<(Span, Action, &str)>) -> Result<Source, Refusal> {
    let mut changed = source.clone();
    for (file, changes) in changes.into_iter().into_group_map_by(|(place, ..)| place.file) {
        let file = &mut changed.files[file];
        if file.name.is_empty() {
            return Err(Refusal::OutsideFolder(file.path.display().to_string()));
        }
        file.text =
            changed_text(&file.text, 0..file.text.len(), changes.into_iter(), file.line_end())?.into();
    }
    Ok(changed)
}

/// A stretch of a file's text, with changes that lie within it.
fn changed_text<'t>(
    old: &str,
    stretch: Range<usize>,
    changes: impl Iterator<Item = (Span, Action, &'t str)>,
    line_end: &str,
) -> Result<String, Refusal> {
    let spans = changes.map(|(place, action, text)| (span(old, place.bytes, action), action, text));
    let mut text = String::new();
    let mut done = stretch.start;
    for (bytes, _, new) in spans.sorted_by_key(|(bytes, action, _)| (bytes.start, *action)) {
        text += old.get(done..bytes.start).ok_or(Refusal::EditsCollide)?;
        text += &new.replace('\n', line_end);
        done = bytes.end;
    }
    Ok(text + &old[done..stretch.end])
}

/// The bytes that an action on this stretch replaces.
fn span(text: &str, Range { start, end }: Range<usize>, action: Action) -> Range<usize> {
    match action {
        Action::InsertBefore => start..start,
        Action::InsertAfter => end..end,
        Action::Replace => start..end,
        Action::Remove => {
            let before = text[..start].trim_end_matches([' ', '\t']);
            let after = text[end..].trim_start_matches([' ', '\t']);
            match ["\r\n", "\n", "\r"]
                .into_iter()
                .find(|line_end| after.starts_with(line_end) && before.ends_with(line_end))
            {
                Some(line_end) => before.len()..text.len() - after.len() + line_end.len(),
                None => start..text.len() - after.len(),
            }
        }
    }
}
