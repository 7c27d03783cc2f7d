//! Fills charts with what was measured: one device's own, and those that hold devices side by side.

use super::chart::{Dot, Figure, Layout, Mark, Row, Series};
use crate::analysis::answers::{Answer, levels};
use crate::analysis::findings::{Evidence, Finding};
use crate::analysis::fleet::Member;
use crate::base::stats::Verdict;
use crate::base::text::shorten;
use crate::model::results::{Chart, ChartAxis, Measure, Pair, Point, Reading};

/// The most rows in one chart of devices, unless a single topic has more.
const MOST_ROWS: usize = 24;
/// The most devices whose curves share a chart.
const MOST_CURVES: usize = 8;

pub type Answers<'a> = [(&'a Member<'a>, &'a Answer<'a>)];

/// One of an experiment's own charts. `None` if nothing in it was measured.
pub fn of_device(member: &Member, evidence: &Evidence, chart: &Chart) -> Option<Figure> {
    let all = chart.series.iter().map(|series| (series, dots(evidence, chart, &series.points)));
    // There are few colours, so none goes to a series that has nothing to show.
    let shown = all.filter(|(_, dots)| !dots.is_empty()).enumerate();
    let (points, series): (Vec<&[Point]>, Vec<Series>) = shown
        .map(|(style, (series, dots))| {
            (&series.points[..], Series { name: series.name.clone(), style, dots })
        })
        .unzip();
    let subtitle = format!("{}; medians with 95% intervals", member.title());
    let figure = frame(chart, subtitle, marks(evidence, &points));
    (!series.is_empty()).then_some(Figure { series, ..figure })
}

fn frame(chart: &Chart, subtitle: String, marks: Vec<Mark>) -> Figure {
    let layout = match &chart.axis {
        ChartAxis::Rows(names) => Layout::Rows {
            rows: names
                .iter()
                .map(|name| Row::Dots { name: name.clone(), condition: String::new() })
                .collect(),
            legend: true,
        },
        axis => {
            Layout::Lines { x_label: chart.axis_label.clone(), x_is_bytes: *axis == ChartAxis::Bytes, marks }
        }
    };
    let value_label = match chart.measure {
        Measure::Bandwidth => "GB/s",
        Measure::Latency => "ns for one load",
        Measure::CopyTime => "µs for one copy",
        Measure::Speedup => &chart.axis_label,
    };
    Figure { title: chart.title.clone(), subtitle, value_label: value_label.into(), layout, series: vec![] }
}

fn dots(evidence: &Evidence, chart: &Chart, points: &[Point]) -> Vec<Dot> {
    let dot = |&Point { x, case, control }: &Point| {
        let log = evidence.log(case)?;
        let value = match chart.measure {
            Measure::Bandwidth => log.gb_per_s()?,
            Measure::Latency => log.access_ns()?,
            Measure::CopyTime => log.access_ns()?.scaled(1e-3),
            Measure::Speedup => {
                return finding_dot(x, evidence.finding(Pair { subject: case, control: control? }, ""));
            }
        };
        Some(Dot { x, value, unclear: false })
    };
    points.iter().filter_map(dot).collect()
}

fn finding_dot(x: u64, finding: Finding) -> Option<Dot> {
    Some(Dot { x, value: finding.speedup?, unclear: finding.verdict == Verdict::Unclear })
}

/// The cache levels that were found on a chart's key curves, and the driver's claim. `curves` has
/// the points of each series, in the order of their styles.
fn marks(evidence: &Evidence, curves: &[&[Point]]) -> Vec<Mark> {
    let mut marks = Vec::new();
    for topic in evidence.outline.topics.iter().filter(|topic| topic.key) {
        let Reading::Levels { latency, bandwidth, claimed_bytes } = &topic.reading else { continue };
        let is_plotted = |point: &Point| latency.contains(&point.case) || bandwidth.contains(&point.case);
        let Some(style) = curves.iter().position(|points| points.iter().any(is_plotted)) else {
            continue;
        };
        let sizes = levels::of(evidence, latency).into_iter().filter_map(|level| level.holds);
        marks.extend(sizes.map(|size| Mark {
            x: size.0,
            label: format!("holds {size}"),
            style: Some(style),
        }));
        if let Some(claimed) = claimed_bytes
            && marks.iter().all(|mark| mark.style.is_some())
        {
            marks.push(Mark {
                x: claimed.0,
                label: format!("driver claims {}", claimed.rounded()),
                style: None,
            });
        }
    }
    marks
}

/// For each key topic, the finding that each device's statement rests on. Devices differ in which
/// condition that is, so each row names its own.
pub fn ratios(question: &str, answers: &Answers) -> Vec<Figure> {
    let mut topics: Vec<(&str, Vec<(&Member, Finding)>)> = Vec::new();
    for &(member, answer) in answers {
        for (topic, statement) in answer.statements.iter().filter(|(topic, _)| topic.key) {
            let Some(lead) = statement.lead else { continue };
            match topics.iter_mut().find(|(label, _)| *label == topic.label) {
                Some((_, leads)) => leads.push((member, lead)),
                None => topics.push((&topic.label, vec![(member, lead)])),
            }
        }
    }
    let figure = |topics: &[(&str, Vec<(&Member, Finding)>)]| {
        let (mut rows, mut series) = (Vec::new(), Vec::new());
        for (label, leads) in topics {
            rows.push(Row::Heading((*label).into()));
            for &(member, lead) in leads {
                let dots = finding_dot(rows.len() as u64, lead).into_iter().collect();
                series.push(Series { name: member.title(), style: member.style, dots });
                rows.push(Row::Dots { name: member.title(), condition: lead.condition.into() });
            }
        }
        Figure {
            title: question.into(),
            subtitle: "Ratios within each device: the condition that leads its answer, with its 95% interval"
                .into(),
            value_label: "speedup over the control".into(),
            layout: Layout::Rows { rows, legend: false },
            series,
        }
    };
    topics.chunks((MOST_ROWS / (answers.len() + 1)).max(1)).map(figure).collect()
}

/// The first curve of the experiment's first chart of absolute figures, for each device.
pub fn absolutes(answers: &Answers) -> Vec<Figure> {
    let curves = answers.iter().filter_map(|(member, Answer { evidence, .. })| {
        let chart = evidence.outline.charts.iter().find(|chart| chart.measure != Measure::Speedup)?;
        let series = chart.series.first()?;
        let dots = dots(evidence, chart, &series.points);
        (!dots.is_empty()).then_some((member, chart, &series.name, dots))
    });
    let curves: Vec<_> = curves.collect();
    let figure = |curves: &[(&&Member, &Chart, &String, Vec<Dot>)]| {
        let (_, first, first_name, _) = curves[0];
        // Tables differ in size from device to device, which a shared title must not hide.
        let alike =
            curves.iter().all(|&(_, chart, name, _)| (&chart.title, name) == (&first.title, first_name));
        let series = curves.iter().filter(|(_, chart, ..)| chart.measure == first.measure).map(
            |(member, chart, name, dots)| Series {
                name: if alike {
                    member.title()
                } else {
                    format!("{}. {}: {name}", shorten(&member.title(), 32), chart.title)
                },
                style: member.style,
                dots: dots.clone(),
            },
        );
        let title = if alike { format!("{}: {first_name}", first.title) } else { "Absolute figures".into() };
        Figure {
            title,
            series: series.collect(),
            ..frame(first, "Each device's medians, with 95% intervals".into(), vec![])
        }
    };
    curves.chunks(MOST_CURVES).map(figure).collect()
}
