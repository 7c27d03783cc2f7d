//! Drivers that state what is not so, or that are wrong only from some size up.

use super::*;

#[test]
fn launches_are_sized_by_the_compute_units_that_are_measured() {
    let groups = |stated: u32| {
        let driver = Simulated::new(&["gpu", "units=6", &format!("stated-units={stated}")]);
        let (stored, _) = run(&driver, TWO_WIDTHS, 0);
        assert_has(&stored.text("report.md"), &format!("{stated} stated, 6 measured"));
        stored.column("groups")
    };
    let honest = groups(6);
    assert!(honest.iter().all(|groups| groups.parse::<u32>().unwrap() % 6 == 0), "{honest:?}");
    assert_eq!([groups(1), groups(500)], [honest.clone(), honest]);
}

#[test]
fn a_local_argument_that_cannot_grow_fails_its_check_and_costs_the_suite_nothing() {
    let driver = Simulated::new(&["stale-local"]);
    let ran = driver.binary().args(["check", "growing-local-argument"]).exits(1);
    assert_has(&ran.stdout, "with 16 KiB after 256 B");
    let flags = "paths --quick --set path=local --set size=1k,4k,16k --set pattern=random --set alias=false --rounds 6";
    let (stored, _) = run(&driver, flags, 0);
    assert!(stored.column("path").contains(&"local".into()));
    assert!(stored.column("status").iter().all(|status| status == "measured"));
}

#[test]
fn a_compiler_that_dies_on_a_large_table_is_tried_on_no_larger_one() {
    let driver = Simulated::new(&["constant-bytes=1048576", "longest-source=200000"]);
    let flags = "paths --quick --set path=constant-program --set size=4k,128k,256k --set pattern=same,random \
        --set alias=false --rounds 6";
    let (stored, ran) = run(&driver, flags, 1);
    assert_eq!(driver.breakdowns(), 2);
    assert_has(
        &ran.stdout,
        "No program-scope __constant table of 128 KiB or more was timed: the compiler dies on one.",
    );
    assert!(!format!("{}{}", ran.stdout, ran.stderr).contains("simulated"));
    for case in stored.cases().iter().filter(|case| case["path"] == "constant-program") {
        assert_eq!(case["status"], if case["size_bytes"] == "4096" { "measured" } else { "unsupported" });
    }
}
