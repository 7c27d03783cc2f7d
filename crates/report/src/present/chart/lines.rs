//! Draws values over a log axis of sizes or counts.

use super::canvas::*;
use super::heading::Heading;
use super::scale::Scale;
use super::{Figure, Goal, Mark, speedup_interval};
use base::units::{Bytes, whole};
use itertools::Itertools;
use plotters::style::text_anchor::HPos;
use std::collections::BTreeSet;

const PLOT_HEIGHT: i32 = 190;
/// The scale goes this factor past a goal, which leaves room for its label.
const ROOM_OVER_GOAL: f64 = 1.2;
/// A size axis with more places than this is labelled at every second power of two.
const MOST_LABELLED_SIZES: usize = 6;
/// A chart with more points than this shows only its lines.
const MOST_POINTS: usize = 40;

pub fn draw(figure: &Figure, x_label: &str, x_is_bytes: bool, marks: &[Mark], goal: Option<&Goal>) -> Canvas {
    let heading = Heading::new(figure, true);
    let values = figure.dots().flat_map(|dot| [dot.value.low, dot.value.high]);
    let y_scale = match goal {
        Some(goal) => Scale::linear(values.chain([goal.value * ROOM_OVER_GOAL])),
        None => Scale::fitting(values),
    };
    let y_ticks = y_scale.ticks();
    let left = MARGIN + 8 + y_ticks.iter().map(|(_, label)| text_width(label, BODY)).max().unwrap_or(0);
    let across = (left, WIDTH - 2 * MARGIN);
    let x_words = |x: u64| if x_is_bytes { Bytes(x).to_string() } else { whole(x as f64) };
    // 0 takes the place of a half.
    let on_axis = |x: u64| (x as f64).max(0.5);
    let places: BTreeSet<u64> = figure.dots().map(|dot| dot.x).collect();
    let x_scale = Scale::log(places.iter().copied().chain(marks.iter().map(|mark| mark.x)).map(on_axis));
    let x_of = |x: u64| x_scale.place(on_axis(x), across);

    let labels = place_marks(marks, x_of);
    let mark_lines = labels.iter().map(|(line, ..)| line + 1).max().unwrap_or(0);
    let top = heading.bottom + (1 + mark_lines) * LINE_HEIGHT;
    let down = (top + PLOT_HEIGHT, top);
    let y_of = |value: f64| y_scale.place(value, down);

    Canvas::drawn(down.0 + 44, |canvas| {
        heading.draw(canvas);
        let unit = format!("{}{}", figure.unit.trim(), if y_scale.is_log { ", log scale" } else { "" });
        canvas.text(&unit, (MARGIN, heading.bottom + 1), HPos::Left, BODY, FAINT_INK);
        for (value, label) in &y_ticks {
            canvas.line(&[(across.0, y_of(*value)), (across.1, y_of(*value))], GRID, 1);
            canvas.text(label, (left - 6, y_of(*value)), HPos::Right, BODY, INK);
        }
        for (x, label) in spaced(x_ticks(&places, x_is_bytes).into_iter().map(|x| (x_of(x), x_words(x)))) {
            canvas.line(&[(x, down.0), (x, down.0 + 4)], FAINT_INK, 1);
            canvas.text(&label, (x, down.0 + 13), HPos::Center, BODY, INK);
        }
        canvas.line(&[(left, top), (left, down.0), (across.1, down.0)], FAINT_INK, 1);
        canvas.text(
            &fitted(x_label, BODY, WIDTH - 2 * MARGIN),
            (WIDTH / 2, down.0 + 31),
            HPos::Center,
            BODY,
            FAINT_INK,
        );
        if let Some(Goal { label, value }) = goal {
            canvas.line(&[(across.0, y_of(*value)), (across.1, y_of(*value))], FAINT_INK, 1);
            canvas.text(label, (left + 6, y_of(*value) - 9), HPos::Left, BODY, FAINT_INK);
        }
        // Series that are equal would hide each other, so the first ones are drawn wider.
        for (position, series) in figure.series.iter().enumerate() {
            let dots = series.dots.iter().sorted_by_key(|dot| dot.x);
            let points = dots.map(|dot| (x_of(dot.x), y_of(dot.value.median))).collect_vec();
            let width = if position % 2 == 0 && position + 1 < figure.series.len() { 4 } else { 2 };
            canvas.line(&points, colour(position), width);
            if points.len() == 1 || places.len() * figure.series.len() <= MOST_POINTS {
                points.iter().for_each(|&at| canvas.point(at, colour(position)));
            }
        }
        for (mark, (line, centre, label)) in marks.iter().zip(&labels) {
            let (x, label_y) = (x_of(mark.x), top - 13 - line * LINE_HEIGHT);
            let ends = mark.gap.map(|gap| gap.between.map(y_of));
            canvas.line(&[(x, top - 2), (x, ends.map_or(down.0, |[a, b]| a.min(b)))], FAINT_INK, 1);
            if let Some([a, b]) = ends {
                canvas.line(&[(x - 6, a), (x + 6, a), (x, a), (x, b), (x - 6, b), (x + 6, b)], INK, 2);
            }
            canvas.text(label, (*centre, label_y), HPos::Center, BODY, INK);
            let half = text_width(label, BODY) / 2;
            let interval =
                mark.gap.map(|gap| format!(" ({})", speedup_interval(gap.speedup))).unwrap_or_default();
            let corners = [(centre - half, label_y - 8), (centre + half, label_y + 8)];
            canvas.explain(corners, &[format!("{}{interval}", mark.label)]);
        }
        let borders = places.iter().tuple_windows().map(|(&a, &b)| x_of(a).midpoint(x_of(b)));
        let spans = itertools::chain!([across.0], borders, [across.1]).tuple_windows();
        for (&x, (from, to)) in places.iter().zip(spans) {
            let mut lines = vec![format!("{x_label}: {}, with 95% intervals", x_words(x))];
            lines.extend(figure.dots_at(x).map(|(series, dot)| figure.told(series, dot)));
            canvas.explain([(from, top), (to, down.0)], &lines);
        }
    })
}

/// The places to label, in the order in which they should get room.
fn x_ticks(places: &BTreeSet<u64>, is_bytes: bool) -> Vec<u64> {
    let (Some(&first), Some(&last)) = (places.first(), places.last()) else { return vec![] };
    if is_bytes && places.len() > MOST_LABELLED_SIZES && last / 16 > first {
        let step = if last / first.max(1) > 1 << 16 { 4 } else { 2 };
        return (0..64)
            .step_by(step)
            .map(|power| 1 << power)
            .filter(|size| (first..=last).contains(size))
            .collect();
    }
    let (round, others): (Vec<u64>, Vec<u64>) = places.iter().partition(|x| x.is_power_of_two());
    [round, others].concat()
}

/// Gives each mark's label its line above the plot, its centre and its text.
fn place_marks(marks: &[Mark], x_of: impl Fn(u64) -> i32) -> Vec<(i32, i32, String)> {
    let mut placed: Vec<(i32, i32, String)> = Vec::new();
    for mark in marks {
        let label = fitted(&mark.label, BODY, WIDTH - 2 * MARGIN);
        let half = text_width(&label, BODY) / 2;
        let centre = x_of(mark.x).clamp(half + 2, WIDTH - half - 2);
        let collides = |line: &i32| {
            placed.iter().any(|(other_line, x, other)| {
                other_line == line && (x - centre).abs() < half + text_width(other, BODY) / 2 + 8
            })
        };
        placed.push(((0..).find(|line| !collides(line)).unwrap_or(0), centre, label));
    }
    placed
}
