//! A report's content, from which both the page and the Markdown are made. All text in it is plain.

use super::chart::{Figure, css_colour};
use crate::analysis::answers::short::Line;
use crate::analysis::fleet::Member;
use crate::base::text::{TextTable, one_line, printable};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Block {
    Heading {
        id: String,
        text: String,
    },
    Text {
        text: String,
    },
    Warning {
        text: String,
    },
    List {
        items: Vec<String>,
    },
    Code {
        text: String,
    },
    Table {
        header: Vec<Cell>,
        rows: Vec<Vec<Cell>>,
        is_prose: bool,
    },
    /// `name` is its file's, without folder or extension.
    Chart {
        name: String,
        title: String,
        svg: String,
    },
    /// Starts closed unless `open`. A link to `id` opens it.
    Fold {
        id: String,
        summary: Cell,
        open: bool,
        blocks: Vec<Block>,
    },
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Cell {
    pub text: String,
    /// The `id` that it links to.
    pub link: Option<String>,
    /// A device's colour, as CSS.
    pub colour: Option<String>,
    /// A short answer, which stands in place of `text`.
    pub lines: Vec<Line>,
}

impl Cell {
    pub fn new(text: &str) -> Self {
        Self { text: one_line(text), ..Self::default() }
    }

    pub fn device(member: &Member) -> Self {
        Self { colour: Some(css_colour(member.style)), ..Self::new(&member.title()) }
    }

    pub fn answer(lines: Vec<Line>, link: Option<String>) -> Self {
        let plain = |line: Line| Line {
            topic: line.topic.as_deref().map(one_line),
            text: one_line(&line.text),
            ..line
        };
        Self { link, lines: lines.into_iter().map(plain).collect(), ..Self::default() }
    }
}

impl Block {
    pub fn heading(id: &str, text: &str) -> Self {
        Self::Heading { id: id.into(), text: one_line(text) }
    }

    pub fn text(text: &str) -> Self {
        Self::Text { text: one_line(text) }
    }

    pub fn warning(text: &str) -> Self {
        Self::Warning { text: one_line(text) }
    }

    /// Nothing, if there are no items.
    pub fn list(items: impl IntoIterator<Item = String>) -> Option<Self> {
        let items: Vec<String> = items.into_iter().map(|item| one_line(&item)).collect();
        (!items.is_empty()).then_some(Self::List { items })
    }

    pub fn code(text: &str) -> Self {
        Self::Code { text: printable(text) }
    }

    pub fn table(table: &TextTable) -> Self {
        let cells = |row: &Vec<String>| row.iter().map(|text| Cell::new(text)).collect();
        Self::Table {
            header: cells(&table.header),
            rows: table.rows.iter().map(cells).collect(),
            is_prose: false,
        }
    }

    pub fn fold(summary: &str, blocks: Vec<Self>) -> Self {
        Self::Fold { id: String::new(), summary: Cell::new(summary), open: false, blocks }
    }

    /// A chart, with its figures within reach.
    pub fn figure(name: String, figure: &Figure) -> [Self; 2] {
        let stop = if figure.title.ends_with('?') { "" } else { "." };
        let title = one_line(&format!("{}{stop} {}", figure.title, figure.subtitle));
        let figures = Self::fold(
            &format!("Figures: {}, with 95% intervals", figure.value_label),
            vec![Self::table(&figure.table())],
        );
        [Self::Chart { name, title, svg: figure.svg() }, figures]
    }

    /// The name and SVG of every chart among these blocks.
    pub fn charts(blocks: &[Self]) -> Vec<(&str, &str)> {
        let mut charts = Vec::new();
        for block in blocks {
            match block {
                Self::Chart { name, svg, .. } => charts.push((name.as_str(), svg.as_str())),
                Self::Fold { blocks, .. } => charts.extend(Self::charts(blocks)),
                _ => {}
            }
        }
        charts
    }
}
