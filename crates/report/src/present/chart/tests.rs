//! Charts of simulated figures, however odd.

use super::canvas::{BODY, WIDTH, text_width};
use super::*;
use fixtures::seeded;
use proptest::prelude::*;

/// A label's text, and its left, right, top and bottom.
fn labels(svg: &str) -> Vec<(String, [f64; 4])> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let label = |node: roxmltree::Node| {
        let number = |name| node.attribute(name).unwrap().parse::<f64>().unwrap();
        let pixels = node.attribute("font-size").map_or(BODY, |size| size.parse().unwrap());
        let text = node.text().unwrap_or("").trim().to_owned();
        let width = f64::from(text_width(&text, pixels));
        let left = number("x")
            - match node.attribute("text-anchor") {
                Some("middle") => width / 2.0,
                Some("end") => width,
                _ => 0.0,
            };
        (text, [left, left + width, number("y") - pixels / 2.0, number("y") + pixels / 2.0])
    };
    document
        .descendants()
        .filter(|node| node.has_tag_name("text"))
        .map(label)
        .filter(|(text, _)| !text.is_empty())
        .collect()
}

/// Asserts that the chart is valid XML, and that no label is clipped or overlaps another.
pub fn assert_legible(svg: &str) {
    let height: f64 =
        roxmltree::Document::parse(svg).unwrap().root_element().attribute("height").unwrap().parse().unwrap();
    let labels = labels(svg);
    for (position, (text, [left, right, top, bottom])) in labels.iter().enumerate() {
        assert!(
            *left >= -1.0 && *right <= f64::from(WIDTH) + 1.0 && *top >= 0.0 && *bottom <= height,
            "{text:?} is clipped"
        );
        for (other, bounds) in &labels[..position] {
            let apart =
                *right <= bounds[0] || *left >= bounds[1] || *bottom <= bounds[2] || *top >= bounds[3];
            assert!(apart, "{text:?} overlaps {other:?}");
        }
    }
}

fn names() -> impl Strategy<Value = String> {
    prop_oneof!["[a-z ]{0,20}", "[<>&\"'\\x00-\\x1f\u{fffe}W漢]{0,120}"]
}

fn series() -> impl Strategy<Value = Series> {
    let value = || prop_oneof![prop::num::f64::ANY, 0.5..2.0, 1.0..5000.0];
    let x = prop_oneof![0u64..6, any::<u64>(), (0u32..40).prop_map(|power| 1 << power)];
    let dot = (x, value(), value(), value(), any::<bool>()).prop_map(|(x, median, low, high, is_marked)| {
        Dot { x, value: Estimate { median, low, high, rounds: 9 }, is_marked }
    });
    (names(), prop::collection::vec(dot, 0..8)).prop_map(|(name, dots)| Series { name, dots })
}

fn layouts() -> impl Strategy<Value = Layout> {
    let gap = any::<[f64; 2]>().prop_map(|between| Gap {
        between,
        speedup: Estimate { median: between[0], low: between[1], high: between[0], rounds: 9 },
    });
    let mark =
        (any::<u64>(), names(), prop::option::of(gap)).prop_map(|(x, label, gap)| Mark { x, label, gap });
    let rows = || prop::collection::vec(names().prop_map(Row::named), 0..6);
    prop_oneof![
        (names(), any::<bool>(), prop::collection::vec(mark, 0..4)).prop_map(
            |(x_label, x_is_bytes, marks)| Layout::Lines { x_label, x_is_bytes, marks, goal: None }
        ),
        rows().prop_map(Layout::Bars),
        rows().prop_map(Layout::Heat),
    ]
}

#[test]
fn a_tooltip_gives_the_figure_as_it_is_drawn_with_its_interval() {
    let value = Estimate { median: 1.0 / 102.0, low: 1.0 / 110.0, high: 1.0 / 95.0, rounds: 9 };
    let svg = Figure {
        title: String::new(),
        subtitle: String::new(),
        unit: "x",
        layout: Layout::Heat(vec![Row::named("a path")]),
        series: vec![Series { name: "random".into(), dots: vec![Dot::new(0, value)] }],
    }
    .svg();
    assert!(labels(&svg).iter().any(|(text, _)| text == "102x slower"));
    assert!(svg.contains("a path\nrandom: 102x slower (95% interval 95x slower to 110x slower)"), "{svg}");
}

#[test]
fn colours_never_repeat() {
    assert!(itertools::Itertools::all_unique(&mut (0..60).map(canvas::colour)));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_figures_and_names_make_a_legible_chart(
        (title, subtitle, unit) in (names(), names(), prop_oneof![Just("x"), Just(" GB/s")]),
        layout in layouts(),
        series in prop::collection::vec(series(), 0..4),
    ) {
        assert_legible(&Figure { title, subtitle, unit, layout, series }.svg());
    }
}
