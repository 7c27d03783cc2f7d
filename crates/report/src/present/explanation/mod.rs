//! An explanation as text for a terminal, or as Markdown.

mod file;

use super::document::Block;
use super::markdown;
use base::text;
use itertools::Itertools;
use model::results::explanation::{Explanation, FileExplanation};

pub struct Page {
    heading: String,
    blocks: Vec<Block>,
}

impl Page {
    /// The overview and the notes come first, since they say what the other tables show.
    pub fn of_paths(heading: &str, explanation: &Explanation) -> Self {
        let mut blocks = Vec::from_iter(explanation.overview().as_ref().map(Block::table));
        blocks.extend(list(&explanation.notes()));
        for (title, table) in explanation.tables() {
            blocks.extend([Block::heading("", &title), Block::table(&table)]);
        }
        Self { heading: text::one_line(heading), blocks }
    }

    pub fn of_file(heading: &str, explanation: &FileExplanation) -> Self {
        Self { heading: text::one_line(heading), blocks: file::blocks(explanation) }
    }

    pub fn plain(&self) -> String {
        let blocks = self.blocks.iter().map(|block| match block {
            Block::Heading { text, .. } | Block::Text { text } => text::wrap("", text),
            Block::List { items } => items.iter().map(|(item, _)| text::wrap("- ", item)).join("\n"),
            Block::Table { header, rows } => text::table(
                &[header].into_iter().chain(rows.iter().map(|row| &row.cells)).cloned().collect_vec(),
            ),
            _ => unreachable!("an explanation has no other blocks"),
        });
        [text::wrap("", &self.heading)].into_iter().chain(blocks).join("\n\n")
    }

    pub fn markdown(&self) -> String {
        markdown::render(&self.heading, &self.blocks).0.trim_end().into()
    }
}

fn list(items: &[String]) -> Option<Block> {
    Block::list(items.iter().map(|item| (item.clone(), Vec::new())))
}
