//! Launches that only some drivers take are replayed, or listed with the reason.

use super::*;

/// A program that is linked with `driver.c`.
fn with_more_features() -> (Folder, String) {
    let folder = Folder::new();
    let driver = folder.compile("driver", &["-shared", "-fPIC"]);
    let program = folder.compile("features", &[&driver]);
    (folder, program)
}

#[test]
fn launches_behind_a_user_event_are_recorded_without_a_wait() {
    let (folder, program) = with_more_features();
    let (printed, entries) = folder.compare(&[&program, "gated", "queue_from_an_extension"]);
    assert_has(&printed, "0 waits");
    assert_eq!(outcomes(&entries), ["advance: recorded"; 8]);
}

#[test]
fn unified_memory_empty_ranges_and_old_drivers_are_listed_with_the_reason() {
    let (folder, program) = with_more_features();
    let (_, entries) = folder.compare(&[&program, "unified_memory", "empty_ranges"]);
    let expected = ["advance: empty", "advance: recorded", "advance: unified-memory"];
    assert_eq!(outcomes(&entries), expected);
    assert_eq!(counts(&entries), [1, 2, 3]);
    let (_, entries) =
        folder.compare_with(&[&program, "plain"], |command| command.env("DEVICE_VERSION", "OpenCL 1.1 old"));
    assert_eq!(entries[0]["reason_code"], "old-driver");
}

#[test]
fn an_srgb_image_replays_and_a_padded_name_is_the_same_device() {
    fn padded(command: &mut Command) -> &mut Command {
        command.env("DEVICE_NAME", " Wide   CPU  @ 2 GHz ").env("OPENCL_DYLIB_PATH", "./driver")
    }
    let (folder, program) = with_more_features();
    let (_, entries) = folder.compare_with(&[&program, "srgb_image"], padded);
    let file = folder.launch_file(&entries[0]);
    assert_eq!(holds(&file)[1], "image:2x2:srgba:unorm_int8:@1-in.bin");
    let devices = padded(folder.command(BINARY).args(["devices", "--json"])).exits(0).stdout;
    assert!(devices.contains(&file["capture"]["device"].to_string()), "{file:#} {devices}");
    folder.assert_replays_with(&entries[0], padded);
}

#[test]
fn a_sampler_by_another_name_and_uneven_work_groups_replay() {
    fn on_oclgrind(command: &mut Command) -> &mut Command {
        command.env("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so")
    }
    let folder = Folder::new();
    let program = folder.compile("features", &[]);
    let (_, entries) = folder.compare_with(&[&program, "renamed_sampler"], on_rusticl);
    assert_has(holds(&folder.launch_file(&entries[0]))[2], "sampler:clamp-to-edge");
    folder.assert_replays_with(&entries[0], on_rusticl);
    let (_, entries) = folder.compare_with(&[&program, "uneven_groups"], on_oclgrind);
    folder.assert_replays_with(&entries[0], on_oclgrind);
}
