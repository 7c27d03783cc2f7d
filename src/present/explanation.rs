//! An explanation as text for a terminal, or as Markdown.

use crate::base::text;
use crate::base::text::TextTable;
use crate::model::results::explanation::Explanation;
use crate::present::markup::{self, escape};

pub fn plain(heading: &str, explanation: &Explanation) -> String {
    let table = |(title, TextTable { header, rows }): (String, TextTable)| {
        format!("{}\n\n{}", text::wrap("", &title), text::table(&[vec![header], rows].concat()))
    };
    let notes = explanation.notes().iter().map(|note| text::wrap("- ", note)).collect::<Vec<_>>().join("\n");
    let tables = explanation.tables().into_iter().map(table);
    [text::wrap("", heading)].into_iter().chain(tables).chain([notes]).collect::<Vec<_>>().join("\n\n")
}

/// The notes come first, since they say what the tables are.
pub fn markdown(heading: &str, explanation: &Explanation) -> String {
    let cells = |row: &Vec<String>| row.iter().map(|cell| escape(cell)).collect::<Vec<_>>();
    let table = |(title, TextTable { header, rows }): (String, TextTable)| {
        format!(
            "## {}\n\n{}",
            escape(&title),
            markup::table(&cells(&header), &rows.iter().map(cells).collect::<Vec<_>>())
        )
    };
    let notes =
        explanation.notes().iter().map(|note| format!("- {}", escape(note))).collect::<Vec<_>>().join("\n");
    let tables = explanation.tables().into_iter().map(table);
    [format!("# {}", escape(heading)), notes].into_iter().chain(tables).collect::<Vec<_>>().join("\n\n")
}
