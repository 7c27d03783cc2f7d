//! An explanation as text for a terminal, or as Markdown.

mod file;

use crate::base::text;
use crate::base::text::TextTable;
use crate::model::results::explanation::{Explanation, FileExplanation};
use crate::present::markup::{self, escape};
use itertools::Itertools;

/// Holds plain text, which is escaped only when it is written as Markdown.
enum Block {
    Title(String),
    Paragraph(String),
    List(Vec<String>),
    Table(TextTable),
}

pub struct Page {
    heading: String,
    blocks: Vec<Block>,
}

impl Page {
    /// The overview and the notes come first, since they say what the other tables show.
    pub fn of_paths(heading: &str, explanation: &Explanation) -> Self {
        let tables = explanation.tables().into_iter();
        let tables = tables.flat_map(|(title, table)| [Block::Title(title), Block::Table(table)]);
        let overview = explanation.overview().map(Block::Table);
        Self::new(
            heading,
            overview.into_iter().chain([Block::List(explanation.notes())]).chain(tables).collect(),
        )
    }

    pub fn of_file(heading: &str, explanation: &FileExplanation) -> Self {
        Self::new(heading, file::blocks(explanation))
    }

    fn new(heading: &str, mut blocks: Vec<Block>) -> Self {
        blocks.retain(|block| !matches!(block, Block::List(items) if items.is_empty()));
        Self { heading: text::one_line(heading), blocks }
    }

    pub fn plain(&self) -> String {
        let blocks = self.blocks.iter().map(|block| match block {
            Block::Title(words) | Block::Paragraph(words) => text::wrap("", words),
            Block::List(items) => items.iter().map(|item| text::wrap("- ", item)).join("\n"),
            Block::Table(TextTable { header, rows }) => {
                text::table(&[std::slice::from_ref(header), rows].concat())
            }
        });
        [text::wrap("", &self.heading)].into_iter().chain(blocks).join("\n\n")
    }

    pub fn markdown(&self) -> String {
        let inline = |words: &String| escape(&text::one_line(words));
        let cells = |row: &Vec<String>| row.iter().map(inline).collect_vec();
        let blocks = self.blocks.iter().map(|block| match block {
            Block::Title(words) => format!("## {}", inline(words)),
            Block::Paragraph(words) => inline(words),
            Block::List(items) => items.iter().map(|item| format!("- {}", inline(item))).join("\n"),
            Block::Table(table) => {
                markup::table(&cells(&table.header), &table.rows.iter().map(cells).collect_vec())
            }
        });
        [format!("# {}", inline(&self.heading))].into_iter().chain(blocks).join("\n\n")
    }
}
