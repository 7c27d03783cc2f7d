//! What is recorded, and that it replays.

use super::*;
use serde_json::json;

#[test]
fn every_kind_of_argument_replays_after_the_folder_has_moved() {
    let folder = Folder::new();
    let entries = folder.kernels("--out first", "kinds");
    let file = |name: &str| folder.launch_file(entries.iter().find(|entry| entry["name"] == name).unwrap());
    assert_eq!(
        holds(&file("resample")),
        [
            "image:16x8:rgba:float:@0-from.bin",
            "image:16x8:rgba:float:@1-to.bin",
            "sampler:repeat:linear:normalized"
        ]
    );
    let reverse = file("reverse");
    assert_eq!(holds(&reverse), ["@0-from.bin", "@1-to.bin", "local:64", "bytes:0000c03f07000000", "null"]);
    assert_eq!((&reverse["offset"], &reverse["arguments"][1]["bytes"]), (&json!([16]), &json!(1024)));
    assert_eq!(holds(&file("halves")), ["@0-whole.bin", "same:whole+1024"]);
    for name in ["resample", "reverse", "halves"] {
        fs::rename(folder.path("first").join(name), folder.path(name)).unwrap();
        folder.assert_replays(&json!({"file": name}));
    }
}

#[test]
fn threads_queues_and_children_share_their_counts_and_a_launch_may_wait_for_the_host() {
    let folder = Folder::new();
    let entries = folder.kernels("", "crowd");
    assert_eq!(counts(&entries), [1, 41]);
    entries.iter().for_each(|entry| folder.assert_replays(entry));
}

#[test]
fn a_value_that_changes_in_every_launch_is_recorded_only_so_often() {
    let folder = Folder::new();
    let entries = folder.kernels("", "steps 100");
    assert_eq!(counts(&entries).iter().sum::<u64>(), 100);
    let (recorded, others): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry["file"].is_string());
    assert_eq!(recorded.len(), 8);
    assert!(others.iter().all(|entry| entry["reason_code"] == "enough"));
    // `taps` changed only in the last launch, which was not recorded.
    assert_eq!(folder.launch_file(recorded[0])["capture"]["varying"], json!(["a", "taps"]));
}

#[test]
fn a_binary_shows_its_source_once_the_program_was_seen_to_cache_it() {
    let folder = Folder::new();
    folder.kernels("", "binary cached");
    folder.assert_replays(&folder.kernels("", "binary cached")[0]);
    assert!(!folder.path("capture/axpy-2").exists());
    assert_eq!(outcomes(&folder.kernels("--out other", "binary cached")), ["axpy: binary"]);
}

#[test]
fn linked_units_replay_and_shared_virtual_memory_is_listed_with_the_reason() {
    let folder = Folder::new();
    let entries = folder.kernels("", "unusual");
    let entry = |name: &str| entries.iter().find(|entry| entry["name"] == name).unwrap();
    assert_eq!(entry("axpy")["reason_code"], "shared-virtual-memory");
    assert!(entry("axpy")["total_ns"].as_u64().unwrap() > 0);
    folder.assert_replays(entry("linked"));
}

#[test]
fn a_program_that_opens_the_loader_itself_is_seen_and_only_named_kernels_are_recorded() {
    let folder = Folder::new();
    fs::write(folder.path("k.cl"), "__kernel void fill(__global int *out) { out[get_global_id(0)] = 7; }")
        .unwrap();
    let mut command = folder.capture("--json --kernel fill,absent", &[BINARY, "tune", "k.cl", "--global=64"]);
    let report = command
        .arg("--arg=out=out:256")
        .args(skipping_all_but(&[]))
        .env("PATH", &*ONLY_A_LINKER)
        .exits(0)
        .json();
    let (named, others): (Vec<_>, Vec<_>) =
        report["kernels"].as_array().unwrap().iter().partition(|entry| entry["name"] == "fill");
    assert_eq!(holds(&folder.launch_file(named[0])), ["@0-out.bin"]);
    assert!(!others.is_empty() && others.iter().all(|entry| entry["reason_code"] == "left-out"));
    assert_has(&report["notes"].to_string(), "No kernel called absent");
}

#[test]
fn a_hot_kernel_that_comes_late_takes_the_disk_from_cheap_ones() {
    let folder = Folder::new();
    let entries = folder.kernels("--max-disk 5MiB", "cheap_then_hot");
    let outcomes = outcomes(&entries);
    assert!(outcomes.contains(&"hot: recorded".into()), "{outcomes:?}");
    assert!(outcomes.iter().any(|outcome| outcome.ends_with("over-limit")), "{outcomes:?}");
}

#[test]
fn a_new_capture_keeps_a_launch_that_was_edited() {
    let folder = Folder::new();
    folder.kernels("", "steps 1");
    fs::write(folder.path("capture/axpy/kernel.cl"), "mine").unwrap();
    assert_eq!(folder.kernels("", "steps 1")[0]["file"], "capture/axpy-2/launch.json");
    assert_eq!(fs::read(folder.path("capture/axpy/kernel.cl")).unwrap(), b"mine");
}
