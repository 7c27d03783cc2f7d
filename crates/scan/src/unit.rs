//! One source as a compiler was given it, with its options and headers as they were at that time.

use crate::includes::{Header, HeaderName, Includes, plain_path};
use crate::lexer::{Line, lines};
use crate::options::{option_macros, split_options};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// Headers that include each other many times over are not followed past this.
const LONGEST_FLAT_TEXT: usize = 64 << 20;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Unit {
    pub text: Vec<u8>,
    /// The options have no `-I` folders.
    pub options: String,
    pub includes: Includes,
}

impl Unit {
    /// `folders` are all those that the compiler searches, in its order.
    pub fn new(text: &[u8], options: &str, folders: &[PathBuf], given: &[Header]) -> Self {
        let mut unit =
            Self { text: text.into(), options: split_options(options).1, includes: Includes::default() };
        let with_macros = [text, b"\n", option_macros(options).as_bytes()].concat();
        unit.includes = Includes::with_given(&with_macros, folders, given);
        unit
    }

    /// Gives its own text, and then that of each header.
    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        [&self.text[..]].into_iter().chain(self.includes.headers.iter().map(|(_, text)| &text[..]))
    }

    pub fn all_options(&self) -> String {
        let mut options = self.options.clone();
        for folder in self.includes.folders.iter().map(|folder| folder.to_string_lossy()) {
            let quote = if folder.contains(' ') { "\"" } else { "" };
            options += &format!(" -I {quote}{folder}{quote}");
        }
        options
    }

    /// The text with each header in the place of its `#include`, unless a macro names it.
    pub fn flat_text(&self) -> Vec<u8> {
        let mut flat = Flat { includes: &self.includes, text: Vec::new(), closed: Vec::new() };
        flat.add(&self.text, None, true);
        flat.text
    }
}

struct Flat<'a> {
    includes: &'a Includes,
    text: Vec<u8>,
    /// The headers that are being added, and those whose guard is certain to be set.
    closed: Vec<&'a Path>,
}

impl<'a> Flat<'a> {
    /// Gives whether the text keeps itself from being read twice. `is_certain` is whether no `#if` can skip it.
    fn add(&mut self, text: &[u8], beside: Option<&Path>, is_certain: bool) -> bool {
        let all = lines(text);
        let mut code = all.iter().filter(|line| !line.code.trim().is_empty());
        let has_guard =
            code.next().zip(code.next()).and_then(|(first, second)| guard(first, second)).is_some();
        let is_once = |line: &Line| {
            line.directive().is_some_and(|(word, rest)| (word, rest.trim()) == ("pragma", "once"))
        };
        // Outside a header of its own, the pragma does nothing.
        let once = all.iter().any(is_once).then(|| format!("INCLUDED_{:x}", xxh3_64(text)));
        self.text
            .extend(once.iter().flat_map(|name| format!("#ifndef {name}\n#define {name}\n").into_bytes()));
        let mut depth = -i32::from(has_guard);
        for line in all.iter().filter(|line| !is_once(line)) {
            match line.directive() {
                Some(("if" | "ifdef" | "ifndef", _)) => depth += 1,
                Some(("endif", _)) => depth -= 1,
                Some(("include", rest)) if let Some(header) = self.find(rest, beside) => {
                    self.add_header(header, is_certain && depth <= 0);
                    continue;
                }
                _ => {}
            }
            self.text.extend(&text[line.span.clone()]);
            self.text.push(b'\n');
        }
        self.text.extend(once.iter().flat_map(|_| b"#endif\n"));
        has_guard || once.is_some()
    }

    fn add_header(&mut self, (path, text): &'a Header, is_certain: bool) {
        if !self.closed.contains(&path.as_path()) && self.text.len() < LONGEST_FLAT_TEXT {
            self.closed.push(path);
            if !(self.add(text, path.parent(), is_certain) && is_certain) {
                self.closed.retain(|closed| closed != path);
            }
        }
    }

    fn find(&self, name: &str, beside: Option<&Path>) -> Option<&'a Header> {
        let name = HeaderName::at_start_of(name)?;
        let places = name.places(beside, &self.includes.folders).map(|(_, path)| path);
        let mut paths = places.chain([Path::new("/").join(&name.path)]).map(|path| plain_path(&path));
        paths.find_map(|wanted| self.includes.headers.iter().find(|(path, _)| *path == wanted))
    }
}

/// The name, if the lines are `#ifndef NAME` or `#if !defined(NAME)`, and then `#define NAME`.
pub fn guard<'a>(first: &'a Line, second: &Line) -> Option<&'a str> {
    let tested = match first.directive()? {
        ("ifndef", name) => name,
        ("if", condition) => condition.trim().strip_prefix('!')?.trim().strip_prefix("defined")?,
        _ => return None,
    };
    let name = tested.trim_matches(|c: char| c.is_whitespace() || "()".contains(c));
    let ("define", defined) = second.directive()? else { return None };
    (defined.split_whitespace().next()? == name).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A unit whose headers are in `/inc`.
    fn unit(text: &str, options: &str, headers: &[(&str, &str)]) -> Unit {
        let given: Vec<Header> =
            headers.iter().map(|&(name, text)| (Path::new("/inc").join(name), text.into())).collect();
        Unit::new(text.as_bytes(), options, &["/inc".into()], &given)
    }

    fn flat(text: &str, headers: &[(&str, &str)]) -> String {
        String::from_utf8(unit(text, "", headers).flat_text()).unwrap()
    }

    #[test]
    fn a_header_is_put_in_each_time_unless_its_guard_is_certain_to_be_set() {
        let headers =
            [("plain.h", "p"), ("guarded.h", "#ifndef G\n#define G\n#include \"guarded.h\"\ng\n#endif")];
        assert_eq!(
            flat("#include <plain.h>\n#include <plain.h>\n/*\n#include <plain.h> */", &headers),
            "p\np\n/*\n#include <plain.h> */\n"
        );
        let count = |text| flat(text, &headers).matches("g\n").count();
        assert_eq!(count("#include <guarded.h>\n#include <guarded.h>"), 1);
        assert_eq!(count("#if A\n#include <guarded.h>\n#endif\n#include <guarded.h>"), 2);
    }

    #[test]
    fn a_guard_is_known_in_either_spelling() {
        let name = |text: &str| {
            let all = lines(text.as_bytes());
            guard(&all[0], &all[1]).map(String::from)
        };
        assert_eq!(name("#if ! defined( G )\n#define G 1").unwrap(), "G");
        assert_eq!(name("#ifndef G // once\n#define G").unwrap(), "G");
        assert_eq!(name("#if !defined(G) && H\n#define G"), None);
        assert_eq!(name("#ifndef G\n#define H"), None);
    }

    #[test]
    fn pragma_once_becomes_a_guard() {
        let text = flat("#include <a.h>", &[("a.h", "#pragma once\na")]);
        assert!(text.starts_with("#ifndef INCLUDED_") && text.ends_with("\na\n#endif\n"), "{text}");
    }
}
