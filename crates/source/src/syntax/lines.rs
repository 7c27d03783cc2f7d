//! Turns nodes into lines of the user's files, without a search of the text for each.

use super::{Node, Syntax};
use crate::KernelFile;
use crate::preprocess::lexer::Span;
use model::profile::Place;
use model::source_file::{LineMark, SourceFile};

pub struct Lines<'a> {
    syntax: &'a Syntax,
    /// Each file has the positions at which its lines end.
    ends: Vec<Vec<usize>>,
}

impl<'a> Lines<'a> {
    pub fn of(syntax: &'a Syntax) -> Self {
        let ends = syntax.source().files.iter().map(|file| {
            let end = if file.line_end() == "\r" { '\r' } else { '\n' };
            file.text.match_indices(end).map(|(at, _)| at).collect()
        });
        Self { syntax, ends: ends.collect() }
    }

    fn at(&self, span: &Span) -> Place {
        Place {
            file: span.file,
            line: 1 + self.ends[span.file].partition_point(|&end| end < span.bytes.start),
        }
    }

    /// Where a node is written, or the macro that gives it is used.
    pub fn place(&self, node: Node) -> Place {
        let last = node.tokens().end - 1;
        let own = self.syntax.text.tokens[node.tokens().start].place.as_ref();
        let is_own = self.syntax.text.tokens[last].place.is_some() && self.macro_of(node).is_none();
        let span = own.filter(|_| is_own).or(self.syntax.origin(node.tokens().start));
        span.map_or(Place { file: 0, line: 1 }, |span| self.at(span))
    }

    /// The macro whose own text holds a node's last token, and where that is defined.
    pub fn macro_of(&self, node: Node) -> Option<(String, Option<Place>)> {
        let token = &self.syntax.text.tokens[node.tokens().end - 1];
        let name = token.hidden.first().filter(|_| token.place.is_none())?;
        let mut definitions = self.syntax.text.all_definitions.iter();
        let meant = definitions.rfind(|(next_token, own, _)| own == name && *next_token < node.tokens().end);
        Some((name.to_string(), meant.map(|(.., span)| self.at(span))))
    }

    pub fn files(&self) -> Vec<SourceFile> {
        let file = |(at, file): (usize, &KernelFile)| {
            let marks = self.syntax.text.line_marks.iter().filter(|(span, ..)| span.file == at);
            let marks = marks.map(|(span, number, name)| LineMark {
                from_line: self.at(span).line + 1,
                number: *number,
                name: name.clone(),
            });
            SourceFile { name: file.name.clone(), text: file.text.to_string(), marks: marks.collect() }
        };
        self.syntax.source().files.iter().enumerate().map(file).collect()
    }
}
