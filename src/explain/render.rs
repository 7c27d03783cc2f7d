//! An explanation as text for a terminal, or as Markdown.

use crate::console;
use crate::results::explanation::{Explanation, TextTable};

pub fn plain(heading: &str, explanation: &Explanation) -> String {
    let table = |TextTable { title, header, rows }| {
        format!("{}\n\n{}", console::wrap("", &title), console::table(&[vec![header], rows].concat()))
    };
    let notes =
        explanation.notes().iter().map(|note| console::wrap("- ", note)).collect::<Vec<_>>().join("\n");
    let tables = explanation.tables().into_iter().map(table);
    [console::wrap("", heading)].into_iter().chain(tables).chain([notes]).collect::<Vec<_>>().join("\n\n")
}

/// The notes come first, since they say what the tables are.
pub fn markdown(heading: &str, explanation: &Explanation) -> String {
    let row = |cells: &Vec<String>| {
        format!("| {} |", cells.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" | "))
    };
    let table = |TextTable { title, header, rows }| {
        let rule = vec!["---".to_owned(); header.len()];
        let lines: Vec<_> = [&header, &rule].into_iter().chain(&rows).map(row).collect();
        format!("## {}\n\n{}", escape(&title), lines.join("\n"))
    };
    let notes =
        explanation.notes().iter().map(|note| format!("- {}", escape(note))).collect::<Vec<_>>().join("\n");
    let tables = explanation.tables().into_iter().map(table);
    [format!("# {}", escape(heading)), notes].into_iter().chain(tables).collect::<Vec<_>>().join("\n\n")
}

/// Keeps text from being read as markup. An underscore inside a word is none.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    let mut in_word = false;
    for c in text.chars() {
        if "\\`*[]<>|&~#".contains(c) || (c == '_' && !in_word) {
            escaped.push('\\');
        }
        escaped.push(c);
        in_word = c.is_alphanumeric();
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_text_in_markdown() {
        assert_eq!(escape("<b>|__x__ s_load"), r"\<b\>\|\_\_x_\_ s_load");
    }
}
