//! Finds every header that a source may include, whichever way its `#if`s go on a device.

use crate::lexer::lines;
use std::collections::BTreeSet;
use std::fs;
use std::path::{self, Component, Path, PathBuf};

const MOST_HEADERS: usize = 1000;
const LARGEST_HEADER_BYTES: u64 = 64 << 20;

/// An absolute path, and the text there.
pub type Header = (PathBuf, Vec<u8>);

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Includes {
    /// The folders in which a header was found, in the order of the search.
    pub folders: Vec<PathBuf>,
    pub headers: Vec<Header>,
}

pub struct HeaderName {
    pub path: PathBuf,
    /// Only a name in quotes is first looked for beside the file that has it.
    pub is_quoted: bool,
}

impl Includes {
    pub fn of(source: &[u8], folders: &[PathBuf]) -> Self {
        Self::with_given(source, folders, &[])
    }

    /// The `given` headers take the place of whatever the disk has at their paths.
    pub fn with_given(source: &[u8], folders: &[PathBuf], given: &[Header]) -> Self {
        let read = |path: &Path| {
            let own = given.iter().find(|(own, _)| *own == plain_path(path)).map(|(_, text)| text.clone());
            let fits = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_HEADER_BYTES);
            own.or_else(|| fits.then(|| fs::read(path).ok())?)
        };
        // A `..` after a link leads elsewhere than it seems to, so files are read by the paths that a compiler uses.
        let mut found = Vec::<Header>::new();
        let mut used = Vec::new();
        let mut names = Names::default();
        let mut beside = None::<PathBuf>;
        let mut pending = names.in_text(source, folders, given);
        for next in 0..MOST_HEADERS {
            for name in pending {
                let mut places = name.places(beside.as_deref(), folders);
                let hit = places.find_map(|(folder, path)| Some((folder, read(&path)?, path)));
                let Some((folder, text, path)) = hit else { continue };
                used.extend(name.path.is_relative().then(|| folder.to_owned()));
                if found.iter().all(|(known, _)| plain_path(known) != plain_path(&path)) {
                    found.push((path, text));
                }
            }
            let Some((path, text)) = found.get(next) else { break };
            beside = path.parent().map(PathBuf::from);
            pending = names.in_text(text, folders, given);
        }
        Self {
            folders: folders
                .iter()
                .filter(|folder| used.contains(folder))
                .map(|used| plain_path(used))
                .collect(),
            headers: found.into_iter().map(|(path, text)| (plain_path(&path), text)).collect(),
        }
    }

    /// Whether a compiler is given the same texts by both.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|each| BTreeSet::from_iter(each.headers.iter().map(|(_, text)| text)));
        own == others
    }
}

impl HeaderName {
    /// The name in quotes or angle brackets that the text starts with.
    pub fn at_start_of(text: &str) -> Option<Self> {
        let text = text.trim_start();
        let name = text.strip_prefix(['"', '<'])?.split(['"', '>']).next()?;
        Some(Self { path: name.into(), is_quoted: text.starts_with('"') })
    }

    /// The folders in which a compiler looks for it, in their order, each with the path that it has there.
    pub fn places<'a>(
        &self,
        beside: Option<&'a Path>,
        folders: &'a [PathBuf],
    ) -> impl Iterator<Item = (&'a Path, PathBuf)> {
        let beside = beside.filter(|_| self.is_quoted);
        let folders = beside.into_iter().chain(folders.iter().map(AsRef::as_ref));
        folders.map(|folder| (folder, folder.join(&self.path)))
    }
}

/// Where a macro gives a name, it may be any header in the folders, or any path that a macro spells out.
#[derive(Default)]
struct Names {
    is_any_by_macro: bool,
    in_macros: Vec<PathBuf>,
}

impl Names {
    fn in_text(&mut self, text: &[u8], folders: &[PathBuf], given: &[Header]) -> Vec<HeaderName> {
        let mut names = Vec::new();
        let mut guesses = Vec::new();
        for line in lines(text) {
            let Some((directive, rest)) = line.directive() else { continue };
            let asked_about = rest.split("__has_include").skip(1);
            names.extend(asked_about.filter_map(|call| HeaderName::at_start_of(call.split_once('(')?.1)));
            match (directive, HeaderName::at_start_of(rest)) {
                ("include" | "import", Some(name)) => names.push(name),
                ("include" | "import", None) => {
                    self.is_any_by_macro = true;
                    self.in_macros.extend(paths_in(rest));
                    guesses.extend(folders.iter().flat_map(|folder| headers_in(folder, given)));
                }
                ("define", _) => self.in_macros.extend(paths_in(rest)),
                _ => {}
            }
        }
        if self.is_any_by_macro {
            guesses.append(&mut self.in_macros);
        }
        names.extend(guesses.into_iter().map(|path| HeaderName { path, is_quoted: true }));
        names
    }
}

fn paths_in(text: &str) -> impl Iterator<Item = PathBuf> {
    let in_quotes = text.split('"').skip(1).step_by(2);
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c));
    in_quotes.chain(words).filter(|word| word.contains('.')).map(PathBuf::from)
}

fn headers_in(folder: &Path, given: &[Header]) -> Vec<PathBuf> {
    let on_disk = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name().into());
    let is_header = |name: &PathBuf| {
        name.extension().is_some_and(|end| ["h", "cl", "clh", "inc"].iter().any(|each| end == *each))
    };
    let own = given.iter().filter_map(|(path, _)| Some(path.strip_prefix(folder).ok()?.into()));
    on_disk.filter(is_header).chain(own).collect()
}

/// Absolute, and without `..`. Links stay, since a header is included by the name of its link.
pub fn plain_path(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path::absolute(Path::new(".").join(path)).unwrap_or_default().components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_continued_lines_neither_hide_a_header_nor_make_one_up() {
        let source =
            "/* a */ # /* b\n */ include \\\n <a.h>\n/*\n#include <b.h>\n*/ \"/*\"\n#if __has_include(<c.h>)";
        assert_eq!(given_names(source, &["a.h", "b.h", "c.h"]), ["a.h", "c.h"]);
    }

    #[test]
    fn only_a_quoted_name_is_looked_for_beside_its_file() {
        let headers = [("/inc/sub/a.h", "#include <b.h>"), ("/inc/sub/b.h", ""), ("/inc/b.h", "")];
        let given = headers.map(|(path, text)| (plain_path(path.as_ref()), text.into()));
        let found = Includes::with_given(b"#include <sub/a.h>", &["/inc".into()], &given);
        assert_eq!(found.headers, [given[0].clone(), given[2].clone()]);
    }

    #[test]
    fn a_macro_may_name_a_header_outside_the_folders() {
        let source = "#define NAME \"../other/a.h\"\n#include NAME";
        assert_eq!(given_names(source, &["../other/a.h", "../other/b.h"]), ["a.h"]);
    }

    /// Which of some empty headers in `/inc` are found.
    fn given_names(source: &str, names: &[&str]) -> Vec<String> {
        let given: Vec<_> =
            names.iter().map(|name| (plain_path(&Path::new("/inc").join(name)), vec![])).collect();
        let found = Includes::with_given(source.as_bytes(), &["/inc".into()], &given).headers;
        found.iter().map(|(path, _)| path.file_name().unwrap().to_string_lossy().into()).collect()
    }

    #[test]
    fn headers_are_found_in_every_branch_and_beside_each_other() {
        let root = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            fs::write(root.path().join(name), text).unwrap();
        };
        write("inc/sub/a.h", "#include \"../b.h\"\n#include \"a.h\"");
        write("inc/b.h", "");
        write("other/c.h", "");
        let folders = ["other", "inc"].map(|name| root.path().join(name));
        let names = |source: &str| {
            let found = Includes::of(source.as_bytes(), &folders);
            let headers =
                found.headers.iter().map(|(path, _)| path.strip_prefix(root.path()).unwrap().to_owned());
            (found.folders.len(), Vec::from_iter(headers))
        };
        assert_eq!(
            names("#if 0\n # include <sub/a.h>\n#endif"),
            (1, vec!["inc/sub/a.h".into(), "inc/b.h".into()])
        );
        assert_eq!(names("#include HEADER"), (2, vec!["other/c.h".into(), "inc/b.h".into()]));
    }
}
