//! Devices and kernels with limits, stated or not.

use super::*;
use std::collections::BTreeSet;
use std::fs;

#[test]
fn a_build_error_costs_only_its_case_and_keeps_its_log() {
    let (stored, _) = run(&Simulated::new(&["build-error if -DWIDTH=2"]), TWO_WIDTHS, 1);
    let (reason, log) = second_case_alone_is("build-failed", &stored);
    assert_eq!(reason, "the build failed: kernel.cl:7:1: simulated error");
    assert_eq!(log, "simulated warning\nkernel.cl:7:1: simulated error\n");
    assert_has(&stored.text("index.html"), "simulated error");
}

#[test]
fn a_kernels_own_group_limit_gives_smaller_groups_or_a_reason() {
    let (stored, _) = run(&Simulated::new(&["gpu", "group-limit=32 if -DWIDTH=2"]), TWO_WIDTHS, 0);
    let sizes: Vec<u32> = stored.column("group_size").iter().map(|size| size.parse().unwrap()).collect();
    assert!(sizes[0] > 32 && sizes[1] <= 32, "{sizes:?}");

    let (stored, _) = run(&Simulated::new(&["gpu", "group-limit=2 if -DWIDTH=2"]), TWO_WIDTHS, 0);
    assert_has(&second_case_alone_is("unsupported", &stored).0, "this kernel's limit is 2");
}

#[test]
fn rusticl_gives_right_results_for_all_its_loop_limit_and_its_timer() {
    // A chase is one work-item's loop. Every result is checked, and a wrong one would fail the run.
    let flags = "width hierarchy --quick --set width=1,4 --set size=4k --set load=pointer \
        --set path=global-const --rounds 6";
    let stored = Stored::new();
    stored.run(rusticl(), flags).exits(0);
    assert!(stored.column("pattern").contains(&"chase".into()));
    assert!(stored.cases().iter().all(|case| case["status"] == "measured" && case["timer"] == "host"));
    assert_has(&stored.notes(), "every event lasts 1 ns");
}

#[test]
fn no_launch_loops_past_rusticls_limit_however_fast_the_device() {
    const FIRST_GROUPS: u64 = 16;
    // Scripted time makes a launch grow until it is more than one loop may do.
    let (driver, stored) =
        (Simulated::new(&["group-size=1", "cost=0.004 if void read_table"]), Stored::new());
    let mut command = stored.run(driver.binary(), "width --quick --set width=1 --set size=4k --rounds 6");
    command.env("OCL_ICD_VENDORS", "rusticl.icd").env("RUSTICL_ENABLE", "llvmpipe").exits(0);
    assert_eq!(stored.column("status"), ["measured"; 2]);
    let launch = &stored.records("case")[0]["launch"];
    let rounds_of_all_groups = launch["accesses"].as_u64().unwrap() / launch["unroll"].as_u64().unwrap();
    assert!(rounds_of_all_groups > FIRST_GROUPS * 65_535, "{launch}");
}

#[test]
fn a_small_gpu_gets_smaller_cases_or_reasons_and_no_claim_about_dram() {
    // No table here is safely beyond a cache of 256 MiB.
    let (driver, stored) = (Simulated::new(&["gpu", "no-images", "cache-bytes=268435456"]), Stored::new());
    let flags = "width --quick --set width=16 --set size=large,512M --set load=pointer \
        --set path=global-const,image --rounds 6";
    let mut command = stored.run(driver.binary(), flags);
    let ran = command.env("POCL_MEMORY_LIMIT", "1").env("POCL_MAX_WORK_GROUP_SIZE", "32").exits(0);
    let device = &stored.lines()[0]["device"];
    assert_eq!([&device["max_allocation_bytes"], &device["max_group_size"]], [256 << 20, 32]);
    assert!(stored.column("status").contains(&"measured".into()));
    for case in stored.cases() {
        let size_bytes: u64 = case["size_bytes"].parse().unwrap();
        match case["path"].as_str() {
            "image" => assert_has(&case["reason"], "the device has no images"),
            _ if size_bytes > 256 << 20 => assert_has(&case["reason"], "the device's largest allocation"),
            _ => assert!(case["group_size"].parse::<u32>().unwrap() <= 32, "{case:?}"),
        }
        assert_eq!(case["beyond_cache"], "false");
    }
    for text in stored.charts().into_iter().chain([ran.stdout, stored.text("findings.csv")]) {
        assert!(!text.contains("DRAM"), "{text}");
    }
}

#[test]
fn a_device_that_claims_all_the_hosts_memory_is_held_to_what_is_free() {
    let memory = fs::read_to_string("/proc/meminfo").unwrap();
    let host_bytes = memory.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10;
    let driver = Simulated::new(&["gpu", &format!("memory-bytes={host_bytes}")]);
    let flags = format!(
        "width --set width=1 --set path=global-const --set size={} --rounds 6",
        host_bytes >> 20 << 20
    );
    for (asked, most_bytes) in [("", host_bytes / 4), ("--max-memory 1024G", host_bytes / 4 * 3)] {
        let (stored, _) = run(&driver, &format!("{flags} {asked}"), 0);
        assert!(stored.lines()[0]["settings"]["max_memory_bytes"].as_u64().unwrap() <= most_bytes);
        assert_eq!(stored.cases()[0]["status"], "unsupported");
        assert_has(&stored.cases()[0]["reason"], "--max-memory leaves");
    }
}

#[test]
fn a_pass_that_could_run_into_a_watchdog_is_never_launched_on_a_gpu() {
    let flags = "width --quick --set width=1 --set load=pointer --set size=64M --rounds 6";
    let (stored, _) = run(&Simulated::new(&["gpu", "cost=100 if -DWIDTH=1"]), flags, 0);
    assert_eq!(stored.column("status"), ["unsupported"; 2]);
    assert_has(&stored.column("reason")[0], "kept under 500 ms because of the display's watchdog");
}

#[test]
fn opencl_1_1_and_the_embedded_profile_give_right_results() {
    let driver = Simulated::new(&["gpu", "version=1.1", "embedded", "group-size=12"]);
    let flags = "copy stride hierarchy write atomics tiles --quick --rounds 6 --set size=64k --set group-stride=1k \
        --set path=global-const,image --set width=4 --set lane-stride=2 --set addresses=2 --set group=16x16,4x2";
    let (stored, _) = run(&driver, flags, 0);
    let measured = stored.cases().into_iter().filter(|case| case["status"] == "measured");
    let kinds: BTreeSet<_> =
        measured.map(|case| (case["operation"].clone(), case["path"] == "image")).collect();
    assert!(kinds.len() == 7 && kinds.iter().all(|(_, is_image)| !is_image), "{kinds:?}");
}

#[test]
fn a_version_that_a_command_cannot_use_is_refused_by_name() {
    let commands =
        [("version=1.0", "advise --size 1k"), ("version=1.1", "tune examples/nbody.cl --global 64")];
    snapshot(commands.map(|(rule, words)| Simulated::new(&[rule]).binary().args(words.split(' ')).fails(1)));
}

#[test]
fn a_broadcast_is_timed_as_a_cure_only_where_there_are_sub_groups() {
    let flags = "remedies --quick --rounds 6 --set path=global --set size=64k --set row=1k";
    for (rules, status) in [(&["sub-groups"][..], "measured"), (&[], "unsupported")] {
        let (stored, _) = run(&Simulated::new(rules), flags, 0);
        assert_eq!(
            only(stored.cases().into_iter().filter(|case| case["pattern"] == "hot-broadcast"))["status"],
            status
        );
    }
}
