//! The user's kernel file, and diffs against it.

use crate::base::units::Bytes;
use crate::base::{Usage, text};
use encoding_rs::mem::{decode_latin1, encode_latin1_lossy};
use itertools::Itertools;
use std::io::Read;
use std::path::{Component, Path};
use std::{env, fs};

const LARGEST_SOURCE: Bytes = Bytes::mib(64);

pub struct KernelFile {
    /// The path that diffs name: from the current folder, or else the bare name.
    pub name: String,
    /// With its byte-order mark and line ends as they are.
    pub text: String,
    /// A file that is not UTF-8 is held as one character for each byte, so that none is lost.
    is_utf8: bool,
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
        Ok(Self::new(diff_name(path), bytes))
    }

    fn new(name: String, bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) => Self { name, text, is_utf8: true },
            Err(error) => Self { name, text: decode_latin1(error.as_bytes()).into(), is_utf8: false },
        }
    }

    /// The unified diff from the file to `edited`, if they differ.
    pub fn diff(&self, edited: &str) -> Option<String> {
        // Only `\n` ends a line for `patch` and git.
        let [old, new] = [&self.text, edited].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let diff = similar::TextDiff::configure().newline_terminated(true).diff_slices(&old, &new);
        let hunks = diff.unified_diff().to_string();
        // A tab tells `patch` where a name with spaces ends.
        let (name, end) = (&self.name, if self.name.contains(' ') { "\t" } else { "" });
        (!hunks.is_empty()).then(|| format!("--- a/{name}{end}\n+++ b/{name}{end}\n{hunks}"))
    }

    /// A diff in the file's own encoding, or `None` if it has control characters that a terminal might obey.
    pub fn harmless_bytes(&self, diff: &str) -> Option<Vec<u8>> {
        let plain = diff.replace(|c: char| matches!(c, '\r' | '\x0c') || !(self.is_utf8 || c.is_ascii()), "");
        (text::printable(&plain) == plain).then(|| self.encode(diff))
    }

    fn encode(&self, diff: &str) -> Vec<u8> {
        let (header, hunks) = diff.split_at(diff.find("\n@@").unwrap_or(0));
        if self.is_utf8 { diff.into() } else { [header.as_bytes(), &encode_latin1_lossy(hunks)].concat() }
    }
}

/// `git apply` takes no path that is absolute or has `..` in it.
fn diff_name(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    let relative = path.strip_prefix(&here).unwrap_or(path);
    let mut parts: Vec<_> = relative.components().filter(|part| *part != Component::CurDir).collect();
    if !parts.iter().all(|part| matches!(part, Component::Normal(_))) {
        parts.drain(..parts.len() - 1);
    }
    let name = parts.iter().map(|part| part.as_os_str().to_string_lossy()).join("/");
    text::printable(&name).replace(['\n', '\t'], " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_has_the_bytes_of_the_file() {
        let file = KernelFile::new("é k.cl".into(), b"// caf\xe9\r\nold".into());
        let diff = file.diff(&file.text.replace("old", "new")).unwrap();
        let hunk = b"@@ -1,2 +1,2 @@\n // caf\xe9\r\n-old\n\\ No newline at end of file\n\
                     +new\n\\ No newline at end of file\n";
        assert_eq!(file.encode(&diff), ["--- a/é k.cl\t\n+++ b/é k.cl\t\n".as_bytes(), hunk].concat());
        assert_eq!(file.diff(&file.text), None);
    }

    #[test]
    fn a_diff_names_a_path_that_git_takes() {
        let inside = env::current_dir().unwrap().join("a/k.cl");
        let paths = [Path::new("./a/k.cl"), &inside, Path::new("../a/k.cl"), Path::new("/nowhere/k.cl")];
        assert_eq!(paths.map(diff_name), ["a/k.cl", "a/k.cl", "k.cl", "k.cl"]);
    }
}
