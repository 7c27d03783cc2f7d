//! The timed kernels on PoCL, against the checksums that the host expects.

use crate::stored::{Row, Stored};
use crate::support::*;
use std::collections::BTreeSet;

/// The rows of `cases.csv` after a short run.
fn measure(flags: &str) -> Vec<Row> {
    let stored = Stored::new();
    stored.run(pocl(), flags).args(["--rounds", "6"]).exits(0);
    let cases = stored.cases();
    assert!(!cases.is_empty());
    cases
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
    let cases = measure(&format!(
        "paths --quick --set size=8k --set alias=false --set width=1,2,4,8,16 --set pattern={patterns}"
    ));
    let two_channels = cases.iter().filter(|case| case["path"] == "image" && case["width"] == "2");
    let lacking = two_channels
        .filter(|case| case["reason"] == "the device has no image format with these channels")
        .count();
    assert_eq!(measured(&cases, ["path", "pattern", "width"]).len() + lacking, PATHS_ON_POCL * 5 * 5);
}

#[test]
fn so_do_large_tables_and_aliasing_stores() {
    let cases = measure("paths --quick --set size=1k,3M --set alias=true");
    assert_eq!(measured(&cases, ["path", "pattern"]).len(), PATHS_ON_POCL * 3);
    let too_large = Vec::from_iter(
        cases.iter().filter(|case| case["size_bytes"] == "3145728" && case["path"] == "constant"),
    );
    assert_eq!(too_large.len(), 3);
    too_large.iter().for_each(|case| assert_has(&case["reason"], "over the device's constant limit"));
}

#[test]
fn so_does_every_other_experiment() {
    let names =
        "same-address,copy,width,overlap,stride,hierarchy,remedies,banks,write,atomics,tiles,occupancy";
    let cases = measure(&format!("{names} --quick --max-memory 32M"));
    assert_eq!(measured(&cases, ["experiment"]).len(), names.split(',').count());
    assert_eq!(measured(&cases, ["operation"]).len(), 7);
    // So little memory leaves no table that is safely beyond the caches.
    assert_eq!(measured(&cases, ["beyond_cache"]), [["false".into()]].into());
}

#[test]
fn every_element_and_group_is_copied_right_and_an_empty_kernel_moves_no_bytes() {
    // The table is no multiple of any group, and a window of it may be.
    let cases = measure("groups --quick --set element=1,2,4,8,16 --set group-size=1,48 --set size=3000004");
    assert!(cases.iter().all(|case| case["status"] == "measured"));
    let (empty, copies): (Vec<Row>, Vec<Row>) =
        cases.into_iter().partition(|case| case["operation"] == "empty");
    assert_eq!(
        measured(&empty, ["group_size", "gb_per_s"]),
        [["1", "0"], ["48", "0"]].map(|row| row.map(String::from)).into()
    );
    let of_pattern = |pattern: &str| copies.iter().filter(|case| case["pattern"] == pattern).count();
    assert_eq!(["one-element", "one-element-unaligned", "consecutive"].map(of_pattern), [5 * 2 + 1, 5, 1]);
}

#[test]
fn every_route_moves_the_right_data_both_ways_by_the_hosts_clock() {
    let cases = measure("transfer --quick --set size=6,9000004");
    let (reads, transfers): (Vec<Row>, Vec<Row>) =
        cases.into_iter().partition(|case| case["operation"] == "read");
    assert_eq!(measured(&transfers, ["operation", "path", "size_bytes"]).len(), 2 * 6 * 2);
    assert_eq!(measured(&transfers, ["timer"]), [["host".into()]].into());
    assert!(transfers.iter().all(|case| case["gb_per_s"].parse::<f64>().unwrap() > 0.0));
    assert_eq!(measured(&reads, ["path"]).len(), 4);
}

#[test]
fn so_do_the_windows_of_a_cold_table() {
    // A table of over an eighth of the memory allowed is cold.
    let cases = measure(
        "width stride write groups --quick --set element=1,16 --set group-size=64 --max-memory 1100M --set size=200M --set width=1,16 --set group-stride=4k --set lane-stride=8",
    );
    assert!(cases.iter().all(|case| case["status"] == "measured"));
    assert_eq!(measured(&cases, ["experiment"]).len(), 4);
}
