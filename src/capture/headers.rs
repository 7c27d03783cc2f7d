//! Keeps only the headers that the device's compiler read.
//!
//! The recorder cannot follow macros and `#if`s, so it takes every file that a source may include. The others may be
//! secrets, and must not reach the folder.

use super::preload::BINARIES;
use base::folder::files_under;
use device::driver::discover;
use device::engine::Connection;
use scan::stored::Stored;
use scan::unit::Unit;
use source::preprocess::Preprocessed;
use source::{Compiler, KernelFile, Source};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};
use tune::launch::learn_conditions;

const TIMEOUT: Duration = Duration::from_secs(60);
/// Conditions that lie within each other so deep are all taken to hold, when no device is there to ask.
const DEEPEST_CONDITION: usize = 8;

type Paths = BTreeSet<PathBuf>;

#[derive(Default)]
pub struct Pruner {
    /// A device is opened only if its macros decide which headers are read.
    connections: HashMap<String, Option<Connection>>,
    known: HashMap<(Unit, Option<String>), Unit>,
}

impl Pruner {
    pub fn pruned(&mut self, unit: Unit, device: Option<&str>) -> Unit {
        let key = (unit, device.map(String::from));
        if key.0.includes.headers.is_empty() {
            return key.0;
        } else if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let mut unit = key.0.clone();
        let read = self.read_headers(&unit, device).unwrap_or_else(|| named_in(&unit, "include"));
        // Of a header that the source only asks about, nothing counts but that it exists.
        let asked_about = named_in(&unit, "__has_include");
        unit.includes.headers.retain(|(path, _)| read.contains(path) || asked_about.contains(path));
        unit.includes
            .headers
            .iter_mut()
            .filter(|(path, _)| !read.contains(path))
            .for_each(|(_, text)| text.clear());
        self.known.entry(key).or_insert(unit).clone()
    }

    /// Prunes what the recorder has stored of the program's cached binaries.
    pub fn prune_binaries(&mut self, folder: &Path, device: Option<&str>) -> io::Result<()> {
        for file in files_under(&folder.join(BINARIES)) {
            let stored = fs::read(&file).ok().and_then(|bytes| Stored::from_bytes(&bytes));
            let Some(stored) = stored.filter(|stored| stored.digest.is_some() && !stored.is_pruned) else {
                continue;
            };
            if stored.units.iter().any(|unit| !unit.includes.headers.is_empty()) {
                let units = stored.units.into_iter().map(|unit| self.pruned(unit, device)).collect();
                let draft = tempfile::NamedTempFile::new_in(folder)?;
                fs::write(&draft, Stored { units, digest: stored.digest, is_pruned: true }.to_bytes())?;
                draft.persist(file)?;
            }
        }
        Ok(())
    }

    /// `None` if the source cannot be followed.
    fn read_headers(&mut self, unit: &Unit, device: Option<&str>) -> Option<Paths> {
        let file = KernelFile::new("kernel.cl".as_ref(), unit.text.clone());
        let mut compiler = Compiler::new(&file, &[], &[], &unit.all_options()).ok()?;
        compiler.recorded_headers = unit.includes.headers.clone();
        let mut source = Source::new(file, compiler);
        let mut granted = source.clone();
        for _ in 0..DEEPEST_CONDITION {
            let open = Preprocessed::of(&granted).map(|text| text.conditions.open).unwrap_or_default();
            granted.answers.extend(open.into_keys().map(|question| (question, true)));
        }
        let [guessed, granted_reads] = [&source, &granted].map(read_by);
        let reads_all = |read: &Option<Paths>| {
            read.as_ref().is_some_and(|read| read.len() == unit.includes.headers.len())
        };
        if granted.answers.is_empty() || (reads_all(&guessed) && reads_all(&granted_reads)) {
            return guessed;
        }
        let worker = device.and_then(|name| self.connection(name)?.worker().ok());
        match worker.map(|worker| learn_conditions(worker, &mut source)) {
            Some(Ok(())) => read_by(&source),
            _ => [guessed, granted_reads].into_iter().flatten().reduce(|one, other| &one | &other),
        }
    }

    fn connection(&mut self, name: &str) -> Option<&mut Connection> {
        let open = || {
            let found = discover(TIMEOUT).ok()?.into_iter().find(|found| found.device.name == name)?;
            Some(Connection::new(&found, TIMEOUT))
        };
        self.connections.entry(name.into()).or_insert_with(open).as_mut()
    }
}

fn read_by(source: &Source) -> Option<Paths> {
    Some(Preprocessed::of(source).ok()?.source.files[1..].iter().map(|header| header.path.clone()).collect())
}

/// The headers whose names stand on a line with this word.
fn named_in(unit: &Unit, word: &str) -> Paths {
    let texts = Vec::from_iter(unit.texts().map(String::from_utf8_lossy));
    let lines = Vec::from_iter(texts.iter().flat_map(|text| text.lines()).filter(|line| line.contains(word)));
    let is_named = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        lines.iter().any(|line| line.contains(&*name))
    };
    unit.includes.headers.iter().map(|(path, _)| path.clone()).filter(is_named).collect()
}
