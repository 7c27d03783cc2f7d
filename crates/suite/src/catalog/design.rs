//! What an experiment uses to declare its cases, comparisons and charts for one device.

use super::Experiment;
use super::axis::{Axis, GROUP_SIZE, GroupSize, SIZE, Size};
use crate::workload::Target;
use crate::workload::program::kernel_hash;
use crate::workload::tables::{self, LARGEST_EMBEDDED};
use base::units::{Bytes, floor_power_of_two};
use model::case::{Case, Operation};
use model::path::IMAGE;
use model::results::{
    CaseFacts, Chart, ChartAxis, Comparison, Measure, Outline, Pair, Point, Reading, Series, Settings, Topic,
    table_words,
};
use std::collections::{BTreeSet, HashMap};

/// The most cases in one plan. A full run has about a thousand.
pub const MOST_CASES: usize = 20_000;

#[derive(Clone, Copy)]
pub struct TopicId(usize);

#[derive(Clone, Copy)]
pub struct ChartId(usize);

pub struct Design<'a> {
    pub target: &'a Target,
    settings: &'a Settings,
    experiment: &'a Experiment,
    cases: Vec<Case>,
    positions: HashMap<Case, usize>,
    outline: Outline,
    warnings: BTreeSet<String>,
}

impl<'a> Design<'a> {
    /// An experiment's cases; its outline, which names them by position; and what to warn the user of.
    pub fn of(
        experiment: &'a Experiment,
        target: &'a Target,
        settings: &'a Settings,
    ) -> (Vec<Case>, Outline, BTreeSet<String>) {
        let outline = Outline {
            name: experiment.name.into(),
            question: experiment.question.into(),
            background: experiment.background.into(),
            ..Outline::default()
        };
        let mut design = Self {
            target,
            settings,
            experiment,
            cases: vec![],
            positions: HashMap::new(),
            outline,
            warnings: BTreeSet::new(),
        };
        (experiment.design)(&mut design);
        let Self { cases, mut outline, warnings, .. } = design;
        outline
            .topics
            .retain(|topic| !topic.comparisons.is_empty() || matches!(topic.reading, Reading::Levels { .. }));
        outline.charts.retain(|chart| !chart.series.is_empty());
        outline.kernel_hash = kernel_hash(&cases);
        outline.cases = cases.iter().map(|case| facts(experiment, case, target)).collect();
        (cases, outline, warnings)
    }

    /// The axis's values, as the user set them or by default. Once the plan is over its limit there
    /// are none, which ends the experiment's loops.
    pub fn values<T>(&self, axis: &Axis<T>) -> Vec<T> {
        let sweep = self.experiment.sweeps.iter().find(|sweep| sweep.axis.name() == axis.name);
        let defaults =
            sweep.expect("an experiment declares the axes that it reads").defaults(self.settings.quick);
        let values = self.settings.axes.get(axis.name).unwrap_or(&defaults).iter();
        values
            .filter(|_| self.cases.len() <= MOST_CASES)
            .filter_map(|value| (axis.parse)(value).ok())
            .collect()
    }

    /// The axis's values below that of the control, which is as far as the device goes.
    pub fn values_below(&mut self, axis: &Axis<u32>, control: u64) -> Vec<u32> {
        let (values, beyond): (Vec<u32>, Vec<u32>) =
            self.values(axis).into_iter().partition(|&value| u64::from(value) < control);
        if !self.is_default(axis) && beyond.iter().any(|&value| u64::from(value) > control) {
            self.warnings
                .insert(format!("{} stops at {control} here, so larger values are left out", axis.name));
        }
        values
    }

    /// Whether the user left the axis alone, so that the experiment may skip some of its values.
    pub fn is_default<T>(&self, axis: &Axis<T>) -> bool {
        !self.settings.axes.contains_key(axis.name)
    }

    pub fn is_quick(&self) -> bool {
        self.settings.quick
    }

    pub fn allows(&self, case: &Case) -> bool {
        tables::check_limits(case, self.target).is_ok()
    }

    /// A table beyond every cache, or the largest of which `buffers` fit in memory. A full run on a
    /// GPU goes on up to `generous`: a longer launch loses less to its start and its end.
    pub fn large(&self, buffers: u64, generous: Bytes) -> Bytes {
        let device = &self.target.device;
        let beyond = Bytes(self.target.beyond_cache_bytes().min(Bytes::gib(8)).0.next_power_of_two());
        let wanted = if self.settings.quick || device.is_cpu() { beyond } else { beyond.max(generous) };
        Bytes(floor_power_of_two(wanted.0)).min(self.largest_of(buffers)).max(Bytes::kib(1))
    }

    /// The largest power of two of which this many `buffers` fit in memory.
    pub fn largest_of(&self, buffers: u64) -> Bytes {
        let room = tables::share_of(self.settings.max_memory_bytes).0 / buffers;
        Bytes(floor_power_of_two(self.target.device.max_allocation_bytes.0.min(room).max(1024)))
    }

    /// The `group-size` axis, smallest first. No default is left above the device's limit.
    pub fn group_sizes(&self) -> Vec<u32> {
        let limit = self.target.device.max_group_size;
        let sizes = self.values(&GROUP_SIZE).into_iter().map(|size| match size {
            GroupSize::Exact(size) => size,
            GroupSize::Largest => limit,
        });
        let sizes: BTreeSet<u32> =
            sizes.filter(|&size| size <= limit || !self.is_default(&GROUP_SIZE)).collect();
        sizes.into_iter().collect()
    }

    /// Many GPUs' images hold only 2^27 texels. A case that is a little too large for one gets the longest, unless the
    /// user chose its size.
    pub fn fitted(&self, case: Case) -> Case {
        let texels = floor_power_of_two(self.target.device.max_image_texels.clamp(1, 1 << 30));
        let longest = Bytes(texels * 4 * u64::from(case.element.width.min(4)));
        let is_near = longest >= Bytes::mib(256) || longest.0 * 4 >= case.size.0;
        if case.path == IMAGE && is_near && self.is_default(&SIZE) {
            Case { size: case.size.min(longest), ..case }
        } else {
            case
        }
    }

    /// A table that every constant path can hold, with little to spare.
    pub fn near_constant_limit(&self) -> Bytes {
        Bytes(floor_power_of_two(self.target.device.constant_bytes.min(LARGEST_EMBEDDED).0).max(1024) / 8 * 7)
    }

    /// The `size` axis in bytes, smallest first. No default is left above `large`.
    pub fn sizes(&self, large: Bytes) -> Vec<(Size, Bytes)> {
        let bytes = |size| match size {
            Size::Exact(bytes) => bytes,
            Size::Limit => self.near_constant_limit(),
            Size::Large => large,
        };
        let mut sizes: Vec<_> = self.values(&SIZE).into_iter().map(|size| (size, bytes(size))).collect();
        sizes.retain(|&(size, bytes)| size == Size::Large || bytes < large || !self.is_default(&SIZE));
        sizes.sort_by_key(|&(_, bytes)| bytes);
        sizes.dedup_by_key(|&mut (_, bytes)| bytes);
        sizes
    }

    /// Adds a case, unless it is there already, and gives its position.
    pub fn case(&mut self, case: Case) -> usize {
        *self.positions.entry(case).or_insert_with(|| {
            self.cases.push(case);
            self.cases.len() - 1
        })
    }

    /// Tests the instrument on this case, unless one of its size has a twin already.
    pub fn twin(&mut self, case: Case) {
        let twin = Case { twin: true, ..case };
        let tested = self.outline.twins.iter().any(|pair| self.cases[pair.control].size == case.size);
        if !tested && self.allows(&case) {
            let pair = Pair { control: self.case(case), subject: self.case(twin) };
            self.outline.twins.push(pair);
        }
    }

    /// The topic with this label. A `key` topic is part of the short answer; name the most direct one first.
    pub fn topic(&mut self, label: &str, key: bool) -> TopicId {
        let topics = &mut self.outline.topics;
        TopicId(topics.iter().position(|topic| topic.label == label).unwrap_or_else(|| {
            topics.push(Topic { label: label.into(), reading: Reading::Effect, key, comparisons: vec![] });
            topics.len() - 1
        }))
    }

    pub fn read_as(&mut self, topic: TopicId, reading: Reading) {
        self.outline.topics[topic.0].reading = reading;
    }

    pub fn compare(&mut self, topic: TopicId, subject: Case, control: Case, condition: impl Into<String>) {
        let pair = Pair { control: self.case(control), subject: self.case(subject) };
        if subject != control {
            self.outline.topics[topic.0].comparisons.push(Comparison { pair, condition: condition.into() });
        }
    }

    pub fn chart(&mut self, title: &str, measure: Measure, axis: ChartAxis, axis_label: &str) -> ChartId {
        let charts = &mut self.outline.charts;
        ChartId(charts.iter().position(|chart| chart.title == title).unwrap_or_else(|| {
            charts.push(Chart {
                title: title.into(),
                measure,
                axis,
                axis_label: axis_label.into(),
                series: vec![],
            });
            charts.len() - 1
        }))
    }

    /// The chart with this title, whose rows show speedups over `control`.
    pub fn speedup_rows(&mut self, title: &str, control: &str) -> ChartId {
        self.chart(title, Measure::Speedup, ChartAxis::Rows(vec![]), &format!("speedup over {control}"))
    }

    pub fn plot(&mut self, chart: ChartId, series: &str, x: u64, case: Case) {
        let point = Point { x, case: self.case(case), control: None };
        self.add_point(chart, series, point);
    }

    pub fn plot_row(&mut self, chart: ChartId, series: &str, row: &str, case: Case, control: Case) {
        let ChartAxis::Rows(rows) = &mut self.outline.charts[chart.0].axis else {
            unreachable!("only a chart from speedup_rows has rows")
        };
        let x = rows.iter().position(|name| name == row).unwrap_or_else(|| {
            rows.push(row.into());
            rows.len() - 1
        });
        let point = Point { x: x as u64, control: Some(self.case(control)), case: self.case(case) };
        self.add_point(chart, series, point);
    }

    fn add_point(&mut self, chart: ChartId, name: &str, point: Point) {
        let all = &mut self.outline.charts[chart.0].series;
        match all.iter_mut().find(|series| series.name == name) {
            Some(series) if series.points.contains(&point) => {}
            Some(series) => series.points.push(point),
            None => all.push(Series { name: name.into(), points: vec![point] }),
        }
    }

    pub fn table(&self, case: Case) -> String {
        table_words(case.size, self.target.is_in_dram(&case))
    }
}

/// A size in a topic's label, which must be the same on every device.
pub fn table_label(size: Size) -> String {
    match size {
        Size::Exact(bytes) => format!("a {bytes} table"),
        Size::Limit => "a table near the constant limit".into(),
        Size::Large => "a large table".into(),
    }
}

fn facts(experiment: &Experiment, case: &Case, target: &Target) -> CaseFacts {
    CaseFacts {
        id: format!("{}/{case}", experiment.name),
        operation: case.operation.name().into(),
        path: case.path.name.into(),
        pattern: case.pattern.to_string(),
        width: case.element.width,
        size_bytes: case.size,
        beyond_cache: case.operation != Operation::Empty && target.is_in_dram(case),
    }
}
