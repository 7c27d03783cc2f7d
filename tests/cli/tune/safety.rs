//! No wrong kernel is recommended.

use super::*;

#[test]
fn a_fast_variant_is_recommended_only_if_its_data_is_right() {
    let tune = |fault, exit_code| {
        let driver = Simulated::new(&["cost=20000 if scale", "cost=0.5 if __constant float *a", fault]);
        let flags = format!("{A_AND_OUT} --arg factor=2 --json");
        Project::new(SCALE).tune_on(driver.binary(), &flags).exits(exit_code).json()
    };
    assert_has(tune("", 0)["answer"].as_str().unwrap(), "declare `__constant float *a`");
    // The second goes wrong once, in the middle of the timing. A launch that long needs no warming.
    for fault in ["skip-launch if __constant float *a", "skip-launch after 7 once if __constant float *a"] {
        let report = tune(fault, 1);
        assert_not_measured(candidate(&report, "a", "constant"), "wrong-result", "its output differs");
        assert_eq!(report["recommended"], Value::Null);
    }
}

#[test]
fn a_variant_whose_output_differs_is_measured_only_within_the_tolerance() {
    let project = Project::new(format!(
        "{DECLARED} kernel void k(global const float *a, global float *out) {{
             out[get_global_id(0)] = is_constant(a) && get_global_id(0) == 7 ? 1.001f : ceil(a[0]);
         }}"
    ));
    let report = project.tune(&format!("{A_AND_OUT} --json")).exits(1).json();
    assert_not_measured(candidate(&report, "a", "constant"), "wrong-result", "out[7] is 1.001 and not 1.0");
    assert_measured(candidate(&report, "a", "read-only-copy"));
    let report = project.tune(&format!("{A_AND_OUT} --tolerance 1e-2 --json")).exits(0).json();
    assert_measured(candidate(&report, "a", "constant"));
}

#[test]
fn a_crash_or_a_hang_costs_only_its_variant() {
    let project = Project::new(format!(
        "{DECLARED} kernel void k(global const float *a, volatile global float *out, long far) {{
             if (is_plain(a)) out[far] = 1;
             do out[get_global_id(0)] = *a; while (is_constant(a) && *out < 2);
         }}"
    ));
    let report =
        project.tune(&format!("{A_AND_OUT} --arg far=0x1000000000000 --timeout 8 --json")).exits(1).json();
    assert_not_measured(candidate(&report, "a", "global-inferred"), "crashed", "during launch");
    assert_not_measured(candidate(&report, "a", "constant"), "timed-out", "in 8 s");
    assert_measured(candidate(&report, "a", "global-restrict"));
    assert_measured(candidate(&report, "a", "read-only-copy"));
}

#[test]
fn an_original_that_crashes_gets_a_clear_message() {
    let project = Project::new("kernel void k(global long *at, global float *out) { out[*at] = 1; }");
    snapshot([project.tune("--global 1 --arg at=random:8:1e15..2e15 --arg out=out:4").fails(1)]);
}

#[test]
fn an_original_that_never_ends_gets_a_clear_message() {
    let project = Project::new("kernel void k(volatile global int *out) { while (out[0] == 0) out[1]++; }");
    snapshot([project.tune("--global 1 --arg out=zero:8 --timeout 5").fails(1)]);
}

#[test]
fn output_that_changes_from_run_to_run_gets_no_recommendation() {
    // A real race may not show, but the twin's buffer always has another address.
    let project = Project::new("kernel void k(global float *a, global ulong *out) { *out = (ulong)a; }");
    let report = project.tune(&format!("{A_AND_OUT} --json")).exits(1).json();
    assert_has(report["answer"].as_str().unwrap(), "probably has a race");
    assert_has(report["race"].as_str().unwrap(), "out[0] is");
    assert_eq!((&report["recommended"], &report["candidates"]), (&Value::Null, &json!([])));
}

#[test]
fn a_driver_that_cuts_loops_short_is_named() {
    let (project, flags) = (Project::new(SCALE), format!("{A_AND_OUT} --arg factor=2"));
    let warns = |runtime| project.tune_on(runtime, &flags).exits(0).stdout.contains("cuts long loops short");
    assert!(warns(rusticl()) && !warns(pocl()));
}

#[test]
fn a_buffer_that_a_helper_may_write_keeps_its_declaration() {
    let project = Project::new(
        "void flag(__global float *p) { p[0] = 1; }
         __kernel void k(__global float *a, __global float *out) { out[get_global_id(0)] = a[1]; if (a[2] < 0) flag(a); }",
    );
    assert_eq!(project.tune(A_AND_OUT).arg("--json").exits(0).json()["candidates"], json!([]));
}

#[test]
fn a_winner_that_is_wrong_only_on_other_inputs_is_withdrawn() {
    let tune = |statement: &str, flags: &str, rewrites: &[&str], exit_code| {
        let project = Project::new(format!(
            "{DECLARED} kernel void k(global const float *a, global float *out, int n) {{ {statement}; }}"
        ));
        project.write("a.csv", "1,2");
        let driver = Simulated::new(&[
            LONG_LAUNCHES,
            "cost=0.5 if k(constant float *a",
            "cost=0.5 if k_body(constant float *a",
            "cost=0.5 if k_body",
        ]);
        project
            .tune_with(
                rewrites,
                driver.binary(),
                &format!("--global 1 --arg out=out:4 --arg n=5 --json {flags}"),
            )
            .exits(exit_code)
            .json()
    };
    let report = tune("*out = is_constant(a) ? 1 : a[0]", "--arg a=@a.csv", &["path"], 1);
    assert_not_measured(candidate(&report, "a", "constant"), "wrong-result", "with a second set of inputs");
    assert_eq!(report["recommended"], Value::Null);
    let report = tune("*out = a[0] + (is_constant(a) ? 5 : n)", "--arg a=zero:4", &["path", "specialize"], 0);
    assert_not_measured(candidate(&report, "a+n", "constant+specialize"), "wrong-result", "with n = 4");
}

#[test]
fn writes_and_reads_beside_a_buffer_are_seen() {
    let tune = |statement: &str| {
        let source = format!(
            "{DECLARED} kernel void k(global float *a, global float *out) {{ *out = *a; {statement}; }}"
        );
        Project::new(source).tune("--global 1 --arg a=random:4 --arg out=out:4 --json").exits(1).json()
    };
    assert_says(&tune("out[1] = 1"), "answer", "writes outside the buffer `out`");
    assert_says(&tune("*out = a[-1]"), "answer", "a read outside a buffer");
    assert_not_measured(
        candidate(&tune("if (is_constant(a)) out[-1] = 1"), "a", "constant"),
        "wrong-result",
        "it writes outside out",
    );
}

#[test]
fn oclgrind_finds_a_race_that_launches_do_not_show() {
    let project = Project::new(
        "kernel void k(global float *a, global float *out) { out[get_global_id(0) & 15] += a[0]; }",
    );
    let flags = "--global 64 --local 64 --arg a=random:4 --arg out=zero:64 --json";
    let report =
        project.tune_with(&[], pocl(), flags).env("PATH", std::env::var_os("PATH").unwrap()).exits(1).json();
    assert_says(&report, "race", "data race");
    assert_eq!(report["recommended"], Value::Null);
    assert_says(
        &project.tune_with(&[], pocl(), flags).exits(0).json(),
        "notes",
        "only by repeating launches",
    );
}

#[test]
fn oclgrind_runs_the_winner_too() {
    let driver = Simulated::new(&[LONG_LAUNCHES, "cost=0.5 if *restrict out", "cost=0.5 if k_body"]);
    let project = Project::new(
        "kernel void k(global float *a, global float *out, int n) { out[get_global_id(0)] = a[n]; }",
    );
    let mut command = project.tune_with(
        &["restrict", "specialize"],
        driver.binary(),
        &format!("{A_AND_OUT} --arg n=1 --json"),
    );
    let report = command.env("PATH", std::env::var_os("PATH").unwrap()).exits(0).json();
    assert_eq!(recommended(&report, "recommended")["rewrites"], json!(["restrict", "specialize"]));
    assert_eq!(
        recommended(&report, "recommended")["oclgrind"],
        json!({"coverage": "all of it", "messages": []})
    );
}

#[test]
fn local_memory_with_no_group_size_is_not_launched() {
    for (parameter, declaration, flag) in
        [(", local float *tile", "", "--arg tile=local:64"), ("", "local float tile[16];", "")]
    {
        let project = Project::new(format!(
            "kernel void k(global float *a, global float *out{parameter}) {{
                 {declaration} size_t i = get_local_id(0);
                 tile[i] = a[i]; barrier(CLK_LOCAL_MEM_FENCE); out[get_global_id(0)] = tile[i ^ 1];
             }}"
        ));
        let report = project.tune(&format!("{A_AND_OUT} {flag} --json")).exits(0).json();
        assert_says(&report, "answer", "Give the size that your program uses with --local");
        assert_eq!(report["candidates"], json!([]));
        let report = project
            .tune_with(&["pad-local"], pocl(), &format!("{A_AND_OUT} {flag} --local 16 --json"))
            .exits(0)
            .json();
        assert!(report["original_ns"].is_number(), "{report:#}");
    }
}

#[test]
fn an_output_of_one_value_is_no_evidence_so_other_inputs_are_found_or_nothing_is_recommended() {
    // A smaller LIMIT looks faster, and gives the same output for the inputs that the user has chosen.
    let project = Project::new(
        "kernel void k(global float *a, global int *out) { out[get_global_id(0)] = a[get_global_id(0)] > LIMIT; }",
    );
    let tuned = |limits: &str| {
        let driver = Simulated::new(&[LONG_LAUNCHES, "cost=0.5 if LIMIT 2"]);
        let flags = format!("{A_AND_OUT} --param LIMIT={limits} --json");
        project.tune_with(&["param"], driver.binary(), &flags).exits(0).json()
    };
    let report = tuned("500,2");
    assert_not_measured(&report["candidates"][0], "wrong-result", "with inputs that vary the output");
    let report = tuned("5000,2000");
    assert_eq!(report["candidates"], json!([]));
    assert_says(&report, "answer", ONE_VALUE);
}

#[test]
fn one_odd_element_does_not_make_a_constant_output_a_check() {
    let project = Project::new(
        "kernel void k(global float *a, global float *out) { int i = get_global_id(0); out[i] = i ? a[i] * GAIN : 1; }",
    );
    let driver = Simulated::new(&[LONG_LAUNCHES, "cost=0.5 if GAIN 2"]);
    let flags = "--global 64 --arg a=zero:256 --arg out=out:256 --param GAIN=1,2 --json";
    let report = project.tune_with(&["param"], driver.binary(), flags).exits(0).json();
    assert_not_measured(&report["candidates"][0], "wrong-result", "with inputs that vary the output");
}

#[test]
fn neither_huge_neighbours_nor_a_pointer_to_bytes_hides_a_variant_that_skips_work() {
    for (code, arguments) in [
        (
            "kernel void k(global float *a, global float *out) { int i = get_global_id(0); float least = FLT_MAX;
                if (i % 4 == 0) for (int j = 0; j < COUNT; j++) least = fmin(least, fabs(a[j] - a[i] / 2));
                out[i] = least; }",
            A_AND_OUT,
        ),
        (
            "kernel void k(global const char *a, global void *out) { float sum = 0;
                for (int j = 0; j < COUNT; j++) sum += ((global const float *)a)[j * 64 + get_global_id(0)];
                ((global float *)out)[get_global_id(0)] = sum; }",
            "--global 64 --arg a=random:16k --arg out=out:256",
        ),
    ] {
        let flags = format!("{arguments} --param COUNT=64,32 --json");
        let report = Project::new(code).tune_with(&["param"], pocl(), &flags).exits(0).json();
        assert_not_measured(&report["candidates"][0], "wrong-result", "its output differs");
        assert!(report["arguments"].as_array().unwrap().iter().all(|each| each["scalar"] == "float"));
    }
}

#[test]
fn a_launch_too_near_the_watchdog_is_not_tuned_on_a_gpu() {
    let (project, driver) = (Project::new(SCALE), Simulated::new(&["gpu", LONG_LAUNCHES]));
    let ran =
        project.tune_on(driver.binary(), &format!("{A_AND_OUT} --arg factor=2 --watchdog 0.001")).exits(2);
    assert_has(&ran.stderr, "could run into the display's watchdog");
}

#[test]
fn a_float_add_by_compare_and_swap_is_no_race_and_hides_none() {
    let tune = |more: &str, exit_code| {
        let project = Project::new(format!(
            "kernel void k(global float *a, global float *out) {{
                 union {{ uint bits; float value; }} old, sum;
                 do {{ old.value = out[0]; sum.value = old.value + a[get_global_id(0)]; }}
                 while (atomic_cmpxchg((volatile global uint *)out, old.bits, sum.bits) != old.bits);
                 {more}
             }}"
        ));
        let mut command = project.tune_with(
            &["restrict"],
            pocl(),
            "--global 64 --local 64 --arg a=random:256 --arg out=zero:8 --json",
        );
        command.env("PATH", std::env::var_os("PATH").unwrap()).exits(exit_code).json()
    };
    let report = tune("", 0);
    assert_eq!((&report["race"], &report["oclgrind"]["coverage"]), (&Value::Null, &json!("all of it")));
    assert_measured(&report["candidates"][0]);
    assert_says(&tune("if (out[0] < 0) out[1] = 1;", 1), "race", "data race");
    // The compiler has every work-item load `last`.
    let moved = "local float last; if (get_local_id(0) == 0) last = a[0]; barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) < a[1] * 0 + 1) last += a[2];
        if (get_local_id(0) == 0 && last != 0) out[1] = last;";
    assert_eq!(tune(moved, 0)["race"], Value::Null);
}

#[test]
fn a_winner_is_checked_at_another_size_and_offset_and_built_with_its_conditions_flipped() {
    let tune = |statements: &str, exit_code| {
        let project = Project::new(format!("{DECLARED} OVERLOADED int only_global(global const float *p) {{ return 0; }} OVERLOADED int only_global(local float *p) {{ return 0; }}
            kernel void k(global const float *a, global float *out) {{\n{statements}\n}}"));
        let driver = Simulated::new(&[LONG_LAUNCHES, "cost=0.5 if k(constant float *a"]);
        project.tune_on(driver.binary(), &format!("{A_AND_OUT} --json")).exits(exit_code).json()
    };
    let sound = tune("out[get_global_id(0)] = *a;\n#ifdef MORE\nout[get_global_id(0)] += a[1];\n#endif", 0);
    snapshot(sound["notes"].as_array().unwrap().iter().filter(|note| note.to_string().contains("#if")));
    let report = tune("out[get_global_id(0)] = *a + is_constant(a) * get_global_offset(0);", 1);
    assert_not_measured(candidate(&report, "a", "constant"), "wrong-result", "with a problem of 25");
    let more = "#ifdef MORE\nout[get_global_id(0)] = only_global(a);\n#endif";
    let report = tune(&format!("out[get_global_id(0)] = *a;\n{more}"), 0);
    assert_not_measured(candidate(&report, "a", "constant"), "build-failed", "with `defined MORE` flipped");
}
