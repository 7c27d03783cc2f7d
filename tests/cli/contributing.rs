//! The check of a file before it is published. The bad files are a published one, spoilt.

use crate::support::*;
use serde_json::{Value, json};
use std::fs;
use std::process::Command;

fn published() -> Vec<Value> {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/results/nvidia-h200")).unwrap();
    let file = folder
        .map(|entry| entry.unwrap().path())
        .find(|path| path.extension().is_some_and(|end| end == "jsonl"));
    fs::read_to_string(file.unwrap())
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[track_caller]
fn verify(exit_code: i32, spoil: impl FnOnce(&mut Vec<Value>)) -> String {
    let (mut lines, file) = (published(), tempfile::NamedTempFile::with_suffix(".jsonl").unwrap());
    spoil(&mut lines);
    fs::write(&file, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    pocl().arg("verify").arg(file.path()).exits(exit_code).stdout
}

#[test]
fn only_a_whole_run_is_fit() {
    snapshot([
        verify(0, |_| {}),
        verify(1, |lines| lines.truncate(500)),
        verify(1, |lines| lines.retain(|line| line["type"] != "round")),
        verify(1, |lines| lines[0]["settings"]["axes"] = json!({"width": ["4"]})),
    ]);
}

#[test]
fn controls_have_to_agree() {
    let said = verify(1, |lines| {
        let experiments = lines[0]["experiments"].as_array().unwrap().iter();
        let cases = experiments.flat_map(|experiment| experiment["cases"].as_array().unwrap());
        let is_twin: Vec<bool> = cases.map(|case| case["id"].as_str().unwrap().ends_with("/twin")).collect();
        for round in lines.iter_mut().filter(|line| line["type"] == "round") {
            for (at, case) in round["cases"].as_array().unwrap().clone().into_iter().enumerate() {
                let factor = if is_twin[case.as_u64().unwrap() as usize] { 2 } else { 1 };
                round["ns"][at] = json!(round["ns"][at].as_u64().unwrap() * factor);
            }
        }
    });
    assert_has(&said, "Its controls disagree");
}

#[test]
fn a_run_whose_cached_reads_had_too_few_work_groups_is_refused() {
    let said = verify(1, |lines| {
        let experiments = lines[0]["experiments"].as_array().unwrap().iter();
        let cases = experiments.flat_map(|experiment| experiment["cases"].as_array().unwrap());
        let is_small: Vec<bool> = cases.map(|case| case["size_bytes"].as_u64().unwrap() <= 1 << 20).collect();
        for line in lines.iter_mut().filter(|line| line["type"] == "case" && line["launch"].is_object()) {
            if is_small[line["case"].as_u64().unwrap() as usize] {
                line["launch"]["bytes"] = json!(line["launch"]["bytes"].as_u64().unwrap().div_ceil(10));
            }
        }
    });
    assert_has(&said, "It did not fill the device: a cached table was read at 3,");
}

#[test]
fn a_path_or_a_host_name_is_found() {
    let with_note = |text: &str| {
        verify(1, |lines| lines.insert(1, json!({"type": "note", "text": text, "failure": false})))
    };
    let host = Command::new("uname").arg("-n").exits(0).stdout;
    snapshot([
        with_note("error in /home/someone/k.cl"),
        with_note(r"error in C:\Users\someone\k.cl"),
        with_note(&format!("no reply from {host}")),
        verify(1, |lines| lines[0]["host"] = json!("node7")),
    ]);
}
