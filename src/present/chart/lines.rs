//! Draws values over a log axis of sizes or counts.

use super::canvas::*;
use super::scale::Scale;
use super::{Figure, Mark, x_words};
use plotters::style::text_anchor::HPos;
use std::collections::BTreeSet;

const PLOT_HEIGHT: i32 = 250;
/// A size axis with more places than this is labelled at every second power of two.
const MOST_LABELLED_SIZES: usize = 9;

pub fn draw(figure: &Figure, x_label: &str, x_is_bytes: bool, marks: &[Mark]) -> String {
    let heading = Heading::new(figure, true);
    let y_scale = Scale::fitting(figure.dots().flat_map(|dot| [dot.value.low, dot.value.high]));
    let y_ticks = y_scale.ticks();
    let left = MARGIN + 8 + y_ticks.iter().map(|(_, label)| text_width(label, BODY)).max().unwrap_or(0);
    let across = (left, WIDTH - 2 * MARGIN);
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

    Canvas::svg(down.0 + 52, |canvas| {
        heading.draw(canvas);
        let value_label =
            format!("{}{}", figure.value_label, if y_scale.is_log { " (log scale)" } else { "" });
        canvas.text(
            &fitted(&value_label, BODY, WIDTH - 2 * MARGIN),
            (MARGIN, heading.bottom + 4),
            HPos::Left,
            BODY,
            FAINT_INK,
        );
        for (value, label) in &y_ticks {
            canvas.line(&[(across.0, y_of(*value)), (across.1, y_of(*value))], GRID, 1);
            canvas.text(label, (left - 6, y_of(*value)), HPos::Right, BODY, INK);
        }
        for (x, label) in
            spaced(x_ticks(&places, x_is_bytes).into_iter().map(|x| (x_of(x), x_words(x, x_is_bytes))))
        {
            canvas.line(&[(x, top), (x, down.0 + 4)], GRID, 1);
            canvas.text(&label, (x, down.0 + 15), HPos::Center, BODY, INK);
        }
        canvas.line(&[(left, top), (left, down.0), (across.1, down.0)], FAINT_INK, 1);
        canvas.text(
            &fitted(x_label, BODY, WIDTH - 2 * left),
            (left.midpoint(across.1), down.0 + 37),
            HPos::Center,
            BODY,
            FAINT_INK,
        );
        for (mark, (line, centre, label)) in marks.iter().zip(&labels) {
            let ink = mark.style.map_or(FAINT_INK, colour);
            for y in (top..down.0).step_by(10) {
                canvas.line(&[(x_of(mark.x), y), (x_of(mark.x), y + 5)], ink, 1);
            }
            canvas.text(label, (*centre, top - 10 - line * LINE_HEIGHT), HPos::Center, BODY, ink);
        }
        // Series that are equal would hide each other, so each is moved a little to one side.
        let count = figure.series.len() as i32;
        let spread = if places.len() > 14 { 1 } else { (24 / count.max(1)).min(4) };
        for (series, position) in figure.series.iter().zip(0..) {
            let shift = (2 * position + 1 - count) * spread / 2;
            let mut dots = series.dots.clone();
            dots.sort_by_key(|dot| dot.x);
            let points: Vec<Point> =
                dots.iter().map(|dot| (x_of(dot.x) + shift, y_of(dot.value.median))).collect();
            canvas.line(&points, colour(series.style), 2);
            for (dot, &(x, y)) in dots.iter().zip(&points) {
                let (low, high) = (y_of(dot.value.low), y_of(dot.value.high));
                if low - high > 4 {
                    canvas.line(&[(x, low), (x, high)], colour(series.style), 1);
                }
                canvas.marker((x, y), series.style, dot.unclear);
            }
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

/// For each mark: the line above the plot that its label gets, its centre, and its text.
fn place_marks(marks: &[Mark], x_of: impl Fn(u64) -> i32) -> Vec<(i32, i32, String)> {
    let mut placed: Vec<(i32, i32, String)> = Vec::new();
    for mark in marks {
        let label = fitted(&mark.label, BODY, WIDTH / 3);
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
