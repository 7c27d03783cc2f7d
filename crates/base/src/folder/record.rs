//! The record of what was written in a folder: a line of JSON for each file.

use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::{Component, Path, PathBuf};

pub const FILE_NAME: &str = ".clmembench-written";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Author {
    Report,
    Tune,
    Capture,
    Profile,
    /// The page and the `apply.json` of a capture, which are each replaced at other times than its launches.
    #[strum(serialize = "capture")]
    Overview,
    #[strum(serialize = "capture --tune")]
    Plan,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub by: Author,
    /// The name is relative to the folder, with `/` between its parts.
    pub name: String,
    /// XXH3 of its bytes.
    pub hash: u64,
}

/// It holds a lock on the file, since other machines may be writing the same report.
pub struct Record {
    pub entries: Vec<Entry>,
    file: Option<File>,
    path: PathBuf,
}

impl Record {
    /// A folder that has no record gets an empty one.
    pub fn read(folder: &Path) -> Self {
        let path = folder.join(FILE_NAME);
        // Some network disks have no locks.
        let file = File::open(&path).ok().inspect(|file| drop(file.lock_shared()));
        Self { entries: file.iter().flat_map(entries).collect(), file, path }
    }

    pub fn lock(folder: &Path) -> io::Result<Self> {
        let path = folder.join(FILE_NAME);
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
        drop(file.lock());
        Ok(Self { entries: entries(&file), file: Some(file), path })
    }

    /// The line end comes first, in case the last line was cut short.
    pub fn add(&mut self, entries: &[Entry]) -> io::Result<()> {
        let file = self.file.as_mut().ok_or(io::ErrorKind::NotFound)?;
        file.seek(io::SeekFrom::End(0))?;
        file.write_all(format!("\n{}", lines(entries)?).as_bytes())
    }

    /// Leaves an author with these entries, which have been added. So it needs no more of the disk.
    pub fn keep_only(&mut self, author: Author, entries: &[Entry]) -> io::Result<()> {
        self.entries.retain(|entry| entry.by != author);
        self.entries.extend_from_slice(entries);
        let text = lines(&self.entries)?;
        let file = self.file.as_mut().ok_or(io::ErrorKind::NotFound)?;
        file.rewind()?;
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if self.file.as_ref().is_some_and(|file| file.metadata().is_ok_and(|about| about.len() == 0)) {
            drop(fs::remove_file(&self.path));
        }
    }
}

fn entries(file: &File) -> Vec<Entry> {
    let lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
    lines
        .flat_map(|line| serde_json::from_slice::<Entry>(&line))
        .filter(|entry| stays_inside(&entry.name))
        .collect()
}

fn lines(entries: &[Entry]) -> io::Result<String> {
    entries.iter().map(|entry| Ok(serde_json::to_string(entry)? + "\n")).collect()
}

/// A folder may come from someone else, and its record must not lead out of it.
fn stays_inside(name: &str) -> bool {
    !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
}

/// We write only plain files, so a link has none.
pub fn hash_of(file: &Path) -> io::Result<u64> {
    if !file.symlink_metadata()?.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    io::copy(&mut BufReader::with_capacity(1 << 20, File::open(file)?), &mut hasher)?;
    Ok(hasher.digest())
}
