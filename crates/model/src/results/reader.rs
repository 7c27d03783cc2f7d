//! Reads results files, in bounded memory. A file may be truncated, or saved again as UTF-16.

use super::{FORMAT_VERSION, Header, Run};
use anyhow::{Context, Result, bail};
use base::platform::shell_word;
use base::text::shorten;
use base::units::Bytes;
use base::{Usage, stderr::warn};
use itertools::Itertools;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

/// A full run is about 1 MiB, half of it in the first line.
pub const LARGEST_FILE: Bytes = Bytes::mib(256);

/// The run in a file, and what is needed to append to that file.
pub struct Contents {
    /// `None` if the file ends within its first line.
    pub run: Option<Run>,
    /// The text up to the end of the last line that is whole.
    pub whole: String,
    /// The number of the last line, if it was cut.
    pub cut_line: Option<usize>,
}

/// Reads a file, and warns if it is incomplete. `None` if it ends before any result.
pub fn read(path: &Path) -> Result<Option<Run>> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let Contents { run, cut_line, .. } = read_file(&file, path)?;
    let name = path.display();
    match (&run, cut_line) {
        (None, _) => {
            warn(&format!("{name} is incomplete: it ends within its first line, so it holds no results"))
        }
        (Some(run), _) if !run.log.complete => {
            let cut = cut_line.map(|line| format!(", and line {line} is cut short")).unwrap_or_default();
            warn(&format!("{name} is incomplete{cut}. Finish it with: {}", resume_command(path)));
        }
        (_, Some(line)) => warn(&format!("{name}: line {line} is cut short, and was left out")),
        _ => {}
    }
    Ok(run)
}

pub fn resume_command(path: &Path) -> String {
    format!("clmembench run --resume {}", shell_word(&path.to_string_lossy()))
}

pub fn read_file(file: &File, path: &Path) -> Result<Contents> {
    check_size(file.metadata()?.len(), path)?;
    parse(file, path)
}

fn check_size(bytes: u64, path: &Path) -> Result<()> {
    let name = path.display();
    if bytes > LARGEST_FILE.0 {
        bail!("{name} is over the limit of {LARGEST_FILE} for a results file. Is it the right file?");
    }
    Ok(())
}

pub fn parse(from: impl Read, path: &Path) -> Result<Contents> {
    let mut bytes = Vec::new();
    from.take(LARGEST_FILE.0 + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {}", path.display()))?;
    check_size(bytes.len() as u64, path)?;
    let mut contents = Contents { run: None, whole: String::new(), cut_line: None };
    for (line, number) in encoding_rs::UTF_8.decode(&bytes).0.split_inclusive('\n').zip(1..) {
        match take_line(&mut contents.run, line, path) {
            Ok(()) => contents.whole += line,
            Err(BadLine::Cut(_)) if !line.ends_with('\n') => contents.cut_line = Some(number),
            Err(BadLine::Cut(cause) | BadLine::Wrong(cause)) => {
                bail!("{}, line {number}: {cause}", path.display())
            }
        }
    }
    Ok(contents)
}

enum BadLine {
    /// The JSON ends early, so this may be a good line that was truncated.
    Cut(String),
    Wrong(String),
}

const REPAIR_HINT: &str = "Restore the file, or delete this line";

fn take_line(run: &mut Option<Run>, line: &str, path: &Path) -> Result<(), BadLine> {
    // A crash can leave a file's last block as zeros, and a cut can fall within a character.
    let line = line
        .trim_matches(|c: char| c.is_whitespace() || c == '\0' || c == '\u{feff}')
        .trim_end_matches('\u{fffd}');
    match run {
        _ if line.is_empty() => {}
        None => *run = Some(Run::new(path.into(), header(line)?)),
        Some(_) if line.starts_with("{\"format_version\"") => {
            return Err(BadLine::Wrong(
                "a second run starts here. Keep each run in a file of its own".into(),
            ));
        }
        Some(run) => {
            run.log
                .add(json(line, REPAIR_HINT)?)
                .map_err(|cause| BadLine::Wrong(format!("{cause}. {REPAIR_HINT}")))?;
        }
    }
    Ok(())
}

fn header(line: &str) -> Result<Header, BadLine> {
    #[derive(Deserialize)]
    struct Version {
        format_version: u64,
    }
    let Version { format_version } = json(line, "This is not the start of a clmembench results file")?;
    if format_version != u64::from(FORMAT_VERSION) {
        return Err(BadLine::Wrong(format!(
            "the file has format version {format_version}, and this clmembench reads version {FORMAT_VERSION}. \
             Install a newer clmembench"
        )));
    }
    let header: Header = json(line, "Restore the file")?;
    match header.experiments.iter().find(|outline| !outline.is_sound()) {
        Some(outline) => Err(BadLine::Wrong(format!(
            "the experiment {:?} names a case that it does not have. Restore the file",
            shorten(&outline.name, 60)
        ))),
        None => Ok(header),
    }
}

fn json<'a, T: Deserialize<'a>>(line: &'a str, next_step: &str) -> Result<T, BadLine> {
    serde_json::from_str(line).map_err(|error| {
        let cause = shorten(&error.to_string().replace(" at line 1 column", " at column"), 200);
        let cause = format!("{cause}. {next_step}");
        if error.is_eof() { BadLine::Cut(cause) } else { BadLine::Wrong(cause) }
    })
}

/// The named files, and every `.jsonl` file in and below the named folders, once each and in order.
pub fn find_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
    for path in paths {
        if !path.exists() {
            bail!(Usage(format!(
                "{} does not exist. Name a results file, or a folder of them",
                path.display()
            )));
        }
        collect(path, &mut seen, &mut files)?;
    }
    if files.is_empty() {
        let places = paths.iter().map(|path| path.display()).join(", ");
        bail!(Usage(format!("there is no .jsonl file in {places}. `clmembench run` writes one")));
    }
    Ok(files)
}

fn collect(path: &Path, seen: &mut BTreeSet<PathBuf>, files: &mut Vec<PathBuf>) -> Result<()> {
    if !seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
        return Ok(());
    }
    if !path.is_dir() {
        files.push(path.into());
        return Ok(());
    }
    let entries = fs::read_dir(path).with_context(|| format!("cannot list {}", path.display()))?;
    // Hidden files include the `._` companions that macOS leaves in archives.
    let visible = entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    for entry in visible.map(|entry| entry.path()).sorted() {
        let is_results =
            entry.is_file() && entry.extension().is_some_and(|end| end.eq_ignore_ascii_case("jsonl"));
        if entry.is_dir() || is_results {
            collect(&entry, seen, files)?;
        }
    }
    Ok(())
}
