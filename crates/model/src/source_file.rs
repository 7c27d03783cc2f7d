//! A file of a kernel's source, and what the project that it comes from calls its lines.

#[derive(Clone)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
    /// They are in the order of the text.
    pub marks: Vec<LineMark>,
}

/// What a `#line` says, in a source that a program has put together.
#[derive(Clone)]
pub struct LineMark {
    pub from_line: usize,
    pub number: usize,
    pub name: Option<String>,
}

impl SourceFile {
    /// The project's own number for a line, and its own file if a `#line` has named one.
    pub fn origin(&self, line: usize) -> (usize, Option<&str>) {
        let mut earlier = self.marks.iter().rev().filter(|mark| mark.from_line <= line);
        let number = earlier.clone().next().map_or(line, |mark| mark.number + line - mark.from_line);
        (number, earlier.find_map(|mark| mark.name.as_deref()))
    }
}
