//! Reports on results files. Nothing here needs OpenCL, or knows the catalogue.

mod chart;
pub mod comparison;
mod csv;
mod devices;
mod document;
pub mod explanation;
mod figures;
mod folder;
mod html;
mod markdown;
mod markup;
mod questions;
mod summary;
#[cfg(test)]
mod tests;

pub use folder::check_folder;
pub use summary::summary;

use crate::analysis::fleet::Fleet;
use crate::model::results::Run;
use anyhow::{Result, bail};
use document::Block;
use rayon::prelude::*;
use std::path::{Path, PathBuf};

const TITLE: &str = "Which way of reading memory is fastest?";

/// Writes the whole report in `out`, and gives the path of its page.
pub fn write(runs: &[Run], out: &Path, png: bool) -> Result<PathBuf> {
    let fleet = Fleet::new(runs);
    if fleet.questions.is_empty() {
        bail!(
            "these results hold no measurement, so nothing was written. Name the file of a run that measured something"
        );
    }
    let blocks = [questions::blocks(&fleet), devices::blocks(&fleet)].concat();
    let charts = Block::charts(&blocks);
    let as_png = |&(name, svg): &(&str, &str)| Ok((format!("charts/{name}.png"), chart::to_png(svg)?));
    let mut files: Vec<_> = charts.par_iter().filter(|_| png).map(as_png).collect::<Result<_>>()?;
    files.extend(charts.iter().map(|&(name, svg)| (format!("charts/{name}.svg"), svg.into())));
    files.extend([
        ("cases.csv".into(), csv::cases(&fleet)?),
        ("findings.csv".into(), csv::findings(&fleet)?),
        ("report.md".into(), markdown::render(TITLE, &blocks).into()),
        ("index.html".into(), html::render(TITLE, &blocks)?.into()),
    ]);
    folder::replace(out, &files)?;
    Ok(out.join("index.html"))
}
