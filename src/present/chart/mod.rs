//! Charts: what they show, and drawing them as SVG with plotters.
//!
//! Everything is placed in pixels from measured text, and not by plotters' own axes, which let
//! labels overlap and hang on empty or infinite ranges.

mod canvas;
mod lines;
mod png;
mod rows;
mod scale;
#[cfg(test)]
pub mod tests;

pub use canvas::css_colour;
pub use png::to_png;

use crate::base::stats::Estimate;
use crate::base::text::TextTable;
use crate::base::units::{Bytes, figure};
use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub struct Figure {
    pub title: String,
    pub subtitle: String,
    /// What the values are, with their unit.
    pub value_label: String,
    pub layout: Layout,
    pub series: Vec<Series>,
}

#[derive(Clone, Debug)]
pub enum Layout {
    /// Values over a log axis of sizes or counts, with some places on it marked.
    Lines { x_label: String, x_is_bytes: bool, marks: Vec<Mark> },
    /// Speedups in named rows. A dot's `x` is its row.
    Rows { rows: Vec<Row>, legend: bool },
}

#[derive(Clone, Debug)]
pub enum Row {
    /// Over the rows that follow.
    Heading(String),
    /// `condition` says where the row's dots hold, if the titles do not. It may be empty.
    Dots { name: String, condition: String },
}

impl Row {
    fn name(&self) -> &str {
        let (Self::Heading(name) | Self::Dots { name, .. }) = self;
        name
    }

    fn condition(&self) -> &str {
        match self {
            Self::Heading(_) => "",
            Self::Dots { condition, .. } => condition,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Mark {
    pub x: u64,
    pub label: String,
    /// The style of the series that it belongs to.
    pub style: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Series {
    pub name: String,
    /// Chooses the colour and the marker.
    pub style: usize,
    pub dots: Vec<Dot>,
}

#[derive(Clone, Copy, Debug)]
pub struct Dot {
    pub x: u64,
    pub value: Estimate,
    /// Drawn hollow.
    pub unclear: bool,
}

impl Figure {
    pub fn svg(&self) -> String {
        match &self.layout {
            Layout::Lines { x_label, x_is_bytes, marks } => lines::draw(self, x_label, *x_is_bytes, marks),
            Layout::Rows { rows, legend } => rows::draw(self, rows, *legend),
        }
    }

    fn dots(&self) -> impl Iterator<Item = &Dot> + Clone {
        self.series.iter().flat_map(|series| &series.dots)
    }

    /// The exact figures behind the dots.
    pub fn table(&self) -> TextTable {
        let cell = |dot: &Dot| {
            let Estimate { median, low, high, .. } = dot.value;
            let unclear = if dot.unclear { " unclear" } else { "" };
            format!("{} [{}, {}]{unclear}", figure(median), figure(low), figure(high))
        };
        let at =
            |series: &Series, x: u64| series.dots.iter().find(|dot| dot.x == x).map(cell).unwrap_or_default();
        let row = |name: String, x: u64| {
            [name].into_iter().chain(self.series.iter().map(|series| at(series, x))).collect()
        };
        let header = |first: &str| {
            [first.to_owned()].into_iter().chain(self.series.iter().map(|series| series.name.clone()))
        };
        match &self.layout {
            Layout::Lines { x_label, x_is_bytes, .. } => {
                let places: BTreeSet<u64> = self.dots().map(|dot| dot.x).collect();
                TextTable::new(header(x_label), places.into_iter().map(|x| row(x_words(x, *x_is_bytes), x)))
            }
            Layout::Rows { rows, legend: true } => {
                TextTable::new(header(""), rows.iter().zip(0..).map(|(each, x)| row(each.name().into(), x)))
            }
            Layout::Rows { rows, legend: false } => {
                let value = |x: u64| self.dots().find(|dot| dot.x == x).map(cell).unwrap_or_default();
                TextTable::new(
                    ["", &self.value_label, "condition"],
                    rows.iter()
                        .zip(0..)
                        .map(|(each, x)| vec![each.name().into(), value(x), each.condition().into()]),
                )
            }
        }
    }
}

fn x_words(x: u64, is_bytes: bool) -> String {
    if is_bytes { Bytes(x).to_string() } else { x.to_string() }
}
