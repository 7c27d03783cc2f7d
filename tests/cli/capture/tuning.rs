//! Tuning what was captured.

use super::*;
use serde_json::json;

#[test]
fn a_pyopencl_program_is_tuned_and_the_winner_checked_on_its_other_launch() {
    let folder = Folder::new();
    let flags = format!("--tune --json {}", skipping_all_but(&["specialize"]).join(" "));
    let ran = folder.python(&flags, "slow").env("PATH", &*ONLY_A_LINKER).exits(0);
    let report = ran.json();
    let tuned = &report["kernels"][0]["tuned"];
    assert_eq!(tuned["patch"], "capture/digits/drop-in.patch", "{report:#}");
    let searched: Value = serde_json::from_str(&folder.read("capture/digits/tune.json")).unwrap();
    let winner = &searched["candidates"][searched["recommended"].as_u64().unwrap() as usize];
    let speedup = winner["speedup_over_all_launches"].as_f64().unwrap();
    let saved = report["total_ns"].as_f64().unwrap() * (1.0 - 1.0 / speedup);
    assert!((report["saved_ns"].as_f64().unwrap() - saved).abs() < 2.0);
    assert_has(&ran.stderr, "Run the program under `apply` to save");
    assert_has(
        &fs::read_to_string(folder.path("capture/digits/tune.json")).unwrap(),
        "1 of the 1 other captured launches",
    );
    let again = folder.python("", "slow").exits(0);
    assert_has(
        &again.stderr,
        "This replaces 1 folder of the last capture. Kept as they were, for a patch or an edit in them: capture/digits.",
    );
    fs::copy(folder.path("capture/digits/kernel.cl"), folder.path("mine.cl")).unwrap();
    folder.command("patch").args(["mine.cl", "-i", "capture/digits/drop-in.patch"]).exits(0);
    assert_has(&fs::read_to_string(folder.path("mine.cl")).unwrap(), "unit == 1");
    folder.command("patch").args(["-p1", "-i", "capture/digits/drop-in.patch"]).exits(0);
    assert_has(&fs::read_to_string(folder.path("capture/digits/kernel.cl")).unwrap(), "unit == 1");
}

#[test]
fn ffmpegs_filters_are_captured_and_tuned_and_its_output_is_the_same() {
    let folder = Folder::new();
    let words: Vec<&str> = FFMPEG.split_whitespace().collect();
    let alone = folder.command(words[0]).args(&words[1..]).exits(0);
    let ran = folder
        .capture(
            &format!(
                "--profile --like intel --tune --kernel avgblur_vert {}",
                skipping_all_but(&["specialize"]).join(" ")
            ),
            &words,
        )
        .exits(0);
    assert_eq!(ran.stdout, alone.stdout);
    assert_has(&ran.stderr, "launches of 2 kernels");
    assert_has(&folder.read("capture/avgblur_vert/index.html"), "for intel as it is documented");
    let profile: Value =
        serde_json::from_slice(&fs::read(folder.path("capture/avgblur_vert/profile/profile.json")).unwrap())
            .unwrap();
    assert_eq!((&profile["accesses"][0]["space"], &profile["not_covered"]), (&json!("image"), &json!([])));
    let report: Value =
        serde_json::from_slice(&fs::read(folder.path("capture/avgblur_vert/tune.json")).unwrap()).unwrap();
    assert_eq!(
        (&report["replay_matches"], &report["candidates"][0]["status"]),
        (&json!(true), &json!("measured"))
    );
}

#[test]
fn only_what_held_in_every_launch_is_relied_on() {
    let folder = Folder::new();
    let entries = folder.kernels("", "repeats");
    assert_eq!(counts(&entries), [1, 1, 20]);
    let most = entries.iter().find(|entry| entry["launches"] == 20).unwrap();
    assert_eq!(holds(&folder.launch_file(most)), ["@0-x.bin", "@1-y.bin", "0.5", "4000", "3"]);
    let report = folder.tune(most["file"].as_str().unwrap(), &["specialize", "restrict"]).exits(0).json();
    let varied: Vec<&Value> =
        report["candidates"].as_array().unwrap().iter().map(|each| &each["argument"]).collect();
    assert_eq!(varied, ["taps"]);
    snapshot(report["not_tried"].as_array().unwrap().iter().filter(|each| each["reason_code"] != "left-out"));
}

#[test]
fn kernels_that_fail_alike_share_one_warning_and_are_not_said_to_have_no_faster_form() {
    let folder = Folder::new();
    let with_a_driver = "OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd";
    let mut command =
        folder.capture("--profile --tune", &["env", with_a_driver, PYTHON, PROGRAM, "many_kernels"]);
    let told = command.env("OCL_ICD_VENDORS", "none.icd").exits(0).stderr.replace('\n', " ");
    assert_has(&told, "No kernel could be tuned.");
    assert_has(&told, "more could not be profiled or tuned: the OpenCL loader found no platform");
    assert_eq!(told.matches("found no platform").count(), 1, "{told}");
}

/// A copy of the released format's fixture.
fn fixture() -> Folder {
    let folder = Folder::new();
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/launch-1");
    Command::new("cp").arg("-R").arg(stored).arg(folder.path("launch")).exits(0);
    folder
}

#[test]
fn a_launch_file_of_format_1_opens_and_flags_override_it() {
    let folder = fixture();
    folder.assert_replays(&json!({"file": "launch/launch.json"}));
    let report = folder.tune("launch", &[]).args(["--global", "64", "-D", "BIAS=4"]).exits(0).json();
    assert_eq!((&report["global"], &report["replay_matches"]), (&json!([64]), &Value::Null));
}

#[test]
fn a_replay_with_another_output_is_called_incomplete_and_a_cut_file_is_named() {
    let folder = Folder::new();
    folder.kernels("", "steps 1");
    let after = folder.path("capture/axpy/1-y.after.bin");
    fs::write(&after, [0; 256]).unwrap();
    let report = folder.tune("capture/axpy", &["specialize"]).exits(1).json();
    assert_has(report["answer"].as_str().unwrap(), "The capture is incomplete");
    assert_eq!((&report["replay_matches"], &report["recommended"]), (&json!(false), &Value::Null));
    fs::write(&after, [0; 100]).unwrap();
    snapshot([folder.tune("capture/axpy", &[]).fails(2)]);
}

#[test]
fn tune_saves_its_flags_as_a_launch_file_that_needs_nothing_else() {
    let folder = Folder::new();
    fs::create_dir_all(folder.path("src/inc")).unwrap();
    let kernel = "#include <gain.h>\n__kernel void scale(__global const float *a, __global float *out, int n) { out[get_global_id(0)] = GAIN * a[n] + STEP; }";
    for (name, text) in [("k.cl", kernel), ("inc/gain.h", "#define GAIN BASE"), ("a.csv", "1,2,3")] {
        fs::write(folder.path("src").join(name), text).unwrap();
    }
    let flags = "--global 32*STEP --param STEP=2,4 -D BASE=3 -I src/inc --arg a=@src/a.csv --arg out=out:1K --arg n=2 --out saved";
    let first = folder.tune("src/k.cl", &[]).args(flags.split(' ')).exits(0).json();
    fs::remove_dir_all(folder.path("src")).unwrap();
    fs::rename(folder.path("saved"), folder.path("moved")).unwrap();
    let written = fs::read(folder.path("moved/launch.json")).unwrap();
    let again = folder.tune("moved/launch.json", &[]).args(["--out", "moved"]).exits(0).json();
    assert_eq!(
        (&again["global"], &again["arguments"][0]["holds"]),
        (&first["global"], &json!("12 B from a file"))
    );
    assert_eq!(fs::read(folder.path("moved/launch.json")).unwrap(), written);
}
