//! The chart that leads each of the card's questions, and the one that holds devices side by side.

use super::chart::{Dot, Figure, Gap, Goal, Layout, Mark, Row, Series, speedup_words};
use crate::analysis::facts::{Contrast, Facts};
use crate::analysis::launches::{ENOUGH, Launches};
use crate::present::card::{Answer, Measured, QUESTIONS, YesOrNo};
use crate::present::models::Model;
use crate::present::words::{Wording, adjective, faster_or_slower};
use base::text::sentence_case;
use base::units::Bytes;
use itertools::Itertools;
use model::case::{Case, Load, Operation, Pattern, Sharing, TILE};
use model::path::*;
use model::results::table_words;
use std::cmp::Reverse;

/// A gap between two curves that is within this factor of its contrast's figure looks the same.
const SAME_GAP: f64 = 1.03;

/// The charts are in the order of the card's questions. Each is drawn around the contrast that its answer marks.
const CHARTS: [fn(&Facts, &Answer, Contrast) -> Figure; 6] =
    [paths, copy, same_address, overlap, width, strides];

/// `None` if the question was not measured.
pub fn of_device(model: &Model, facts: &Facts, question: usize) -> Option<Figure> {
    let answer = &model.typical.card.answers[question];
    round(model, facts, question, answer.headline.clone(), answer.marked?)
}

/// The charts of the answer's second part, and of the exception that stands beside its verdict.
pub fn further(model: &Model, facts: &Facts, question: usize) -> Vec<Figure> {
    let answer = &model.typical.card.answers[question];
    let exception = answer
        .largest_exception()
        .map(|exception| (format!("But it is {}", exception.words(QUESTIONS[question])), exception.contrast));
    let parts = answer.second.clone().into_iter().chain(exception);
    parts.filter_map(|(title, marked)| round(model, facts, question, title, marked)).collect()
}

fn round(model: &Model, facts: &Facts, question: usize, title: String, marked: Contrast) -> Option<Figure> {
    let figure = match marked.subject {
        Case { work_items: Some(_), .. } => small_launch(&facts.by_work_items().beside(&marked), marked),
        Case { group_size: Some(_), .. } => launches(&facts.beside(&marked), marked),
        _ => CHARTS[question](&facts.beside(&marked), &model.typical.card.answers[question], marked),
    };
    Figure { title, subtitle: format!("{}. {}.", model.name, figure.subtitle), ..figure }.pruned()
}

fn figure(subtitle: String, unit: &'static str, layout: Layout, series: Vec<Series>) -> Figure {
    Figure { title: String::new(), subtitle, unit, layout, series }
}

fn table(contrast: Contrast) -> String {
    table_words(contrast.subject.size, contrast.is_in_dram)
}

fn paths(facts: &Facts, answer: &Answer, marked: Contrast) -> Figure {
    let patterns = [
        (Pattern::Same, "one entry for all"),
        (Pattern::Consecutive, "consecutive entries"),
        (Pattern::Random, "random entries"),
    ];
    let is_measured = |&path: &&'static Path| facts.log(Case { path, ..marked.subject }).is_some();
    // A bound is about __constant alone, so a rival is drawn only beside a gain.
    let rival = matches!(answer.verdict, YesOrNo::Yes | YesOrNo::Depends).then_some(GLOBAL_RESTRICT);
    let paths = [CONSTANT, CONSTANT_SIZED, CONSTANT_PROGRAM]
        .into_iter()
        .chain(rival)
        .filter(is_measured)
        .collect_vec();
    let column = |(pattern, name): (Pattern, &str)| {
        let dot = |(&path, row)| {
            let case = Case { path, pattern, ..marked.subject };
            let speedup = facts.speedup(case, Case { path: GLOBAL_CONST, ..case })?;
            Some(Dot { is_marked: case == marked.subject, ..Dot::new(row, speedup) })
        };
        Series { name: name.into(), dots: paths.iter().zip(0..).filter_map(dot).collect() }
    };
    let stores = if marked.subject.alias { ", with a store in the loop" } else { "" };
    let rows = paths.iter().map(|path| Row::named(path.words)).collect();
    figure(
        format!("Against __global const, on a table of {}{stores}", table(marked)),
        "x",
        Layout::Heat(rows),
        patterns.map(column).into(),
    )
}

fn copy(_: &Facts, answer: &Answer, marked: Contrast) -> Figure {
    let is_alike = |each: &&Contrast| Case { size: marked.subject.size, ..each.subject } == marked.subject;
    let alike = [&marked].into_iter().chain(&answer.contrasts).filter(is_alike);
    let sizes =
        alike.unique_by(|each| each.subject.size).sorted_by_key(|each| each.subject.size).collect_vec();
    let bars = |(side, name): (usize, &str)| {
        let dot = |(each, row): (&&Contrast, u64)| Dot {
            is_marked: side == 0 && each.subject == marked.subject,
            ..Dot::new(row, each.gb_per_s[side])
        };
        Series { name: name.into(), dots: sizes.iter().zip(0..).map(dot).collect() }
    };
    let rows = sizes.iter().map(|each| Row::named(each.subject.size.to_string())).collect();
    let reads = sentence_case(adjective(marked.subject.pattern).unwrap_or_default());
    let series = [(1, "the original"), (0, "its read-only copy")].map(bars);
    figure(format!("{reads} reads, by the size of the table"), " GB/s", Layout::Bars(rows), series.into())
}

fn same_address(_: &Facts, answer: &Answer, marked: Contrast) -> Figure {
    let is_telling =
        |path: &&Path| ![READ_ONLY_COPY, CONSTANT_SIZED].contains(path) || *path == marked.subject.path;
    let paths =
        answer.contrasts.iter().map(|each| each.subject.path).unique().filter(is_telling).collect_vec();
    // Work-groups are timed in two ways, and the chart shows the one that the answer speaks of.
    let sharing = if let Pattern::Hot(sharing) = marked.subject.pattern { sharing } else { Sharing::Hidden };
    let bars = |(pattern, name): (Pattern, &str)| {
        let dot = |(&path, row): (&&Path, u64)| {
            let mut costs = [&marked].into_iter().chain(&answer.contrasts);
            let cost = costs.find(|each| (each.subject.path, each.subject.pattern) == (path, pattern))?;
            Some(Dot { is_marked: cost.subject == marked.subject, ..Dot::new(row, cost.figure) })
        };
        Series { name: name.into(), dots: paths.iter().zip(0..).filter_map(dot).collect() }
    };
    let series = [
        (Pattern::Distinct(1), "shared by neighbouring work-items"),
        (Pattern::Hot(sharing), "shared by all work-groups"),
    ]
    .map(bars);
    let rows = paths.iter().map(|path| Row::named(path.words)).collect();
    figure(
        "Time for one address, over the time for an address each".into(),
        "x",
        Layout::Bars(rows),
        series.into(),
    )
}

/// The rates of the cases to which `x_of` gives a place.
fn curve(facts: &Facts, name: String, x_of: impl Fn(Case) -> Option<u64>) -> Series {
    let dots = facts.cases().filter_map(|case| Some(Dot::new(x_of(case)?, facts.gb_per_s(case)?)));
    Series { name, dots: dots.unique_by(|dot| dot.x).collect() }
}

/// A line chart that marks the gap between a contrast's two cases at `x`. The contrast must be a speedup.
fn lines(marked: Contrast, x: u64, x_label: &str, goal: Option<Goal>) -> Layout {
    let [subject, control] = marked.gb_per_s;
    let drawn = subject.over(control);
    // The curves are each case's own median, and the figure is the median of their ratios round by round.
    let (speedup, label) = match (drawn.median / marked.times()).ln().abs() <= SAME_GAP.ln() {
        true => (marked.figure, speedup_words(marked.figure)),
        false => (
            drawn,
            format!(
                "{} here, {} by rounds",
                faster_or_slower(drawn.median),
                faster_or_slower(marked.times())
            ),
        ),
    };
    let gap = Gap { between: [subject.median, control.median], speedup };
    let x_is_bytes = matches!(marked.subject.pattern, Pattern::GroupStride(_));
    Layout::Lines {
        x_label: x_label.into(),
        x_is_bytes,
        marks: vec![Mark { x, label, gap: Some(gap) }],
        goal,
    }
}

fn overlap(facts: &Facts, _: &Answer, marked: Contrast) -> Figure {
    let apart =
        |case: Case| if let Pattern::Apart(words) = case.pattern { Some(u64::from(words)) } else { None };
    let series = [marked.control, marked.subject].map(|like| {
        let name = format!("vload{0}, which overlaps below {0}", like.element.width);
        curve(facts, name, |case| apart(case).filter(|_| Case { pattern: like.pattern, ..case } == like))
    });
    let layout = lines(
        marked.inverse(),
        apart(marked.subject).unwrap_or(0),
        "words between the starts of neighbouring work-items",
        None,
    );
    figure(
        format!("Through {}, in a table of {}", marked.subject.path.words, table(marked)),
        " GB/s",
        layout,
        series.into(),
    )
}

fn width(facts: &Facts, answer: &Answer, marked: Contrast) -> Figure {
    let in_loops = answer.contrasts.iter().filter(|each| each.subject.group_size.is_none());
    let tables = in_loops.unique_by(|each| each.subject.size).sorted_by_key(|each| each.subject.size);
    let series = tables.cartesian_product([(Load::Pointer, "pointer"), (Load::Vload, "vloadN")]).map(
        |(&like, (load, spelling))| {
            curve(facts, format!("{}, {spelling}", table(like)), |case| {
                (case == Case { load, ..like.subject.width(case.element.width) })
                    .then_some(case.element.width.into())
            })
        },
    );
    let layout = lines(marked, marked.subject.element.width.into(), "32-bit words in one load", None);
    figure("Consecutive reads in a loop, through __global const".into(), " GB/s", layout, series.collect())
}

fn launches(facts: &Facts, marked: Contrast) -> Figure {
    let like =
        |case: Case| Case { element: case.element, group_size: case.group_size, ..marked.subject } == case;
    let elements = facts.cases().filter(|&case| like(case)).map(|case| case.element).unique();
    let elements = elements.sorted_by_key(|element| element.bytes());
    let series = elements
        .map(|element| {
            let x_of =
                |case: Case| case.group_size.filter(|_| like(case) && case.element == element).map(u64::from);
            curve(facts, format!("{} B", element.bytes()), x_of)
        })
        .collect_vec();
    let goal = Launches::on_table(facts, marked.subject)
        .map(|best| Goal { label: "90% of the bandwidth".into(), value: ENOUGH * best.bandwidth_gb_per_s });
    let layout = lines(marked, marked.subject.group_size.unwrap_or(0).into(), "work-items in a group", goal);
    let subtitle = format!(
        "Bytes read and stored, by the size of a work-item's element, in a table of {}",
        table(marked)
    );
    figure(subtitle, " GB/s", layout, series)
}

fn small_launch(facts: &Facts, marked: Contrast) -> Figure {
    let Wording { subject, control, .. } = Wording::of(marked.subject, marked.control, marked.is_in_dram);
    let series = [(control, marked.control), (subject, marked.subject)].map(|(name, like)| {
        let is_alike = |case: Case| Case { work_items: like.work_items, ..case } == like;
        curve(facts, name, |case| case.work_items.filter(|_| is_alike(case)).map(u64::from))
    });
    let layout =
        lines(marked, marked.subject.work_items.unwrap_or(0).into(), "work-items in the launch", None);
    let subtitle = format!("Consecutive reads of a table of {}, in a loop that also stores", table(marked));
    figure(subtitle, " GB/s", layout, series.into())
}

fn strides(facts: &Facts, _: &Answer, marked: Contrast) -> Figure {
    let stride =
        |case: Case| if let Pattern::GroupStride(Bytes(bytes)) = case.pattern { Some(bytes) } else { None };
    let series = [(0, "a power of two".into()), (TILE.0, format!("{TILE} more"))].map(|(padding, name)| {
        curve(facts, name, |case| {
            let is_alike = Case { pattern: marked.subject.pattern, ..case } == marked.subject;
            stride(case)?
                .checked_sub(padding)
                .filter(|&bytes| is_alike && bytes.is_power_of_two() && bytes > TILE.0)
        })
    });
    let layout =
        lines(marked.inverse(), stride(marked.subject).unwrap_or(0), "stride between work-groups", None);
    let accesses = if marked.subject.operation == Operation::Write { "Stores to" } else { "Reads of" };
    figure(format!("{accesses} a table of {}", table(marked)), " GB/s", layout, series.into())
}

/// One comparison on every device, of those that most devices have: the largest effect that an answer rests on,
/// or else the first device's largest.
pub fn across_devices(models: &[Model], question: usize, measured: Measured) -> Option<Figure> {
    // A table in DRAM is as large as each device needs, and a tile as wide as it reads best.
    let key = |contrast: &Contrast| match contrast.subject {
        case @ Case { pattern: Pattern::GroupStride(_), .. } => Case { size: Bytes(0), ..case.width(1) },
        case if contrast.is_in_dram => Case { size: Bytes(0), ..case },
        case => case,
    };
    let contrasts = |model| Model::contrasts(model, question).iter().unique_by(|contrast| key(contrast));
    let counts = models.iter().flat_map(contrasts).counts_by(key);
    let ranked = models.iter().enumerate().flat_map(|(position, model)| {
        let (counts, answer) = (&counts, &model.typical.card.answers[question]);
        let lead = answer.marked.filter(|_| matches!(answer.verdict, YesOrNo::Yes | YesOrNo::Depends));
        contrasts(model).map(move |contrast| {
            let is_lead = lead.is_some_and(|lead| lead.subject == contrast.subject);
            ((counts[&key(contrast)], is_lead, Reverse(position), (contrast.times() * 1e3) as u64), contrast)
        })
    });
    let (_, chosen) = ranked.max_by_key(|&(rank, _)| rank).filter(|&((count, ..), _)| count > 1)?;

    let (mut rows, mut dots) = (Vec::new(), Vec::new());
    for model in models {
        if let Some(contrast) = contrasts(model).find(|contrast| key(contrast) == key(chosen)) {
            dots.push(Dot::new(rows.len() as u64, contrast.figure));
            rows.push(Row { name: model.name.clone(), device: Some(model.typical.slug.clone()) });
        }
    }
    let Wording { subject, control, mut condition } =
        Wording::of(chosen.subject, chosen.control, chosen.is_in_dram);
    if key(chosen).size == Bytes(0) {
        condition = condition.replace(&table(*chosen), "a large table").split(" at width").next()?.into();
    }
    let name = if measured == Measured::Speedup { "speedup" } else { "slowdown" };
    Some(Figure {
        title: format!("The {name} of {subject}, against {control}"),
        subtitle: format!("The same case on each device{condition}. 1x is no difference."),
        unit: "x",
        layout: Layout::Bars(rows),
        series: vec![Series { name: name.into(), dots }],
    })
}
