//! What every chart draws with: measured text, colours, shapes, and the figures that show on a point.

use base::text::{one_line, shorten};
use itertools::Itertools;
use minijinja::HtmlEscape;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::sync::Once;

pub type Point = (i32, i32);

/// Narrow enough that a chart stays legible when it is scaled to a phone.
pub const WIDTH: i32 = 420;
pub const MARGIN: i32 = 8;
pub const LINE_HEIGHT: i32 = 15;
pub const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
/// Sizes of text, in pixels.
pub const BODY: f64 = 12.0;
pub const TITLE: f64 = 15.0;
const PLOTTERS_UNITS_IN_PIXEL: f64 = 1.24;

/// The report's style sheet replaces these by value in dark mode.
pub const PAPER: RGBColor = RGBColor(0xFF, 0xFF, 0xFF);
pub const INK: RGBColor = RGBColor(0x22, 0x22, 0x22);
pub const FAINT_INK: RGBColor = RGBColor(0x66, 0x66, 0x66);
pub const GRID: RGBColor = RGBColor(0xE4, 0xE4, 0xE4);

/// Okabe and Ito's colour-blind-safe set, with a grey and a violet for their black and yellow,
/// which vanish on one background or the other.
const COLOURS: [u32; 8] = [0x0072B2, 0xE69F00, 0x009E73, 0xD55E00, 0xCC79A7, 0x56B4E9, 0x8C8C8C, 0x785EF0];

/// Different for every series of a chart.
pub fn colour(series: usize) -> RGBColor {
    if let Some([_, red, green, blue]) = COLOURS.get(series).map(|colour| colour.to_be_bytes()) {
        return RGBColor(red, green, blue);
    }
    // Steps of the golden angle never come back to a hue.
    let (red, green, blue) =
        HSLColor((0.2 + (series - COLOURS.len()) as f64 * 0.381_966).fract(), 0.7, 0.38).rgb();
    RGBColor(red, green, blue)
}

fn font(size: f64) -> FontDesc<'static> {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        let registered = plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
        assert!(registered.is_ok(), "the embedded font is valid");
    });
    FontDesc::new(FontFamily::Name(FONT), size * PLOTTERS_UNITS_IN_PIXEL, FontStyle::Normal)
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

/// The text in at most `most` lines, of which the last is cut to fit.
pub fn wrapped(text: &str, size: f64, width: i32, most: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in shorten(&one_line(text), 400).split(' ') {
        let is_full = lines.len() == most;
        match lines.last_mut() {
            Some(line) if is_full || text_width(&format!("{line} {word}"), size) <= width => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.into()),
        }
    }
    lines.iter().map(|line| fitted(line, size, width)).collect()
}

enum Shape {
    Text { text: String, at: Point, align: HPos, size: f64, ink: RGBColor },
    Line(Vec<Point>, ShapeStyle),
    Rectangle([Point; 2], ShapeStyle),
    Dot(Point, RGBColor),
}

/// How a drawing is put on one of plotters' backends, whose text and lines differ a little.
struct Medium {
    zoom: i32,
    font_scale: f64,
    /// How far text has to be lowered to be centred on its place.
    text_drop: i32,
    /// A thick line that turns back on itself cancels out in a bitmap, unless it is drawn a piece at a time.
    joins_lines: bool,
}

const SVG: Medium = Medium { zoom: 1, font_scale: 1.0, text_drop: 0, joins_lines: true };
const PNG: Medium = Medium { zoom: 2, font_scale: 1.88, text_drop: 1, joins_lines: false };

/// A drawing, which can be written as SVG or as PNG.
pub struct Canvas {
    height: i32,
    shapes: Vec<Shape>,
    /// Elements of the SVG that plotters cannot draw.
    overlay: String,
}

impl Canvas {
    pub fn drawn(height: i32, draw: impl FnOnce(&mut Self)) -> Self {
        let mut canvas = Self { height, shapes: Vec::new(), overlay: String::new() };
        draw(&mut canvas);
        canvas
    }

    fn pixels(&self, zoom: i32) -> (u32, u32) {
        ((WIDTH * zoom) as u32, (self.height * zoom) as u32)
    }

    fn paint<B: DrawingBackend>(
        &self,
        backend: B,
        Medium { zoom, font_scale, text_drop, joins_lines }: Medium,
    ) -> Result<(), DrawingAreaErrorKind<B::ErrorType>> {
        let area = backend.into_drawing_area();
        let place = |(x, y): Point| (x.saturating_mul(zoom), y.saturating_mul(zoom));
        let pen = |style: &ShapeStyle| style.stroke_width(style.stroke_width * zoom as u32);
        area.fill(&PAPER)?;
        for shape in &self.shapes {
            match shape {
                Shape::Text { text, at, align, size, ink } => {
                    let style = font(size * font_scale).color(ink).pos(Pos::new(*align, VPos::Center));
                    area.draw_text(text, &style, place((at.0, at.1.saturating_add(text_drop))))
                }
                Shape::Line(points, style) => {
                    let points = points.iter().copied().map(place).collect_vec();
                    let mut pieces = points.windows(if joins_lines { points.len().max(1) } else { 2 });
                    pieces.try_for_each(|piece| area.draw(&PathElement::new(piece, pen(style))))
                }
                Shape::Rectangle(corners, style) => {
                    area.draw(&Rectangle::new(corners.map(place), pen(style)))
                }
                Shape::Dot(at, colour) => area.draw(&Circle::new(place(*at), 3 * zoom, colour.filled())),
            }?;
        }
        area.present()
    }

    pub fn svg(&self) -> String {
        let mut svg = String::new();
        self.paint(SVGBackend::with_string(&mut svg, self.pixels(SVG.zoom)), SVG)
            .expect("a string takes any drawing");
        // Plotters repeats these on every element, which is half of a chart's bytes.
        let family = format!(r#" font-family="{FONT}""#);
        let shared = format!(r#"{family} font-size="{BODY}""#);
        let repeated = [
            &shared,
            &family,
            r#" opacity="1""#,
            r#" stroke-width="1""#,
            r#" stroke="none""#,
            r#" text-anchor="start""#,
        ];
        let slim = repeated.iter().fold(svg, |svg, attribute| svg.replace(attribute, ""));
        slim.replacen("<svg", &format!("<svg{shared}"), 1)
            .replace("</svg>", &format!("{}</svg>", self.overlay))
    }

    /// It uses the embedded font, so that it looks the same on every machine.
    pub fn png(&self) -> anyhow::Result<Vec<u8>> {
        let (width, height) = self.pixels(PNG.zoom);
        let mut pixels = vec![0; 3 * width as usize * height as usize];
        self.paint(BitMapBackend::with_buffer(&mut pixels, (width, height)), PNG)?;
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        encoder.write_header()?.write_image_data(&pixels)?;
        Ok(file)
    }

    pub fn text(&mut self, text: &str, at: Point, align: HPos, size: f64, ink: RGBColor) {
        self.shapes.push(Shape::Text { text: text.into(), at, align, size, ink });
    }

    /// Lines of body text, centred on a height.
    pub fn paragraph(&mut self, lines: &[String], (x, middle): Point, align: HPos, ink: RGBColor) {
        for (line, number) in lines.iter().zip(0..) {
            self.text(
                line,
                (x, middle + (2 * number + 1 - lines.len() as i32) * LINE_HEIGHT / 2),
                align,
                BODY,
                ink,
            );
        }
    }

    pub fn line(&mut self, points: &[Point], colour: RGBColor, width: u32) {
        self.shapes.push(Shape::Line(points.into(), colour.stroke_width(width)));
    }

    pub fn block(&mut self, corners: [Point; 2], colour: impl Color) {
        self.shapes.push(Shape::Rectangle(corners, colour.filled()));
    }

    pub fn outline(&mut self, corners: [Point; 2]) {
        self.shapes.push(Shape::Rectangle(corners, INK.stroke_width(2)));
    }

    pub fn point(&mut self, at: Point, colour: RGBColor) {
        self.shapes.push(Shape::Dot(at, colour));
    }

    /// Makes these lines show when a reader points at the area.
    pub fn explain(&mut self, [(left, top), (right, bottom)]: [Point; 2], lines: &[String]) {
        let title = lines.iter().map(|line| one_line(line)).join("\n");
        self.overlay += &format!(
            r#"<rect x="{left}" y="{top}" width="{}" height="{}" fill-opacity="0"><title>{}</title></rect>"#,
            (right - left).max(1),
            bottom - top,
            HtmlEscape(&title).to_string().replace("&#x2f;", "/")
        );
    }
}

/// Keeps the labels that leave room for each other when centred at their places. Earlier ones win.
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
