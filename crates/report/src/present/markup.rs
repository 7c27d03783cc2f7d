//! Writes text as Markdown, and finds the commands in a sentence.

use regex_lite::Regex;
use std::sync::LazyLock;

/// It matches only characters that mean nothing inside a code span, wherever that stands.
static CODE_SPAN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"`([\w][\w .=-]*)`").expect("the pattern is valid"));

/// Writes the words of a sentence with `plain`, and what it has in backticks with `code`.
pub fn with_code(text: &str, plain: impl Fn(&str) -> String, code: impl Fn(&str) -> String) -> String {
    let spans = CODE_SPAN.captures_iter(text).map(|span| code(&span[1]));
    itertools::interleave(CODE_SPAN.split(text).map(plain), spans).collect()
}

pub fn sentence(text: &str) -> String {
    with_code(text, escape, |code| format!("`{code}`"))
}

/// A table of cells that are Markdown already.
pub fn table(header: &[String], rows: &[Vec<String>]) -> String {
    let rule = vec!["---".to_owned(); header.len()];
    let lines = [header, &rule].into_iter().chain(rows.iter().map(Vec::as_slice));
    lines.map(|cells| format!("| {} |", cells.join(" | "))).collect::<Vec<_>>().join("\n")
}

/// One line of text that no renderer takes for markup.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_markup = match c {
            '\\' | '`' | '*' | '|' | '~' | '#' | '$' | '@' => true,
            // After a letter it cannot start emphasis.
            '_' => !before.ends_with(char::is_alphanumeric),
            // An interval is no link.
            '[' => !is_interval(after.split_once(']')),
            ']' => !is_interval(before.rsplit_once('[').map(|(_, inside)| (inside, after))),
            '-' | '+' | '=' => before.is_empty(),
            '.' | ')' => {
                before.ends_with("www")
                    || (before.chars().all(|c| c.is_ascii_digit()) && after.starts_with(' '))
            }
            ':' => after.starts_with("//"),
            _ => false,
        };
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            _ => escaped.extend(is_markup.then_some('\\').into_iter().chain([c])),
        }
    }
    escaped
}

/// Whether brackets with this inside and after them hold only two numbers.
fn is_interval(parts: Option<(&str, &str)>) -> bool {
    parts.is_some_and(|(inside, after)| {
        inside.contains(", ")
            && inside.chars().all(|c| c.is_ascii_digit() || ",. ".contains(c))
            && !after.starts_with(['(', '[', ':'])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_escaped_and_figures_are_left_readable() {
        assert_eq!(escape("2.00x [1.99, 2.01] (a-b)"), "2.00x [1.99, 2.01] (a-b)");
        assert_eq!(
            escape("- [a](http://x) [1, 2](y) <b>|__c"),
            r"\- \[a\](http\://x) \[1, 2\](y) &lt;b&gt;\|\_\_c"
        );
        assert_eq!(escape("1. one"), r"1\. one");
        assert_eq!(
            sentence("Run `clmembench run --quick`, not `a|b`"),
            r"Run `clmembench run --quick`, not \`a\|b\`"
        );
    }
}
