//! Recognises what was written by the releases that kept no record.

use super::record::{Author, hash_of, stays_inside};
use super::{files_under, name_within};
use crate::base::text::fingerprint;
use itertools::Itertools;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Each file of a report, with text that they put in its first 1,000 bytes.
const MARKS: [(&str, &str); 5] = [
    ("answers.json", "\"question\": \"constant-faster\","),
    ("index.html", "<title>clmembench: "),
    ("report.md", "# Which way of reading memory is fastest?\n"),
    ("cases.csv", "device,experiment,case,operation,path,pattern,width,size_bytes,beyond_cache,"),
    ("findings.csv", "device,experiment,topic,condition,subject,control,speedup,low,high,"),
];
const CHART_MARK: &str = "font-family=\"DejaVu Sans, Verdana, sans-serif\"";

/// The files that are as such a release left them, each with its hash. A report's have none, since marks show no edit.
pub fn left(folder: &Path, author: Author, is_recorded: bool) -> HashMap<String, Option<u64>> {
    let listed: HashMap<String, u64> =
        serde_json::from_slice(&fs::read(manifest(folder, author)).unwrap_or_default()).unwrap_or_default();
    let listed = listed
        .into_iter()
        .filter(|(name, _)| stays_inside(name))
        .map(|(name, print)| (folder.join(name), print));
    let files = match author {
        Author::Profile | Author::Overview | Author::Plan => Vec::new(),
        Author::Report if is_recorded => Vec::new(),
        Author::Report => return report(folder).into_iter().map(|name| (name, None)).collect(),
        Author::Tune => {
            let unchanged =
                listed.filter(|(file, print)| fs::read(file).is_ok_and(|bytes| fingerprint(bytes) == *print));
            unchanged.map(|(file, _)| file).collect()
        }
        Author::Capture => listed
            .filter(|(launch, print)| times(launch) == *print)
            .flat_map(|(launch, _)| files_under(&launch))
            .collect(),
    };
    files.iter().filter_map(|file| Some((name_within(folder, file), Some(hash_of(file).ok()?)))).collect()
}

/// Once the record has taken over.
pub fn forget(folder: &Path, author: Author) {
    drop(fs::remove_file(manifest(folder, author)));
}

fn manifest(folder: &Path, author: Author) -> PathBuf {
    folder.join(format!(".clmembench-{author}.json"))
}

fn report(folder: &Path) -> Vec<String> {
    let text = |name: &str| {
        String::from_utf8_lossy(&fs::read(folder.join(name)).unwrap_or_default()).replace('\r', "")
    };
    let has = |name: &str, mark: &str| text(name).find(mark).is_some_and(|at| at < 1000);
    let mut names =
        MARKS.iter().filter(|(name, mark)| has(name, mark)).map(|(name, _)| name.to_string()).collect_vec();
    let markdown = text("report.md");
    for chart in files_under(&folder.join("charts")) {
        // A PNG is known by the SVG that it was made from.
        let svg = name_within(folder, &chart.with_extension("svg"));
        let is_image = chart.extension().is_some_and(|end| end == "svg" || end == "png");
        if is_image && (markdown.is_empty() || markdown.contains(&svg)) && has(&svg, CHART_MARK) {
            names.push(name_within(folder, &chart));
        }
    }
    names
}

/// A fingerprint of the names, sizes and times of a folder's files.
fn times(folder: &Path) -> u64 {
    let describe = |file: PathBuf| {
        let about = file.symlink_metadata().map(|about| (about.len(), about.modified().ok())).ok();
        format!("{:?} {about:?}", file.strip_prefix(folder))
    };
    fingerprint(files_under(folder).into_iter().sorted().map(describe).join("\n").into_bytes())
}

/// Whether it is the folder that a killed `capture` left, with nothing in it but the recorder's data.
pub fn is_recording(name: &str, folder: &Path) -> bool {
    let is_data = |file: &PathBuf| {
        let name = name_within(folder, file);
        name.starts_with("partial-") || (name.len() == 16 && u64::from_str_radix(&name, 16).is_ok())
    };
    name.strip_prefix(".recording-").is_some_and(|rest| rest.len() == 6)
        && files_under(folder).iter().all(is_data)
}
