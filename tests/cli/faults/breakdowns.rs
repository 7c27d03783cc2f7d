//! Drivers that crash, hang, or lose the device.

use super::*;

#[test]
fn a_crash_costs_only_its_case() {
    for (phase, way, how) in [
        ("build", "crash", "SIGSEGV"),
        ("build", "abort", "SIGABRT"),
        ("build", "exit", "exit status: 0"),
        ("launch", "crash", "SIGSEGV"),
        ("launch", "abort", "SIGABRT"),
    ] {
        let driver = Simulated::new(&[&format!("{phase}={way} if -DWIDTH=2")]);
        let (stored, ran) = run(&driver, TWO_WIDTHS, 1);
        let (reason, log) = second_case_alone_is("crashed", &stored);
        let last_words = format!("simulated {way} in {phase}.cpp");
        for part in [&format!("crashed during {phase}"), how, &last_words] {
            assert_has(&reason, part);
            assert_has(&ran.stdout, part);
        }
        assert!(log.trim_end().ends_with(&last_words) && !log.contains("first words"), "{log}");
        driver.assert_no_process_is_left();
    }
}

#[test]
fn a_crash_between_rounds_drops_the_samples_of_its_case() {
    let (stored, _) =
        run(&Simulated::new(&["launch=crash after 20 if -DQUALIFIER=volatile"]), ONE_VOLATILE, 1);
    second_case_alone_is("crashed", &stored);
    assert!(was_timed(&stored, 1));
    assert_eq!(stored.cases()[0]["rounds"], "40");
}

fn hang_in(phase: &str) {
    let driver = Simulated::new(&[&format!("{phase}=hang once if -DQUALIFIER=volatile")]);
    let (stored, _) = run(&driver, &format!("{ONE_VOLATILE} --timeout 8"), 1);
    assert_has(&second_case_alone_is("timed-out", &stored).0, &format!("did not finish {phase} in 8 s"));
    driver.assert_no_process_is_left();
}

#[test]
fn a_build_that_hangs_times_out() {
    hang_in("build");
}

#[test]
fn a_launch_that_hangs_times_out() {
    hang_in("launch");
}

#[test]
fn a_crash_outside_any_case_costs_none_and_is_reported() {
    for (rule, note) in [
        ("launch=crash once if void spin", "started only at the second attempt"),
        ("build=crash if -DSIZED_CONSTANT", "The attribute max_constant_size is not used"),
        ("launch=crash once if -DWIDTH=2", "The search for the best shape"),
        ("release=crash once", "A table could not be released"),
    ] {
        let (stored, ran) = run(&Simulated::new(&["gpu", rule]), TWO_WIDTHS, 1);
        assert_has(&ran.stdout, "outside any case");
        assert!(stored.records("note").iter().any(|note| note["failure"] == true));
        assert_eq!(stored.column("status"), ["measured"; 3], "{rule}");
        assert_has(&stored.notes(), note);
        assert_has(&stored.notes(), "simulated crash");
    }
}

#[test]
fn a_driver_that_crashes_over_a_binary_is_asked_for_no_other() {
    let driver = Simulated::new(&["binary=crash"]);
    let flags = "paths --quick --set path=global-const,global-volatile --set size=1k --set alias=false";
    let (stored, _) = run(&driver, flags, 1);
    assert!(stored.column("status").iter().all(|status| status == "measured"));
    assert_has(&stored.notes(), "The load instructions are not shown");
    assert_eq!(driver.breakdowns(), 1);
}

#[test]
fn a_lost_device_stops_the_run_which_keeps_what_it_measured() {
    let (stored, ran) = run(&Simulated::new(&["lose-device if -DSTAGED"]), TWO_EXPERIMENTS, 1);
    assert_has(&ran.stderr, "the device is lost, or every case fails on it");
    let says_so =
        |ran: &Ran| [&ran.stdout, &stored.text("report.md")].map(|text| text.contains("stopped early"));
    assert_eq!(says_so(&ran), [true; 2]);
    assert_eq!(stored.column("status"), ["measured", "measured", "measured", "error"]);
    assert_has(&stored.cases()[3]["reason"], "CL_OUT_OF_RESOURCES");

    let ran = Simulated::new(&[]).binary().args(["run", "--resume"]).arg(stored.file()).exits(0);
    assert_eq!(stored.column("status"), ["measured"; 8]);
    assert_eq!(says_so(&ran), [false; 2]);
    assert_eq!(stored.records("end").len(), 1);
}

#[test]
fn a_case_that_loses_the_device_twice_is_not_tried_a_third_time() {
    let driver = || Simulated::new(&["lose-device if -DQUALIFIER=volatile"]);
    let (stored, _) = run(&driver(), ONE_VOLATILE, 1);
    for _ in 0..2 {
        driver().binary().args(["run", "--resume"]).arg(stored.file()).exits(1);
    }
    second_case_alone_is("error", &stored);
}

#[test]
fn a_killed_worker_gets_a_hint_about_memory_and_no_words_of_the_driver() {
    let (stored, _) = run(&Simulated::new(&["launch=kill if -DQUALIFIER=volatile"]), ONE_VOLATILE, 1);
    let (reason, log) = second_case_alone_is("crashed", &stored);
    assert!(reason.contains("ran out of memory") && !(reason + &log).contains("simulated"));
}

#[test]
fn a_driver_on_which_every_case_fails_stops_the_run_at_the_first() {
    for (fault, status) in
        [("build=abort", "crashed"), ("build-error", "build-failed"), ("wrong-data", "wrong-result")]
    {
        let (stored, ran) =
            run(&Simulated::new(&[&format!("{fault} if void read_table")]), TWO_EXPERIMENTS, 1);
        assert_has(&ran.stderr, "every case fails on it");
        assert_eq!(stored.column("status"), [status]);
    }
}

#[test]
fn a_device_that_runs_nothing_gets_a_message_and_no_file() {
    let (stored, ran) = run(&Simulated::new(&["build=crash"]), TWO_WIDTHS, 1);
    snapshot([ran.error()]);
    assert!(entries(stored.path()).is_empty());
}

#[test]
fn a_crash_while_kernels_are_built_ahead_is_reported() {
    let flags = "paths --quick --rounds 6 --set size=1k --set alias=false";
    let (stored, _) = run(&Simulated::on_all_cores(&["launch=crash once if -DSTAGED"]), flags, 1);
    // With one core, nothing is built ahead.
    let is_noted = stored.notes().contains("while kernels were built ahead");
    assert_eq!(is_noted, std::thread::available_parallelism().unwrap().get() > 1);
    assert_eq!(stored.column("status").contains(&"crashed".into()), !is_noted);
}
