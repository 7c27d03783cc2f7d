//! Renders a report as one page that needs no other file and no network, and reads without its script.

use super::document::Block;
use super::line_links::LineLinks;
use super::markup::with_code;
use anyhow::Result;
use minijinja::{Environment, HtmlEscape, Value, context, value::Serde};
use regex_lite::Regex;
use std::sync::LazyLock;

/// A browser would break a line between a flag's dashes.
static FLAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("--[a-z][a-z-]*").expect("the pattern is valid"));
const UNBROKEN: &str = r#"<span class="flag">$0</span>"#;

pub fn render(title: &str, blocks: &[Block]) -> Result<String> {
    render_with(title, "Measured on OpenCL devices by clmembench", blocks, LineLinks::default())
}

/// Each line of the source that a sentence names becomes a link.
pub fn render_with(title: &str, subtitle: &str, blocks: &[Block], lines: LineLinks) -> Result<String> {
    let mut templates = Environment::new();
    templates.add_filter("sentence", move |text: &str| {
        let linked = |text: &str| {
            String::from_iter(lines.split(text).into_iter().map(|(words, id)| match id {
                Some(id) => format!(r##"<a href="#{id}">{}</a>"##, HtmlEscape(words)),
                None => FLAG.replace_all(&HtmlEscape(words).to_string(), UNBROKEN).into(),
            }))
        };
        Value::from_safe_string(with_code(text, linked, |code| format!("<code>{}</code>", HtmlEscape(code))))
    });
    // The extension turns on escaping.
    templates.add_template("report.html", include_str!("../../templates/report.html"))?;
    let style = include_str!("../../templates/report.css");
    let script = include_str!("../../templates/report.js");
    let page = context! { title, subtitle, style, script, blocks => Serde(blocks) };
    Ok(templates.get_template("report.html")?.render(page)?)
}
