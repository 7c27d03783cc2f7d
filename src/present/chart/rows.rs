//! Draws speedups in named rows, round a line at 1 and the margin that counts as no difference.

use super::canvas::*;
use super::scale::Scale;
use super::{Dot, Figure, Row};
use crate::base::stats::MARGIN as SAME_WITHIN;
use plotters::style::text_anchor::HPos;

/// The height that each dot of a row gets.
const DOT_HEIGHT: i32 = 8;
/// The size of a condition's text, and the height that it adds to its row.
const CONDITION: f64 = 13.5;
const CONDITION_HEIGHT: i32 = 14;
/// The most room for names and conditions.
const NAME_WIDTH: i32 = WIDTH / 2;

pub fn draw(figure: &Figure, rows: &[Row], legend: bool) -> String {
    let heading = Heading::new(figure, legend);
    let name = |row: &Row| fitted(row.name(), BODY, NAME_WIDTH);
    let condition = |row: &Row| fitted(row.condition(), CONDITION, NAME_WIDTH);
    let condition_height = |row: &Row| if row.condition().is_empty() { 0 } else { CONDITION_HEIGHT };
    let names = rows
        .iter()
        .filter(|row| matches!(row, Row::Dots { .. }))
        .map(|row| text_width(&name(row), BODY).max(text_width(&condition(row), CONDITION)));
    let across = (MARGIN + 12 + names.max().unwrap_or(0), WIDTH - 2 * MARGIN);
    let values = figure.dots().flat_map(|dot| [dot.value.low, dot.value.high]);
    let scale = Scale::log(values.chain([0.8, 1.25]));
    let x_of = |value: f64| scale.place(value, across);
    let ticks = scale.ticks().into_iter().map(|(value, label)| (x_of(value), format!("{label}x")));
    let ticks = spaced([(x_of(1.0), "1x".to_owned())].into_iter().chain(ticks));

    let dots_in = |row: u64| -> Vec<(usize, Dot)> {
        figure
            .series
            .iter()
            .flat_map(|series| {
                series.dots.iter().filter(move |dot| dot.x == row).map(|&dot| (series.style, dot))
            })
            .collect()
    };
    let mut bottom = heading.bottom;
    let mut placed = Vec::new();
    for (row, position) in rows.iter().zip(0..) {
        let dots = dots_in(position);
        let text_height = match row {
            Row::Heading(_) => LINE_HEIGHT + 8,
            Row::Dots { .. } => LINE_HEIGHT + 2 + condition_height(row),
        };
        let height = (dots.len() as i32 * DOT_HEIGHT + 10).max(text_height);
        placed.push((row, dots, bottom, bottom + height));
        bottom += height;
    }

    Canvas::svg(bottom + 52, |canvas| {
        heading.draw(canvas);
        for (row, dots, top, bottom) in &placed {
            let middle = top.midpoint(*bottom);
            if let Row::Heading(text) = row {
                let text = fitted(text, BODY, WIDTH - 2 * MARGIN);
                canvas.text(&text, (MARGIN, middle + 2), HPos::Left, BODY, INK);
                continue;
            }
            let (right, apart) = (across.0 - 10, condition_height(row) / 2);
            canvas.text(&name(row), (right, middle - apart), HPos::Right, BODY, INK);
            if apart > 0 {
                canvas.text(&condition(row), (right, middle + apart), HPos::Right, CONDITION, FAINT_INK);
            }
            canvas.line(&[(across.0, *bottom), (across.1, *bottom)], GRID, 1);
            if dots.is_empty() {
                canvas.text("not measured", (across.0 + 4, middle), HPos::Left, BODY, FAINT_INK);
                continue;
            }
            canvas.band([(x_of(1.0 - SAME_WITHIN), *top), (x_of(1.0 + SAME_WITHIN), *bottom)], GRID);
            for &(x, _) in &ticks {
                canvas.line(&[(x, *top), (x, *bottom)], if x == x_of(1.0) { FAINT_INK } else { GRID }, 1);
            }
            for ((style, dot), position) in dots.iter().zip(0..) {
                let y = middle + (2 * position + 1 - dots.len() as i32) * DOT_HEIGHT / 2;
                canvas.line(&[(x_of(dot.value.low), y), (x_of(dot.value.high), y)], colour(*style), 2);
                canvas.marker((x_of(dot.value.median), y), *style, dot.unclear);
            }
        }
        for (x, label) in &ticks {
            canvas.text(label, (*x, bottom + 15), HPos::Center, BODY, INK);
        }
        let label = format!(
            "{} (log scale; shaded: within {}%; hollow: unclear)",
            figure.value_label,
            SAME_WITHIN * 100.0
        );
        canvas.text(
            &fitted(&label, BODY, WIDTH - 2 * MARGIN),
            (across.1, bottom + 37),
            HPos::Right,
            BODY,
            FAINT_INK,
        );
    })
}
