//! The executable of `cargo bench`, on scripted times.

use crate::simulated::Simulated;
use crate::stored::{Stored, entries};
use crate::support::*;
use serde_json::Value;
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

const WIDTH_1: &str = "simulated/width/global-const/consecutive/w1/16KiB";
const WIDTH_2: &str = "simulated/width/global-const/consecutive/w2/16KiB";
const BOTH: &str = "width/global-const/consecutive/w[12]/16KiB$";

static EXECUTABLE: LazyLock<String> = LazyLock::new(|| {
    let built = Command::new(env!("CARGO"))
        .args(["test", "--bench", "memory", "--no-run", "--message-format", "json"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .exits(0);
    let mut messages = built.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    messages.find(|message| message["target"]["name"] == "memory").unwrap()["executable"]
        .as_str()
        .unwrap()
        .into()
});

/// Runs that share criterion's folder, and so their baselines.
struct Criterion(TempDir);

impl Criterion {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    #[track_caller]
    fn run(&self, rules: &[&str], flags: &str, exit_code: i32) -> (Stored, Ran) {
        self.run_on("simulated", rules, flags, exit_code)
    }

    #[track_caller]
    fn run_on(&self, device: &str, rules: &[&str], flags: &str, exit_code: i32) -> (Stored, Ran) {
        let (driver, stored) = (Simulated::new(&[&["name=Simulated"], rules].concat()), Stored::new());
        let ran = driver
            .command(&EXECUTABLE)
            .env("CRITERION_HOME", self.0.path())
            .env("CLMEMBENCH_OUT", stored.path())
            .envs([("CLMEMBENCH_DEVICE", device), ("CLMEMBENCH_MAX_MEMORY", "16M")])
            .args(flags.split_whitespace())
            .exits(exit_code);
        driver.assert_no_process_is_left();
        (stored, ran)
    }
}

#[test]
fn a_filtered_bench_prints_throughput_and_ends_with_answers_and_a_report() {
    let (stored, ran) = Criterion::new().run(&[], &format!("--bench {BOTH}"), 0);
    assert_eq!(ran.stdout.matches("thrpt:").count(), 2, "{}", ran.stdout);
    assert_eq!(
        stored.column("case").iter().map(|case| format!("simulated/{case}")).collect::<Vec<_>>(),
        [WIDTH_1, WIDTH_2]
    );
    let gb_per_s: f64 = stored.cases()[0]["gb_per_s"].parse().unwrap();
    assert_has(&ran.stdout, &format!("{gb_per_s:.4} GB/s"));
    assert_has(&ran.stdout, "Do wider loads help? No");
    assert_has(&stored.text("index.html"), "Which vector width?");
    assert_eq!(stored.records("end")[0]["filtered"], true);
}

#[test]
fn a_saved_baseline_shows_a_regression() {
    let criterion = Criterion::new();
    criterion.run(&[], &format!("--bench {BOTH} --save-baseline before"), 0);
    let (_, ran) = criterion.run(&["cost=2 if -DWIDTH=2"], &format!("--bench {BOTH} --baseline before"), 0);
    let (first, second) = ran.stdout.split_once(WIDTH_2).unwrap();
    assert_has(first, "change:");
    assert_eq!([first, second].map(|case| case.contains("Performance has")), [false, true], "{}", ran.stdout);
    assert_has(second, "regressed");
}

#[test]
fn a_list_or_a_filter_that_matches_nothing_builds_and_stores_nothing() {
    let criterion = Criterion::new();
    let (stored, ran) = criterion.run(&["build=crash if -DWIDTH"], "--bench --list", 0);
    let mut lines: Vec<_> = ran.stdout.lines().filter(|line| !line.is_empty()).collect();
    assert!(lines.contains(&format!("{WIDTH_2}: benchmark").as_str()), "{lines:#?}");
    lines.sort();
    assert!(lines.is_sorted_by(|a, b| a != b), "two benchmarks have one name");
    assert!(entries(stored.path()).is_empty());

    let (stored, ran) = criterion.run(&["build=crash if -DWIDTH"], "--bench nonsense", 0);
    assert_has(&ran.stderr, "No case matches");
    assert!(entries(stored.path()).is_empty());
}

#[test]
fn the_device_variable_is_obeyed() {
    assert_has(
        &Criterion::new().run_on("absent", &[], "--bench", 2).1.stderr,
        "no device matches \"absent\"",
    );
}

#[test]
fn a_case_that_fails_has_no_time_and_fails_the_bench() {
    for (fault, status) in [("launch=crash", "crashed"), ("wrong-data", "wrong-result")] {
        let (stored, ran) =
            Criterion::new().run(&[&format!("{fault} if -DWIDTH=1 ")], &format!("--bench {BOTH}"), 1);
        assert_eq!(stored.column("status"), [status, "measured"]);
        assert_eq!(ran.stdout.matches("thrpt:").count(), 1, "{}", ran.stdout);
        assert_has(&ran.stderr, &format!("w1/16KiB: {status}: "));
    }
}

#[test]
fn a_lost_device_stops_the_bench() {
    let (stored, ran) = Criterion::new().run(&["lose-device if -DWIDTH=2"], &format!("--bench {BOTH}"), 1);
    assert_has(&ran.stderr, "the device is lost");
    assert_eq!(ran.stdout.matches("thrpt:").count(), 1, "{}", ran.stdout);
    assert_eq!(stored.column("status"), ["error"]);

    Simulated::new(&["name=Simulated"]).binary().args(["run", "--resume"]).arg(stored.file()).exits(0);
    assert_eq!(stored.column("status"), ["measured"; 2], "the filter still holds");
}

#[test]
fn test_mode_launches_one_case_of_each_experiment_and_stores_nothing() {
    let criterion = Criterion::new();
    let (stored, ran) = criterion.run(&[], "", 0);
    let listed = pocl().args(["list", "--json"]).exits(0).json();
    assert_eq!(ran.stdout.matches("Success").count(), listed["experiments"].as_array().unwrap().len());
    assert!(entries(stored.path()).is_empty() && entries(criterion.0.path()).is_empty());
}

#[test]
fn test_mode_fails_on_a_fault_and_not_on_a_limit() {
    for (rule, exit_code, message) in [
        ("wrong-data if -DSTAGED", 1, "checksums are wrong"),
        ("launch=crash once if void read_table", 1, "simulated crash"),
        ("group-limit=2 if -DSTAGED", 0, "this kernel's limit is 2"),
    ] {
        assert_has(&Criterion::new().run(&[rule], "banks", exit_code).1.stderr, message);
    }
}
