//! Renders a report as Markdown. It is shorter than the page: each question shows one device's chart.

use super::document::{Block, Chart, OverviewRow, Said};
use crate::present::markup::{escape, sentence, table};
use itertools::Itertools;

/// The text, and the charts whose files it needs.
pub fn render<'a>(title: &str, blocks: &'a [Block]) -> (String, Vec<&'a Chart>) {
    let mut charts = Vec::new();
    (format!("# {}\n\n{}\n", escape(title), paragraphs(blocks, &mut charts)), charts)
}

fn paragraphs<'a>(blocks: &'a [Block], charts: &mut Vec<&'a Chart>) -> String {
    blocks.iter().filter_map(|block| paragraph(block, charts)).join("\n\n")
}

fn paragraph<'a>(block: &'a Block, charts: &mut Vec<&'a Chart>) -> Option<String> {
    let mut image = |chart: &'a Chart| {
        charts.push(chart);
        format!("![{}](charts/{}.svg)", escape(&chart.title), chart.name)
    };
    let cells = |row: &Vec<String>| row.iter().map(|cell| sentence(cell)).collect_vec();
    Some(match block {
        Block::Heading { id, text } if id.is_empty() => format!("## {}", escape(text)),
        Block::Heading { id, text } => heading(id, text),
        Block::Section { id, text, blocks } => {
            format!("{}\n\n{}", heading(id, text), paragraphs(blocks, charts))
        }
        Block::Text { text } => sentence(text),
        Block::Warning { text } => format!("> **Note.** {}", sentence(text)),
        Block::List { items } => items.iter().map(|(item, _)| format!("- {}", sentence(item))).join("\n"),
        Block::Code { text } => code(text),
        Block::Table { header, rows } => {
            table(&cells(header), &rows.iter().map(|row| cells(&row.cells)).collect_vec())
        }
        Block::Chart(chart) | Block::DeviceBars { chart, .. } => image(chart),
        Block::OfDevice { blocks, .. } => Some(paragraphs(blocks, charts)).filter(|text| !text.is_empty())?,
        Block::Overview { questions, groups } => {
            let group = |(name, rows): &(String, Vec<OverviewRow>)| {
                let links = questions.iter().map(|(text, id)| format!("[{}](#{id})", escape(text)));
                table(
                    &[name.clone()].into_iter().chain(links).collect_vec(),
                    &rows.iter().map(overview_row).collect_vec(),
                )
            };
            groups.iter().map(group).join("\n\n")
        }
        Block::Card { answers } => answers
            .iter()
            .map(|(question, said)| format!("- {} {}", escape(question), sentences(said)))
            .join("\n"),
        Block::Answer { device, is_first, said, code: snippet, charts: own, .. } => {
            let chart = own.iter().filter(|_| *is_first).map(image).collect_vec();
            let snippet = (*is_first && !snippet.is_empty()).then(|| code(snippet));
            itertools::chain!(chart, [format!("{}: {}", escape(&device.name), sentences(said))], snippet)
                .join("\n\n")
        }
        Block::Fold { in_markdown: false, .. }
        | Block::Subheading { .. }
        | Block::Links { .. }
        | Block::Command { .. }
        | Block::Patch { .. }
        | Block::Source { .. }
        | Block::Lanes(_) => return None,
        Block::Fold { summary, blocks, .. } => {
            format!(
                "<details><summary>\n\n{}\n\n</summary>\n\n{}\n\n</details>",
                escape(summary),
                paragraphs(blocks, charts)
            )
        }
    })
}

fn heading(id: &str, text: &str) -> String {
    format!("<a id=\"{id}\"></a>\n\n## {}", escape(text))
}

fn overview_row(OverviewRow { device, note, answers }: &OverviewRow) -> Vec<String> {
    let name = escape(&device.name) + &if note.is_empty() { String::new() } else { format!(", {note}") };
    let cell =
        |said: &Said| format!("**{}** {} {}", said.word, said.figure, said.exception).trim_end().to_owned();
    [name].into_iter().chain(answers.iter().map(cell)).collect()
}

fn sentences(said: &Said) -> String {
    format!("**{}.** {} {}", said.word, sentence(&said.text), sentence(&said.advice))
}

fn code(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}
