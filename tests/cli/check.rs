//! `check` on real runtimes, and on Oclgrind with faults put into its compiler.

use crate::support::*;
use serde_json::Value;
use std::fs;
use std::process::Command;

const CHECKS: usize = 14;

fn check(mut command: Command, arguments: &[&str], exit_code: i32) -> (Vec<Value>, Ran) {
    let ran = command.args(["check", "--json"]).args(arguments).exits(exit_code);
    (ran.json()[0]["checks"].as_array().unwrap().clone(), ran)
}

/// Oclgrind compiles every program after `header`, which so changes what the driver does.
fn check_with_fault(header: &str, arguments: &[&str]) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("fault.h"), header).unwrap();
    let mut command = oclgrind(&["--build-options", "-include fault.h"]);
    command.current_dir(folder.path());
    check(command, arguments, 1).0
}

/// `name status` for each check that did not pass.
fn exceptions(checks: &[Value]) -> Vec<String> {
    let text = |check: &Value, field: &str| check[field].as_str().unwrap().to_owned();
    let others = checks.iter().filter(|check| check["status"] != "passed");
    others.map(|check| format!("{} {}", text(check, "name"), text(check, "status"))).collect()
}

fn observed<'a>(checks: &'a [Value], name: &str) -> &'a str {
    checks.iter().find(|check| check["name"] == name).unwrap()["observed"].as_str().unwrap()
}

#[test]
fn pocl_keeps_to_the_specification() {
    let (checks, _) = check(pocl(), &[], 0);
    assert_eq!(checks.len(), CHECKS);
    assert!(exceptions(&checks).iter().all(|line| line == "generic-pointer unsupported"), "{checks:#?}");
    assert_has(observed(&checks, "unqualified-pointer"), "refused it: error");
}

#[test]
fn the_kernels_have_no_race_and_stay_in_bounds() {
    let (checks, ran) = check(oclgrind(&["--data-races", "--uniform-writes"]), &[], 0);
    assert_eq!(exceptions(&checks), ["generic-pointer unsupported"]);
    assert_has(observed(&checks, "constant-arguments"), "to one with 1024");
    // The two illegal sources are all that it may complain of.
    assert!(ran.stderr.lines().all(|line| line == "1 error generated."), "{}", ran.stderr);
}

#[test]
fn rusticl_is_flagged_for_its_loop_limit_and_its_timer() {
    let ran = rusticl().args(["check", "Event_Timer", "long-loop", "bounding-box"]).exits(1);
    for part in [
        "long-loop: FAILED required: A loop runs as in C99",
        "stopped after 65535 of 200000 rounds, with no error workaround: Keep the rounds",
        "event-timer: FAILED",
        "(OpenCL API, \"Profiling Operations on Memory Objects and Kernels\") the driver: every event lasts",
        "bounding-box: passed",
        "That is a race in the kernel, and no fault of the driver.",
        "1 passed and 2 failed (long-loop, event-timer). This driver breaks the OpenCL specification.",
    ] {
        assert_has(&ran.stdout, part);
    }
}

#[test]
fn wrong_data_fails_every_check_that_reads_it() {
    let names = [
        "read-only-buffer",
        "vertex-round-trip",
        "bounding-box",
        "array-parameter",
        "vector-cast",
        "unaligned-vload",
        "constant-limit",
    ];
    let checks = check_with_fault("#define get_global_id(d) (get_global_id(d) / 3 * 3)", &names);
    assert_eq!(exceptions(&checks), names.map(|name| format!("{name} failed")));
    names.iter().for_each(|name| assert_has(observed(&checks, name), "wrong data"));
}

#[test]
fn a_driver_that_gives_only_the_first_row_is_caught() {
    let checks = check_with_fault("#define for(head) for(head) if (row == 0)", &["constant-arguments"]);
    let observed = observed(&checks, "constant-arguments");
    assert_has(observed, "(settings, rows, point): wrong data in 12 of 16 words");
    assert_has(observed, "word 0 of rows[1]");
}

#[test]
fn a_compiler_that_accepts_illegal_source_is_caught() {
    for (name, space) in [("unqualified-pointer", "__global"), ("global-value-parameter", "")] {
        let checks = check_with_fault(&format!("#undef SPACE\n#define SPACE {space}"), &[name]);
        assert_has(observed(&checks, name), "without a diagnostic");
    }
}

#[test]
fn a_compiler_that_refuses_everything_gets_no_credit_for_diagnostics() {
    let checks =
        check_with_fault("#error no", &["unqualified-pointer", "array-parameter", "global-value-parameter"]);
    assert_eq!(
        exceptions(&checks),
        ["unqualified-pointer failed", "array-parameter failed", "global-value-parameter failed"]
    );
}

#[test]
fn a_generic_address_space_that_is_only_claimed_fails() {
    let mut boastful = pocl();
    boastful.env("POCL_EXTRA_BUILD_FLAGS", "-D__opencl_c_generic_address_space=1");
    assert_has(
        observed(&check(boastful, &["generic-pointer"], 1).0, "generic-pointer"),
        "changes address space",
    );
}

#[test]
fn a_crash_or_a_hang_costs_only_its_check() {
    // Each name is in the kernel of one check only.
    let faults = "#define through_global _Pragma(\"clang __debug crash\") through_global\n\
        #define barrier(flags) for (volatile int forever = 1; forever;)";
    let checks =
        check_with_fault(faults, &["read-only-buffer", "bounding-box", "array-parameter", "--timeout", "5"]);
    assert_eq!(exceptions(&checks), ["read-only-buffer crashed", "bounding-box timed-out"]);
    assert_has(observed(&checks, "read-only-buffer"), "crashed during build");
    assert_has(observed(&checks, "array-parameter"), "read all 9 elements rightly");
}

#[test]
fn every_device_is_checked_with_all() {
    let mut twins = pocl();
    twins.env("POCL_DEVICES", "pthread pthread");
    let devices = check(twins, &["array-parameter", "--device", "all"], 0).1.json();
    assert_eq!([&devices[0]["device"]["ordinal"], &devices[1]["device"]["ordinal"]], [1, 2]);
    assert_eq!(devices[1]["checks"][0]["status"], "passed");
}

#[test]
fn a_mistyped_check_gets_a_suggestion() {
    snapshot([pocl().args(["check", "long-lop"]).fails(2)]);
}
