//! Reports on results files. Nothing here needs OpenCL, or knows the catalogue.

mod chart;
mod csv;
mod devices;
mod document;
mod figures;
mod html;
mod markdown;
mod questions;
mod summary;
#[cfg(test)]
mod tests;

pub use summary::summary;

use crate::fleet::Fleet;
use crate::results::Run;
use anyhow::{Context, Result};
use document::Block;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const TITLE: &str = "Which way of reading memory is fastest?";

/// Writes the whole report in `out`, and gives the path of its page.
pub fn write(runs: &[Run], out: &Path, png: bool) -> Result<PathBuf> {
    let fleet = Fleet::new(runs);
    let blocks = [questions::blocks(&fleet), devices::blocks(&fleet)].concat();
    let folder = out.join("charts");
    fs::create_dir_all(&folder)
        .with_context(|| format!("cannot make {}; choose another --out", folder.display()))?;
    let charts = Block::charts(&blocks);
    charts.par_iter().try_for_each(|&(name, svg)| {
        save(&folder.join(format!("{name}.svg")), svg.as_bytes())?;
        if png { save(&folder.join(format!("{name}.png")), &chart::to_png(svg)?) } else { Ok(()) }
    })?;
    remove_stale_charts(out, &charts.iter().map(|&(name, _)| name).collect());
    save(&out.join("cases.csv"), &csv::cases(&fleet)?)?;
    save(&out.join("findings.csv"), &csv::findings(&fleet)?)?;
    save(&out.join("report.md"), markdown::render(TITLE, &blocks).as_bytes())?;
    let page = out.join("index.html");
    save(&page, html::render(TITLE, &blocks)?.as_bytes())?;
    Ok(page)
}

/// Replaces a file in one step: other machines may be writing the same report.
fn save(path: &Path, contents: &[u8]) -> Result<()> {
    let draft = path.with_extension(format!("{:08x}.tmp", fastrand::u32(..)));
    let saved = fs::write(&draft, contents).and_then(|()| fs::rename(&draft, path));
    saved
        .inspect_err(|_| drop(fs::remove_file(&draft)))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Removes the charts that the folder's last report showed and this one does not, and no other file.
fn remove_stale_charts(out: &Path, current: &BTreeSet<&str>) {
    let last = fs::read_to_string(out.join("report.md")).unwrap_or_default();
    for name in markdown::chart_names(&last).filter(|name| last.contains(TITLE) && !current.contains(name)) {
        for extension in ["svg", "png"] {
            let _ = fs::remove_file(out.join("charts").join(format!("{name}.{extension}")));
        }
    }
}
