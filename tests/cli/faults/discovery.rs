//! Machines with a broken driver, or with none.

use super::*;
use crate::simulated::LIBRARY;
use std::fs;
use std::process::Command;
use tempfile::TempDir;

/// A folder for `OCL_ICD_VENDORS`, with these of the machine's drivers.
fn vendors(names: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in names {
        fs::copy(format!("/etc/OpenCL/vendors/{name}.icd"), folder.path().join(format!("{name}.icd")))
            .unwrap();
    }
    folder
}

/// Asserts that PoCL's device is listed alone, and can be measured. Gives the warnings.
#[track_caller]
fn pocl_is_usable(binary: impl Fn() -> Command) -> String {
    let listed = binary().args(["devices", "--json"]).exits(0);
    let device = only(listed.json().as_array().unwrap().clone());
    assert_has(device["platform"].as_str().unwrap(), "Portable");
    let stored = Stored::new();
    stored.run(binary(), &format!("{TWO_WIDTHS} --device 0")).exits(0);
    assert_eq!(stored.column("status"), ["measured"; 3]);
    listed.stderr
}

fn installed_in(folder: &TempDir, mut command: Command) -> Command {
    command.env("OCL_ICD_VENDORS", folder.path());
    command
}

#[test]
fn a_driver_that_crashes_as_it_is_loaded_hides_no_other() {
    let (driver, folder) = (Simulated::new(&["load=crash"]), vendors(&["pocl"]));
    fs::write(folder.path().join("broken.icd"), LIBRARY.to_str().unwrap()).unwrap();
    let warnings = pocl_is_usable(|| installed_in(&folder, driver.with_rules(pocl())));
    assert_has(&warnings, "libshim.so: the driver crashed during enumeration");
    driver.assert_no_process_is_left();

    fs::remove_file(folder.path().join("pocl.icd")).unwrap();
    let ran = installed_in(&folder, driver.with_rules(pocl())).arg("devices").exits(1);
    assert_has(&ran.stderr, "no device could be listed: the driver crashed");
}

#[test]
fn a_platform_that_crashes_over_its_devices_hides_no_other() {
    let (driver, folder) = (Simulated::new(&["enumeration=abort if rusticl"]), vendors(&["pocl", "rusticl"]));
    assert_has(&pocl_is_usable(|| installed_in(&folder, driver.binary())), "simulated abort");

    let ran = Simulated::new(&["enumeration=abort"]).binary().arg("devices").exits(1);
    assert_has(&ran.stderr, "no device could be listed: the driver crashed");
}

#[test]
fn an_empty_platform_is_passed_over() {
    // Unless it is enabled, rusticl is a platform with no device.
    let folder = vendors(&["pocl", "rusticl"]);
    assert_eq!(pocl_is_usable(|| installed_in(&folder, pocl())), "");
}

#[test]
fn without_opencl_each_lack_has_its_message_and_the_other_commands_work() {
    let (stored, _) = run(&Simulated::new(&[]), TWO_WIDTHS, 0);
    let (libraries, no_drivers, empty_driver) =
        (TempDir::new().unwrap(), vendors(&[]), vendors(&["rusticl"]));
    // The system gives up at a library that it cannot load, as if there were none.
    fs::write(libraries.path().join("libOpenCL.so.1"), "").unwrap();
    for (variable, folder, lack, cure) in [
        ("LD_LIBRARY_PATH", &libraries, "no OpenCL loader", "ocl-icd-libopencl1"),
        ("OCL_ICD_VENDORS", &no_drivers, "no platform", "pocl-opencl-icd"),
        ("OCL_ICD_VENDORS", &empty_driver, "no device", "the driver that matches your GPU"),
    ] {
        let binary = |arguments: &str| {
            let mut command = pocl();
            command.env(variable, folder.path()).current_dir(stored.folder()).args(arguments.split(' '));
            command
        };
        for needs_device in ["devices --json", "run --quick", "advise --size 1k", "check"] {
            let ran = binary(needs_device).exits(1);
            assert_has(&ran.stderr, lack);
            assert_has(&ran.stderr, cure);
            assert_eq!(ran.stderr.contains("OCL_ICD_VENDORS is"), variable == "OCL_ICD_VENDORS");
            assert_eq!(ran.stdout, "");
        }
        for (needs_none, output) in [
            ("report .", "index.html"),
            ("compare . .", "0 moved"),
            ("list", "same-address"),
            ("--help", "Usage"),
        ] {
            assert_has(&binary(needs_none).exits(0).stdout, output);
        }
    }
}

#[test]
fn a_driver_that_prints_on_stdout_changes_nothing() {
    let chatty = Simulated::new(&["enumeration=print", "build=print", "launch=print"]);
    let devices =
        |driver: &Simulated| driver.binary().args(["devices", "--json"]).exits(0).json()[0]["name"].clone();
    assert_eq!(devices(&chatty), devices(&Simulated::new(&[])));
    let checked = chatty.binary().args(["check", "array-parameter", "--json"]).exits(0).json();
    assert_eq!(checked[0]["checks"][0]["status"], "passed");

    let (stored, ran) = run(&chatty, TWO_WIDTHS, 0);
    assert_eq!(stored.column("status"), ["measured"; 3]);
    assert!(!(ran.stdout + &ran.stderr).contains("chatter"));
    let traced = chatty.binary().args(["devices", "--json"]).env("CLMEMBENCH_TRACE", "1").exits(0);
    assert!(traced.json().is_array() && traced.stderr.contains("simulated chatter"));
}
