//! What a user sees, and what is refused.

use super::*;
use crate::browser::probed_by;

const COLUMNS: &str = "#include \"get.h\"
// </td><script>document.title = 'broken'</script>
__kernel void k(__global const float *m, __global float *out) {
    __local float t[64 * 32];
    t[get_local_id(0) * 32] = get(m, get_global_id(0));
    out[get_global_id(0)] = t[get_local_id(0) * 32];
}";
const FLAGS: &str = "--global 8k --local 64 --arg m=random:8M --arg out=out:32k";

const PROBE: &str = r#"{
    const every = (selector) => [...document.querySelectorAll(selector)];
    const colour = (row) => getComputedStyle(row).backgroundColor;
    const rows = every(".source tr[id]");
    document.title = JSON.stringify({
        shaded: rows.filter((row) => colour(row) !== colour(rows[0])).map((row) => row.cells[0].textContent),
        dead_links: every("a").filter((link) => !document.querySelector(link.hash)).length,
        lanes: every(".lanes").map((picture) => picture.querySelectorAll("circle").length),
        cells: every(".lanes").map((picture) => picture.querySelectorAll("rect:not(.used)").length),
        overflows: document.documentElement.scrollWidth > innerWidth,
        scripts: document.scripts.length,
    });
}"#;

fn with_header() -> Kernel {
    let kernel = Kernel::new(COLUMNS);
    fs::write(
        kernel.0.path().join("get.h"),
        "float get(__global const float *m, int row) { return m[row * 256]; }\n",
    )
    .unwrap();
    kernel
}

#[test]
fn the_answer_fits_a_screen_and_the_page_shades_its_lines() {
    let kernel = with_header();
    let ran = kernel.command(pocl(), FLAGS).args(["--out", "a page"]).exits(0);
    assert!(ran.stdout.lines().count() <= 24, "{}", ran.stdout);
    assert_has(&ran.stdout, "get.h:1 from 5 load m[row * 256] read 1 KiB apart: 1 KiB where 128 B would do");
    assert_has(&ran.stdout, "ine 1 of get.h (in get(), called from line 5)");
    assert_has(&ran.stdout, "for nvidia as it is documented");
    let page = kernel.0.path().join("a page/index.html");
    for (width, is_dark) in [(1280, false), (360, true)] {
        assert_eq!(
            probed_by(PROBE, &fs::read_to_string(&page).unwrap(), width, is_dark),
            json!({"shaded": ["5", "6", "1"], "dead_links": 0, "lanes": [32, 32], "cells": [32, 32], "overflows": false, "scripts": 2})
        );
    }
    fs::write(&page, "mine").unwrap();
    assert_has(&kernel.command(pocl(), FLAGS).args(["--out", "a page"]).exits(1).stderr, "would be replaced");
}

#[test]
fn like_takes_a_gpus_results_and_refuses_anything_else() {
    let results = |name: &str| format!("{}/results/{name}", env!("CARGO_MANIFEST_DIR"));
    let kernel = with_header();
    let report =
        kernel.command(pocl(), FLAGS).args(["--json", "--like", &results("nvidia-h200")]).exits(0).json();
    let mut like = report["like"].clone();
    assert!((0.5..0.7).contains(&like["group_start_ns"].take().as_f64().unwrap()));
    assert_eq!(
        like,
        json!({"name": "NVIDIA H200", "from": "results-file", "wave_lanes": 32, "line_bytes": 64, "banks": 32,
            "channels": null, "channel_bytes": null, "group_start_ns": null})
    );
    for (like, refusal) in [
        ("amd-gnc".into(), "Did you mean `amd-gcn`?"),
        (results("amd-epyc"), "a CPU"),
        (results(""), "several devices"),
    ] {
        assert_has(&kernel.command(pocl(), FLAGS).args(["--like", &like]).exits(2).stderr, refusal);
    }
}

#[test]
fn a_kernel_that_tracing_changes_gets_no_profile() {
    // Only the traced text has the second statement on another line.
    let kernel = Kernel::new("__kernel void k(__global int *out) { int a = 1; *out = __LINE__ > 1; }");
    snapshot([&kernel.command(pocl(), "--global 1 --arg out=out:4").fails(1)]);
}

#[test]
fn a_kernel_that_leaves_its_buffers_is_told_so() {
    let kernel = Kernel::new(
        "__kernel void k(__global int *a, __global int *out) { out[get_global_id(0)] = 0 & a[get_global_id(0) + 1]; }",
    );
    let reads_outside = kernel.json("--global 8 --arg a=zero:32 --arg out=out:32")["not_covered"].to_string();
    snapshot([
        &kernel.command(pocl(), "--global 8 --arg a=zero:64 --arg out=out:16").fails(1),
        &reads_outside,
    ]);
}
