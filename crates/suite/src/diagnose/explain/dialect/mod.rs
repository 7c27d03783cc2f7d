//! Parsers for assembly text. Each gives the code of one kernel, with the functions that it calls.

pub mod amd;
pub mod intel;
pub mod ptx;
pub mod sass;

use super::code::{Line, Position, Role};
use itertools::Itertools;
use std::collections::HashMap;
use std::path::PathBuf;

fn label(name: &str) -> Line {
    Line { text: name.into(), role: Role::Label, place: None }
}

/// The lines of a kernel, and then of every function that it reaches. `function` gives the lines of
/// one, and `callee` the name of a function that a line may mention.
fn with_callees(
    kernel: Vec<Line>,
    function: impl Fn(&str) -> Option<Vec<Line>>,
    callee: impl Fn(&Line) -> Option<&str>,
) -> Vec<Line> {
    let (mut lines, mut seen, mut at) = (kernel, Vec::new(), 0);
    while let Some(line) = lines.get(at) {
        if let Some(name) = callee(line).map(String::from).filter(|name| !seen.contains(name)) {
            lines.extend(function(&name).unwrap_or_default());
            seen.push(name);
        }
        at += 1;
    }
    lines
}

/// The paths that a listing's `.file` directives give numbers to.
struct Files<'a>(HashMap<&'a str, PathBuf>);

impl<'a> Files<'a> {
    /// Reads lines such as `.file 1 "name"` and `.file 2 "folder" "name"`.
    fn of(listing: &'a str) -> Self {
        let directives = listing.lines().filter_map(|line| line.trim_start().strip_prefix(".file"));
        let file = |rest: &'a str| {
            (before(rest, "\"").trim(), rest.split('"').skip(1).step_by(2).map(unescape).collect())
        };
        Self(directives.map(file).collect())
    }

    /// Reads the rest of a directive such as `.loc 1 20 5`.
    fn place(&self, operands: &str) -> Option<Position> {
        let (file, line, column) =
            operands.split([' ', '\t', ',']).filter(|word| !word.is_empty()).next_tuple()?;
        Position::new(self.0.get(file)?.clone(), line.parse().ok()?, column.parse().ok()?)
    }
}

/// An assembler's string has `\\` for a backslash, and three octal digits for each byte outside ASCII.
fn unescape(string: &str) -> String {
    let (mut rest, mut bytes) = (string.as_bytes(), Vec::new());
    while let Some(&byte) = rest.split_off_first() {
        let octal = || u8::from_str_radix(str::from_utf8(rest.get(..3)?).ok()?, 8).ok();
        let (byte, skipped) = match (byte, rest.first()) {
            (b'\\', Some(&next)) => octal().map_or((next, 1), |byte| (byte, 3)),
            _ => (byte, 0),
        };
        bytes.push(byte);
        rest = &rest[skipped..];
    }
    String::from_utf8_lossy(&bytes).into()
}

struct Instruction<'a> {
    /// Whether a predicate such as `@!P0` comes first.
    guarded: bool,
    opcode: &'a str,
    operands: &'a str,
}

impl<'a> Instruction<'a> {
    fn split(text: &'a str) -> Self {
        let first_word = |text: &'a str| text.split_once(' ').unwrap_or((text, ""));
        let guarded = text.starts_with('@');
        let (opcode, operands) = first_word(if guarded { first_word(text).1 } else { text });
        Self { guarded, opcode, operands }
    }

    /// The opcode without its dotted modifiers.
    fn stem(&self) -> &'a str {
        before(self.opcode, ".")
    }

    fn modifiers(&self) -> impl Iterator<Item = &'a str> {
        self.opcode.split('.').skip(1)
    }
}

fn before<'a>(text: &'a str, mark: &str) -> &'a str {
    text.split_once(mark).map_or(text, |(before, _)| before)
}

#[cfg(test)]
mod tests {
    use super::*;
    use fixtures::seeded;
    use proptest::prelude::*;

    const SAMPLES: [&str; 2] = [
        include_str!("../../../../../../tests/fixtures/explain/local.ptx"),
        include_str!("../../../../../../tests/fixtures/explain/local.sass"),
    ];

    #[test]
    fn a_directive_names_a_file_in_one_string_or_two() {
        let files = Files::of("\t.file\t1 \"/caf\\303\\251\" \"k.cl\" md5 0x1\n.file 2 \"a\\\\b.h\", 0, 0");
        assert_eq!(files.place(" 1 20 5 prologue_end"), Position::new("/café/k.cl".into(), 20, 5));
        assert_eq!(files.place("\t2 7 0, inlined_at 1 2 3"), Position::new("a\\b.h".into(), 7, 0));
        assert_eq!([files.place("1 0 5"), files.place("3 1 1")], [None, None]);
    }

    proptest! {
        #![proptest_config(seeded())]

        /// Whatever a damaged listing yields, it cannot hold more loads than lines.
        #[test]
        fn damaged_listings_are_survived(sample in 0..2usize, cut in 0.0..1.0, noise in "[ -~\\né]{0,40}") {
            let (start, end) = SAMPLES[sample].split_at((SAMPLES[sample].len() as f64 * cut) as usize);
            for text in [format!("{start}{noise}"), format!("{start}{noise}{end}")] {
                let named = [ptx::parse, sass::parse, amd::parse].map(|parse| parse(&text, "read_table"));
                for code in named.into_iter().flatten().chain([intel::parse(&text, |_| None)]) {
                    let loads: u32 = code.table_loads().iter().map(|loads| loads.count).sum();
                    prop_assert!(loads as usize <= code.0.len());
                }
            }
        }
    }
}
