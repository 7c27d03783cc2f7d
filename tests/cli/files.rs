//! `report` and `compare` on a real results file, with no OpenCL.

use crate::support::*;
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// A run on an H100, as format version 1 wrote it.
pub const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/results/format-1.jsonl");

fn without_opencl() -> Command {
    let mut command = pocl();
    command.env("OCL_ICD_VENDORS", "none.icd");
    command
}

fn save(folder: &TempDir, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, contents).unwrap();
    path
}

/// What `report` printed, and its `report.md` and `cases.csv`.
fn report(path: &Path, code: i32) -> (Ran, [String; 2]) {
    let out = tempfile::tempdir().unwrap();
    let ran = without_opencl().arg("report").arg(path).arg("--out").arg(out.path()).exits(code);
    (
        ran,
        ["report.md", "cases.csv"].map(|name| fs::read_to_string(out.path().join(name)).unwrap_or_default()),
    )
}

/// The run, with a simulated loss in every case that `is_hit`.
fn with_loss(share: f64, is_hit: impl Fn(u64) -> bool) -> String {
    let slow = |line: &str| {
        let mut record: Value = serde_json::from_str(line).unwrap();
        let Some(cases) = record["cases"].as_array().cloned() else { return format!("{line}\n") };
        for (case, ns) in cases.iter().zip(record["ns"].as_array_mut().unwrap()) {
            if is_hit(case.as_u64().unwrap()) {
                *ns = ((ns.as_f64().unwrap() / (1.0 - share)) as u64).into();
            }
        }
        format!("{record}\n")
    };
    fs::read_to_string(FORMAT_1).unwrap().lines().map(slow).collect()
}

#[test]
fn format_1_opens_whole() {
    let out = tempfile::tempdir().unwrap();
    assert_eq!(pocl().args(["report", FORMAT_1, "--out"]).arg(out.path()).exits(0).stderr, "");
    let [page, cases] =
        ["index.html", "cases.csv"].map(|name| fs::read_to_string(out.path().join(name)).unwrap());
    let text = fs::read_to_string(FORMAT_1).unwrap();
    for status in ["measured", "unsupported"] {
        assert_eq!(
            cases.matches(&format!(",{status},")).count(),
            text.matches(&format!("\"status\":\"{status}\"")).count()
        );
    }
    for part in [
        "32 banks",
        "up to about 2 KiB",
        "The cheapest cure is dropping volatile",
        "never repaid",
        "Nothing beats width 1",
        "ld.const",
    ] {
        assert_has(&page, part);
    }
}

#[test]
fn a_file_reports_the_same_however_it_was_saved() {
    let (folder, text) = (tempfile::tempdir().unwrap(), fs::read_to_string(FORMAT_1).unwrap());
    let windows = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = report(Path::new(FORMAT_1), 0).1;
    for (name, contents) in [("a b/ü.JSONL", windows.into_bytes()), ("c/d/e.jsonl", utf16)] {
        let (ran, files) = report(save(&folder, name, contents).parent().unwrap(), 0);
        assert!(files == clean && ran.stderr.is_empty(), "{name}: {}", ran.stderr);
    }
}

#[test]
fn a_cut_file_gives_what_is_whole_with_a_warning() {
    let (folder, bytes) = (tempfile::tempdir().unwrap(), fs::read(FORMAT_1).unwrap());
    let (ran, [markdown, cases]) = report(&save(&folder, "cut run.jsonl", &bytes[..bytes.len() * 9 / 10]), 0);
    assert_has(&ran.stderr, "is incomplete");
    assert_has(&ran.stderr, "clmembench run --resume '");
    assert!(markdown.contains("A run is incomplete") && cases.lines().count() > 100);
}

#[test]
fn a_bad_file_is_named_and_does_not_hold_up_the_others() {
    let folder = tempfile::tempdir().unwrap();
    save(&folder, "good.jsonl", fs::read(FORMAT_1).unwrap());
    save(&folder, "newer.jsonl", "\n{\"format_version\":99}\n");
    let (ran, [markdown, _]) = report(folder.path(), 1);
    assert_has(&markdown, "NVIDIA H100");
    snapshot([ran, report(&folder.path().join("missing"), 2).0].map(|ran| ran.error()));
}

#[test]
fn a_planted_loss_trips_fail_on_slower() {
    let folder = tempfile::tempdir().unwrap();
    let compare = |new: &Path| {
        let mut command = without_opencl();
        command.args(["compare", FORMAT_1]).arg(new);
        command
    };
    assert_has(&compare(Path::new(FORMAT_1)).arg("--fail-on-slower").exits(0).stdout, "0 moved");
    let one = save(&folder, "one.jsonl", with_loss(0.2, |case| case == 0));
    assert_has(&compare(&one).exits(0).stdout, "0.80x");
    let json = compare(&one).args(["--fail-on-slower", "--json"]).exits(1).json();
    assert_eq!(
        (json["moved"].as_array().unwrap().len(), &json["moved"][0]["verdict"]),
        (1, &"slower".into())
    );
    let all = save(&folder, "all.jsonl", with_loss(0.2, |_| true));
    assert_has(&compare(&all).arg("--fail-on-slower").exits(1).stderr, "the typical case got slower");
}

#[test]
fn two_measured_runs_on_one_card_do_not_trip_it() {
    for card in ["tests/fixtures/h100-twice", "results/nvidia-h100-80gb-hbm3"] {
        let folder = fs::read_dir(PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(card)).unwrap();
        let mut runs: Vec<PathBuf> = folder.map(|entry| entry.unwrap().path()).collect();
        runs.retain(|path| path.extension().is_some_and(|end| end == "jsonl"));
        runs.sort();
        for pair in [[&runs[0], &runs[1]], [&runs[1], &runs[0]]] {
            let ran =
                without_opencl().arg("compare").args(pair).args(["--json", "--fail-on-slower"]).exits(0);
            assert!(ran.json()["compared"].as_u64().unwrap() > 700);
        }
    }
}

#[test]
fn compare_takes_one_device_on_each_side() {
    let (folder, text) = (tempfile::tempdir().unwrap(), fs::read_to_string(FORMAT_1).unwrap());
    save(&folder, "a.jsonl", &text);
    save(&folder, "b.jsonl", text.replacen("NVIDIA H100", "Simulated", 1));
    let ran = without_opencl().args(["compare", FORMAT_1]).arg(folder.path()).exits(2);
    assert_has(&ran.stderr, "b.jsonl (Simulated");
}

#[test]
fn a_report_replaces_only_what_a_report_wrote() {
    for name in ["index.html", "report.md", "cases.csv", "findings.csv", "charts/mine.svg"] {
        let folder = tempfile::tempdir().unwrap();
        let report =
            |code| without_opencl().current_dir(&folder).args(["report", FORMAT_1, "--out", "."]).exits(code);
        report(0);
        report(0);
        let chart = fs::read_dir(folder.path().join("charts")).unwrap().next().unwrap().unwrap().path();
        let file = if name.ends_with("svg") { chart } else { folder.path().join(name) };
        let edited = fs::read_to_string(&file).unwrap() + "mine";
        fs::write(&file, &edited).unwrap();
        assert_has(&report(1).error(), &file.file_name().unwrap().to_string_lossy());
        assert_eq!(fs::read_to_string(file).unwrap(), edited);
    }
}

#[test]
fn with_nothing_to_report_nothing_is_written() {
    let (folder, text) = (tempfile::tempdir().unwrap(), fs::read_to_string(FORMAT_1).unwrap());
    for contents in ["", text.lines().next().unwrap()] {
        let (ran, files) = report(&save(&folder, "empty.jsonl", contents), 1);
        assert_has(&ran.stderr, "nothing was written");
        assert_eq!(files, ["", ""]);
    }
}
