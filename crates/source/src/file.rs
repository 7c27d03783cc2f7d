//! A kernel file or header, as it was saved and as rewrites have left it.

use base::units::Bytes;
use base::{Usage, text};
use encoding_rs::mem::{decode_latin1, encode_latin1_lossy};
use itertools::Itertools;
use regex_lite::Regex;
use std::borrow::Cow;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::{env, fs};

const LARGEST_SOURCE: Bytes = Bytes::mib(64);

#[derive(Clone)]
pub struct KernelFile {
    /// The path that diffs name.
    pub name: String,
    pub path: PathBuf,
    /// The text keeps its byte-order mark and its line ends.
    pub text: Arc<str>,
    pub saved: Arc<str>,
    /// A file that is not UTF-8 is held as one character for each byte, so that none is lost.
    pub(super) is_utf8: bool,
}

/// A file's bytes, unless there are more than `most`.
pub fn read_at_most(path: &Path, most: Bytes) -> Result<Vec<u8>, String> {
    let too_large = || format!("{path:?} is over the limit of {}", most.rounded());
    if fs::metadata(path).is_ok_and(|file| file.len() > most.0) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(most.0 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read {path:?}: {error}"))?;
    if bytes.len() as u64 > most.0 { Err(too_large()) } else { Ok(bytes) }
}

impl KernelFile {
    pub fn read(path: &Path) -> Result<Self, Usage> {
        let bytes = read_at_most(path, LARGEST_SOURCE)
            .map_err(|why| Usage(format!("{why}. Give the path of an OpenCL C file")))?;
        if bytes.contains(&0) {
            return Err(Usage(format!("{path:?} is binary or UTF-16. Give OpenCL C source, saved as UTF-8")));
        }
        Ok(Self::new(path, bytes))
    }

    pub fn new(path: &Path, bytes: Vec<u8>) -> Self {
        let (text, is_utf8): (Arc<str>, _) = match String::from_utf8(bytes) {
            Ok(text) => (text.into(), true),
            Err(error) => (decode_latin1(error.as_bytes()).into(), false),
        };
        let here = env::current_dir().unwrap_or_default();
        let name = name_within(&here, path).or_else(|| name_within(&here, path.file_name()?.as_ref()));
        Self { name: name.unwrap_or_default(), path: path.into(), saved: text.clone(), text, is_utf8 }
    }

    /// Names a header from the folder in which the diff of the `main` file applies, if it is inside that.
    pub fn name_beside(&mut self, main: &Self) {
        let located = |file: &Self| fs::canonicalize(&file.path).unwrap_or_default();
        let root = located(main);
        let own = located(self);
        let root = root.ancestors().nth(main.name.split('/').count());
        self.name = root.and_then(|root| name_within(root, &own)).unwrap_or_default();
    }

    /// The OpenCL C in the file. Where that stands in C++ raw strings, the rest is blanked, so that places stay the same.
    pub fn code(&self) -> Cow<'_, str> {
        static OPENING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?m)(?:^|[\r=(])\x{feff}?[ \t]*R"([^\s()\\]{0,16})\("#).expect("it is valid")
        });
        let blanked = |text: &str| {
            String::from_iter(
                text.bytes().map(|byte| if b"\r\n".contains(&byte) { byte as char } else { ' ' }),
            )
        };
        let mut code = String::new();
        let mut rest = &*self.text;
        while rest.contains("R\"")
            && let Some(opening) = OPENING.captures(rest)
            && let (before, inside) = rest.split_at(opening.get(0).map_or(0, |whole| whole.end()))
            && let Some(length) = inside.find(&format!("){}\"", &opening[1]))
        {
            code += &(blanked(before) + &inside[..length]);
            rest = &inside[length..];
        }
        if code.is_empty() { Cow::Borrowed(&self.text) } else { Cow::Owned(code + &blanked(rest)) }
    }

    pub fn line_end(&self) -> &'static str {
        ["\r\n", "\n", "\r"].into_iter().find(|end| self.saved.contains(end)).unwrap_or("\n")
    }

    pub fn encode<'a>(&self, text: &'a str) -> Cow<'a, [u8]> {
        if self.is_utf8 { text.as_bytes().into() } else { encode_latin1_lossy(text) }
    }
}

/// `git apply` takes no path that is absolute or has `..` in it.
fn name_within(folder: &Path, path: &Path) -> Option<String> {
    let parts =
        path.strip_prefix(folder).unwrap_or(path).components().filter(|part| *part != Component::CurDir);
    let parts: Option<Vec<_>> = parts
        .map(|part| matches!(part, Component::Normal(_)).then(|| part.as_os_str().to_string_lossy()))
        .collect();
    Some(text::printable(&parts?.iter().join("/")).replace(['\n', '\t'], " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_names_a_path_that_git_takes() {
        let inside = env::current_dir().unwrap().join("a/k.cl");
        let paths = [Path::new("./a/k.cl"), &inside, Path::new("../a/k.cl"), Path::new("/nowhere/k.cl")];
        assert_eq!(
            paths.map(|path| KernelFile::new(path, vec![]).name),
            ["a/k.cl", "a/k.cl", "k.cl", "k.cl"]
        );
    }

    #[test]
    fn only_the_inside_of_raw_strings_is_code() {
        let code = |text: &str| KernelFile::new("k.cl".as_ref(), text.into()).code().into_owned();
        assert_eq!(code("// \u{e9}\nR\"(\nf();\n)\"\nR\"(g)\""), "     \n   \nf();\n  \n   g  ");
        assert_eq!(code("s = R\"CL(p(\"(x)\"))CL\";"), "         p(\"(x)\")     ");
        assert_eq!(code("// R\"(a)\"\nf();"), "// R\"(a)\"\nf();");
    }
}
