//! A chart's title, subtitle and legend, laid out before its height is known.

use super::Figure;
use super::canvas::*;
use plotters::style::text_anchor::HPos;

const TITLE_HEIGHT: i32 = 19;
const KEY_WIDTH: i32 = 14;

pub struct Heading {
    title: Vec<String>,
    subtitle: Vec<String>,
    legend: Vec<(Point, String)>,
    pub bottom: i32,
}

impl Heading {
    pub fn new(figure: &Figure, with_legend: bool) -> Self {
        let room = WIDTH - 2 * MARGIN;
        let (title, subtitle) =
            (wrapped(&figure.title, TITLE, room, 3), wrapped(&figure.subtitle, BODY, room, 3));
        let mut y = MARGIN + title.len() as i32 * TITLE_HEIGHT + subtitle.len() as i32 * LINE_HEIGHT + 2;
        let (mut x, mut legend) = (WIDTH, Vec::new());
        for series in figure.series.iter().filter(|_| with_legend) {
            let name = fitted(&series.name, BODY, room - KEY_WIDTH);
            let width = KEY_WIDTH + text_width(&name, BODY);
            if x + width > WIDTH - MARGIN {
                (x, y) = (MARGIN, y + LINE_HEIGHT);
            }
            legend.push(((x, y - 2), name));
            x += width + 12;
        }
        Self { title, subtitle, bottom: y + if legend.is_empty() { 8 } else { 14 }, legend }
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        for (line, number) in self.title.iter().zip(0..) {
            canvas.text(line, (MARGIN, MARGIN + 9 + number * TITLE_HEIGHT), HPos::Left, TITLE, INK);
        }
        let middle = MARGIN
            + self.title.len() as i32 * TITLE_HEIGHT
            + self.subtitle.len() as i32 * LINE_HEIGHT / 2
            + 2;
        canvas.paragraph(&self.subtitle, (MARGIN, middle), HPos::Left, FAINT_INK);
        for (series, &((x, y), ref name)) in self.legend.iter().enumerate() {
            canvas.block([(x, y - 5), (x + 10, y + 5)], colour(series));
            canvas.text(name, (x + KEY_WIDTH, y), HPos::Left, BODY, INK);
        }
    }
}
