//! Draws values as bars from zero, each with its figure.

use super::canvas::*;
use super::heading::Heading;
use super::scale::Scale;
use super::{Dot, Figure, Row};
use plotters::style::text_anchor::HPos;

const NAME_WIDTH: i32 = 160;
const FIGURE_WIDTH: i32 = 100;

pub fn draw(figure: &Figure, rows: &[Row]) -> Canvas {
    let heading = Heading::new(figure, figure.series.len() > 1);
    let names: Vec<_> = rows.iter().map(|row| wrapped(&row.name, BODY, NAME_WIDTH, 3)).collect();
    let left = MARGIN + 6 + names.iter().flatten().map(|line| text_width(line, BODY)).max().unwrap_or(0);
    let label = |dot: &Dot| fitted(&figure.drawn(dot.value), BODY, FIGURE_WIDTH);
    let across = (
        left,
        WIDTH - MARGIN - 10 - figure.dots().map(|dot| text_width(&label(dot), BODY)).max().unwrap_or(0),
    );
    // Ratios near 1 should look small.
    let scale =
        Scale::linear(figure.dots().map(|dot| dot.value.median).chain((figure.unit == "x").then_some(2.0)));
    let height = |name: &Vec<String>| name.len().max(figure.series.len()) as i32 * LINE_HEIGHT + 6;
    let bottom = heading.bottom + names.iter().map(height).sum::<i32>();

    Canvas::drawn(bottom + MARGIN, |canvas| {
        heading.draw(canvas);
        let mut top = heading.bottom;
        for ((row, name), x) in rows.iter().zip(&names).zip(0..) {
            let middle = top + height(name) / 2;
            canvas.paragraph(name, (left - 6, middle), HPos::Right, INK);
            for (series, dot) in figure.dots_at(x) {
                let y = middle + (2 * series as i32 + 1 - figure.series.len() as i32) * LINE_HEIGHT / 2;
                let (end, label) = (scale.place(dot.value.median, across).max(left + 1), label(dot));
                canvas.block([(left, y - 6), (end, y + 6)], colour(series));
                canvas.text(
                    &label,
                    (end + 5, y),
                    HPos::Left,
                    BODY,
                    if dot.is_marked { INK } else { FAINT_INK },
                );
                if dot.is_marked {
                    canvas.outline([(left - 2, y - 8), (end + 9 + text_width(&label, BODY), y + 8)]);
                }
                let half = if figure.series.len() == 1 { height(name) / 2 } else { LINE_HEIGHT / 2 + 1 };
                canvas.explain(
                    [(left, y - half), (WIDTH, y + half)],
                    &[row.name.clone(), figure.told(series, dot)],
                );
            }
            top += height(name);
        }
        canvas.line(&[(left, heading.bottom), (left, bottom)], FAINT_INK, 1);
    })
}
