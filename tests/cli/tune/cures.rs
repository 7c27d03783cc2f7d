//! The rewrites that cure what `profile` finds, and the search that it leads.

use super::*;

const CURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cures");

/// The rows of `launches.tsv`: a name, the labels of its steps, its arguments and another launch.
fn launches() -> Vec<[String; 4]> {
    let table = fs::read_to_string(format!("{CURES}/launches.tsv")).unwrap();
    let row = |line: &str| Vec::from_iter(line.split('\t').map(String::from)).try_into().unwrap();
    table.lines().skip(1).map(row).collect()
}

/// A project with a launch's file as `k.cl`, and the launch's flags.
fn project_of(name: &str) -> (Project, String) {
    let [.., arguments, _] = launches().into_iter().find(|row| row[0] == name).unwrap();
    let (file, flags) = arguments.split_once(' ').unwrap();
    (Project::new(fs::read(format!("{CURES}/{file}")).unwrap()), format!("{flags} --json"))
}

/// The benchmark's own host applies each step with `patch`, and runs it as tuned and on the other launch.
fn assert_cures_keep_the_output(file: &str) {
    keep_to_one_core();
    let rows = Vec::from_iter(launches().into_iter().filter(|row| row[2].starts_with(file)));
    let ran = python("benches/tune.py")
        .arg(format!("{CURES}/launches.tsv"))
        .args(rows.iter().map(|row| &row[0]))
        .args(["--clmembench", BINARY, "--every-step", "--rounds", "0"])
        .exits(0);
    let trials = Vec::from_iter(ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    for [name, steps, ..] in &rows {
        for step in steps.split(',') {
            let own = trials.iter().filter(|trial| trial["name"] == *name && trial["steps"] == step);
            let found = Vec::from_iter(own.map(|trial| json!([trial["where"], trial["differing"]])));
            assert_eq!(
                found,
                [json!(["tuned", []]), json!(["elsewhere", []])],
                "{name}: {step}\n{}",
                ran.stdout
            );
        }
    }
}

#[test]
fn combined_atomics_keep_the_output() {
    assert_cures_keep_the_output("atomics.cl");
}

#[test]
fn cures_for_strides_keep_the_output() {
    assert_cures_keep_the_output("strided.cl");
}

#[test]
fn cures_for_banks_and_scratch_keep_the_output() {
    assert_cures_keep_the_output("local.cl");
}

#[test]
fn tiles_keep_the_output() {
    assert_cures_keep_the_output("repeated.cl");
}

#[test]
fn cures_for_amd_keep_the_output_and_remove_the_conflict() {
    assert_cures_keep_the_output("amd.cl");
    for (name, rewrite, problem) in
        [("one-address", "share-load", "one-address"), ("one-channel", "reorder-groups", "channel-conflict")]
    {
        let (project, flags) = project_of(name);
        let has_problem = || {
            let mut command = pocl();
            command.current_dir(&project.0).args(["profile", "k.cl", "--like", "amd-evergreen"]);
            let report = command.args(flags.split(' ')).exits(0).json();
            report["accesses"].as_array().unwrap().iter().any(|access| access["problem"] == problem)
        };
        assert!(has_problem(), "{name}");
        let plan = project.tune_with(&[rewrite], pocl(), &format!("{flags} --dry-run")).exits(0).json();
        project.write("k.cl", project.patched(plan["candidates"][0]["diff"].as_str().unwrap()));
        assert!(!has_problem(), "{name}");
    }
}

#[test]
fn the_cure_is_timed_first_and_other_steps_go_on_top_of_it_in_one_body() {
    let (project, flags) = project_of("histogram");
    let driver = Simulated::new(&[
        "cost=1000 if void histogram",
        "cost=0.2 if bins_local",
        "cost=0.5 if part < 4",
        "cost=0.5 if n == 1000",
    ]);
    let rewrites = ["combine-atomics", "share-load", "coarsen", "specialize", "unroll"];
    let report = project.tune_with(&rewrites, driver.binary(), &flags).exits(0).json();
    assert_eq!(report["candidates"][0]["rewrites"], json!(["combine-atomics"]));
    let winner = recommended(&report, "recommended_with_host_changes");
    assert_eq!(winner["rewrites"], json!(["coarsen", "combine-atomics", "specialize"]));
    let patched = project.patched(winner["diff"].as_str().unwrap());
    assert_eq!(patched.matches("levels[i] & 1").count(), 1, "{patched}");
    assert_eq!(patched.matches("always_inline").count(), 1, "{patched}");
    assert_says(winner, "conditions", "barriers inside an `if`");
}

#[test]
fn a_new_layout_comes_with_its_mapping_and_the_launches_that_repay_it() {
    let (project, flags) = project_of("move-bodies");
    let driver = Simulated::new(&[
        "cost=100 if void move_bodies",
        "cost=0.5 if BODIES_PLANE",
        "cost=990 if void to_planes",
    ]);
    let report = project.tune_with(&["planes"], driver.binary(), &flags).exits(0).json();
    let winner = recommended(&report, "recommended_with_host_changes");
    let layout = &winner["launch"]["layouts"][0];
    assert_eq!(
        [&layout["rows"], &layout["row_bytes"], &layout["written"]],
        [&json!(256), &json!(48), &json!(true)]
    );
    assert_eq!(layout["pieces"][2], json!({"offset": 8, "bytes": 4, "count": 3}));
    let saved_ns = report["original_ns"].as_f64().unwrap() - winner["ns"].as_f64().unwrap();
    let launches = winner["conversion_ns"].as_f64().unwrap() / saved_ns;
    assert!(
        launches > 10.0 && (winner["launches_to_repay"].as_f64().unwrap() / launches - 1.0).abs() < 0.1,
        "{winner:#}"
    );
    assert_says(winner, "conditions", "moves to byte F * 256 + r * S");
}

#[test]
fn a_much_shorter_patch_that_gains_nearly_as_much_is_recommended() {
    let (project, flags) = project_of("fir");
    let best = |further: &str| {
        let driver = Simulated::new(&["cost=1000 if void fir", "cost=0.25 if pragma unroll 4", further]);
        project.tune_with(&["unroll", "specialize"], driver.binary(), &flags).exits(0).json()
    };
    let report = best("cost=0.95 if count == 20");
    assert_eq!(recommended(&report, "recommended")["rewrites"], json!(["unroll"]));
    assert_says(
        &report,
        "notes",
        "where this one changes 1: unroll the loops 4 times; specialize on count = 20",
    );
    let report = best("cost=0.8 if count == 20");
    assert_eq!(recommended(&report, "recommended")["rewrites"], json!(["unroll", "specialize"]));
}

#[test]
fn a_costly_line_that_no_rewrite_cures_is_named_with_its_cure_by_hand() {
    let project = Project::new(
        "__kernel void k(__global const float *in, __global float *out) {
            float carried = 0;
            for (int c = 0; c < 256; c++)
                carried = carried / 2 + in[get_global_id(0) * 256 + c];
            out[get_global_id(0)] = carried;
        }",
    );
    let flags = "--global 8k --local 64 --arg in=random:8M --arg out=out:32k --json";
    let report = project.tune_with(&["group-rows", "tile", "combine-atomics"], pocl(), flags).exits(0).json();
    assert_says(&report, "answer", "line 4 reads `in` 1 KiB apart");
    assert_says(&report, "answer", "Give each row of `in` a work-group");
    assert_refused(&report, "carried-dependence");
    assert!(!report["answer"].to_string().contains(LEAVE_IT), "{report:#}");
}
