//! Every command's results, in words, tables and charts. Nothing here needs OpenCL, or knows the catalogue.

pub mod advice;
mod answers;
pub mod applied;
pub mod capture;
mod card;
mod chart;
pub mod compare;
pub mod comparison;
pub mod contribution;
mod csv;
mod descriptions;
mod details;
mod devices;
mod document;
mod evidence;
pub mod explanation;
mod figures;
pub mod fleet;
pub mod gpu;
mod html;
pub mod kernel_page;
mod launch_advice;
mod launches;
mod leading;
mod line_links;
mod markdown;
mod markup;
mod models;
mod picture;
pub mod profile;
mod questions;
mod routes;
mod terminal;
#[cfg(test)]
mod tests;
mod transfers;
pub mod tuning;
mod words;

pub use terminal::{Detail, summary};

use crate::present::fleet::Fleet;
use crate::present::models::models;
use anyhow::{Result, bail};
use base::folder::{self, Author, OutFolder};
use document::Chart;
use model::results::Run;
use rayon::prelude::*;
use std::path::{Path, PathBuf};

/// A folder's page has this name.
pub const PAGE_NAME: &str = "index.html";

const TITLE: &str = "Which way of reading memory is fastest?";

/// Fails where a report would be refused.
pub fn check_folder(out: &Path) -> Result<()> {
    OutFolder::new(out, Author::Report).check(&[
        "answers.json",
        "cases.csv",
        "findings.csv",
        "report.md",
        "index.html",
    ])
}

/// Writes the whole report in `out`, and gives the path of its page.
pub fn write(runs: &[Run], out: &Path, png: bool) -> Result<PathBuf> {
    let fleet = Fleet::new(runs);
    if fleet.members.iter().all(|member| member.evidence.is_empty()) {
        bail!(
            "these results hold no measurement, so nothing was written. Name the file of a run that measured something"
        );
    }
    let models = models(&fleet);
    let blocks = [
        questions::first_screen(&models),
        devices::warnings(&fleet, &models),
        questions::sections(&models),
        evidence::blocks(&models),
        devices::blocks(&models),
    ];
    let blocks: Vec<_> = blocks.into_iter().flatten().collect();
    let (markdown, charts) = markdown::render(TITLE, &blocks);
    let as_png = |Chart { name, figure, .. }: &&Chart| Ok((format!("charts/{name}.png"), figure.png()?));
    let mut files: Vec<_> = charts.par_iter().filter(|_| png).map(as_png).collect::<Result<_>>()?;
    files.extend(
        charts.iter().map(|Chart { name, svg, .. }| (format!("charts/{name}.svg"), svg.clone().into())),
    );
    files.extend([
        ("answers.json".into(), answers::json(&fleet)?),
        ("cases.csv".into(), csv::cases(&fleet)?),
        ("findings.csv".into(), csv::findings(&fleet)?),
        ("report.md".into(), markdown.into()),
        ("index.html".into(), html::render(TITLE, &blocks)?.into()),
    ]);
    OutFolder::new(out, Author::Report).replace(folder::from_bytes(files))?;
    // Scripts may list it, even where there is no chart.
    std::fs::create_dir_all(out.join("charts"))?;
    Ok(out.join("index.html"))
}
