//! Charts: what they show, and drawing them as SVG or PNG with plotters.
//!
//! Everything is placed in pixels from measured text, and not by plotters' own axes, which let
//! labels overlap and hang on empty or infinite ranges.

mod bars;
mod canvas;
mod heading;
mod heat;
mod lines;
mod scale;
#[cfg(test)]
pub mod tests;

use crate::present::words::{faster_or_slower, times};
use base::stats::{Estimate, Verdict};
use base::units::figure;

#[derive(Clone, Debug)]
pub struct Figure {
    pub title: String,
    /// The device, and what the values are.
    pub subtitle: String,
    /// Follows a value, as `x` or ` GB/s` does.
    pub unit: &'static str,
    pub layout: Layout,
    pub series: Vec<Series>,
}

#[derive(Clone, Debug)]
pub enum Layout {
    /// Values over a log axis of sizes or counts.
    Lines { x_label: String, x_is_bytes: bool, marks: Vec<Mark>, goal: Option<Goal> },
    /// A dot's `x` is its row, in which each series has a bar.
    Bars(Vec<Row>),
    /// Speedups. A dot's `x` is its row, and its series is its column.
    Heat(Vec<Row>),
}

#[derive(Clone, Debug)]
pub struct Row {
    pub name: String,
    /// The slug of the device that the row stands for, if it does.
    pub device: Option<String>,
}

impl Row {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), device: None }
    }
}

/// A place on the axis of a line chart.
#[derive(Clone, Debug)]
pub struct Mark {
    pub x: u64,
    pub label: String,
    /// Without one, the whole place is marked.
    pub gap: Option<Gap>,
}

/// A value that the curves of a line chart should reach. The scale is then linear, to show which do.
#[derive(Clone, Debug)]
pub struct Goal {
    pub label: String,
    pub value: f64,
}

/// Two values, and the speedup of the first over the second.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    pub between: [f64; 2],
    pub speedup: Estimate,
}

#[derive(Clone, Debug)]
pub struct Series {
    pub name: String,
    pub dots: Vec<Dot>,
}

#[derive(Clone, Copy, Debug)]
pub struct Dot {
    pub x: u64,
    pub value: Estimate,
    /// Whether it is the bar or cell that the title speaks of.
    pub is_marked: bool,
}

impl Dot {
    pub fn new(x: u64, value: Estimate) -> Self {
        Self { x, value, is_marked: false }
    }
}

/// `102x slower`, `same`, or `~1.2x faster` where the interval leaves that open.
pub fn speedup_words(speedup: Estimate) -> String {
    match Verdict::of(Some(speedup), None) {
        Verdict::Faster | Verdict::Slower => faster_or_slower(speedup.median),
        Verdict::Same => "same".into(),
        _ if speedup.distance() < 1.05 => "about 1x".into(),
        _ => {
            let rough = (speedup.distance() * 10.0).round() / 10.0;
            format!("~{}", faster_or_slower(if speedup.median < 1.0 { 1.0 / rough } else { rough }))
        }
    }
}

/// The interval of a speedup, the same way round as its words.
fn speedup_interval(speedup: Estimate) -> String {
    let [low, high] = [speedup.low, speedup.high].map(|end| match times(end.max(1.0 / end)) == "1x" {
        true => "1x".into(),
        false => faster_or_slower(end),
    });
    let (from, to) = if speedup.median < 1.0 { (high, low) } else { (low, high) };
    format!("95% interval {from} to {to}")
}

impl Figure {
    pub fn svg(&self) -> String {
        self.draw().svg()
    }

    pub fn png(&self) -> anyhow::Result<Vec<u8>> {
        self.draw().png()
    }

    fn draw(&self) -> canvas::Canvas {
        match &self.layout {
            Layout::Lines { x_label, x_is_bytes, marks, goal } => {
                lines::draw(self, x_label, *x_is_bytes, marks, goal.as_ref())
            }
            Layout::Bars(rows) => bars::draw(self, rows),
            Layout::Heat(rows) => heat::draw(self, rows),
        }
    }

    /// Drops the series that have nothing to show. `None` if that is all of them.
    pub fn pruned(mut self) -> Option<Self> {
        self.series.retain(|series| !series.dots.is_empty());
        (!self.series.is_empty()).then_some(self)
    }

    fn dots(&self) -> impl Iterator<Item = &Dot> + Clone {
        self.series.iter().flat_map(|series| &series.dots)
    }

    /// The dots at one place, each with the position of its series.
    fn dots_at(&self, x: u64) -> impl Iterator<Item = (usize, &Dot)> {
        self.series
            .iter()
            .enumerate()
            .filter_map(move |(at, series)| Some((at, series.dots.iter().find(|dot| dot.x == x)?)))
    }

    pub fn drawn(&self, value: Estimate) -> String {
        match self.layout {
            Layout::Heat(_) => speedup_words(value),
            _ => self.with_unit(value.median),
        }
    }

    pub fn interval(&self, value: Estimate) -> String {
        match self.layout {
            Layout::Heat(_) => speedup_interval(value),
            // A place on a line chart has many values, and says once what their ranges are.
            Layout::Lines { .. } => format!("{} to {}", figure(value.low), figure(value.high)),
            Layout::Bars(_) if value.rounds == 1 => "one value, with no interval".into(),
            Layout::Bars(_) => {
                format!("95% interval {} to {}", self.with_unit(value.low), self.with_unit(value.high))
            }
        }
    }

    fn with_unit(&self, value: f64) -> String {
        if self.unit == "x" { times(value) } else { figure(value) + self.unit }
    }

    /// What a reader who points at a dot is told of it.
    fn told(&self, series: usize, dot: &Dot) -> String {
        format!("{}: {} ({})", self.series[series].name, self.drawn(dot.value), self.interval(dot.value))
    }
}
