//! Renders a report as Markdown.

use super::document::{Block, Cell};
use crate::analysis::answers::short::Line;
use crate::present::markup::{escape, table};

pub fn render(title: &str, blocks: &[Block]) -> String {
    format!("# {title}\n\n{}\n", paragraphs(blocks))
}

/// The charts that a rendered report shows.
pub fn chart_names(markdown: &str) -> impl Iterator<Item = &str> {
    let names = markdown
        .lines()
        .filter_map(|line| Some(line.strip_prefix("![")?.strip_suffix(".svg)")?.rsplit_once("](charts/")?.1));
    names.filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_'))
}

fn paragraphs(blocks: &[Block]) -> String {
    blocks.iter().map(paragraph).collect::<Vec<_>>().join("\n\n")
}

fn paragraph(block: &Block) -> String {
    let anchor = |id: &str| if id.is_empty() { String::new() } else { format!("<a id=\"{id}\"></a>\n\n") };
    match block {
        Block::Heading { id, text } => format!("{}## {}", anchor(id), escape(text)),
        Block::Text { text } => escape(text),
        Block::Warning { text } => format!("> **Note.** {}", escape(text)),
        Block::List { items } => {
            items.iter().map(|item| format!("- {}", escape(item))).collect::<Vec<_>>().join("\n")
        }
        Block::Code { text } => {
            let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
            format!("{fence}\n{text}\n{fence}")
        }
        Block::Table { header, rows, .. } => {
            let cells = |row: &Vec<Cell>| row.iter().map(cell).collect::<Vec<_>>();
            table(&cells(header), &rows.iter().map(cells).collect::<Vec<_>>())
        }
        Block::Chart { name, title, .. } => format!("![{}](charts/{name}.svg)", escape(title)),
        Block::Fold { id, summary, blocks, .. } if !id.is_empty() => {
            format!("{}### {}\n\n{}", anchor(id), escape(&summary.text), paragraphs(blocks))
        }
        Block::Fold { summary, blocks, .. } => {
            format!(
                "<details><summary>\n\n{}\n\n</summary>\n\n{}\n\n</details>",
                escape(&summary.text),
                paragraphs(blocks)
            )
        }
    }
}

fn cell(cell: &Cell) -> String {
    let text = escape(&cell.text) + &cell.lines.iter().map(line).collect::<Vec<_>>().join(" ");
    cell.link.as_ref().map_or(text.clone(), |id| format!("[{text}](#{id})"))
}

fn line(Line { topic, text, is_found }: &Line) -> String {
    let topic = topic.as_ref().map(|topic| format!("{}: ", escape(topic))).unwrap_or_default();
    let stress = if *is_found { "**" } else { "" };
    format!("{topic}{stress}{}{stress}", escape(text))
}
