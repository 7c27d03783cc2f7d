//! The one rule for the files that a command writes: replace a file only if it is still as we left it, never an
//! input, and only once all the new ones are whole.

mod drafts;
mod record;
#[cfg(test)]
mod tests;

pub use drafts::Drafts;
pub use record::{Author, FILE_NAME as RECORD_NAME};

use crate::text::count;
use anyhow::{Context, Result, bail};
use itertools::Itertools;
use record::{Entry, Record, hash_of};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub enum Content {
    Bytes(Vec<u8>),
    /// The new file has the bytes of this one, which it shares where the disk has hard links.
    Linked(PathBuf),
}

/// A folder as one command sees it. The files of another command in it are someone else's.
pub struct OutFolder {
    path: PathBuf,
    author: Author,
    inputs: HashSet<PathBuf>,
}

impl OutFolder {
    pub fn new(path: &Path, author: Author) -> Self {
        Self { path: path.into(), author, inputs: HashSet::new() }
    }

    /// These are never replaced or removed.
    pub fn with_inputs(self, inputs: impl IntoIterator<Item = PathBuf>) -> Self {
        Self { inputs: inputs.into_iter().flat_map(fs::canonicalize).collect(), ..self }
    }

    /// The paths of the files that are still as this command left them.
    pub fn own_files(&self) -> Vec<PathBuf> {
        self.left(&Record::read(&self.path)).iter().map(|entry| self.path.join(&entry.name)).collect()
    }

    /// Fails, before any work is done, unless all that is at or under these names could be replaced.
    pub fn check(&self, names: &[&str]) -> Result<()> {
        let record = Record::read(&self.path);
        let left = self.left(&record);
        let files = names.iter().flat_map(|name| files_under(&self.path.join(name)));
        self.require_replaceable(files.map(|file| name_within(&self.path, &file)), &left, &record)
    }

    /// Puts these files in place of all that this command wrote the last time. If that fails, the last ones stay.
    pub fn replace(&self, files: Vec<(String, Content)>) -> Result<()> {
        let cannot_write =
            || format!("cannot write in {}; make room, or choose another --out", self.path.display());
        let drafts = Drafts::within(&self.path).with_context(cannot_write)?;
        let new = self.draft(&drafts, files).with_context(cannot_write)?;
        let mut record = Record::lock(&self.path).with_context(cannot_write)?;
        let left = self.left(&record);
        self.require_replaceable(new.iter().map(|entry| entry.name.clone()), &left, &record)?;
        self.commit(&drafts, &new, &left, &mut record).with_context(cannot_write)
    }

    /// The files that are still as this command left them.
    fn left(&self, record: &Record) -> Vec<Entry> {
        let is_unchanged =
            |entry: &&Entry| hash_of(&self.path.join(&entry.name)).is_ok_and(|hash| hash == entry.hash);
        let own = record.entries.iter().filter(|entry| entry.by == self.author);
        own.unique_by(|entry| (&entry.name, entry.hash)).filter(is_unchanged).cloned().collect()
    }

    fn is_input(&self, name: &str) -> bool {
        fs::canonicalize(self.path.join(name)).is_ok_and(|file| self.inputs.contains(&file))
    }

    fn require_replaceable(
        &self,
        names: impl Iterator<Item = String>,
        left: &[Entry],
        record: &Record,
    ) -> Result<()> {
        let exists = |name: &String| self.path.join(name).symlink_metadata().is_ok();
        let is_left = |name: &String| left.iter().any(|entry| entry.name == *name);
        let mut in_the_way = names.filter(exists).filter(|name| self.is_input(name) || !is_left(name));
        let Some(name) = in_the_way.next() else { return Ok(()) };
        let problem = if self.is_input(&name) {
            "is an input of this command".into()
        } else if record.entries.iter().any(|entry| entry.by == self.author && entry.name == name) {
            format!("is not as `{}` left it", self.author)
        } else {
            format!("is not known to be from `{}`", self.author)
        };
        let step = match in_the_way.count() {
            0 => ". Move or delete it".into(),
            others => {
                format!(", as would {} in that folder. Move or delete them", count(others, "more file"))
            }
        };
        bail!(
            "{} {problem}, and would be replaced{step}, or choose another --out",
            self.path.join(name).display()
        )
    }

    fn draft(&self, drafts: &Drafts, files: Vec<(String, Content)>) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for (name, content) in files {
            let draft = drafts.path().join(entries.len().to_string());
            match content {
                Content::Bytes(bytes) => fs::write(&draft, bytes)?,
                Content::Linked(file) => {
                    fs::hard_link(&file, &draft).or_else(|_| fs::copy(&file, &draft).map(drop))?
                }
            }
            entries.push(Entry { by: self.author, name, hash: hash_of(&draft)? });
        }
        Ok(entries)
    }

    /// Wherever this is cut short, the record has each file that is there, old or new.
    fn commit(&self, drafts: &Drafts, new: &[Entry], left: &[Entry], record: &mut Record) -> io::Result<()> {
        new.iter().try_for_each(|entry| make_parent(&self.path.join(&entry.name)))?;
        record.add(&[left, new].concat())?;
        for (number, entry) in new.iter().enumerate() {
            fs::rename(drafts.path().join(number.to_string()), self.path.join(&entry.name))?;
        }
        let names: HashSet<&String> = new.iter().map(|entry| &entry.name).collect();
        let others = left.iter().filter(|entry| !names.contains(&entry.name)).cloned();
        let (kept, stale): (Vec<_>, Vec<_>) = others.partition(|entry| self.is_input(&entry.name));
        stale.iter().try_for_each(|entry| self.remove(&entry.name))?;
        record.keep_only(self.author, &[&kept, new].concat())
    }

    /// Removes a file, and the folders that this leaves empty.
    fn remove(&self, name: &str) -> io::Result<()> {
        let file = self.path.join(name);
        fs::remove_file(&file)?;
        let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != self.path);
        folders.try_for_each(fs::remove_dir).or(Ok(()))
    }
}

fn make_parent(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}

fn name_within(folder: &Path, file: &Path) -> String {
    file.strip_prefix(folder).unwrap_or(file).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The path itself, or all that is under it if it is a folder. Links are not followed.
pub fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) if !path.is_symlink() => {
            entries.flatten().flat_map(|entry| files_under(&entry.path())).collect()
        }
        _ => Vec::from_iter(path.symlink_metadata().is_ok().then(|| path.into())),
    }
}

pub fn from_bytes(files: Vec<(String, Vec<u8>)>) -> Vec<(String, Content)> {
    files.into_iter().map(|(name, bytes)| (name, Content::Bytes(bytes))).collect()
}
