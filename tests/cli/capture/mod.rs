//! Capturing the launches of real programs.

mod account;
mod apply;
mod apply_tuned;
mod behaviour;
mod calls;
mod features;
mod folder;
mod pages;
mod recording;
mod sources;
mod tuning;

use crate::support::*;
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// `scripts/test` installs pyopencl's wheel here, which brings a loader of its own.
const PYTHON: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/python/bin/python");
const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/launches.py");

const FFMPEG: &str = "ffmpeg -v error -init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi -i testsrc=s=64x48 \
                      -frames:v 3 -vf format=rgba,hwupload,avgblur_opencl=3,hwdownload,format=rgba -f framecrc -";

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::with_prefix("my prögram: ").unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = isolated(program);
        command.current_dir(&self.0).env("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd");
        command
    }

    fn capture(&self, flags: &str, program: &[&str]) -> Command {
        let mut command = self.command(BINARY);
        command.arg("capture").args(flags.split_whitespace()).arg("--").args(program);
        command
    }

    fn python(&self, flags: &str, words: &str) -> Command {
        let mut command = self.capture(flags, &[PYTHON, PROGRAM]);
        command.args(words.split_whitespace());
        command
    }

    /// Compiles a file of `tests/programs/`, and gives the path of the result.
    fn compile(&self, name: &str, flags: &[&str]) -> String {
        let source = Path::new(PROGRAM).with_file_name(name).with_extension("c");
        let mut command = self.command("cc");
        command.args(["-Wall", "-Wextra", "-Werror", "-pthread", "-o", name]).arg(source);
        command.arg("-Wl,--no-as-needed").args(flags).arg("-l:libOpenCL.so.1").exits(0);
        format!("./{name}")
    }

    /// Runs a program alone and under one of our commands, each after `prepare`, and asserts that it prints the same.
    /// Gives that, and the JSON.
    #[track_caller]
    fn compare_under(
        &self,
        ours: &str,
        program: &[&str],
        prepare: impl Fn(&mut Command) -> &mut Command,
    ) -> (String, Value) {
        let script = |file| format!(r#"exec "$@" >{file} 2>&1"#);
        let printed = |file| fs::read_to_string(self.path(file)).unwrap();
        let alone =
            prepare(self.command("sh").args(["-c", &script("alone"), "sh"]).args(program)).status().unwrap();
        assert!(alone.success(), "{program:?} alone: {alone}\n{}", printed("alone"));
        let mut command = self.command(BINARY);
        command.args(ours.split(' ')).args(["--json", "--", "sh", "-c", &script("watched"), "sh"]);
        let watched = prepare(command.args(program)).output().unwrap();
        assert_eq!((printed("watched"), watched.status), (printed("alone"), alone), "{program:?}");
        let report: Value = serde_json::from_slice(&watched.stdout).unwrap();
        assert_eq!(report["stops"], serde_json::json!([]));
        (printed("alone"), report)
    }

    /// Compares under `capture`, and gives the entries of its JSON.
    #[track_caller]
    fn compare_with(
        &self,
        program: &[&str],
        prepare: impl Fn(&mut Command) -> &mut Command,
    ) -> (String, Vec<Value>) {
        let (printed, report) = self.compare_under("capture", program, prepare);
        (printed, report["kernels"].as_array().unwrap().clone())
    }

    /// Compares under `apply`, with the folder `capture`.
    #[track_caller]
    fn applied(&self, flags: &str, program: &[&str]) -> (String, Value) {
        self.compare_under(format!("apply capture {flags}").trim(), program, |command| command)
    }

    #[track_caller]
    fn compare(&self, program: &[&str]) -> (String, Vec<Value>) {
        self.compare_with(program, |command| command)
    }

    /// The entries of `--json`.
    fn kernels(&self, flags: &str, words: &str) -> Vec<Value> {
        self.python(&format!("--json {flags}"), words).exits(0).json()["kernels"].as_array().unwrap().clone()
    }

    fn launch_file(&self, entry: &Value) -> Value {
        serde_json::from_slice(&fs::read(self.path(entry["file"].as_str().unwrap())).unwrap()).unwrap()
    }

    /// Only the rewrites that are named are tried.
    fn tune(&self, file: impl AsRef<Path>, rewrites: &[&str]) -> Command {
        let mut command = self.command(BINARY);
        command
            .arg("tune")
            .arg(file.as_ref())
            .arg("--json")
            .args(skipping_all_but(rewrites))
            .env("PATH", &*ONLY_A_LINKER);
        command
    }

    #[track_caller]
    fn assert_replays(&self, entry: &Value) {
        self.assert_replays_with(entry, |command| command);
    }

    #[track_caller]
    fn assert_replays_with(&self, entry: &Value, prepare: impl Fn(&mut Command) -> &mut Command) {
        let file = entry["file"].as_str().unwrap_or_else(|| panic!("{entry}"));
        let report = prepare(&mut self.tune(file, &[])).exits(0).json();
        assert_eq!(report["replay_matches"], true, "{report:#}");
    }
}

fn on_rusticl(command: &mut Command) -> &mut Command {
    command.env("OCL_ICD_VENDORS", "rusticl.icd").env("RUSTICL_ENABLE", "llvmpipe")
}

/// Gives each entry's kernel with the code that says why it has no file, sorted.
fn outcomes(entries: &[Value]) -> Vec<String> {
    let outcome = |entry: &Value| {
        format!(
            "{}: {}",
            entry["name"].as_str().unwrap(),
            entry["reason_code"].as_str().unwrap_or("recorded")
        )
    };
    let mut all: Vec<String> = entries.iter().map(outcome).collect();
    all.sort();
    all
}

/// Reads from the JSON of `apply` how many launches were replaced or checked, and how many were not for each code, sorted.
fn fates(report: &Value) -> (u64, Vec<String>) {
    let kernels = report["kernels"].as_array().unwrap();
    let reasons = kernels.iter().flat_map(|kernel| kernel["reasons"].as_array().unwrap());
    let passed: u64 = reasons.clone().map(|each| each["launches"].as_u64().unwrap()).sum();
    assert_eq!(report["passed_through"], passed);
    let mut reasons = Vec::from_iter(
        reasons.map(|each| format!("{}: {}", each["launches"], each["reason_code"].as_str().unwrap())),
    );
    reasons.sort();
    (report["replaced"].as_u64().unwrap() + report["checked"].as_u64().unwrap(), reasons)
}

fn holds(file: &Value) -> Vec<&str> {
    file["arguments"].as_array().unwrap().iter().map(|argument| argument["holds"].as_str().unwrap()).collect()
}

fn counts(entries: &[Value]) -> Vec<u64> {
    let mut counts: Vec<u64> = entries.iter().map(|entry| entry["launches"].as_u64().unwrap()).collect();
    counts.sort();
    counts
}
