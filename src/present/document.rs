//! A report's content, from which both the page and the Markdown are made. All text in it is plain.

use super::chart::Figure;
use crate::analysis::card::{Answer, YesOrNo};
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
    /// Each item may have smaller ones beneath it.
    List {
        items: Vec<(String, Vec<String>)>,
    },
    Code {
        text: String,
    },
    Table {
        header: Vec<String>,
        rows: Vec<Vec<String>>,
    },
    Chart(Chart),
    /// Devices by questions. Each question has its text and the `id` of its section.
    Overview {
        questions: Vec<(String, String)>,
        groups: Vec<(String, Vec<OverviewRow>)>,
    },
    /// One device's questions with their answers.
    Card {
        answers: Vec<(String, Said)>,
    },
    /// One device's answer to one question. All but the first of a section are folded.
    Answer {
        id: String,
        device: DeviceName,
        is_first: bool,
        said: Said,
        code: String,
        chart: Option<Chart>,
    },
    /// Starts closed. With a `device`, a reader can hide it; Markdown has only those that are `in_markdown`.
    Fold {
        summary: String,
        device: Option<String>,
        in_markdown: bool,
        blocks: Vec<Block>,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct Chart {
    /// Its file's, without folder or extension.
    pub name: String,
    pub title: String,
    pub svg: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct DeviceName {
    pub name: String,
    pub slug: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct OverviewRow {
    pub device: DeviceName,
    /// Its rate from memory, and its number of cards.
    pub note: String,
    pub answers: Vec<Said>,
}

/// An answer as it is shown.
#[derive(Clone, Debug, Serialize)]
pub struct Said {
    pub verdict: YesOrNo,
    pub word: String,
    pub figure: String,
    pub text: String,
    pub advice: String,
}

impl From<&Answer> for Said {
    fn from(answer: &Answer) -> Self {
        let Answer { verdict, text, advice, .. } = answer;
        Self {
            verdict: *verdict,
            word: verdict.to_string(),
            figure: answer.figure(),
            text: text.clone(),
            advice: advice.clone(),
        }
    }
}

impl Chart {
    pub fn new(name: String, figure: &Figure) -> Self {
        Self { name, title: one_line(&format!("{}. {}", figure.title, figure.subtitle)), svg: figure.svg() }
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
    pub fn list(items: impl IntoIterator<Item = (String, Vec<String>)>) -> Option<Self> {
        let plain = |(item, beneath): (String, Vec<String>)| {
            (one_line(&item), beneath.iter().map(|each| one_line(each)).collect())
        };
        let items: Vec<_> = items.into_iter().map(plain).collect();
        (!items.is_empty()).then_some(Self::List { items })
    }

    pub fn code(text: &str) -> Self {
        Self::Code { text: printable(text) }
    }

    pub fn table(table: &TextTable) -> Self {
        let cells = |row: &Vec<String>| row.iter().map(|text| one_line(text)).collect();
        Self::Table { header: cells(&table.header), rows: table.rows.iter().map(cells).collect() }
    }

    pub fn fold(summary: &str, in_markdown: bool, blocks: Vec<Self>) -> Self {
        Self::Fold { summary: one_line(summary), device: None, in_markdown, blocks }
    }
}
