//! Draws speedups as a heat map. Each cell says in words what its colour does.

use super::canvas::*;
use super::heading::Heading;
use super::{Dot, Figure, Row, speedup_words};
use base::stats::Verdict;
use plotters::style::Color;
use plotters::style::text_anchor::HPos;

const NAME_WIDTH: i32 = 124;
/// More columns than this go on in another map below.
const MOST_COLUMNS: usize = 3;
/// The ratio at which a cell's colour is deepest.
const DEEPEST: f64 = 32.0;

pub fn draw(figure: &Figure, rows: &[Row]) -> Canvas {
    let heading = Heading::new(figure, false);
    let names: Vec<_> = rows.iter().map(|row| wrapped(&row.name, BODY, NAME_WIDTH, 3)).collect();
    let left = MARGIN + 6 + names.iter().flatten().map(|line| text_width(line, BODY)).max().unwrap_or(0);
    let width = (WIDTH - MARGIN - left) / figure.series.len().clamp(1, MOST_COLUMNS) as i32;
    let headers: Vec<_> =
        figure.series.iter().map(|series| wrapped(&series.name, BODY, width - 4, 4)).collect();
    let height = |lines: usize| lines as i32 * LINE_HEIGHT + 7;
    let header_height = |headers: &[Vec<String>]| height(headers.iter().map(Vec::len).max().unwrap_or(0));
    let map_height: i32 = names.iter().map(|name| height(name.len())).sum::<i32>() + MARGIN;
    let bottom = heading.bottom
        + headers.chunks(MOST_COLUMNS).map(|chunk| header_height(chunk) + map_height).sum::<i32>();

    Canvas::drawn(bottom, |canvas| {
        heading.draw(canvas);
        let mut top = heading.bottom;
        for (map, headers) in headers.chunks(MOST_COLUMNS).enumerate() {
            for (header, column) in headers.iter().zip(0..) {
                canvas.paragraph(
                    header,
                    (left + column * width + width / 2, top + header_height(headers) / 2),
                    HPos::Center,
                    INK,
                );
            }
            top += header_height(headers);
            for ((row, name), x) in rows.iter().zip(&names).zip(0..) {
                let (middle, bottom) = (top + height(name.len()) / 2, top + height(name.len()));
                canvas.paragraph(name, (left - 6, middle), HPos::Right, INK);
                for (series, dot) in figure.dots_at(x).filter(|(series, _)| series / MOST_COLUMNS == map) {
                    let start = left + (series % MOST_COLUMNS) as i32 * width;
                    let corners = [(start + 1, top + 1), (start + width - 1, bottom - 1)];
                    cell(canvas, dot, corners);
                    canvas.explain(corners, &[row.name.clone(), figure.told(series, dot)]);
                }
                top = bottom;
            }
            top += MARGIN;
        }
    })
}

fn cell(canvas: &mut Canvas, dot: &Dot, corners @ [(left, top), (right, bottom)]: [Point; 2]) {
    // The colours are translucent, so that the page's ink can be read on them in either theme.
    let depth = (15.0 + 50.0 * (dot.value.distance().ln() / DEEPEST.ln()).min(1.0)).round() / 100.0;
    let fill = match Verdict::of(Some(dot.value), None) {
        Verdict::Faster => colour(2).mix(depth),
        Verdict::Slower => colour(3).mix(depth),
        _ => colour(6).mix(0.12),
    };
    canvas.block(corners, fill);
    canvas.text(
        &fitted(&speedup_words(dot.value), BODY, right - left),
        (left.midpoint(right), top.midpoint(bottom)),
        HPos::Center,
        BODY,
        INK,
    );
    if dot.is_marked {
        canvas.outline(corners);
    }
}
