//! `explain`, with a real clang and real runtimes.

use crate::support::*;
use serde_json::Value;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

const PUBLISHED_TARGETS: [&str; 5] = ["tahiti", "gfx906", "gfx90a", "gfx1030", "gfx1100"];

/// A command that can reach no OpenCL driver.
fn explain(arguments: &[&str]) -> Command {
    let mut command = pocl();
    command.env("OPENCL_DYLIB_PATH", "/nowhere/libOpenCL.so").arg("explain").args(arguments);
    command
}

/// The one class of a kernel's loads.
fn class<'a>(listing: &'a Value, path: &str, address: &str, alias: bool) -> &'a str {
    let is_wanted =
        |kernel: &&Value| kernel["path"] == path && kernel["address"] == address && kernel["alias"] == alias;
    let kernel = listing["kernels"].as_array().unwrap().iter().find(is_wanted).unwrap();
    let loads = kernel["loads"].as_array().unwrap();
    assert!(loads.iter().all(|load| load["class"] == loads[0]["class"]), "{kernel}");
    assert!(loads.iter().map(|load| load["words"].as_u64().unwrap()).sum::<u64>() >= 4, "{kernel}");
    loads[0]["class"].as_str().unwrap()
}

#[test]
fn uniformity_and_aliasing_change_the_loads_on_amd() {
    let all = explain(&["--json", "--target"]).args(PUBLISHED_TARGETS).exits(0).json();
    let listings = all[0]["listings"].as_array().unwrap();
    assert_eq!(listings.iter().map(|listing| &listing["name"]).collect::<Vec<_>>(), PUBLISHED_TARGETS);
    let plain = ["global", "global-inferred", "global-const", "read-only", "read-only-copy"];
    // For a uniform address without and with the store, and then for a per-lane one.
    let rows: [(&[&str], _); 4] = [
        (&plain, ["scalar", "vector", "vector", "vector"]),
        (&["global-restrict", "constant", "constant-program"], ["scalar", "scalar", "vector", "vector"]),
        (&["global-volatile", "image"], ["vector"; 4]),
        (&["local"], ["local"; 4]),
    ];
    for listing in listings {
        for (paths, expected) in rows {
            for path in paths {
                let variants =
                    [("uniform", false), ("uniform", true), ("per-lane", false), ("per-lane", true)];
                let classes = variants.map(|(address, alias)| class(listing, path, address, alias));
                assert_eq!(classes, expected, "{path} on {}", listing["name"]);
            }
        }
    }
    let notes = all[0]["notes"].to_string();
    assert_has(&notes, "keeps all the loads");
    assert_has(&notes, "global-inferred, global-const, read-only and read-only-copy are the same code");
}

#[test]
fn a_compiler_that_drops_loads_is_caught() {
    let folder = tempfile::tempdir().unwrap();
    let wrapper = folder.path().join("lossy clang");
    fs::write(&wrapper, "#!/bin/sh\nclang-15 \"$@\" | sed '/s_load_dwordx8/d'\n").unwrap();
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    let ran =
        explain(&["--target", "GFX906", "--clang"]).arg(&wrapper).env("CLMEMBENCH_DEVICE", "gpu").exits(1);
    assert_has(&ran.stdout, "the loop loads 0 words, where one round of the source loads 8");
    assert_has(&ran.stdout, "constant per-lane vector: global_load_dword");
    assert!(!ran.stdout.contains("keeps all"));
}

#[test]
fn bad_requests_say_what_to_do() {
    for (arguments, cause) in [
        (&["--target", "gfx960"][..], "Did you mean `gfx906`?"),
        (&["--target=gfx906 -o x"], "there is no AMD target \"gfx906 -o x\""),
        (&["--target", "gfx906", "--device", "0"], "either --device or --target"),
        (&["--target", "gfx906", "--clang", "clang-0"], "neither a file nor on the PATH"),
    ] {
        assert_has(&explain(arguments).exits(2).stderr, cause);
    }
    let missing = explain(&["--target", "gfx906"]).env("PATH", "/nowhere").exits(1);
    assert_has(&missing.stderr, "no clang or clang-NN on the PATH. Install clang");
    assert_has(
        &explain(&["--target", "gfx906", "--clang", "true"]).exits(1).stderr,
        "cannot compile for AMD",
    );
}

#[test]
fn a_binary_that_cannot_be_read_is_no_failure() {
    for mut command in [pocl(), oclgrind(&[])] {
        let all = command.args(["explain", "--json"]).exits(0).json();
        assert_eq!(all[0]["listings"], serde_json::json!([]));
        assert_has(all[0]["notes"][0].as_str().unwrap(), "so its loads cannot be shown");
    }
}

#[test]
fn a_kernel_that_does_not_build_is_a_failure_with_its_cause() {
    let ran = oclgrind(&["--build-options", "-Dsums=+"]).arg("explain").exits(1);
    assert_has(&ran.stdout, "the build failed");
    assert_has(&ran.stdout, "of global, global-inferred");
}
