//! Profiling a user's kernel.

mod causes;
mod costs;
mod counts;
mod problems;
mod reports;

use crate::support::*;
use serde_json::{Value, json};
use std::fs;
use std::process::Command;
use tempfile::TempDir;

const CLEAN: &str = "Counting finds no problem";

/// A folder with a kernel file `k.cl`.
struct Kernel(TempDir);

impl Kernel {
    fn new(source: &str) -> Self {
        keep_to_one_core();
        let folder = TempDir::with_prefix("my kernels ").unwrap();
        fs::write(folder.path().join("k.cl"), source).unwrap();
        Self(folder)
    }

    fn command(&self, mut runtime: Command, flags: &str) -> Command {
        runtime.current_dir(&self.0).args(["profile", "k.cl"]).args(flags.split_whitespace());
        runtime
    }

    fn json(&self, flags: &str) -> Value {
        self.command(pocl(), flags).arg("--json").exits(0).json()
    }
}

/// These fields of each access at a line, sorted.
fn at_line(report: &Value, line: u64, fields: &[&str]) -> Value {
    let accesses = report["accesses"].as_array().unwrap().iter().filter(|access| access["line"] == line);
    let mut rows: Vec<Value> =
        accesses.map(|access| fields.iter().map(|field| access[field].clone()).collect()).collect();
    rows.sort_by_key(Value::to_string);
    rows.into()
}

/// Each cause as its name, its variable and its gain, as far as it has them.
fn causes(report: &Value) -> Vec<String> {
    let words = |cause: &Value| {
        let gain = cause["speedup_if_cured"].as_f64().map(|gain| format!("{gain:.0}x"));
        let names = ["name", "variable"].map(|field| cause[field].as_str().map(String::from));
        Vec::from_iter(names.into_iter().chain([gain]).flatten()).join(" ")
    };
    report["causes"].as_array().unwrap().iter().map(words).collect()
}

fn problems(report: &Value) -> Vec<String> {
    let named = report["accesses"].as_array().unwrap().iter().filter_map(|access| {
        Some(format!("{} {}", access["variable"].as_str()?, access["problem"].as_str()?))
    });
    std::collections::BTreeSet::from_iter(named).into_iter().collect()
}
