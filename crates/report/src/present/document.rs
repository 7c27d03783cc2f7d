//! A report's content, from which both the page and the Markdown are made. All text in it is plain.

use super::chart::{Figure, Layout};
use super::picture::Picture;
use crate::present::card::{Answer, Question, YesOrNo};
use base::text::{TextTable, one_line, printable};
use model::tuning::Patch;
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
        rows: Vec<TableRow>,
    },
    Chart(Chart),
    /// Only a page has this and the next five.
    Subheading {
        id: String,
        text: String,
    },
    Links {
        links: Vec<Link>,
    },
    /// The reader may copy it.
    Command {
        text: String,
    },
    Patch {
        name: String,
        /// It holds the file's own bytes.
        href: String,
        lines: Vec<String>,
    },
    Source {
        file: String,
        /// The lines of an excerpt link to those of the whole listing.
        is_excerpt: bool,
        lines: Vec<SourceLine>,
    },
    Lanes(Picture),
    /// A bar for each device. The page draws them itself, so that it can leave some out.
    DeviceBars {
        chart: Chart,
        title: String,
        subtitle: String,
        bars: Vec<Bar>,
    },
    /// What is about one device alone, named by its slug. A reader can hide it.
    OfDevice {
        device: String,
        blocks: Vec<Block>,
    },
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
        /// The first has the answer's figure, and the others those of its second part and its exception.
        charts: Vec<Chart>,
    },
    /// A question, whose heading stays in view over its answers.
    Section {
        id: String,
        text: String,
        blocks: Vec<Block>,
    },
    /// Starts closed. Markdown has only those that are `in_markdown`.
    Fold {
        summary: String,
        in_markdown: bool,
        blocks: Vec<Block>,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct TableRow {
    /// The slug of the device that it is about, if it is about one.
    pub device: Option<String>,
    pub cells: Vec<String>,
    /// On a page, the cell at each position may be a link.
    pub hrefs: Vec<Option<String>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Link {
    pub text: String,
    pub href: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct SourceLine {
    pub id: String,
    pub number: String,
    pub text: String,
    /// Whether the lines before it are left out.
    pub follows_gap: bool,
    /// It runs from 0 to 1.
    pub shade: f64,
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Bar {
    pub device: DeviceName,
    pub ratio: f64,
    pub label: String,
    pub interval: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Chart {
    /// Its file's, without folder or extension.
    pub name: String,
    pub title: String,
    pub svg: String,
    #[serde(skip)]
    pub figure: Figure,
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

#[derive(Clone, Debug, Serialize)]
pub struct Said {
    pub verdict: YesOrNo,
    pub word: String,
    pub figure: String,
    /// The largest, as in `but 1.46x slower for stores`; or empty.
    pub exception: String,
    pub text: String,
    pub advice: String,
}

impl Said {
    pub fn new(question: &Question, answer: &Answer) -> Self {
        let Answer { verdict, text, advice, .. } = answer;
        let exception =
            answer.largest_exception().map(|exception| format!("but {}", exception.words(question)));
        Self {
            verdict: *verdict,
            word: verdict.to_string(),
            figure: answer.figure(question),
            exception: exception.unwrap_or_default(),
            text: text.clone(),
            advice: advice.clone(),
        }
    }
}

impl Chart {
    pub fn new(name: String, figure: &Figure) -> Self {
        Self {
            name,
            title: one_line(&format!("{}. {}", figure.title, figure.subtitle)),
            svg: figure.svg(),
            figure: figure.clone(),
        }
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

    /// With no items, it gives nothing.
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
        Self::rows(&table.header, table.rows.iter().map(|cells| (None, cells.clone())))
    }

    pub fn table_of_devices(header: &[&str], rows: impl IntoIterator<Item = (String, Vec<String>)>) -> Self {
        Self::rows(header, rows.into_iter().map(|(slug, cells)| (Some(slug), cells)))
    }

    /// Each cell comes with where it leads, if it is a link.
    pub fn table_with_links(
        header: &[&str],
        rows: impl Iterator<Item = Vec<(String, Option<String>)>>,
    ) -> Self {
        let row = |cells: Vec<(String, Option<String>)>| {
            let (cells, hrefs) = cells.into_iter().map(|(text, href)| (one_line(&text), href)).unzip();
            TableRow { device: None, cells, hrefs }
        };
        Self::Table {
            header: header.iter().map(|text| one_line(text)).collect(),
            rows: rows.map(row).collect(),
        }
    }

    pub fn command(text: &str) -> Self {
        Self::Command { text: printable(text) }
    }

    pub fn patch(name: &str, patch: &Patch) -> Self {
        let encoded = |&byte: &u8| match byte.is_ascii_alphanumeric() {
            true => char::from(byte).to_string(),
            false => format!("%{byte:02X}"),
        };
        Self::Patch {
            name: name.into(),
            href: format!("data:text/x-patch,{}", String::from_iter(patch.bytes.iter().map(encoded))),
            lines: patch.text.lines().map(printable).collect(),
        }
    }

    fn rows(header: &[impl AsRef<str>], rows: impl Iterator<Item = (Option<String>, Vec<String>)>) -> Self {
        let row = |(device, cells): (Option<String>, Vec<String>)| TableRow {
            device,
            cells: cells.iter().map(|text| one_line(text)).collect(),
            hrefs: Vec::new(),
        };
        let header = header.iter().map(|text| one_line(text.as_ref())).collect();
        Self::Table { header, rows: rows.map(row).collect() }
    }

    /// The figure has to have one series, whose rows are devices.
    pub fn device_bars(name: &str, figure: &Figure) -> Option<Self> {
        let Layout::Bars(rows) = &figure.layout else { return None };
        let bars = rows.iter().zip(&figure.series.first()?.dots).filter_map(|(row, dot)| {
            Some(Bar {
                device: DeviceName { name: row.name.clone(), slug: row.device.clone()? },
                ratio: dot.value.median,
                label: figure.drawn(dot.value),
                interval: figure.interval(dot.value),
            })
        });
        Some(Self::DeviceBars {
            chart: Chart::new(name.into(), figure),
            title: one_line(&figure.title),
            subtitle: one_line(&figure.subtitle),
            bars: bars.collect(),
        })
    }

    pub fn fold(summary: &str, in_markdown: bool, blocks: Vec<Self>) -> Self {
        Self::Fold { summary: one_line(summary), in_markdown, blocks }
    }

    pub fn of_device(slug: &str, blocks: Vec<Self>) -> Self {
        Self::OfDevice { device: slug.into(), blocks }
    }
}
