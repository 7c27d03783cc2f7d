//! Drivers that report success, and give the wrong data or none.

use super::*;

fn chart_points(stored: &Stored) -> usize {
    stored.charts().iter().map(|svg| svg.matches("<circle").count()).sum()
}

#[test]
fn wrong_data_gives_no_figure_finding_or_chart_point() {
    let flags = TWO_WIDTHS.replace("width=1,2", "width=1,2,4");
    let (healthy, ran) = run(&Simulated::new(&["cost=0.1 if -DWIDTH=2"]), &flags, 0);
    let has_finding = |ran: &Ran| ran.stdout.contains("width 2 reads");
    assert!(has_finding(&ran), "{}", ran.stdout);
    for fault in ["wrong-data if -DWIDTH=2", "skip-launch if -DWIDTH=2"] {
        let (stored, ran) = run(&Simulated::new(&["cost=0.1 if -DWIDTH=2", fault]), &flags, 1);
        assert_has(&second_case_alone_is("wrong-result", &stored).0, "checksums are wrong");
        let finding = only(stored.findings().into_iter().filter(|row| row["subject"].contains("/w2/")));
        assert_eq!(
            ["verdict", "speedup", "low", "high"].map(|name| &finding[name]),
            ["not-measured", "", "", ""]
        );
        assert!(!has_finding(&ran), "{}", ran.stdout);
        assert_eq!(chart_points(&stored), chart_points(&healthy) - 1);
    }
}

#[test]
fn one_wrong_sample_spoils_the_right_ones_before_it() {
    // Two launches make a sample, and only the second is read back.
    let rule = "skip-launch after 21 once if -DQUALIFIER=volatile";
    let (stored, _) = run(&Simulated::new(&[rule]), ONE_VOLATILE, 1);
    second_case_alone_is("wrong-result", &stored);
    assert!(was_timed(&stored, 1));
}

#[test]
fn stores_that_never_happen_are_caught() {
    let flags =
        "write --quick --set width=1,2 --set size=2M --set group-stride=4k --set lane-stride=2 --rounds 6";
    let (stored, _) = run(&Simulated::new(&["skip-launch if void write_table && -DWIDTH=2"]), flags, 1);
    assert!(stored.cases().iter().any(|case| case["operation"] == "write" && case["width"] == "2"));
    for case in stored.cases() {
        assert_eq!(
            case["status"],
            if case["width"] == "2" { "wrong-result" } else { "measured" },
            "{case:?}"
        );
    }
}

#[test]
fn lanes_that_read_each_others_addresses_are_caught_on_every_path() {
    let flags = "paths --quick --rounds 6 --set size=2k --set alias=false --set pattern=same,stride:2";
    let (stored, _) = run(&Simulated::new(&["swap-lanes"]), flags, 1);
    let wrong = stored.cases().into_iter().filter(|case| case["status"] == "wrong-result");
    assert_eq!(wrong.map(|case| case["pattern"].clone()).collect::<Vec<_>>(), ["stride:2"; 11]);
}

#[test]
fn atomics_and_tiles_that_never_happen_are_caught() {
    let driver = Simulated::new(&["skip-launch if -DCOMBINE", "skip-launch if void tile_table && -DSTAGED"]);
    let (stored, _) =
        run(&driver, "atomics tiles --quick --rounds 6 --set addresses=2 --set size=16k --set group=8x8", 1);
    for case in stored.cases() {
        assert_eq!(
            case["status"],
            if case["path"] == "local" { "wrong-result" } else { "measured" },
            "{case:?}"
        );
    }
}

#[test]
fn elements_that_are_never_stored_are_caught() {
    let driver = Simulated::new(&["skip-launch if void copy_element && -DUNIT=uchar"]);
    let (stored, _) =
        run(&driver, "groups --quick --rounds 6 --set element=1 --set group-size=8 --set size=64k", 1);
    for case in stored.cases() {
        let is_skipped = case["case"].contains("bytes:1");
        assert_eq!(case["status"], if is_skipped { "wrong-result" } else { "measured" }, "{case:?}");
    }
}

#[test]
fn a_transfer_that_loses_a_bit_is_caught_in_either_direction() {
    let flags = "transfer --quick --rounds 6 --set size=12k --set route=pinned";
    for (rule, direction) in [("wrong-write=12288", "to-device"), ("wrong-read=12288", "to-host")] {
        let (stored, _) = run(&Simulated::new(&[rule]), flags, 1);
        for case in stored.cases() {
            let is_spoilt = case["operation"] == direction;
            assert_eq!(case["status"], if is_spoilt { "wrong-result" } else { "measured" }, "{case:?}");
        }
    }
}

#[test]
fn a_driver_that_takes_no_buffer_after_shared_virtual_memory_times_every_route() {
    let (stored, _) = run(&Simulated::new(&["sticky-svm"]), "transfer --quick --rounds 6 --set size=4k", 0);
    assert!(stored.cases().iter().any(|case| case["path"] == "svm"));
    assert!(stored.cases().iter().all(|case| case["status"] == "measured"));
}
