//! `apply`, with the fixture of the current format. That has two replacements for `advance`: one with other sizes and a guard,
//! and a drop-in.

use super::*;
use serde_json::json;
use std::sync::LazyLock;

const FIXTURE: &str = include_str!("../../fixtures/apply-2/apply.json");
const FIXTURE_OF_FORMAT_1: &str = include_str!("../../fixtures/apply-1/apply.json");

/// A folder with the fixture, as if it had been tuned on this machine, and then edited.
fn planned(edit: impl FnOnce(&mut Value)) -> Folder {
    static DEVICE: LazyLock<Value> =
        LazyLock::new(|| pocl().args(["devices", "--json"]).exits(0).json()[0].clone());
    let folder = Folder::new();
    fs::create_dir(folder.path("capture")).unwrap();
    fs::write(folder.path("capture/apply.json"), FIXTURE).unwrap();
    edit_plan(&folder, |kernel| {
        kernel["device"] = DEVICE["name"].clone();
        kernel["driver"] = DEVICE["driver_version"].clone();
        kernel["is_worth_timing"] = json!(true);
        edit(kernel);
    });
    folder
}

/// Edits the first kernel, and mends the checksum.
pub fn edit_plan(folder: &Folder, edit: impl FnOnce(&mut Value)) {
    let path = folder.path("capture/apply.json");
    let mut file: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    edit(&mut file["kernels"][0]);
    let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    file["checksum"] =
        json!(format!("{:016x}", file["kernels"].to_string().bytes().fold(0xcbf2_9ce4_8422_2325, fnv)));
    fs::write(path, file.to_string()).unwrap();
}

pub fn edit_sources(kernel: &mut Value, from: &str, to: &str) {
    for replacement in kernel["replacements"].as_array_mut().unwrap() {
        let source = replacement["source"].as_str().unwrap();
        assert!(source.contains(from));
        replacement["source"] = json!(source.replace(from, to));
    }
}

fn apply(folder: &Folder, words: &str) -> Command {
    let mut command = folder.command(BINARY);
    command.arg("apply").args(words.split(' '));
    command
}

#[test]
fn a_launch_is_replaced_at_any_size_but_only_from_the_same_source_and_options() {
    let folder = planned(|_| {});
    let program = folder.compile("tuned", &[]);
    let cases = [&program, "as_tuned", "other_sizes_values_and_buffers", "other_builds", "from_its_binary"];
    for (flags, replaced) in [("", 2), ("--check", 0)] {
        let (_, report) = folder.applied(flags, &cases);
        assert_eq!(fates(&report), (3 + 11 + 1, vec!["1: other-build".into(); 2]));
        assert_eq!(report["replaced"], replaced, "each new size and value is checked first");
    }
    let (_, report) = folder.applied("", &[&program, "many_rounds"]);
    let ns = |name: &str| report[name].as_u64().unwrap();
    let fixture: Value = serde_json::from_str(FIXTURE).unwrap();
    assert_eq!([ns("checked"), ns("replaced")], [4 + 1, 36 + 4]);
    assert_eq!(ns("captured_ns"), 36 * fixture["kernels"][0]["captured"][0]["ns"].as_u64().unwrap());
    assert!(0 < ns("compared_ns") && ns("compared_ns") < ns("replaced_ns"), "{report:#}");
    let ran = apply(&folder, "capture -- ./tuned as_tuned other_builds").exits(0);
    assert_has(&ran.stderr, "Replaced 1 of 5 launches, and checked 2. The replaced one took");
    assert_has(&ran.stderr, "2 launches of advance: its source, headers or options are not");
}

#[test]
fn times_of_queues_that_run_side_by_side_are_not_called_a_gain() {
    let folder = planned(|_| {});
    folder.compile("tuned", &[]);
    for (case, is_doubted) in [("queues_in_turn", false), ("queues_side_by_side", true)] {
        let applied = apply(&folder, "capture -- ./tuned").arg(case).exits(0).stderr;
        assert_has(&applied, "Replaced 4 of 6 launches");
        assert_eq!(applied.contains("not comparable"), is_doubted, "{applied}");
        for said in [applied, folder.capture("--out other", &["./tuned", case]).exits(0).stderr] {
            assert_eq!(said.contains("several queues at once"), is_doubted, "{said}");
        }
    }
}

#[test]
fn the_programs_errors_queries_and_threads_are_as_before() {
    let folder = planned(|_| {});
    let program = folder.compile("tuned", &[]);
    let (printed, report) = folder.applied(
        "",
        &[&program, "makes_mistakes", "asks_about_its_objects", "shares_a_kernel_among_threads"],
    );
    assert_has(&printed, "no arguments -52 no such argument -49 large group -54");
    assert_has(&printed, "own 1, 2 arguments, 1 references");
    assert_eq!(fates(&report), (601, vec!["1: task".into()]));
}

#[test]
fn a_kernel_with_exec_info_or_a_launch_in_a_destructor_is_left_alone() {
    let folder = planned(|_| {});
    let program = folder.compile("tuned", &[]);
    for (case, reason) in
        [("has_exec_info", "1: exec-info"), ("launches_from_a_buffers_destructor", "1: may-not-wait")]
    {
        let (_, report) = folder.applied("", &[&program, case]);
        assert_eq!(fates(&report), (0, vec![reason.into()]));
    }
}

#[test]
fn events_callbacks_and_forks_work_and_a_released_context_goes() {
    let folder = planned(|_| {});
    let program = folder.compile("calls", &[]);
    let cases = [
        &program,
        "frees_host_memory",
        "fails_an_event",
        "is_refused_a_launch",
        "asks_about_its_event",
        "gives_bad_options",
        "reuses_handles_in_a_callback",
        "is_refused_a_build",
        "forks_beside_a_busy_thread",
        "leaves_an_event_unset",
    ];
    let (_, report) = folder.applied("", &cases);
    assert_eq!(
        fates(&report),
        (2, ["2: not-repaid", "32: not-tuned", "3: may-not-wait"].map(String::from).into())
    );
    for flags in ["", "--check"] {
        let (printed, report) = folder.applied(flags, &[&program, "releases_everything"]);
        assert_eq!((&*printed, fates(&report).0), ("the context is gone\n", 4));
    }
}

/// `CAPTURE_SEEDS` sets how many are run.
#[test]
fn random_sequences_of_calls_give_the_same_output() {
    let folder = planned(|_| {});
    let program = folder.compile("sequences", &[]);
    for seed in 0..std::env::var("CAPTURE_SEEDS").map_or(6, |count| count.parse().unwrap()) {
        for flags in ["", "--check"] {
            let (printed, report) = folder.applied(flags, &[&program, &seed.to_string()]);
            let launches: u64 = printed.lines().last().unwrap().parse().unwrap();
            let (fitting, reasons) = fates(&report);
            assert_eq!(report["passed_through"], launches - fitting, "{seed}");
            let is_expected =
                |reason: &String| reason.ends_with(": may-not-wait") || reason.ends_with(": unchecked");
            assert!(fitting > 0 && reasons.iter().all(is_expected), "{seed}: {reasons:?}");
        }
    }
}

#[test]
fn another_device_or_driver_or_a_kernel_that_does_not_build_is_left_alone() {
    for (folder, reason) in [
        (planned(|kernel| kernel["device"] = json!("another")), "3: other-device"),
        (planned(|kernel| kernel["driver"] = json!("0.1")), "3: other-device"),
        (planned(|kernel| edit_sources(kernel, "3 *", "3 * nothing *")), "3: not-built"),
    ] {
        let program = folder.compile("tuned", &[]);
        let alone = folder.command(&program).arg("as_tuned").exits(0);
        let ran = apply(&folder, "--json capture -- ./tuned as_tuned").exits(0);
        assert_eq!(fates(&ran.json()), (0, vec![reason.into()]));
        assert!(ran.stderr.lines().any(|line| line == alone.stdout.trim()), "{}", ran.stderr);
    }
}

#[test]
fn a_wrong_kernel_is_found_before_it_replaces_a_launch_and_is_stopped_in_every_process() {
    let folder = planned(|kernel| edit_sources(kernel, "3 *", "4 *"));
    folder.compile("tuned", &[]);
    let (_, report) = folder.applied("", &["sh", "-c", "./tuned as_tuned && ./tuned as_tuned"]);
    assert_eq!((&report["replaced"], fates(&report)), (&json!(0), (1, vec!["5: differed".into()])));
    assert_eq!(report["kernels"][0]["difference"], "words[0] differs");
    snapshot([&report["notes"]]);
}

#[test]
fn a_difference_after_replaced_launches_is_a_failure_unless_every_launch_was_checked() {
    // It goes wrong only once the words have grown.
    let folder =
        planned(|kernel| edit_sources(kernel, "+ step", "+ step + (words[0] > 9999 && get_global_id(0))"));
    let program = folder.compile("tuned", &[]);
    let ran = apply(&folder, "--json capture -- ./tuned many_rounds").exits(1);
    assert!(ran.json()["replaced"].as_u64() > Some(0) && ran.json()["kernels"][0]["difference"].is_string());
    assert_has(&ran.stderr, "so the program's results may be wrong");
    assert!(folder.applied("--check", &[&program, "many_rounds"]).1["kernels"][0]["difference"].is_string());
}

#[test]
fn a_check_neither_undoes_nor_blames_the_stores_of_a_kernel_beside_it() {
    let folder = planned(|_| {});
    let program = folder.compile("tuned", &[]);
    let (_, report) = folder.applied("--check", &[&program, "beside_another_kernel"]);
    assert_eq!(fates(&report), (20, vec!["1: not-tuned".into()]));
}

#[test]
fn a_check_gives_up_if_a_callback_waits_for_the_launch_to_return() {
    let folder = planned(|_| {});
    let program = folder.compile("tuned", &[]);
    let (_, report) = folder.applied("", &[&program, "launches_under_a_lock_that_a_callback_takes"]);
    assert_eq!((&report["replaced"], &report["kernels"][0]["difference"]), (&json!(0), &Value::Null));
}

#[test]
fn a_nudge_moves_half_of_the_fractions_by_a_last_bit_or_two_and_nothing_else() {
    let kernel = concat!(env!("CARGO_MANIFEST_DIR"), "/crates/recorder/src/apply/nudge.cl");
    Folder::new().command(PYTHON).args([PROGRAM, "nudged", kernel]).exits(0);
}

#[test]
fn a_winner_that_reorders_sums_needs_its_flag() {
    let reorders = |replacement: &mut Value| replacement["reorders_sums"] = json!(true);
    let folder =
        planned(|kernel| kernel["replacements"].as_array_mut().unwrap().iter_mut().for_each(reorders));
    let program = [&*folder.compile("tuned", &[]), "as_tuned"];
    assert_eq!(fates(&folder.applied("", &program).1), (0, vec!["3: reorders-sums".into()]));
    assert_eq!(fates(&folder.applied("--reorder-sums", &program).1), (3, Vec::new()));
}

#[test]
fn a_plan_of_format_1_opens_and_replaces_nothing() {
    let folder = planned(|_| {});
    fs::write(folder.path("capture/apply.json"), FIXTURE_OF_FORMAT_1).unwrap();
    let (_, report) = folder.applied("", &[&folder.compile("tuned", &[]), "as_tuned"]);
    assert_eq!(fates(&report), (0, vec!["3: outdated".into()]));
    snapshot([&report["notes"]]);
}

#[test]
fn the_fixture_opens_as_it_is_and_a_damaged_folder_is_refused_before_the_program_starts() {
    let folder = planned(|_| {});
    let file = folder.path("capture/apply.json");
    let damaged = [
        FIXTURE[..FIXTURE.len() / 2].into(),
        String::new(),
        FIXTURE.replace("3 *", "4 *"),
        FIXTURE.replace("\"axes\"", "\"axis\""),
        FIXTURE.replace("\"format\": 2", "\"format\": 3"),
    ];
    let mut errors = Vec::from_iter(damaged.map(|text| {
        fs::write(&file, text).unwrap();
        apply(&folder, "capture -- touch started").fails(2)
    }));
    errors.push(folder.capture("--tune", &["touch", "started"]).fails(1));
    errors.push(apply(&folder, "elsewhere -- touch started").fails(2));
    snapshot(errors);
    assert!(!folder.path("started").exists() && !folder.path("elsewhere").exists());
    fs::write(&file, FIXTURE.replace('\n', "\r\n")).unwrap();
    let ran = apply(&folder, "capture -- sh -c").arg("echo said; exit 7").exits(7);
    assert_eq!(ran.stdout, "said\n");
    assert_has(&ran.stderr, "first see that it runs without `apply`");
    assert_has(&apply(&folder, "capture -- nothing-at-all").exits(127).stderr, "cannot run");
    assert_eq!(fs::read_dir(folder.path("capture")).unwrap().count(), 1);
}
