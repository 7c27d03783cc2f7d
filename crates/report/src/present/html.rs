//! Renders a report as one page that needs no other file and no network, and reads without its script.

use super::document::Block;
use super::markup::with_code;
use anyhow::Result;
use minijinja::{Environment, HtmlEscape, Value, context, value::Serde};

pub fn render(title: &str, blocks: &[Block]) -> Result<String> {
    let mut templates = Environment::new();
    templates.add_filter("sentence", |text: &str| {
        let escaped = |text: &str| HtmlEscape(text).to_string();
        Value::from_safe_string(with_code(text, escaped, |code| format!("<code>{}</code>", escaped(code))))
    });
    // The extension turns on escaping.
    templates.add_template("report.html", include_str!("../../templates/report.html"))?;
    let style = include_str!("../../templates/report.css");
    let script = include_str!("../../templates/report.js");
    Ok(templates
        .get_template("report.html")?
        .render(context! { title, style, script, blocks => Serde(blocks) })?)
}
