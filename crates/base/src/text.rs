//! Formats text, and makes text from drivers, users and files safe to show.

use itertools::Itertools;

pub const LINE_COLUMNS: usize = 100;

/// Whether a character could steer a terminal, reorder a line, or make XML invalid.
fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// The text on one line, with every run of spaces and unprintable characters as one space.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || is_unprintable(c));
    words.filter(|word| !word.is_empty()).join(" ")
}

/// The text without unprintable characters, except for line ends and tabs.
pub fn printable(text: &str) -> String {
    text.chars().filter(|&c| matches!(c, '\n' | '\t') || !is_unprintable(c)).collect()
}

/// Cuts a text to `most` characters, which end in an ellipsis if any were cut.
pub fn shorten(text: &str, most: usize) -> String {
    if text.chars().count() <= most {
        return text.to_owned();
    }
    text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
}

/// A short name that is safe as a file name on every system.
pub fn slug(text: &str) -> String {
    let lower = text.to_lowercase().replace("(r)", "").replace("(tm)", "");
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("-");
    let slug: String = words.chars().take(56).collect();
    let reserved_on_windows = matches!(
        slug.trim_end_matches(|c: char| c.is_ascii_digit()),
        "con" | "prn" | "aux" | "nul" | "com" | "lpt"
    );
    match slug.trim_end_matches('-') {
        "" => "device".to_owned(),
        slug if reserved_on_windows => format!("device-{slug}"),
        slug => slug.to_owned(),
    }
}

/// The text with every path cut to its last part. Build logs and crash messages name the user's
/// folders, and results files are shared.
pub fn without_folders(text: &str) -> String {
    let is_separator = |c| c == '/' || c == '\\';
    let is_boundary = |c: char| c.is_whitespace() || "\"'`()[]<>=,".contains(c);
    let cut = |word: &str| {
        let rooted = word.starts_with(['/', '~', '.']) || word.contains(":\\") || word.contains(":/");
        match word.rfind(is_separator) {
            Some(last) if last > 0 && (rooted || word.matches(is_separator).count() > 1) => {
                word[last + 1..].to_owned()
            }
            _ => word.to_owned(),
        }
    };
    text.split_inclusive(is_boundary).map(cut).collect()
}

/// The text as the start of a sentence. Words of OpenCL C keep their case.
pub fn sentence_case(text: &str) -> String {
    if ["const", "restrict", "volatile", "vload"].iter().any(|word| text.starts_with(word)) {
        return text.into();
    }
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// Wraps prose. The first line starts with `lead`, and the others are indented as far.
pub fn wrap(lead: &str, text: &str) -> String {
    let indent = " ".repeat(lead.chars().count());
    let options = textwrap::Options::new(LINE_COLUMNS)
        .initial_indent(lead)
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(text, options)
}

/// With no items, it gives nothing.
pub fn bullets(heading: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let lines = items.into_iter().map(|item| wrap("- ", item.as_ref())).join("\n");
    if lines.is_empty() { lines } else { format!("{heading}\n{lines}") }
}

/// Joins the parts that are not empty, with blank lines between them.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).join("\n\n")
}

/// Lines up rows of cells in columns.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column| rows.iter().filter_map(|row| Some(row.get::<usize>(column)?.chars().count())).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).join("\n")
}

/// Rows of plain text under a header.
#[derive(Clone, Debug, PartialEq)]
pub struct TextTable {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl TextTable {
    pub fn new(
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: rows.into_iter().collect() }
    }
}

/// `a`, `a and b`, or `a, b and c`.
pub fn list(items: &[impl AsRef<str>]) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// `1 case` or `2 cases`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A hash that is the same in every build (FNV-1a), for fingerprints that are stored.
pub fn fingerprint(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes
        .into_iter()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_makes_a_safe_slug() {
        assert_eq!(slug("Intel(R) Xeon(R) ../<A:B>"), "intel-xeon-a-b");
        assert_eq!(slug("\0/.."), "device");
        assert_eq!(slug("COM1"), "device-com1");
    }

    #[test]
    fn control_characters_go() {
        assert_eq!(one_line(" a\0b\x1b[2J\n c "), "a b [2J c");
    }

    #[test]
    fn folders_go_and_the_rest_stays() {
        let log = "error: /home/ann/.cache/k.cl:3:1: 1 / 2 GB/s in 'C:\\Users\\ann\\k.cl'";
        assert_eq!(without_folders(log), "error: k.cl:3:1: 1 / 2 GB/s in 'k.cl'");
    }
}
