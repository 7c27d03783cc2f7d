//! The timed kernels on real runtimes: their results are right, and they make the loads they claim.

use crate::support::*;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

type Row = BTreeMap<String, String>;

/// The rows of `cases.csv` after a short run, and what the runtime printed.
fn measure(mut command: Command, arguments: &str) -> (Vec<Row>, String) {
    let out = tempfile::tempdir().unwrap();
    let ran =
        command.args(["run", "--rounds", "6", "--out"]).arg(out.path()).args(arguments.split(' ')).exits(0);
    let folder = fs::read_dir(out.path()).unwrap().next().unwrap().unwrap().path();
    (rows(&folder.join("cases.csv")), ran.stderr)
}

fn rows(file: &Path) -> Vec<Row> {
    csv::Reader::from_path(file).unwrap().deserialize().map(Result::unwrap).collect()
}

fn measured<const N: usize>(cases: &[Row], columns: [&str; N]) -> BTreeSet<[String; N]> {
    let measured = cases.iter().filter(|case| case["status"] == "measured");
    measured.map(|case| columns.map(|column| case[column].clone())).collect()
}

/// Every path but `constant-sized`, whose attribute PoCL's compiler lacks.
const PATHS_ON_POCL: usize = 11;

#[test]
fn every_path_pattern_and_width_gives_the_hosts_checksums() {
    let patterns = "same,distinct:3,consecutive,stride:3,random";
    let (cases, _) = measure(
        pocl(),
        &format!(
            "paths --quick --set size=8k --set alias=false --set width=1,2,4,8,16 --set pattern={patterns}"
        ),
    );
    let two_channels = cases.iter().filter(|case| case["path"] == "image" && case["width"] == "2");
    let lacking =
        two_channels.filter(|case| case["reason"] == "the device has no image format of 2 x 32 bits").count();
    assert_eq!(measured(&cases, ["path", "pattern", "width"]).len() + lacking, PATHS_ON_POCL * 5 * 5);
}

#[test]
fn so_do_large_tables_and_aliasing_stores() {
    let (cases, _) = measure(pocl(), "paths --quick --set size=1k,3M --set alias=true");
    assert_eq!(measured(&cases, ["path", "pattern"]).len(), PATHS_ON_POCL * 3);
    for case in cases.iter().filter(|case| case["size_bytes"] == "3145728" && case["path"] == "constant") {
        assert_has(&case["reason"], "over the device's constant limit");
    }
}

#[test]
fn every_other_experiment_runs_and_has_findings() {
    let names = "same-address,copy,width,overlap,stride,hierarchy,remedies,banks,write";
    let (cases, _) = measure(pocl(), &format!("{names} --quick --max-memory 32M"));
    assert_eq!(measured(&cases, ["experiment"]).len(), names.split(',').count());
    assert_eq!(measured(&cases, ["operation"]).len(), 5);
    // So little memory leaves no table that is safely beyond the caches.
    assert_eq!(measured(&cases, ["beyond_cache"]), [["false".into()]].into());
}
