//! Renders a report as Markdown.

use super::document::{Block, Cell};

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
            let line =
                |cells: &Vec<Cell>| format!("| {} |", cells.iter().map(cell).collect::<Vec<_>>().join(" | "));
            let rule = format!("|{}", " --- |".repeat(header.len()));
            [line(header), rule].into_iter().chain(rows.iter().map(line)).collect::<Vec<_>>().join("\n")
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
    let text = escape(&cell.text);
    cell.link.as_ref().map_or(text.clone(), |id| format!("[{text}](#{id})"))
}

/// One line of text that no renderer takes for markup.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_markup = match c {
            '\\' | '`' | '*' | '_' | '|' | '~' | '#' | '$' | '@' => true,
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
    }
}
