//! The page and the folder that `tune --out` writes.

use super::chart::{Dot, Figure, Layout, Row, Series};
use super::document::{Block, Chart};
use super::html;
use crate::base::files::files_under;
use crate::base::stats::Estimate;
use crate::base::text::{TextTable, fingerprint, shorten};
use crate::base::units::ratio;
use anyhow::{Context, Result, bail};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Lists the files of the last run with their fingerprints, so that one which the user has edited is never lost.
const MANIFEST: &str = ".clmembench-tune.json";
const ENTRIES: [&str; 6] =
    ["index.html", "tune.json", "drop-in", "drop-in.patch", "host-changes", "host-changes.patch"];
const LAUNCH_ENTRIES: [&str; 2] = ["launch.json", "launch"];

pub struct Page<'a> {
    pub kernel: &'a str,
    pub device: String,
    pub answer: &'a str,
    pub parts: Vec<Part<'a>>,
    pub not_tried: &'a [String],
    pub notes: &'a [String],
    /// A header, and a row for each variant.
    pub variants: Vec<Vec<String>>,
}

/// One recommendation.
pub struct Part<'a> {
    pub name: &'a str,
    pub heading: &'a str,
    pub steps: Vec<Step<'a>>,
    pub host_changes: &'a [String],
    pub promises: &'a [String],
    pub diff: Option<&'a str>,
}

pub struct Step<'a> {
    pub words: &'a str,
    pub why: &'a str,
    /// Over the original, and over the steps before it.
    pub speedup: Option<Estimate>,
    pub gain: Option<f64>,
}

impl Page<'_> {
    pub fn html(&self) -> Result<String> {
        let list =
            |items: &[String]| Block::list(items.iter().map(|item| (item.replace('`', ""), Vec::new())));
        let titled = |title: &str, items: &[String]| {
            list(items).into_iter().flat_map(|list| [Block::text(title), list]).collect::<Vec<_>>()
        };
        let mut blocks = vec![Block::text(&self.answer.replace('`', ""))];
        for part in &self.parts {
            let row = |step: &Step| {
                (
                    format!(
                        "{}{}",
                        step.gain.map(|gain| format!("{}x: ", ratio(gain))).unwrap_or_default(),
                        step.words.replace('`', "")
                    ),
                    vec![step.why.into()],
                )
            };
            blocks.extend([
                Block::heading(part.name, part.heading),
                Block::Chart(Chart::new(part.name.into(), &self.figure(part))),
            ]);
            blocks.extend(Block::list(part.steps.iter().map(row)));
            blocks.extend(
                [titled("In the host code:", part.host_changes), titled("You promise that:", part.promises)]
                    .concat(),
            );
            blocks.extend(part.diff.map(Block::code));
        }
        blocks.push(Block::heading("checks", "What was checked"));
        blocks.extend(list(self.notes).into_iter().chain(titled("Not tried:", self.not_tried)));
        if let [header, rows @ ..] = &self.variants[..]
            && !rows.is_empty()
        {
            blocks.push(Block::fold(
                "All variants",
                false,
                vec![Block::table(&TextTable::new(header, rows.to_vec()))],
            ));
        }
        html::render(&format!("Tuning {}", self.kernel), &blocks)
    }

    fn figure(&self, part: &Part) -> Figure {
        let steps = part
            .steps
            .iter()
            .map(|step| (format!("+ {}", shorten(&step.words.replace('`', ""), 60)), step.speedup));
        let (names, speedups): (Vec<_>, Vec<_>) =
            [("As written".to_owned(), Estimate::of([1.0]))].into_iter().chain(steps).unzip();
        let mut dots: Vec<Dot> =
            (0..).zip(speedups).filter_map(|(x, speedup)| Some(Dot::new(x, speedup?))).collect();
        let total = dots.last_mut().map_or(1.0, |last| {
            last.is_marked = true;
            last.value.median
        });
        Figure {
            title: format!("{} runs {}x faster", self.kernel, ratio(total)),
            subtitle: format!("{}: speedup after each step", self.device),
            unit: "x",
            layout: Layout::Bars(names.into_iter().map(Row::named).collect()),
            series: vec![Series { name: "speedup".into(), dots }],
        }
    }
}

fn manifest(out: &Path) -> BTreeMap<String, u64> {
    serde_json::from_slice(&fs::read(out.join(MANIFEST)).unwrap_or_default()).unwrap_or_default()
}

/// The files that an earlier run left in `out`. It fails if the folder cannot be made, or anything else is in the way.
/// With `keeps_launch`, the launch file and its folder are no part of that.
pub fn check_folder(out: &Path, keeps_launch: bool) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(out)
        .with_context(|| format!("cannot make {}; choose another --out", out.display()))?;
    let (written, entries) =
        (manifest(out), ENTRIES.iter().chain(LAUNCH_ENTRIES.iter().filter(|_| !keeps_launch)));
    let found: Vec<PathBuf> = entries.flat_map(|entry| files_under(&out.join(entry))).collect();
    let is_ours = |file: &&PathBuf| {
        written.iter().any(|(name, &print)| {
            out.join(name) == **file && fs::read(file).is_ok_and(|bytes| fingerprint(bytes) == print)
        })
    };
    if let Some(foreign) = found.iter().find(|file| !is_ours(file)) {
        bail!(
            "{} is not as `tune` left it, and would be replaced. Move it, or choose another --out",
            foreign.display()
        );
    }
    Ok(found)
}

/// Puts these files in place of those of the last run.
pub fn replace(out: &Path, files: &[(String, Vec<u8>)], keeps_launch: bool) -> Result<()> {
    check_folder(out, keeps_launch)?.iter().try_for_each(fs::remove_file)?;
    let mut prints = manifest(out);
    prints.retain(|name, _| out.join(name).exists());
    prints.extend(files.iter().map(|(name, bytes)| (name.clone(), fingerprint(bytes.iter().copied()))));
    for (name, bytes) in [&(MANIFEST.to_owned(), serde_json::to_vec(&prints)?)].into_iter().chain(files) {
        let path = out.join(name);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, bytes));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
