//! A reader's jobs on a capture's pages, in Chromium, on a phone and on a desk.

use super::apply_tuned::capture_and_tune;
use super::*;
use crate::browser::probed_by;
use serde_json::json;

const PROBE: &str = include_str!("pages_probe.js");
const SCREENS: [(u32, bool); 2] = [(390, true), (1280, false)];

/// Holds a page to what every page owes, on both screens, and gives what the probe found on each.
#[track_caller]
fn read(folder: &Folder, page: &str) -> [Value; 2] {
    SCREENS.map(|(width, is_dark)| {
        let found = probed_by(PROBE, &folder.read(page), width, is_dark);
        let faults = ["overflow_px", "links_cut_off", "cells_without_a_name"];
        assert_eq!(faults.map(|name| &found[name]), [0; 3], "{page} at {width} px: {found:#}");
        for link in found["links"].as_array().unwrap() {
            let (file, id) = link.as_str().unwrap().split_once('#').unwrap_or((link.as_str().unwrap(), ""));
            let target = if file.is_empty() { page.into() } else { Path::new(page).with_file_name(file) };
            let text = folder.read(target.to_str().unwrap());
            assert!(id.is_empty() || text.contains(&format!("id=\"{id}\"")), "{link} on {page}");
        }
        found
    })
}

#[track_caller]
fn assert_first_screen(folder: &Folder, page: &str, parts: &[&str]) -> [Value; 2] {
    let all = read(folder, page);
    for found in &all {
        parts.iter().for_each(|part| assert_has(found["first_screen"].as_str().unwrap(), part));
    }
    all
}

#[test]
fn where_a_kernel_leads_the_reader_gets_the_command_the_line_and_a_patch_that_applies() {
    let folder = Folder::new();
    let rewrites = ["restrict", "swap-dimensions"];
    let rules = ["cost=0.5 if *restrict to", "cost=0.5 if get_global_id(1) * width"];
    let ran =
        capture_and_tune(&folder, "--profile", &rewrites, &rules, &[PYTHON, PROGRAM, "shade_in_groups"]);
    assert!(ran.stderr.lines().count() <= 24, "{}", ran.stderr);
    let parts =
        ["Run the program under apply to save", "makes the changes for you", "clmembench apply capture --"];
    assert_first_screen(&folder, "capture/index.html", &parts);
    let patches = ["drop-in", "host-changes"].map(|name| folder.read(&format!("capture/shade/{name}.patch")));
    for found in assert_first_screen(&folder, "capture/shade/index.html", &["shade runs 2.00x faster"]) {
        let headings = [
            "How it is launched",
            "Why it takes that long",
            "The change",
            "What it gains",
            "What you promise",
        ];
        assert_eq!(found["headings"].as_array().unwrap()[..5], headings);
        assert_eq!([&found["copied"], &found["downloaded"]], [&json!(patches); 2]);
        assert_has(found["text"].as_str().unwrap(), "These 2 are alternatives");
        assert_has(found["text"].as_str().unwrap(), "patch YOUR.cl < capture/shade/drop-in.patch");
        assert_has(found["line_on_screen"].as_str().unwrap(), "to[at] = GAIN * from[at]");
        assert_eq!([&found["has_coloured_patch"], &found["is_costly_line_more_orange"]], [true; 2]);
    }
}

#[test]
fn where_the_host_or_transfers_lead_the_first_screen_says_what_to_do_about_them() {
    let folder = Folder::new();
    let program = folder.compile("habits", &[]);
    for (case, advice) in [("pause_between", "Look at the host"), ("row", "one clEnqueueWriteBufferRect")] {
        folder.capture("", &[&program, case]).exits(0);
        assert_first_screen(&folder, "capture/index.html", &["habits", advice]);
    }
}

#[test]
fn where_nothing_is_gained_no_command_is_offered_and_the_kernels_page_says_why() {
    let folder = Folder::new();
    capture_and_tune(&folder, "", &["restrict"], &[], &[PYTHON, PROGRAM, "row_sums"]);
    for found in read(&folder, "capture/index.html") {
        let text = found["text"].as_str().unwrap();
        assert!(
            text.contains("Tuning found no faster kernel.") && !text.contains("clmembench apply"),
            "{text}"
        );
    }
    for found in read(&folder, "capture/row_sums/index.html") {
        assert_has(found["text"].as_str().unwrap(), "none was shown to be over 5% faster");
    }
}

#[test]
fn of_45_kernels_each_has_a_page_that_says_why_it_was_not_tuned_and_how_to() {
    let folder = Folder::new();
    let ran = folder.python("", "many_kernels").exits(0);
    assert!(ran.stderr.lines().count() <= 30, "{}", ran.stderr);
    for found in assert_first_screen(&folder, "capture/index.html", &["python launches.py"]) {
        let pages = found["links"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|link| link.as_str().unwrap().ends_with(".html"));
        assert_eq!(pages.count(), 45);
    }
    let kernel = "capture/a_kernel_with_a_rather_long_name_of_step_44";
    for found in read(&folder, &format!("{kernel}/index.html")) {
        let next = format!("the capture had no --tune. To tune it: clmembench tune {kernel}/launch.json");
        assert_has(found["text"].as_str().unwrap(), &next);
    }
}
