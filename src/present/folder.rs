//! Puts a report in a folder, and replaces only files that an earlier report wrote.

use super::markdown::chart_names;
use anyhow::{Context, Result, bail};
use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::Path;

/// Each file of a report, with text that every release has put in its first 1,000 bytes.
const MARKS: [(&str, &str); 5] = [
    ("answers.json", "\"question\": \"constant-faster\","),
    ("index.html", "<title>clmembench: "),
    ("report.md", "# Which way of reading memory is fastest?\n"),
    ("cases.csv", "device,experiment,case,operation,path,pattern,width,size_bytes,beyond_cache,"),
    ("findings.csv", "device,experiment,topic,condition,subject,control,speedup,low,high,"),
];
const CHART_MARK: &str = "font-family=\"DejaVu Sans, Verdana, sans-serif\"";

fn is_ours(file: &Path) -> bool {
    let mark = MARKS.iter().find(|(name, _)| file.ends_with(name)).map(|&(_, mark)| mark);
    // A PNG is known by the SVG that it was made from.
    let marked = if mark.is_some() { file.into() } else { file.with_extension("svg") };
    let mut start = Vec::new();
    let read = fs::File::open(marked).and_then(|file| file.take(1000).read_to_end(&mut start));
    read.is_ok() && String::from_utf8_lossy(&start).replace('\r', "").contains(mark.unwrap_or(CHART_MARK))
}

fn refuse_foreign(file: &Path) -> Result<()> {
    if file.exists() && !is_ours(file) {
        bail!(
            "{} is not from a clmembench report, and would be replaced. Move it, or choose another --out",
            file.display()
        );
    }
    Ok(())
}

/// Fails early, before a run, where its report would be refused.
pub fn check_folder(out: &Path) -> Result<()> {
    MARKS.iter().try_for_each(|(name, _)| refuse_foreign(&out.join(name)))
}

/// Writes all the files, unless one of them is in the way. The last report's other charts are removed.
pub fn replace(out: &Path, files: &[(String, Vec<u8>)]) -> Result<()> {
    files.iter().try_for_each(|(name, _)| refuse_foreign(&out.join(name)))?;
    let folder = out.join("charts");
    fs::create_dir_all(&folder)
        .with_context(|| format!("cannot make {}; choose another --out", folder.display()))?;
    let current: BTreeSet<&str> = files.iter().map(|(name, _)| name.as_str()).collect();
    let last = fs::read_to_string(out.join("report.md")).unwrap_or_default();
    for name in chart_names(&last).filter(|name| !current.contains(&*format!("charts/{name}.svg"))) {
        for file in ["png", "svg"].map(|extension| folder.join(format!("{name}.{extension}"))) {
            let _ = is_ours(&file) && fs::remove_file(file).is_ok();
        }
    }
    files.iter().try_for_each(|(name, contents)| save(&out.join(name), contents))
}

/// Replaces a file in one step: other machines may be writing the same report.
fn save(path: &Path, contents: &[u8]) -> Result<()> {
    let draft = path.with_extension(format!("{:08x}.tmp", fastrand::u32(..)));
    let saved = fs::write(&draft, contents).and_then(|()| fs::rename(&draft, path));
    saved
        .inspect_err(|_| drop(fs::remove_file(&draft)))
        .with_context(|| format!("cannot write {}", path.display()))
}
