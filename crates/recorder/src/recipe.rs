//! What a program was built from: one unit, or several that were linked.

use crate::hashing::digest;
use scan::includes::{Header, HeaderName};
use scan::lexer::{Line, lines};
use scan::stored::Stored;
use scan::unit::Unit;
use std::ffi::CString;
use std::fs;
use std::hash::{Hash, Hasher};

/// Without it a driver need not say which arguments are buffers, or what they are called. It goes before the program's
/// options, since the last of those may lack its value.
const DESCRIBE_ARGUMENTS: &str = "-cl-kernel-arg-info ";

/// One from a file comes with its digest, since the file lacks the headers that the compiler did not read.
pub struct Recipe(pub Vec<Unit>, Option<String>);

impl Hash for Recipe {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl Recipe {
    pub fn new(units: Vec<Unit>) -> Self {
        Self(units, None)
    }

    /// A hash of the texts and options. `apply.json` stores it, so it must never change. It leaves out where the headers
    /// lie, since a program may be moved, or keep them in a temporary folder.
    pub fn digest(&self) -> String {
        let texts = self.0.iter().flat_map(|unit| [unit.options.as_bytes()].into_iter().chain(unit.texts()));
        self.1.clone().unwrap_or_else(|| digest(texts))
    }

    /// The texts and options that build the program again. That has to print nothing on the program's standard error, so
    /// there are none if the compiler would look for a header that has changed.
    pub fn for_describing(&self) -> Option<Vec<(Vec<u8>, CString)>> {
        let each = |unit: &Unit| {
            let text = unit.flat_text();
            let mut options = unit.options.clone();
            if lines(&text).iter().any(searches_folders) {
                let is_on_disk = |(path, own): &Header| fs::read(path).is_ok_and(|now| now == *own);
                options = unit.includes.headers.iter().all(is_on_disk).then(|| unit.all_options())?;
            }
            Some((text, CString::new(format!("{DESCRIBE_ARGUMENTS}-w {options}")).ok()?))
        };
        self.0.iter().map(each).collect()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        Stored { units: self.0.clone(), digest: Some(self.digest()), is_pruned: false }.to_bytes()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Stored::from_bytes(bytes).map(|stored| Self(stored.units, stored.digest))
    }
}

/// Whether a line of a text that has its headers put in can still find one.
fn searches_folders(line: &Line) -> bool {
    line.directive().is_some_and(|(word, rest)| {
        (word == "include" && HeaderName::at_start_of(rest).is_none()) || rest.contains("__has_include")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hashing::hash;
    use fixtures::unit;

    #[test]
    fn a_second_build_needs_no_header_on_disk_or_is_not_made() {
        let builds =
            |text| Recipe::new(vec![unit(text, "-DNAME=<a.h>", &[("a.h", "int a;")])]).for_describing();
        assert_eq!(
            builds("#include <a.h>").unwrap(),
            [(b"int a;\n".into(), c"-cl-kernel-arg-info -w -DNAME=<a.h>".into())]
        );
        assert!(builds("#include NAME").is_none());
    }

    #[test]
    fn the_digest_follows_the_text_the_options_and_the_headers_but_not_their_folder() {
        let of = |text, options, header| Recipe::new(vec![unit(text, options, &[("a.h", header)])]);
        let mut own = of("#include <a.h>", "-DN=1", "int a;");
        for other in [
            of("#include <a.h> ", "-DN=1", "int a;"),
            of("#include <a.h>", "-DN=2", "int a;"),
            of("#include <a.h>", "-DN=1", "int b;"),
        ] {
            assert_ne!(other.digest(), own.digest());
        }
        let before = own.digest();
        own.0[0].includes.headers[0].0 = "/moved/a.h".into();
        assert_eq!(own.digest(), before);
    }

    #[test]
    fn a_recipe_comes_back_from_its_bytes_with_headers_that_are_on_no_disk() {
        let recipe =
            Recipe::new(vec![unit("#include <a.h>", "-DN=1", &[("a.h", "int a;")]), unit("int b;", "", &[])]);
        let stored = b"-DN=1 -I /inc\0#include <a.h>\0/inc/a.h\0int a;\0\0int b;";
        assert_eq!(recipe.to_bytes(), [stored, format!("\0=\0{}", recipe.digest()).as_bytes()].concat());
        let back = Recipe::from_bytes(stored).unwrap();
        assert_eq!(back.0[0].includes.headers, [("/inc/a.h".into(), b"int a;".into())]);
        assert_eq!(hash(&back), hash(&recipe));
        assert!(Recipe::from_bytes(b"cut short").is_none());
    }
}
