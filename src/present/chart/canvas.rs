//! What every chart draws with: measured text, lines, markers, and the heading.

use super::Figure;
use crate::base::text::{one_line, shorten};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::sync::Once;

pub type Point = (i32, i32);

pub const WIDTH: i32 = 760;
pub const MARGIN: i32 = 14;
pub const LINE_HEIGHT: i32 = 18;
pub const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
/// In plotters' units, which are about 1.24 to the pixel.
pub const BODY: f64 = 15.0;
const TITLE: f64 = 20.0;

/// The report's style sheet replaces these by value in dark mode.
pub const PAPER: RGBColor = RGBColor(0xFF, 0xFF, 0xFF);
pub const INK: RGBColor = RGBColor(0x22, 0x22, 0x22);
pub const FAINT_INK: RGBColor = RGBColor(0x66, 0x66, 0x66);
pub const GRID: RGBColor = RGBColor(0xE4, 0xE4, 0xE4);

/// Okabe and Ito's colour-blind-safe set, with a grey and a violet for their black and yellow,
/// which vanish on one background or the other. With five markers that makes 40 styles.
const COLOURS: [u32; 8] = [0x0072B2, 0xE69F00, 0x009E73, 0xD55E00, 0xCC79A7, 0x56B4E9, 0x8C8C8C, 0x785EF0];
const MARKERS: [&[Point]; 5] = [
    &[(-4, -2), (-2, -4), (2, -4), (4, -2), (4, 2), (2, 4), (-2, 4), (-4, 2)],
    &[(0, -5), (5, 4), (-5, 4)],
    &[(-4, -4), (4, -4), (4, 4), (-4, 4)],
    &[(0, -5), (5, 0), (0, 5), (-5, 0)],
    &[(0, 5), (5, -4), (-5, -4)],
];

pub fn colour(style: usize) -> RGBColor {
    let [_, red, green, blue] = COLOURS[style % COLOURS.len()].to_be_bytes();
    RGBColor(red, green, blue)
}

pub fn css_colour(style: usize) -> String {
    format!("#{:06X}", COLOURS[style % COLOURS.len()])
}

fn font(size: f64) -> FontDesc<'static> {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        let registered = plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
        assert!(registered.is_ok(), "the embedded font is valid");
    });
    FontDesc::new(FontFamily::Name(FONT), size, FontStyle::Normal)
}

pub fn text_width(text: &str, size: f64) -> i32 {
    // A character that the font lacks is drawn from another, which may be twice as wide.
    let foreign = text.chars().filter(|&c| c >= '\u{2E80}').count() as f64;
    font(size).box_size(text).map_or(0, |(width, _)| width as i32) + (foreign * size / 2.0) as i32
}

/// The text on one line, cut to fit.
pub fn fitted(text: &str, size: f64, width: i32) -> String {
    let mut text = shorten(&one_line(text), 200);
    while text_width(&text, size) > width && text.chars().count() > 1 {
        text = shorten(&text, text.chars().count() - 1);
    }
    text
}

pub struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

/// Drawing into a string cannot fail.
fn drawn<E: std::fmt::Debug>(result: Result<(), E>) {
    debug_assert!(result.is_ok(), "{result:?}");
}

impl Canvas<'_> {
    pub fn svg(height: i32, draw: impl FnOnce(&Canvas)) -> String {
        let mut svg = String::new();
        {
            let canvas =
                Canvas(SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32)).into_drawing_area());
            drawn(canvas.0.fill(&PAPER));
            draw(&canvas);
            drawn(canvas.0.present());
        }
        svg
    }

    pub fn text(&self, text: &str, at: Point, align: HPos, size: f64, ink: RGBColor) {
        drawn(self.0.draw_text(text, &font(size).color(&ink).pos(Pos::new(align, VPos::Center)), at));
    }

    pub fn line(&self, points: &[Point], colour: RGBColor, width: u32) {
        drawn(self.0.draw(&PathElement::new(points, colour.stroke_width(width))));
    }

    pub fn band(&self, corners: [Point; 2], colour: RGBColor) {
        drawn(self.0.draw(&Rectangle::new(corners, colour.filled())));
    }

    pub fn marker(&self, (x, y): Point, style: usize, hollow: bool) {
        let corners: Vec<Point> =
            MARKERS[style % MARKERS.len()].iter().map(|(dx, dy)| (x + dx, y + dy)).collect();
        drawn(self.0.draw(&Polygon::new(corners.clone(), if hollow { PAPER } else { colour(style) })));
        if hollow {
            self.line(&[&corners[..], &corners[..1]].concat(), colour(style), 1);
        }
    }
}

/// The title, the subtitle and the legend, laid out before the chart's height is known.
pub struct Heading {
    title: String,
    subtitle: String,
    legend: Vec<(Point, usize, String)>,
    pub bottom: i32,
}

impl Heading {
    pub fn new(figure: &Figure, with_legend: bool) -> Self {
        const KEY_WIDTH: i32 = 16;
        let room = WIDTH - 2 * MARGIN;
        let (mut x, mut y) = (MARGIN, 66);
        let mut legend = Vec::new();
        for series in figure.series.iter().filter(|_| with_legend) {
            let name = fitted(&series.name, BODY, room - KEY_WIDTH);
            let width = KEY_WIDTH + text_width(&name, BODY);
            if x + width > WIDTH - MARGIN {
                (x, y) = (MARGIN, y + LINE_HEIGHT);
            }
            legend.push(((x, y), series.style, name));
            x += width + 18;
        }
        let bottom = if legend.is_empty() { 58 } else { y + LINE_HEIGHT };
        Self {
            title: fitted(&figure.title, TITLE, room),
            subtitle: fitted(&figure.subtitle, BODY, room),
            legend,
            bottom,
        }
    }

    pub fn draw(&self, canvas: &Canvas) {
        canvas.text(&self.title, (MARGIN, 20), HPos::Left, TITLE, INK);
        canvas.text(&self.subtitle, (MARGIN, 42), HPos::Left, BODY, FAINT_INK);
        for ((x, y), style, name) in &self.legend {
            canvas.marker((x + 5, *y), *style, false);
            canvas.text(name, (x + 16, *y), HPos::Left, BODY, INK);
        }
    }
}

/// Of labels centred at these places, those that leave room for each other, earlier ones first.
pub fn spaced(labels: impl IntoIterator<Item = (i32, String)>) -> Vec<(i32, String)> {
    let mut kept: Vec<(i32, String)> = Vec::new();
    for (x, label) in labels {
        let half = |label: &str| text_width(label, BODY) / 2;
        let inside = x - half(&label) >= 0 && x + half(&label) <= WIDTH;
        if inside && kept.iter().all(|(other_x, other)| (x - other_x).abs() >= half(&label) + half(other) + 8)
        {
            kept.push((x, label));
        }
    }
    kept
}
