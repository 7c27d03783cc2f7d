//! Where the time goes.

use super::*;
use itertools::Itertools;

/// The JSON for a case of `habits.c`, whose parts have to add up, and how many steps that made.
fn capture(folder: &Folder, case: &str) -> (Value, u64) {
    let ran = folder.capture("--json", &["sh", "-c", &format!("exec ./habits {case} >steps")]).exits(0);
    let report = ran.json();
    let parts = ["/kernels_ns", "/transfers/ns", "/builds/ns", "/launches/ns", "/host_ns", "/recording_ns"];
    let sum: u64 = parts.iter().map(|part| report.pointer(part).unwrap().as_u64().unwrap()).sum();
    assert_eq!(report["wall_ns"], sum);
    assert_has(&ran.stderr, "sh ran for");
    let first_action = report["actions"][0]["text"].as_str().unwrap();
    assert!(ran.stderr.split_whitespace().join(" ").starts_with(first_action), "{}", ran.stderr);
    (report, fs::read_to_string(folder.path("steps")).unwrap().trim().parse().unwrap())
}

#[track_caller]
fn assert_leads_with(report: &Value, bound_by: &str, diagnoses: &[&str], advice: &str) {
    let found = Vec::from_iter(
        report["diagnoses"].as_array().unwrap().iter().map(|each| each["name"].as_str().unwrap()),
    );
    assert_eq!((report["bound_by"].as_str().unwrap(), &found[..]), (bound_by, diagnoses), "{report:#}");
    assert_has(report["answer"].as_str().unwrap(), advice);
}

#[test]
fn transfers_are_counted_and_each_wasteful_kind_is_told_from_the_others() {
    let folder = Folder::new();
    folder.compile("habits", &[]);
    for (case, bytes, diagnoses, advice) in [
        ("row", 400, &["small-transfers"][..], "one clEnqueueWriteBufferRect"),
        ("word", 4, &["small-transfers"], "small reads, of 4 B on average"),
        ("same_data", 4 << 20, &["unchanged-data"], "sent the same data again, unchanged"),
        ("one_new_byte", 4 << 20, &["whole-for-part"], "4 MiB each, of which at most 4 KiB had changed"),
        ("new_data", 4 << 20, &[], "Keep data on the device"),
    ] {
        let (report, steps) = capture(&folder, case);
        assert_leads_with(&report, "transfers", diagnoses, advice);
        assert_eq!([&report["transfers"]["count"], &report["transfers"]["bytes"]], [steps, steps * bytes]);
    }
}

#[test]
fn builds_of_one_source_are_counted_and_the_macro_that_changes_is_named() {
    let folder = Folder::new();
    folder.compile("habits", &[]);
    for (case, diagnosis, advice) in [
        ("same_build", "repeated-build", "that of advance, was built"),
        ("build_for_a_value", "build-for-each-value", "only the value of -D STEP changed"),
    ] {
        let (report, steps) = capture(&folder, case);
        assert_leads_with(&report, "builds", &[diagnosis], advice);
        assert_eq!(report["builds"]["count"], steps);
    }
}

#[test]
fn a_wait_is_the_kernels_time_only_while_they_run_and_a_pause_is_the_hosts() {
    let folder = Folder::new();
    folder.compile("habits", &[]);
    assert_leads_with(&capture(&folder, "large_launch").0, "kernels", &[], "Start with advance");
    assert_leads_with(&capture(&folder, "pause_between").0, "host", &[], "its own code");
    assert_leads_with(&capture(&folder, "new_buffer").0, "host", &["new-buffers"], "");
    let (report, steps) = capture(&folder, "tiny_launch");
    assert_leads_with(&report, "launches", &["small-launches"], "Do not wait after each one");
    assert_eq!(report["launches"]["count"], steps);
}

#[test]
fn a_page_of_the_users_is_not_replaced_by_ours() {
    let folder = Folder::new();
    fs::create_dir(folder.path("capture")).unwrap();
    fs::write(folder.path("capture/index.html"), "mine").unwrap();
    assert_has(&folder.python("", "steps 1").exits(0).stderr, "capture/index.html is not");
    assert_eq!(fs::read_to_string(folder.path("capture/index.html")).unwrap(), "mine");
    assert!(folder.path("capture/axpy/launch.json").exists());
}
