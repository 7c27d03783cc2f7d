//! Fills the charts that an experiment declares with what was measured.

use super::chart::{Dot, Figure, Layout, Mark, Row, Series};
use crate::analysis::findings::Evidence;
use crate::present::details::levels;
use itertools::Itertools;
use model::results::{Chart, ChartAxis, Measure, Pair, Point, Reading};

/// `None` if nothing in the chart was measured.
pub fn declared(device: &str, evidence: &Evidence, chart: &Chart) -> Option<Figure> {
    let dot = |&Point { x, case, control }: &Point| {
        let log = evidence.log(case)?;
        let value = match chart.measure {
            Measure::Bandwidth => log.gb_per_s(),
            Measure::Latency => log.access_ns(),
            Measure::CopyTime => log.access_ns().map(|ns| ns.scaled(1e-3)),
            Measure::Speedup => evidence.speedup(Pair { subject: case, control: control? }),
        };
        Some(Dot::new(x, value?))
    };
    // Curves that other charts have too come first, so that they keep their colours.
    let charts_with = |name: &str| {
        evidence
            .outline
            .charts
            .iter()
            .flat_map(|chart| &chart.series)
            .filter(|each| each.name == name)
            .count()
    };
    let is_lines = !matches!(chart.axis, ChartAxis::Rows(_));
    let ordered = chart.series.iter().sorted_by_key(|series| is_lines && charts_with(&series.name) == 1);
    let series = ordered.map(|series| Series {
        name: series.name.clone(),
        dots: series.points.iter().filter_map(dot).collect(),
    });
    let (layout, subtitle) = match &chart.axis {
        ChartAxis::Rows(names) => {
            (Layout::Heat(names.iter().map(Row::named).collect()), format!("{device}: {}", chart.axis_label))
        }
        axis => {
            let marks = cache_levels(evidence, chart);
            (
                Layout::Lines {
                    x_label: chart.axis_label.clone(),
                    x_is_bytes: *axis == ChartAxis::Bytes,
                    marks,
                    goal: None,
                },
                device.into(),
            )
        }
    };
    let unit = match chart.measure {
        Measure::Bandwidth => " GB/s",
        Measure::Latency => " ns",
        Measure::CopyTime => " µs",
        Measure::Speedup => "x",
    };
    Figure { title: chart.title.clone(), subtitle, unit, layout, series: series.collect() }.pruned()
}

/// The levels that were found on the chart's first curve.
fn cache_levels(evidence: &Evidence, chart: &Chart) -> Vec<Mark> {
    let first = chart.series.iter().flat_map(|series| &series.points).next().map(|point| point.case);
    let latency = evidence.outline.topics.iter().find_map(|topic| match &topic.reading {
        Reading::Levels { latency, bandwidth, .. }
            if latency.contains(&first?) || bandwidth.contains(&first?) =>
        {
            Some(latency)
        }
        _ => None,
    });
    let sizes =
        latency.into_iter().flat_map(|latency| levels::of(evidence, latency)).filter_map(|level| level.holds);
    sizes.map(|size| Mark { x: size.0, label: format!("holds {size}"), gap: None }).collect()
}
