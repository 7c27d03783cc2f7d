//! The lines of a user's source that loads came from.

use crate::diagnose::explain::code::Position;
use base::text;
use model::results::explanation::SourceLine;
use source::{KernelFile, Source};
use std::collections::HashMap;
use std::path::{self, Path, PathBuf};

/// Quotes lines of a source and of its headers, each of which it reads once.
pub struct Quoter<'a> {
    source: &'a Source,
    texts: HashMap<PathBuf, String>,
}

impl<'a> Quoter<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, texts: HashMap::new() }
    }

    pub fn quote(&mut self, position: &Position) -> SourceLine {
        let Position { file, line, column } = position;
        let is_main = is_at(self.source.name(), file);
        let header =
            (!is_main).then(|| text::one_line(&file.file_name().unwrap_or_default().to_string_lossy()));
        let whole = self.texts.entry(file.clone()).or_insert_with(|| match is_main {
            true => self.source.files[0].code().into(),
            // A `#line` directive can name anything, and a pipe would never end.
            false if !file.is_file() => String::new(),
            false => KernelFile::read(file).map(|header| header.code().into()).unwrap_or_default(),
        });
        let text = whole.trim_start_matches('\u{feff}').lines().nth(*line as usize - 1).map(text::one_line);
        SourceLine { header, line: *line, column: *column, text }
    }
}

/// Compilers put their working folder before the name, so only the end of a path tells.
fn is_at(name: &str, path: &Path) -> bool {
    let is_other_file =
        path.is_absolute() && path.is_file() && path::absolute(name).is_ok_and(|own| own != path);
    path.ends_with(name.replace(['"', '\\'], "_")) && !is_other_file
}

#[cfg(test)]
mod tests {
    use super::*;

    use source::Source;
    use std::fs;

    #[test]
    fn a_header_with_the_name_of_the_file_is_still_a_header() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("k.cl"), "other").unwrap();
        let source = Source::from_code("\u{feff}first\r\n\tsecond\r\n");
        let quote = |file, line| {
            let quoted = Quoter::new(&source).quote(&Position::new(file, line, 0).unwrap());
            (quoted.header, quoted.text)
        };
        assert_eq!(quote("k.cl".into(), 1), (None, Some("first".into())));
        assert_eq!(quote(folder.path().join("gone/k.cl"), 2), (None, Some("second".into())));
        assert_eq!(quote(folder.path().join("k.cl"), 1), (Some("k.cl".into()), Some("other".into())));
        assert_eq!(quote("generated.y".into(), 1), (Some("generated.y".into()), None));
    }
}
