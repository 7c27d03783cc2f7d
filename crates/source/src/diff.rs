//! Unified diffs that `patch` and git apply, whatever a file's line ends and encoding.

use super::KernelFile;
use base::text::printable;
use model::tuning::Patch;
use similar::{ChangeTag, TextDiff};

pub fn patch(files: &[KernelFile]) -> Option<Patch> {
    let mut patch = Patch { text: String::new(), bytes: Vec::new(), is_harmless: true, changed_lines: 0 };
    for file in files.iter().filter(|file| file.text != file.saved) {
        // A tab tells `patch` where a name with spaces ends.
        let end = if file.name.contains(' ') { "\t" } else { "" };
        let header = format!("--- a/{0}{end}\n+++ b/{0}{end}\n", file.name);
        let hunks = hunks(file);
        let plain =
            hunks.replace(|c: char| matches!(c, '\r' | '\x0c') || !(file.is_utf8 || c.is_ascii()), "");
        patch.changed_lines += hunks.split('\n').filter(|line| line.starts_with(['+', '-'])).count();
        patch.is_harmless &= printable(&plain) == plain;
        patch.bytes.extend([header.as_bytes(), &file.encode(&hunks)].concat());
        patch.text += &(header + &hunks);
    }
    (!patch.text.is_empty()).then_some(patch)
}

/// Only `\n` ends a line for `patch` and git, but the library's own printer takes `\r` for a line end too.
fn hunks(file: &KernelFile) -> String {
    let [old, new] = [&file.saved, &file.text].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().diff_slices(&old, &new);
    let mut text = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        // The library's own header can be a line short, where it has moved a removal past an addition.
        let removed = range(hunk.iter_changes().filter_map(|change| change.old_index()));
        let added = range(hunk.iter_changes().filter_map(|change| change.new_index()));
        text += &format!("@@ -{removed} +{added} @@\n");
        for change in hunk.iter_changes() {
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            let line = change.value();
            text += &format!(
                "{sign}{line}{}",
                if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" }
            );
        }
    }
    text
}

/// Gives a hunk's range in one of the files, from the positions of its lines. Only in an empty file has it no lines.
fn range(mut lines: impl Iterator<Item = usize>) -> String {
    match (lines.next(), lines.count()) {
        (None, _) => "0,0".into(),
        (Some(first), 0) => (first + 1).to_string(),
        (Some(first), others) => format!("{},{}", first + 1, others + 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_counts_the_lines_of_its_hunk() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text =
            || String::from_iter((0..random.usize(2..12)).map(|_| ["a\n", "b\n", "}\n"][random.usize(..3)]));
        for _ in 0..3000 {
            let mut file = KernelFile::new("k.cl".as_ref(), text().into());
            file.text = text().into();
            for hunk in hunks(&file).split("@@ -").skip(1) {
                let (header, lines) = hunk.split_once(" @@\n").unwrap();
                let counts = header
                    .split(" +")
                    .map(|range| range.split_once(',').map_or(1, |(_, count)| count.parse().unwrap()));
                let counted =
                    ['+', '-'].map(|other| lines.lines().filter(|line| !line.starts_with(other)).count());
                assert_eq!(Vec::from_iter(counts), counted, "{hunk}");
            }
        }
    }

    #[test]
    fn a_diff_has_the_bytes_of_the_file() {
        let mut file = KernelFile::new("é k.cl".as_ref(), b"// caf\xe9\r\nold\r".into());
        assert!(patch(&[file.clone()]).is_none());
        file.text = file.text.replace("old", "new").into();
        let hunk = b"@@ -1,2 +1,2 @@\n // caf\xe9\r\n-old\r\n\\ No newline at end of file\n\
                     +new\r\n\\ No newline at end of file\n";
        assert_eq!(
            patch(&[file]).unwrap().bytes,
            ["--- a/é k.cl\t\n+++ b/é k.cl\t\n".as_bytes(), hunk].concat()
        );
    }
}
