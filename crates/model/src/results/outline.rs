//! An experiment as a results file describes it: enough for findings, answers and charts, so that
//! a report needs no catalogue. Cases are named by their position in [`Outline::cases`].

use crate::case::{Case, Element, Load, Pattern};
use crate::path::PATHS;
use crate::route::ROUTES;
use base::stats::MARGIN;
use base::units::Bytes;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub name: String,
    pub question: String,
    pub background: String,
    /// This hashes the kernels that its cases use. If it is empty, the header's hash stands for it.
    #[serde(default)]
    pub kernel_hash: String,
    pub cases: Vec<CaseFacts>,
    pub topics: Vec<Topic>,
    /// Cases against their own twins, to test the instrument.
    pub twins: Vec<Pair>,
    pub charts: Vec<Chart>,
}

impl Outline {
    /// Every two cases whose ratio is taken.
    pub fn pairs(&self) -> impl Iterator<Item = Pair> {
        let compared =
            self.topics.iter().flat_map(|topic| &topic.comparisons).map(|comparison| comparison.pair);
        let charted =
            self.points().filter_map(|point| Some(Pair { subject: point.case, control: point.control? }));
        compared.chain(charted).chain(self.twins.iter().copied())
    }

    fn points(&self) -> impl Iterator<Item = &Point> {
        self.charts.iter().flat_map(|chart| &chart.series).flat_map(|series| &series.points)
    }

    /// Whether every case that it names exists.
    pub fn is_sound(&self) -> bool {
        let in_readings = self.topics.iter().flat_map(|topic| match &topic.reading {
            Reading::Payback { copies } => copies.concat(),
            Reading::Levels { latency, bandwidth, .. } => [&latency[..], bandwidth].concat(),
            _ => Vec::new(),
        });
        let in_pairs = self.pairs().flat_map(|pair| [pair.subject, pair.control]);
        in_pairs
            .chain(in_readings)
            .chain(self.points().map(|point| point.case))
            .all(|case| case < self.cases.len())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseFacts {
    pub id: String,
    pub operation: String,
    pub path: String,
    pub pattern: String,
    pub width: u32,
    pub size_bytes: Bytes,
    /// Whether the table is safely larger than every cache. Nothing else is called DRAM.
    pub beyond_cache: bool,
}

impl CaseFacts {
    /// `None` for a case that this version does not know.
    pub fn case(&self) -> Option<Case> {
        let has = |suffix: &str| self.id.split('/').any(|part| part == suffix);
        let number =
            |prefix: &str| self.id.split('/').find_map(|part| part.strip_prefix(prefix)?.parse().ok());
        let path = PATHS.iter().chain(&ROUTES).find(|path| path.name == self.path)?;
        let words = Element::words(Some(self.width).filter(|width| (1..=32).contains(width))?);
        Some(Case {
            operation: self.operation.parse().ok()?,
            element: number("bytes:").filter(|bytes| [1, 2].contains(bytes)).map_or(words, Element::of_bytes),
            load: Load::OF_VECTORS
                .into_iter()
                .chain([Load::Atomic])
                .find(|load| has(load.name()))
                .unwrap_or(Load::Pointer),
            alias: has("alias"),
            group: self.id.split('/').find_map(|part| part.parse().ok()),
            group_size: number("group:"),
            work_items: number("items:"),
            loads_in_flight: number("loads:"),
            twin: has("twin"),
            ..Case::read(path, Pattern::named(&self.pattern)?, self.size_bytes)
        })
    }
}

/// `1 GiB in DRAM`. A table that is large, but not safely beyond every cache, says so.
pub fn table_words(size: Bytes, beyond_cache: bool) -> String {
    match beyond_cache {
        true => format!("{size} in DRAM"),
        false if size > Bytes::mib(1) => format!("{size} that may be cached"),
        false => size.to_string(),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pair {
    pub subject: usize,
    pub control: usize,
}

impl Pair {
    /// Renumbers the cases for a list that has `by` more cases at its start.
    pub fn shifted(self, by: usize) -> Self {
        Self { subject: self.subject + by, control: self.control + by }
    }
}

/// One thing that an experiment varies, with the comparisons that show its effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Topic {
    /// What the subjects have and the controls lack. The same on every device.
    pub label: String,
    pub reading: Reading,
    /// Whether it goes to the heart of the question. Such topics lead answers and comparisons.
    pub key: bool,
    pub comparisons: Vec<Comparison>,
}

impl Topic {
    /// Where the topic names a winner: the rivals, simplest first, and the share within which they tie.
    pub fn contest(&self) -> Option<(&[Comparison], f64)> {
        match self.reading {
            Reading::Best { .. } => Some((&self.comparisons, MARGIN)),
            Reading::Cure { .. } => Some((self.comparisons.get(1..)?, CURE_MARGIN)),
            _ => None,
        }
    }
}

/// A cure may leave this share of a penalty.
pub const CURE_MARGIN: f64 = 0.25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    #[serde(flatten)]
    pub pair: Pair,
    /// Sets it apart from the topic's other comparisons.
    pub condition: String,
}

/// How a topic becomes a sentence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Reading {
    /// The subjects are rivals with one control, which is called `control`: name the best.
    Best { control: String },
    /// The subjects need a copy first: say when the gain repays it. For each comparison, the cases
    /// that time its copy on the device and by way of the host.
    Payback { copies: Vec<[usize; 2]> },
    /// The first comparison shows whether there is a conflict. Each other one is a cure, cheapest
    /// first, and has its OpenCL C in `code`.
    Cure { code: Vec<String> },
    /// Find the cache levels in one path's cases, which are in order of size.
    Levels { latency: Vec<usize>, bandwidth: Vec<usize>, claimed_bytes: Option<Bytes> },
    /// Find the number of banks. For each comparison, the subject's stride in words.
    Banks { strides: Vec<u32> },
    /// Find the period of the memory channels. For each comparison, the subject's stride.
    Channels { strides: Vec<Bytes> },
    /// The subjects take one element for each work-item, and the control loops: say which launches keep up.
    Launches,
    /// The subjects are transfers by one route: say too whether it copies anything.
    Transfer,
    /// The subjects read memory that the host maps: say from how many reads a copy is repaid.
    InPlace,
    /// Say where the subjects are faster or slower than their controls.
    #[serde(other)]
    Effect,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    pub title: String,
    pub measure: Measure,
    pub axis: ChartAxis,
    pub axis_label: String,
    pub series: Vec<Series>,
}

/// What a chart's points show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    /// GB/s.
    Bandwidth,
    /// The time of one access, with the cache levels marked.
    Latency,
    CopyTime,
    /// Each point shows its speed-up over its control.
    Speedup,
}

/// What a point's `x` means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChartAxis {
    /// A size, on a log axis.
    Bytes,
    /// A number, on a log axis that has a place for 0.
    Count,
    /// A position among these names, which are drawn as rows.
    Rows(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub name: String,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: u64,
    pub case: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub control: Option<usize>,
}
