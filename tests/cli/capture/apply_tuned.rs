//! From `capture --tune` to `apply`, on real programs. The search runs in scripted time, so its winners are certain.

use super::apply::{edit_plan, edit_sources};
use super::*;
use crate::simulated::Simulated;
use rustix::process::{Pid, Signal, kill_process_group};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

/// In scripted time a launch is the shorter for having fewer work-items, and the `rules` favour other changes. The
/// program itself gets the real driver.
pub fn capture_and_tune(
    folder: &Folder,
    flags: &str,
    rewrites: &[&str],
    rules: &[&str],
    program: &[&str],
) -> Ran {
    let driver = Simulated::new(&[&["cost=20"], rules].concat());
    capturing_and_tuning(folder, &driver, flags, rewrites, program).exits(0)
}

fn capturing_and_tuning(
    folder: &Folder,
    driver: &Simulated,
    flags: &str,
    rewrites: &[&str],
    program: &[&str],
) -> Command {
    let mut command = driver.binary();
    command
        .current_dir(&folder.0)
        .env("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd")
        .env("PATH", &*ONLY_A_LINKER);
    command.args(["capture", "--tune"]).args(flags.split_whitespace()).args(skipping_all_but(rewrites));
    let only_the_recorder = r#"PATH=$1 LD_PRELOAD=${LD_PRELOAD##*:}; shift; exec "$@""#;
    command.args(["--", "/bin/sh", "-c", only_the_recorder, "sh", &std::env::var("PATH").unwrap()]);
    command.args(program);
    command
}

#[test]
fn new_sizes_and_arguments_and_promises_follow_each_launch_without_the_captured_data() {
    let folder = Folder::new();
    let rewrites = ["restrict", "swap-dimensions", "table-argument"];
    let rules =
        ["cost=0.5 if *restrict to", "cost=0.5 if get_global_id(1) * width", "cost=0.5 if RAMP_buffer"];
    let ran = capture_and_tune(&folder, "--profile", &rewrites, &rules, &[PYTHON, PROGRAM, "shade"]);
    assert_has(&ran.stderr, "8.00x faster by a patch");
    let command = ran.stderr.lines().find(|line| line.starts_with("  clmembench")).unwrap();
    assert!(
        command.starts_with("  clmembench apply capture -- /bin/sh -c '") && command.ends_with(" shade"),
        "{command}"
    );

    fs::remove_dir_all(folder.path("capture/shade")).unwrap();
    let (_, report) = folder.applied("--check", &[PYTHON, PROGRAM, "shade", "smaller", "header", "in-place"]);
    let reasons = ["1: other-build", "1: shared"];
    assert_eq!(fates(&report), (2, reasons.map(String::from).into()));
    folder.python("", "steps 1").exits(0);
    assert_eq!(
        fates(&folder.applied("", &[PYTHON, PROGRAM, "shade"]).1),
        (1, Vec::new()),
        "a later capture keeps the plan"
    );
}

#[test]
fn a_local_argument_grows_in_a_linked_kernel_and_overlapping_buffers_are_checked_as_one() {
    let folder = Folder::new();
    let program = [PYTHON, PROGRAM, "mirror"];
    let ran = capture_and_tune(&folder, "", &["pad-argument"], &["cost=0.5 if / 32"], &program);
    assert_has(&ran.stderr, "clmembench apply capture --");
    assert_has(
        &fs::read_to_string(folder.path("capture/apply.json")).unwrap(),
        r#""argument": 2, "bytes": 4224"#,
    );
    let (_, report) = folder.applied("--check", &[PYTHON, PROGRAM, "mirror", "8192", "4096"]);
    assert_eq!(fates(&report), (2, vec!["1: other-size".into()]));
}

#[test]
fn a_launch_on_which_the_winner_is_slower_is_left_alone() {
    let folder = Folder::new();
    let program = [PYTHON, PROGRAM, "two_sizes"];
    // Rounding up costs the short launch more than coarsening gains.
    capture_and_tune(&folder, "", &["coarsen"], &["cost=3.5 if part < 4", "cost=14 if part < 16"], &program);
    assert_has(&folder.read("capture/axpy/index.html"), "It is slower on axpy-2 (1.08x)");
    let reason = "1: other-range";
    assert_eq!(fates(&folder.applied("", &program).1), (500, vec![reason.into()]));
}

#[test]
fn ffmpeg_writes_the_same_frames_from_coarsened_launches_on_images() {
    let folder = Folder::new();
    let words: Vec<&str> = FFMPEG.split_whitespace().collect();
    let ran = capture_and_tune(&folder, "--kernel avgblur_vert", &["coarsen"], &[], &words);
    assert_has(&ran.stderr, "clmembench apply capture --");
    for flags in ["", "--check"] {
        let (printed, report) = folder.applied(flags, &words);
        assert_has(&printed, "0, 2, 2, 1, 12288, 0x");
        assert_eq!(fates(&report), (3, vec!["3: not-tuned".into()]));
    }
}

#[test]
fn the_texels_that_a_wrong_kernel_writes_never_reach_the_program() {
    let folder = Folder::new();
    let program = [PYTHON, PROGRAM, "stripes"];
    capture_and_tune(&folder, "", &["coarsen"], &[], &program);
    // It then writes the rows that the original leaves alone.
    edit_plan(&folder, |kernel| edit_sources(kernel, "% 2 == 0", "% 2 == 1"));
    let (_, report) = folder.applied("--check", &program);
    assert_eq!(fates(&report), (1, Vec::new()));
    assert_eq!(report["kernels"][0]["difference"], "to[0] is 0.0 and not 1.0");
}

#[test]
fn a_winner_that_apply_can_use_goes_before_a_faster_one_with_a_new_layout() {
    let folder = Folder::new();
    let program = [PYTHON, PROGRAM, "row_sums"];
    let rules = ["cost=1000 if void row_sums", "cost=0.001 if rows_rows", "cost=0.01 if sum_parts"];
    capture_and_tune(&folder, "", &["group-rows", "transpose"], &rules, &program);
    let page = folder.read("capture/row_sums/index.html");
    assert_has(&page, "give each row a work-group");
    assert_has(&page, "Another variant gained");
    assert_eq!(fates(&folder.applied("--check", &program).1), (1, Vec::new()));
}

#[test]
fn both_the_best_exact_winner_and_one_that_reorders_sums_are_kept_and_rounding_is_no_difference() {
    let folder = Folder::new();
    let program = [PYTHON, PROGRAM, "differences"];
    let rules = ["cost=1000 if void differences", "cost=0.001 if sum_parts", "cost=0.5 if pragma unroll 4"];
    let ran = capture_and_tune(&folder, "", &["group-rows", "unroll"], &rules, &program);
    assert_has(&ran.stderr, "clmembench apply capture --");
    assert_has(&ran.stderr, "clmembench apply --reorder-sums capture --");
    assert!(folder.path("capture/differences/exact/drop-in.patch").is_file());
    assert_eq!(folder.applied("", &program).1["replaced"], 2);
    let mut command = folder.command(BINARY);
    let ran = command.args(["apply", "--reorder-sums", "--json", "capture", "--"]).args(program).exits(0);
    assert_eq!(ran.json()["replaced"], 2, "{}", ran.stderr);
    let exact = fs::read_to_string(folder.path("alone")).unwrap();
    assert!(!ran.stderr.contains(exact.trim()), "the sums have to have been reordered");
}

#[test]
fn a_kernel_keeps_its_winner_until_there_is_a_new_result_for_it_and_no_file_has_the_arguments() {
    let folder = Folder::new();
    let plan = || fs::read_to_string(folder.path("capture/apply.json")).unwrap();
    let has = |name: &str| plan().contains(&format!("\"name\": \"{name}\""));
    let row_sums = ["env", "PASSWORD=hunter2", PYTHON, PROGRAM, "row_sums"];
    let rules = ["cost=1000 if void row_sums", "cost=0.5 if pragma unroll 4"];
    assert_has(&capture_and_tune(&folder, "", &["unroll"], &rules, &row_sums).stderr, "hunter2");
    let has_secret = |file: &PathBuf| String::from_utf8_lossy(&fs::read(file).unwrap()).contains("hunter2");
    assert_eq!(base::folder::files_under(&folder.path("capture")).into_iter().find(has_secret), None);
    let first = plan();
    capture_and_tune(&folder, "--budget 0.001 --out hurried", &[], &rules, &row_sums);
    assert_has(
        &folder.command(BINARY).args(["apply", "hurried", "--"]).args(row_sums).exits(0).stderr,
        "found nothing",
    );
    let driver = Simulated::new(&[]);
    assert_eq!(
        capturing_and_tuning(&folder, &driver, "--device mistyped", &[], &row_sums).exits(2).stdout,
        ""
    );
    capture_and_tune(&folder, "--budget 0.001", &["unroll"], &rules, &row_sums);
    assert_eq!(plan(), first);

    // A build hangs until the deadline, which leaves time to interrupt.
    let driver = Simulated::new(&["cost=20", rules[0], "build=hang if pragma unroll"]);
    let mut command = capturing_and_tuning(&folder, &driver, "--timeout 5", &["unroll"], &row_sums);
    let mut child = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(progress.any(|line| line.unwrap().starts_with("Tuning")));
    kill_process_group(Pid::from_child(&child), Signal::INT).unwrap();
    progress.for_each(drop);
    assert_eq!((child.wait().unwrap().code(), plan()), (Some(130), first));

    capture_and_tune(&folder, "", &["coarsen"], &[], &[PYTHON, PROGRAM, "stripes"]);
    assert!(has("row_sums") && has("stripes"));
    capture_and_tune(&folder, "", &[], &[], &row_sums);
    assert!(!has("row_sums") && has("stripes"));
}

#[test]
fn more_groups_need_no_patch_and_hold_in_place_and_at_other_lengths() {
    let folder = Folder::new();
    let driver = Simulated::new(&["shared-work=10000000 if void strides"]);
    let program = [PYTHON, PROGRAM, "strides", "20000"];
    let ran = capturing_and_tuning(&folder, &driver, "", &["more-groups"], &program).exits(0);
    assert_has(&ran.stderr, "faster with no patch");
    let (_, report) = folder.applied("", &[PYTHON, PROGRAM, "strides", "20000", "20000", "20000", "77", "0"]);
    assert_eq!((fates(&report), &report["replaced"]), ((5, Vec::new()), &1.into()));
}

#[test]
fn a_kernel_that_may_print_is_not_replaced() {
    let folder = Folder::new();
    let rules = ["cost=1000 if void reports", "cost=0.5 if pragma unroll 4"];
    capture_and_tune(&folder, "", &["unroll"], &rules, &[PYTHON, PROGRAM, "reports", "prints", "0"]);
    assert!(folder.path("capture/reports/drop-in.patch").is_file());
    let (_, report) = folder.applied("", &[PYTHON, PROGRAM, "reports", "prints", "1"]);
    assert_eq!(fates(&report), (0, vec!["1: not-tuned".into()]));
}

#[test]
fn a_change_that_is_left_to_the_reader_is_worth_what_its_best_winner_saves() {
    let folder = Folder::new();
    let rules = ["cost=1000 if void reports", "cost=0.5 if pragma unroll 4", "cost=0.5 if GAINS_buffer"];
    let program = [PYTHON, PROGRAM, "reports", "prints", "0"];
    let ran = capture_and_tune(&folder, "--json", &["unroll", "table-argument"], &rules, &program);
    let report = ran.json();
    let tuned = &report["kernels"][0]["tuned"];
    let [drop_in, best] = ["speedup", "speedup_with_host_changes"].map(|name| tuned[name].as_f64().unwrap());
    assert!(best > 1.5 * drop_in, "{tuned}");
    let saving = base::units::duration(report["total_ns"].as_f64().unwrap() * (1.0 - 1.0 / best));
    assert_has(&ran.stderr.replace('\n', " "), &format!("to save about {saving}. `apply` cannot do that"));
}

/// Other processors may forbid a program to read their cycle counter.
#[cfg(target_arch = "x86_64")]
#[test]
fn a_winner_is_not_blamed_where_the_originals_own_output_varies() {
    let folder = Folder::new();
    let rules = ["cost=1000 if void reports", "cost=0.5 if pragma unroll 4"];
    capture_and_tune(&folder, "", &["unroll"], &rules, &[PYTHON, PROGRAM, "reports", "stamps", "0"]);
    let (_, report) = folder.applied("", &[PYTHON, PROGRAM, "reports", "stamps", "1"]);
    assert_eq!(fates(&report), (0, vec!["1: varies".into()]));
    assert_eq!(report["kernels"][0]["difference"], Value::Null);
    let (_, report) = folder.applied("", &[PYTHON, PROGRAM, "reports", "stamps", "1", "0", "0", "0"]);
    assert_eq!(fates(&report), (0, vec!["4: varies".into()]));
    let mut late = folder.command(BINARY);
    late.args(["apply", "capture", "--", PYTHON, PROGRAM, "reports", "stamps"])
        .args(["0"; 5])
        .args(["1"; 300]);
    let ran = late.exits(1);
    assert_has(&ran.stderr, "we cannot tell whether the tuned one is right");
    assert_has(&ran.stderr, "so the program's results may be wrong");
}

#[test]
fn tinygrad_gets_the_same_results_from_the_binaries_in_its_cache() {
    let folder = Folder::new();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/tinygrad_layers.py");
    let cache = format!("CACHEDB={}", folder.path("cache.db").display());
    let program = |file| ["env", &cache, PYTHON, example, "--side", "32", "--rounds", "1", "--save", file];
    capture_and_tune(
        &folder,
        "",
        &["restrict"],
        &["cost=0.5 if *restrict", "cost=0.5 if * restrict"],
        &program("captured.npy"),
    );
    let mut command = folder.command(BINARY);
    let report =
        command.args(["apply", "--json", "capture", "--"]).args(program("applied.npy")).exits(0).json();
    // The shorter kernel is tuned only if it takes a large enough share of the time.
    assert!([4, 8].contains(&fates(&report).0), "{report:#}");
    assert!(fs::read(folder.path("captured.npy")).unwrap() == fs::read(folder.path("applied.npy")).unwrap());
}
