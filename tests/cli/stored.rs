//! A folder for `--out`, and what a run has left in it.

use serde_json::Value;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

pub type Row = HashMap<String, String>;

pub struct Stored(TempDir);

impl Stored {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("my results ").unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// `clmembench run`, into this folder.
    pub fn run(&self, mut binary: Command, flags: &str) -> Command {
        binary.arg("run").args(flags.split_whitespace()).arg("--out").arg(self.path());
        binary
    }

    #[track_caller]
    pub fn folder(&self) -> PathBuf {
        only(entries(self.path()))
    }

    #[track_caller]
    pub fn file(&self) -> PathBuf {
        only(entries(&self.folder()).into_iter().filter(|path| path.extension() == Some("jsonl".as_ref())))
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.folder().join(name)).unwrap()
    }

    /// Every line of the results file.
    pub fn lines(&self) -> Vec<Value> {
        let text = fs::read_to_string(self.file()).unwrap();
        text.lines().map(|line| serde_json::from_str(line).expect("each line is JSON")).collect()
    }

    pub fn records(&self, kind: &str) -> Vec<Value> {
        self.lines().into_iter().filter(|line| line["type"] == kind).collect()
    }

    pub fn notes(&self) -> String {
        self.records("note").iter().map(|note| format!("{}\n", note["text"].as_str().unwrap())).collect()
    }

    pub fn cases(&self) -> Vec<Row> {
        rows(&self.text("cases.csv"))
    }

    pub fn findings(&self) -> Vec<Row> {
        rows(&self.text("findings.csv"))
    }

    /// One column of `cases.csv`.
    pub fn column(&self, name: &str) -> Vec<String> {
        self.cases().iter().map(|case| case[name].clone()).collect()
    }

    pub fn charts(&self) -> Vec<String> {
        entries(&self.folder().join("charts")).iter().map(|path| fs::read_to_string(path).unwrap()).collect()
    }
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

#[track_caller]
pub fn only<T: std::fmt::Debug>(items: impl IntoIterator<Item = T>) -> T {
    let [one] = <[T; 1]>::try_from(Vec::from_iter(items)).expect("there is exactly one");
    one
}

fn rows(csv: &str) -> Vec<Row> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}
