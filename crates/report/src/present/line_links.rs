//! Finds the lines of a source that a sentence names: as `line 9`, `line 9 of util.h` or `util.h:9`.

use super::profile::words::origin;
use model::profile::Place;
use model::source_file::SourceFile;
use regex_lite::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b[Ll]ine (\d+)(?: of ([\w./-]*\w))?|([\w./-]+):(\d+)").expect("the pattern is valid")
});

#[derive(Clone, Default)]
pub struct LineLinks {
    /// A line has the number and the file that the project gives it, and also its own.
    places: HashMap<(usize, Option<String>), Place>,
}

pub fn id(place: Place) -> String {
    format!("line-{}-{}", place.file, place.line)
}

impl LineLinks {
    /// Where a project's line is in the source several times, one of the `meant` places comes first.
    pub fn new(files: &[SourceFile], meant: impl IntoIterator<Item = Place>) -> Self {
        let lines = |(file, own): (usize, &SourceFile)| {
            (1..=lines_of(own).len()).map(move |line| Place { file, line })
        };
        let all = files.iter().enumerate().flat_map(lines);
        let own_name = |place: Place| files[place.file].name.rsplit('/').next().map(String::from);
        let mut places: HashMap<_, _> =
            all.clone().map(|place| ((place.line, own_name(place)), place)).collect();
        places.extend(all.chain(meant).map(|place| (origin(files, place), place)));
        Self { places }
    }

    fn mentions<'t>(&self, text: &'t str) -> impl Iterator<Item = (regex_lite::Match<'t>, Place)> {
        MENTION.captures_iter(if self.places.is_empty() { "" } else { text }).filter_map(|found| {
            let number = found.get(1).or(found.get(4))?.as_str().parse().ok()?;
            let file = found.get(2).or(found.get(3)).map(|name| name.as_str().to_owned());
            Some((found.get(0)?, *self.places.get(&(number, file))?))
        })
    }

    pub fn places_in(&self, text: &str) -> Vec<Place> {
        self.mentions(text).map(|(_, place)| place).collect()
    }

    /// Cuts a text into pieces, of which those that name a line come with its `id`.
    pub fn split<'t>(&self, text: &'t str) -> Vec<(&'t str, Option<String>)> {
        let mut pieces = Vec::new();
        let mut done = 0;
        for (found, place) in self.mentions(text) {
            pieces.extend([(&text[done..found.start()], None), (found.as_str(), Some(id(place)))]);
            done = found.end();
        }
        pieces.push((&text[done..], None));
        pieces
    }
}

pub fn lines_of(file: &SourceFile) -> Vec<&str> {
    if file.text.contains('\n') {
        file.text.lines().collect()
    } else {
        file.text.split_terminator('\r').collect()
    }
}
