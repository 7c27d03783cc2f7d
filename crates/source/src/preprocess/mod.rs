//! Follows the directives of a source, as its compiler does.

pub mod arithmetic;
mod conditions;
pub mod lexer;
mod macros;
#[cfg(test)]
mod tests;

use crate::limits::{DEEPEST_NESTING, LARGEST_TEXT, SourceError};
use crate::{KernelFile, Source};
use conditions::{Conditions, tested_macro};
use lexer::{Span, Token, TokenKind};
use macros::Macros;
use scan::includes::{HeaderName, plain_path};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::rc::Rc;

/// A header that includes itself is written out only so deep.
const DEEPEST_INLINED: usize = 32;

pub struct Preprocessed {
    /// The source has gained the headers that were found.
    pub source: Source,
    pub tokens: Vec<Token>,
    pub macros: Macros,
    pub conditions: Conditions,
    /// The `#pragma`s, by the position of the token that follows them.
    pub pragmas: BTreeMap<usize, Vec<String>>,
    /// The lines of those that say how to unroll a loop.
    pub unroll_lines: BTreeMap<usize, Span>,
    /// Each `#if`, up to its `#endif`.
    pub conditionals: Vec<Span>,
    /// The text between each two directives of an `#if`, in the order in which they end, and whether it is compiled.
    pub branches: Vec<(Span, bool)>,
    /// The value of each macro that a file defines.
    pub definitions: BTreeMap<String, Span>,
    /// Each definition in a file, with the position of the token that follows it.
    pub all_definitions: Vec<(usize, Rc<str>, Span)>,
    /// Each `#line` that is compiled, with the number and any name that it gives the next line.
    pub line_marks: Vec<(Span, usize, Option<String>)>,
    /// The macros that a build's options define, or may.
    pub settable: BTreeSet<String>,
    /// The macros that this build leaves unknown, and that are integers in the user's.
    pub unknown_integers: BTreeSet<String>,
    /// Each macro that a file defines or undefines, with the position of the token that follows.
    pub macro_changes: Vec<(usize, Rc<str>)>,
    /// Whether an `#error` stops this build.
    pub is_stopped: bool,
    /// What [`Self::with_headers`] replaces.
    directives: Vec<(Span, Replacement)>,
    included_once: BTreeSet<usize>,
    bytes_read: u64,
}

enum Replacement {
    /// `None` if `#pragma once` skipped it.
    Header(Option<usize>),
    Text(String),
}

struct Conditional {
    /// Its first directive, and its latest.
    start: Option<Span>,
    latest: Option<Span>,
    is_active: bool,
    is_decided: bool,
}

impl Preprocessed {
    pub fn of(source: &Source) -> Result<Self, SourceError> {
        let mut this = Self::empty(source);
        this.read_all().map(|()| this)
    }

    /// What the compiler has not been asked, each with our guess. A wrong guess may lead to a header that is not there.
    pub fn open_conditions(source: &Source) -> BTreeMap<String, bool> {
        let mut this = Self::empty(source);
        drop(this.read_all());
        this.conditions.open
    }

    fn empty(source: &Source) -> Self {
        Self {
            source: source.clone(),
            tokens: Vec::new(),
            macros: Macros::default(),
            conditions: Conditions::default(),
            pragmas: BTreeMap::new(),
            unroll_lines: BTreeMap::new(),
            conditionals: Vec::new(),
            branches: Vec::new(),
            definitions: BTreeMap::new(),
            all_definitions: Vec::new(),
            line_marks: Vec::new(),
            settable: BTreeSet::new(),
            unknown_integers: BTreeSet::new(),
            macro_changes: Vec::new(),
            is_stopped: false,
            directives: Vec::new(),
            included_once: BTreeSet::new(),
            bytes_read: 0,
        }
    }

    fn read_all(&mut self) -> Result<(), SourceError> {
        let source = self.source.clone();
        self.read(&(scan::options::option_macros(&source.compiler.options) + &source.program("")), None, 0)?;
        self.read(&source.files[0].code(), Some(0), 0)?;
        self.unknown_integers =
            source.build.unknown.iter().filter(|name| self.integer(name).is_some()).cloned().collect();
        let mut depth = 0usize;
        for token in &self.tokens {
            match &*token.text {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > DEEPEST_NESTING {
                return Err(SourceError::PastLimit(format!("its brackets nest over {DEEPEST_NESTING} deep")));
            }
        }
        Ok(())
    }

    /// What a macro gives at the end of the source, if that is a whole number.
    pub fn integer(&mut self, name: &str) -> Option<i64> {
        let tokens = self.macros.expand(lexer::tokens(name), &BTreeSet::new()).ok()?;
        arithmetic::evaluate_tokens(&tokens, &|_| None).ok()
    }

    /// Whether the compiler sees the same in both.
    pub fn is_like(&self, other: &Self) -> bool {
        self.tokens.iter().map(|token| &token.text).eq(other.tokens.iter().map(|token| &token.text))
    }

    /// A file's code with its headers put in, for when those on disk are not the ones to build. In another build than
    /// the user's, the conditions are decided in it.
    fn with_headers(&self, file: usize, depth: usize) -> String {
        let code = self.source.files[file].code();
        let directives = self.directives.iter().filter(|(span, _)| span.file == file);
        // The first use of a directive counts.
        let directives: BTreeMap<_, _> =
            directives.rev().map(|directive| (directive.0.bytes.start, directive)).collect();
        let mut text = String::new();
        let mut done = 0;
        for (span, replacement) in directives.into_values() {
            text += &code[done..span.bytes.start];
            match replacement {
                Replacement::Text(new) => text += new,
                &Replacement::Header(Some(header)) if header != file && depth < DEEPEST_INLINED => {
                    text += self.with_headers(header, depth + 1).trim_start_matches('\u{feff}');
                    text.push('\n');
                }
                Replacement::Header(_) => {}
            }
            done = span.bytes.end;
        }
        text + &code[done..]
    }

    fn read(&mut self, code: &str, file: Option<usize>, depth: usize) -> Result<(), SourceError> {
        self.bytes_read += code.len() as u64;
        if self.bytes_read > LARGEST_TEXT.0 {
            return Err(SourceError::PastLimit(format!("with its headers, it is over {LARGEST_TEXT}")));
        } else if depth > DEEPEST_NESTING {
            return Err(SourceError::PastLimit(format!(
                "its headers include each other over {DEEPEST_NESTING} deep"
            )));
        }
        let mut open: Vec<Conditional> = Vec::new();
        let mut pending = Vec::new();
        let mut lines = lexer::lines(code, file).into_iter().peekable();
        while let Some(line) = lines.next() {
            let is_active = open.last().is_none_or(|conditional| conditional.is_active);
            if !line[0].is("#") {
                pending.extend(line.into_iter().filter(|_| is_active));
                continue;
            }
            let Some(directive) = line.get(1) else { continue };
            if matches!(&*directive.text, "if" | "ifdef" | "ifndef") {
                open.push(Conditional {
                    start: span_of(&line),
                    latest: None,
                    is_active: false,
                    is_decided: !is_active,
                });
            }
            match (&*directive.text, open.last_mut()) {
                ("if" | "ifdef" | "ifndef" | "elif" | "else", Some(conditional)) => {
                    self.end_branch(conditional, &line);
                    conditional.is_active = !conditional.is_decided && self.holds(&line, lines.peek())?;
                    conditional.is_decided |= conditional.is_active;
                }
                ("endif", Some(conditional)) => {
                    self.end_branch(conditional, &line);
                    let ends = open.pop().and_then(|conditional| conditional.start).zip(span_of(&line));
                    self.conditionals.extend(
                        ends.map(|(start, end)| Span { bytes: start.bytes.start..end.bytes.end, ..start }),
                    );
                }
                ("line", _) if is_active => self.line_marks.extend(line_mark(&line)),
                ("error", _) => self.is_stopped |= is_active,
                ("define" | "undef" | "include" | "pragma", _) if is_active => {
                    self.expand(std::mem::take(&mut pending))?;
                    self.obey(&line, depth)?;
                }
                _ => {}
            }
        }
        self.expand(pending)
    }

    fn expand(&mut self, tokens: Vec<Token>) -> Result<(), SourceError> {
        self.tokens.extend(self.macros.expand(tokens, &self.source.build.unknown)?);
        Ok(())
    }

    fn end_branch(&mut self, conditional: &mut Conditional, line: &[Token]) {
        let next = span_of(line);
        if let Some((last, next)) = conditional.latest.take().zip(next.as_ref()) {
            self.branches
                .push((Span { bytes: last.bytes.end..next.bytes.start, ..last }, conditional.is_active));
        }
        conditional.latest = next;
    }

    fn holds(&mut self, line: &[Token], next_line: Option<&Vec<Token>>) -> Result<bool, SourceError> {
        let name = line.get(2..3).unwrap_or_default();
        let (directive, condition) = match &*line[1].text {
            "else" => return Ok(true),
            "ifdef" => ("if", [&lexer::tokens("defined"), name].concat()),
            "ifndef" => ("if", [&lexer::tokens("!defined"), name].concat()),
            directive => (directive, line[2..].into()),
        };
        let default = match (tested_macro(&condition), next_line.map(Vec::as_slice)) {
            (Some((name, true)), Some([_, define, defined, ..]))
                if define.is("define") && defined.is(name) =>
            {
                Some(name)
            }
            _ => None,
        };
        self.settable.extend(default.map(String::from));
        let holds = self.conditions.holds(&condition, default.is_none(), &mut self.macros, &self.source)?;
        if default.is_none() && !self.source.build.flipped.is_empty() {
            let decided = Replacement::Text(format!("#{directive} {}", u8::from(holds)));
            self.directives.extend(span_of(line).map(|span| (span, decided)));
        }
        Ok(holds)
    }

    fn obey(&mut self, line: &[Token], depth: usize) -> Result<(), SourceError> {
        let [_, directive, name, value @ ..] = line else { return Ok(()) };
        if directive.is("define") || directive.is("undef") {
            self.macro_changes.push((self.tokens.len(), name.text.clone()));
        }
        match (&*directive.text, span_of(line)) {
            ("define", span) => {
                self.macros.define(&line[2..]);
                self.definitions.extend(span_of(value).map(|value| (name.text.to_string(), value)));
                self.all_definitions
                    .extend(span.clone().map(|span| (self.tokens.len(), name.text.clone(), span)));
                self.settable.extend(span.is_none().then(|| name.text.to_string()));
            }
            ("undef", _) => self.macros.undefine(&name.text),
            ("pragma", Some(span)) if name.is("once") => drop(self.included_once.insert(span.file)),
            ("pragma", span) => {
                self.unroll_lines
                    .extend(span.filter(|_| name.is("unroll")).map(|line| (self.tokens.len(), line)));
                let value = match name.is("OPENCL") {
                    true => value.into(),
                    false => self.macros.expand(value.into(), &self.source.build.unknown)?,
                };
                let pragma = format!("{} {}", name.text, lexer::join(&value));
                self.pragmas.entry(self.tokens.len()).or_default().push(pragma);
            }
            (_, Some(span)) => self.include(&line[2..], span, depth)?,
            (_, None) => {}
        }
        Ok(())
    }

    fn include(&mut self, written: &[Token], span: Span, depth: usize) -> Result<(), SourceError> {
        let name = match written[0].kind {
            TokenKind::Word => self.macros.expand(written.into(), &BTreeSet::new())?,
            _ => written.into(),
        };
        let name: String = name.iter().map(|token| &*token.text).collect();
        let header = self.header(&name, span.file).map_err(SourceError::NotUnderstood)?;
        let header = Some(header).filter(|header| !self.included_once.contains(header));
        self.directives.push((span, Replacement::Header(header)));
        header.map_or(Ok(()), |header| {
            self.read(&self.source.files[header].clone().code(), Some(header), depth + 1)
        })
    }

    /// The position among the files of a header that the file `from` names.
    fn header(&mut self, written: &str, from: usize) -> Result<usize, String> {
        let Source { files, compiler, .. } = &mut self.source;
        let recorded = |path: &Path| compiler.recorded_headers.iter().find(|(own, _)| own == path);
        let found = HeaderName::at_start_of(written).and_then(|name| {
            let mut places =
                name.places(files[from].path.parent(), &compiler.header_folders).map(|(_, path)| path);
            match compiler.recorded_headers.is_empty() {
                true => places.flat_map(fs::canonicalize).find(|path| path.is_file()),
                false => {
                    places.find_map(|path| Some(plain_path(&path)).filter(|path| recorded(path).is_some()))
                }
            }
        });
        let name = written.trim_matches(['"', '<', '>']);
        let path =
            found.ok_or_else(|| format!("the header {name} was not found; give its folder with -I"))?;
        if let Some(known) = files.iter().position(|file| file.path == path) {
            return Ok(known);
        }
        let mut header = match recorded(&path) {
            Some((_, text)) => KernelFile::new(&path, text.clone()),
            None => KernelFile::read(&path).map_err(|refusal| refusal.0)?,
        };
        header.name_beside(&files[0]);
        files.push(header);
        Ok(files.len() - 1)
    }
}

fn span_of(tokens: &[Token]) -> Option<Span> {
    let first = tokens.first()?.place.as_ref()?;
    Some(Span { file: first.file, bytes: first.bytes.start..tokens.last()?.place.as_ref()?.bytes.end })
}

fn line_mark(line: &[Token]) -> Option<(Span, usize, Option<String>)> {
    let name = line.get(3).map(|name| name.text.trim_matches('"').to_owned());
    Some((span_of(line)?, line.get(2)?.text.parse().ok()?, name))
}

impl Source {
    pub fn driver_text(&self) -> String {
        self.program(&self.code())
    }

    /// Gives the driver's text with every header put in, so that it needs no file.
    pub fn text_with_headers(&self) -> Option<String> {
        Some(self.program(&self.without_other_kernels(&Preprocessed::of(self).ok()?.with_headers(0, 0))))
    }

    /// The kernel's file as the compiler has to see it.
    pub fn code(&self) -> String {
        let differs_from_disk = self.files[1..].iter().any(|header| header.code() != *header.saved);
        let is_rewritten =
            differs_from_disk || self.compiler.inlines_headers || !self.build.flipped.is_empty();
        let whole = is_rewritten.then(|| Preprocessed::of(self).ok()).flatten();
        self.without_other_kernels(
            &whole.map_or_else(|| self.files[0].code(), |whole| whole.with_headers(0, 0).into()),
        )
    }

    /// Every line keeps its number. Another build may call what this one does not, so there nothing is left out.
    fn without_other_kernels(&self, mut rest: &str) -> String {
        let mut kept = String::new();
        for kernel in self.other_kernels.iter().filter(|_| self.build.flipped.is_empty()) {
            let Some((before, after)) = rest.split_once(kernel) else { continue };
            kept += before;
            kept.extend(kernel.matches(['\r', '\n']));
            rest = after;
        }
        kept + rest
    }
}
