//! What the search finds on scripted times, and how it is told.

use super::*;
use rustix::process::{Pid, Signal, kill_process_group};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

#[test]
fn the_winners_are_tried_together_and_printed_as_a_diff_that_applies() {
    let source = |space: &str| {
        format!(
            "\u{feff}kernel void k({space} float *a, // caf\u{e9}
                 {space} float *b, global float *out) {{ out[get_global_id(0)] = a[0] + b[0]; }}\n"
        )
        .replace('\n', "\r\n")
    };
    let project = Project::on_all_cores(source("global"));
    let driver = Simulated::on_all_cores(&[
        LONG_LAUNCHES,
        "cost=0.5 if constant float *a",
        "cost=0.5 if constant float *b",
    ]);
    let ran = project.tune_on(driver.binary(), &format!("{A_AND_OUT} --arg b=random:256 --details")).exits(0);
    assert_has(&ran.stdout, "4.00x faster with a drop-in change");
    assert_has(&ran.stdout, "faster a constant + b constant");
    assert_has(&ran.stdout, "declare `__constant float *a`; in the host code make a CL_MEM_READ_ONLY");
    assert_eq!(project.patched(&ran.stdout), source("constant"));
    assert_eq!(project.source(), source("global").as_bytes());
}

#[test]
fn a_gain_that_fresh_rounds_do_not_confirm_is_not_recommended() {
    // The search and its checks take 34 launches of the variant. After them it is as slow as the rest.
    let driver = Simulated::new(&[
        LONG_LAUNCHES,
        "cost=0.5 if __constant float *a",
        "cost=2 after 34 if __constant float *a",
    ]);
    let ran =
        Project::new(SCALE).tune_on(driver.binary(), &format!("{A_AND_OUT} --arg factor=2 --json")).exits(0);
    assert_has(&ran.stderr, "confirming the best");
    assert_eq!(
        (&ran.json()["recommended"], &candidate(&ran.json(), "a", "constant")["verdict"]),
        (&Value::Null, &json!("same"))
    );
}

#[test]
fn a_step_that_gained_only_in_the_search_is_dropped_from_the_winner() {
    let project = Project::new(
        "kernel void k(global const float *a, global float *out) {
            float sum = 0;
            for (int i = 0; i < 8; i++) sum += a[i];
            *out = sum;
        }",
    );
    // The search takes 38 launches of both steps together. Soon after them, unrolling adds nothing to `restrict`.
    let driver = Simulated::new(&[
        LONG_LAUNCHES,
        "cost=0.4 if *restrict out",
        "cost=0.5 if pragma unroll 4",
        "cost=2 after 44 if pragma unroll 4 && *restrict out",
    ]);
    let flags = format!("{A_AND_OUT} --json");
    let ran = project.tune_with(&["restrict", "unroll"], driver.binary(), &flags).exits(0);
    assert_eq!(ran.stderr.matches("confirming the best").count(), 2);
    assert_says(&ran.json(), "answer", "2.50x faster with a drop-in change: put `restrict` on a and out.");
}

/// The report on a kernel that `restrict` and `STEP` 2 each make twice as fast, with more rules.
fn two_gains(rules: &[&str]) -> Value {
    let project =
        Project::new("kernel void k(global const float *a, global float *out) { *out = a[STEP / 4]; }");
    let gains = [LONG_LAUNCHES, "cost=0.5 if *restrict out", "cost=0.5 if STEP 2"];
    let driver = Simulated::new(&[&gains, rules].concat());
    let flags = format!("{A_AND_OUT} --param STEP=1,2 --json");
    project.tune_with(&["restrict", "param"], driver.binary(), &flags).exits(0).json()
}

#[test]
fn a_drop_in_that_the_search_lost_is_found_beside_the_host_change() {
    // The search takes 66 launches of the drop-in, and it looks no faster in the later half of them.
    let report = two_gains(&[
        "cost=2 after 35 if *restrict out && STEP 1",
        "cost=0.5 after 66 if *restrict out && STEP 1",
    ]);
    assert_says(&report, "answer", "2.00x faster with a drop-in change");
    assert_says(&report, "answer", "If the host code changes too, it runs 4.00x faster");
}

#[test]
fn the_originals_time_is_from_a_winners_rounds_and_a_drift_between_them_is_told() {
    // The device slows down after the drop-in has been confirmed.
    const SLOWDOWN: &str = "cost=3 after 305 if void k(";
    assert_says(&two_gains(&[SLOWDOWN]), "notes", "The device's speed changed by 3.00x");
    let report = two_gains(&[SLOWDOWN, "cost=2 after 30 if *restrict out && STEP 2"]);
    assert_eq!(report["recommended_with_host_changes"], Value::Null);
    assert_says(&report, "notes", "The original takes 6.40 ms");
}

#[test]
fn a_driver_with_a_broken_timer_is_timed_by_the_host() {
    let ran = Project::new(SCALE).tune_on(rusticl(), &format!("{A_AND_OUT} --arg factor=2")).exits(0);
    assert_has(&ran.stdout, "The host's clock was used");
}

#[test]
fn each_example_runs_with_the_command_at_its_top() {
    for (name, smaller) in [
        ("convolution", vec![("2048", "64")]),
        ("lookup", vec![("1M", "1k"), ("64MiB", "64KiB"), ("4MiB", "4KiB")]),
        (
            "matmul",
            vec![
                ("1024", "64"),
                ("16,8,32,64", "16,8"),
                ("1,2,4,8,16", "1,16"),
                ("'ROWS <= TILE'", "ROWS<=TILE"),
            ],
        ),
        ("nbody", vec![("2048", "256")]),
    ] {
        let source =
            fs::read_to_string(format!("{}/examples/{name}.cl", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let lines: String = source.lines().filter_map(|line| line.strip_prefix("//    ")).collect();
        let command = smaller
            .iter()
            .fold(lines.replace('\\', ""), |command, (full, small)| command.replace(full, small));
        let flags = command.split_once(".cl").unwrap().1;
        let report = Project::new(&source)
            .tune_with(&["restrict", "param"], pocl(), &format!("{flags} --json"))
            .exits(0)
            .json();
        assert_measured(&report["candidates"][0]);
    }
}

#[test]
fn a_host_change_comes_apart_from_the_drop_in_and_out_holds_both() {
    let project = Project::new(
        "kernel void k(global const float *a, global float *out) { out[get_global_id(0)] = a[get_global_id(0)]; }\n",
    );
    let driver = Simulated::new(&["cost=0.5 if *restrict out", "cost=0.25 if work_items_0"]);
    let flags = "--global 8191 --arg a=random:32k --arg out=out:32k --out tuned";
    let tune = |driver: &Simulated| project.tune_with(&["restrict", "group-size"], driver.binary(), flags);
    let ran = tune(&driver).exits(0);
    for part in ["2.00x faster", "8191 is prime", "global size {8192}", "Pass 8191", "No other argument"] {
        assert_has(&ran.stdout, part);
    }
    assert_eq!(project.patched(&ran.stdout), project.read("tuned/drop-in/k.cl"));
    assert_eq!(
        project.patched(&project.read("tuned/host-changes.patch")),
        project.read("tuned/host-changes/k.cl")
    );
    assert_eq!(project.read("tuned/index.html").matches("<svg").count(), 2);
    let report: Value = serde_json::from_str(&project.read("tuned/tune.json")).unwrap();
    let host = recommended(&report, "recommended_with_host_changes");
    assert_eq!(
        (&host["rewrites"], &host["launch"]["global"]),
        (&json!(["restrict", "group-size"]), &json!([8192]))
    );
    assert_eq!(
        recommended(&report, "recommended")["launch"],
        json!({"global": [8191], "local": null, "offset": null, "defines": {}, "new_arguments": [],
            "layouts": [], "local_bytes": {},
            "axes": [{"from": 0, "multiple": 1, "guard": null, "elements": 1, "work_items": 1}]})
    );

    let mut on_own_output = pocl();
    on_own_output.current_dir(&project.0).args(["tune", "tuned/host-changes/k.cl"]).args(flags.split(' '));
    let as_input = on_own_output.fails(1);
    project.write("tuned/drop-in/k.cl", "my own edit");
    snapshot([as_input, tune(&driver).fails(1)]);
    assert_eq!(project.read("tuned/drop-in/k.cl"), "my own edit");
}

#[test]
fn macros_are_varied_in_the_options_or_in_the_source_with_their_sizes() {
    let project = Project::new(
        "#define STEP 1\nkernel void k(global float *a, global float *out, local float *unused) {
             for (int i = 0; i < EACH; i += STEP) for (int j = i; j < i + STEP; j++) out[get_global_id(0) * EACH + j] = a[(get_global_id(0) * EACH + j) & 3];
         }",
    );
    let flags = "--global 4k/EACH --local 16 --param EACH=1,2,4 --param STEP=1,2,4 --where STEP<=EACH&&STEP<4 \
        --arg a=random:16 --arg out=out:16k --arg unused=local:4*EACH --json";
    let report = project
        .tune_with(&["param"], Simulated::new(&["cost=0.5 if STEP 2"]).binary(), flags)
        .exits(0)
        .json();
    let best = recommended(&report, "recommended_with_host_changes");
    assert_eq!(
        (&best["launch"]["global"], &best["launch"]["defines"], &report["recommended"]),
        (&json!([1024]), &json!({"EACH": 4}), &Value::Null)
    );
    assert_says(best, "diff", "+#define STEP 2");
    assert_says(best, "conditions", "Give `unused` 16 B.");
    assert_eq!(report["candidates"].as_array().unwrap().len(), 4);
}

#[test]
fn a_table_at_program_scope_can_be_named() {
    let project = Project::new(
        "constant int swap[2][2] = {{1, 2}, {3, 4}}; kernel void k(global int *out) { out[get_global_id(0)] = swap[get_global_id(0) & 1][1]; }",
    );
    let report = project
        .tune_with(&REWRITES, pocl(), "--global 64 --arg out=out:256 --vary swap --cold --json")
        .exits(0)
        .json();
    for path in ["local", "global-restrict"] {
        assert_measured(candidate(&report, "swap", path));
    }
    assert_refused(&report, "left-out");
}

#[test]
fn leave_it_is_said_only_with_a_timing_behind_it_and_what_was_not_tried_is_named() {
    let project = Project::new(
        "kernel __attribute__((reqd_work_group_size(64, 1, 1))) void k(global float *a, global float *out) { *out = 1; }",
    );
    let answer = |project: &Project, rewrites: &[&str]| {
        let driver = Simulated::new(&["cost=1000 if void k("]);
        project.tune_with(rewrites, driver.binary(), &format!("{A_AND_OUT} --json")).exits(0).json()["answer"]
            .to_string()
    };
    assert_has(&answer(&project, &REWRITES), "Not tried: group-size, because it has reqd_work_group_size");
    let project = Project::new("kernel void k(global float *a, global float *out) { *out = 1; }");
    assert!(!answer(&project, &REWRITES).contains(LEAVE_IT), "a CPU's times show no bound");
    let gpu = Simulated::new(&["gpu"]);
    let report = project.tune_with(&REWRITES, gpu.binary(), &format!("{A_AND_OUT} --json")).exits(0).json();
    assert_says(&report, "answer", LEAVE_IT);
}

#[test]
fn a_spent_budget_names_what_it_left() {
    let flags = format!("{A_AND_OUT} --arg factor=2 --budget 0.001 --json");
    let report = Project::new(SCALE).tune(&flags).exits(0).json();
    assert_refused(&report, "out-of-time");
    assert_says(&report, "answer", "raise --budget to");
}

#[test]
fn ctrl_c_prints_the_best_so_far() {
    // The second batch hangs in a build until the deadline, which leaves time to interrupt.
    let driver = Simulated::on_all_cores(&[
        LONG_LAUNCHES,
        "cost=0.5 if *restrict out",
        "build=hang if __constant float *a",
    ]);
    let project = Project::on_all_cores(SCALE);
    let mut command = project.tune_with(
        &["restrict", "stage-local", "path"],
        driver.binary(),
        &format!("{A_AND_OUT} --arg factor=2 --timeout 10"),
    );
    let mut child = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(progress.any(|line| line.unwrap().contains("the best so far is 2.00x")));
    kill_process_group(Pid::from_child(&child), Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    for part in ["2.00x faster", "The search was interrupted", "+++ b/k.cl"] {
        assert_has(&String::from_utf8_lossy(&output.stdout), part);
    }
    driver.assert_no_process_is_left();
}
