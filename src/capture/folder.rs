//! The folder of a capture. A new one replaces the launches of the last, but for those that anyone has touched
//! since, or that hold a patch.

use super::preload::BINARIES;
use base::folder::{Author, Content, OutFolder, RECORD_NAME, files_under};
use base::platform;
use itertools::Itertools;
use model::captured::PROFILE_FOLDER;
use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};
use std::{env, io};
use tune::launch::file::FILE_NAME;
use tune::launch::file_word;

const GITIGNORE: &str = ".gitignore";
const ALL_BUT_THE_PLAN: &str = "*\n!/apply.json\n!/.binaries/\n!/.binaries/*\n";

/// Makes the folder, for its owner alone and hidden from git. One that the user has for other things too stays as it is.
pub fn keep_private(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    let is_hidden_by_user =
        fs::read(path.join(GITIGNORE)).is_ok_and(|text| text != ALL_BUT_THE_PLAN.as_bytes());
    let has_record = path.join(RECORD_NAME).exists();
    let is_ours = |entry: &DirEntry| match &*entry.file_name().to_string_lossy() {
        GITIGNORE => !is_hidden_by_user,
        BINARIES => true,
        "index.html" | "apply.json" => has_record,
        name => name.starts_with(".clmembench") || (has_record && entry.path().join(FILE_NAME).exists()),
    };
    let is_working_folder = fs::canonicalize(path)? == env::current_dir()?;
    if is_working_folder || !fs::read_dir(path)?.flatten().all(|entry| is_ours(&entry)) {
        return Ok(());
    }
    platform::keep_to_owner(path);
    fs::write(path.join(GITIGNORE), ALL_BUT_THE_PLAN)
}

pub struct Folder {
    path: PathBuf,
    /// The folders of the last capture's launches.
    pub spare: Vec<PathBuf>,
    pub kept: Vec<PathBuf>,
    names: Vec<String>,
    files: Vec<(String, Content)>,
}

impl Folder {
    pub fn open(path: &Path) -> Self {
        let captured: HashSet<PathBuf> =
            OutFolder::new(path, Author::Capture).own_files().into_iter().collect();
        let launches =
            captured.iter().filter_map(|file| file.ancestors().find(|folder| folder.parent() == Some(path)));
        let is_spare = |launch: &PathBuf| {
            let tuned = OutFolder::new(launch, Author::Tune).own_files();
            let profiled = OutFolder::new(&launch.join(PROFILE_FOLDER), Author::Profile).own_files();
            let is_ours = |file: &PathBuf| {
                captured.contains(file)
                    || tuned.contains(file)
                    || profiled.contains(file)
                    || file.ends_with(RECORD_NAME)
            };
            files_under(launch)
                .iter()
                .all(|file| is_ours(file) && file.extension().is_none_or(|end| end != "patch"))
        };
        let (spare, kept) = launches.map(PathBuf::from).unique().sorted().partition(is_spare);
        Self { path: path.into(), spare, kept, names: Vec::new(), files: Vec::new() }
    }

    pub fn name_for(&mut self, kernel: &str) -> String {
        let word = file_word(kernel);
        let is_free = |name: &String| {
            let folder = self.path.join(name);
            let is_taken = self.names.iter().any(|taken| taken.eq_ignore_ascii_case(name));
            !is_taken && (self.spare.contains(&folder) || folder.symlink_metadata().is_err())
        };
        let numbered = (2..).map(|number| format!("{word}-{number}"));
        let name = [word.clone()].into_iter().chain(numbered).find(is_free).expect("the names have no end");
        self.names.push_mut(name).clone()
    }

    /// Gives the path that the file will have.
    pub fn add(&mut self, launch: &str, name: &str, content: Content) -> PathBuf {
        self.files.push((format!("{launch}/{name}"), content));
        self.path.join(launch).join(name)
    }

    /// In a folder that does not hide itself, each launch has to.
    pub fn hide_from_git(&mut self, launch: &str) {
        if !fs::read(self.path.join(GITIGNORE)).is_ok_and(|text| text == ALL_BUT_THE_PLAN.as_bytes()) {
            self.add(launch, GITIGNORE, Content::Bytes("*\n".into()));
        }
    }

    /// Says how many folders it replaced. With nothing to write, the last capture stays.
    pub fn write(&mut self) -> anyhow::Result<usize> {
        if self.files.is_empty() {
            return Ok(0);
        }
        let kept = self.kept.iter().flat_map(|launch| files_under(launch));
        OutFolder::new(&self.path, Author::Capture)
            .with_inputs(kept)
            .replace(std::mem::take(&mut self.files))?;
        for launch in self.spare.iter().filter(|launch| launch.exists()) {
            OutFolder::new(launch, Author::Tune).replace(Vec::new())?;
            let profile = launch.join(PROFILE_FOLDER);
            if profile.exists() {
                OutFolder::new(&profile, Author::Profile).replace(Vec::new())?;
                drop(fs::remove_dir(profile));
            }
            // It is empty, unless a new launch has its name.
            drop(fs::remove_dir(launch));
        }
        Ok(self.spare.len())
    }
}
