//! Event timers that cannot be believed. Time is scripted, so the right figures are known.

use super::*;

fn number(case: &Row, column: &str) -> f64 {
    case[column].parse().unwrap()
}

/// Asserts that each case has the scripted rate: 100 ns for one work-item's round of loads.
#[track_caller]
fn assert_right_figures(cases: &[Row], timer: &str) {
    assert!(!cases.is_empty());
    for case in cases {
        let scripted_gb_per_s = number(case, "unroll") * number(case, "width") * 4.0 / 100.0;
        assert!((number(case, "gb_per_s") / scripted_gb_per_s - 1.0).abs() < 0.001, "{case:?}");
        assert_eq!(case["timer"], timer);
        let wanted_ns = if timer == "host" { 10e6..60e6 } else { 0.5e6..8e6 };
        assert!(wanted_ns.contains(&number(case, "launch_ns")), "{case:?}");
    }
}

#[test]
fn a_sound_timer_is_used() {
    let (stored, _) = run(&Simulated::new(&[]), TWO_WIDTHS, 0);
    assert_right_figures(&stored.cases(), "event");
    assert_eq!(stored.notes(), "");
}

#[test]
fn a_timer_that_is_wrong_by_one_factor_is_scaled_and_kept() {
    for (timer, factor) in [("42x-short", "0.0240"), ("42x-long", "41.7"), ("4x-short", "0.25")] {
        let (stored, ran) = run(&Simulated::new(&[&format!("timer={timer}")]), TWO_WIDTHS, 0);
        assert_right_figures(&stored.cases(), "event");
        assert_has(&ran.stdout, &format!("Times are scaled, since event times are steadily {factor} times"));
    }
}

#[test]
fn a_broken_timer_gives_way_to_the_hosts_clock() {
    snapshot(["zero", "constant", "backwards", "coarse", "missing"].map(|timer| {
        let (stored, ran) = run(&Simulated::new(&[&format!("timer={timer}")]), TWO_WIDTHS, 0);
        assert_right_figures(&stored.cases(), "host");
        assert_has(&ran.stdout, stored.notes().trim());
        stored.notes()
    }));
}

#[test]
fn a_timer_that_breaks_between_rounds_has_its_batch_timed_again() {
    for timer in ["zero", "4x-short", "42x-short", "coarse"] {
        let rule = format!("timer={timer} after 20 if -DQUALIFIER=volatile");
        let (stored, _) = run(&Simulated::new(&[&rule]), ONE_VOLATILE, 0);
        assert_right_figures(&stored.cases(), "host");
        assert!(stored.records("round").len() > 40);
        assert!(stored.column("rounds").iter().all(|rounds| rounds == "40"));
        assert_has(&stored.notes(), "timed by the host's clock");
    }
}

#[test]
fn a_timer_that_breaks_before_a_calibration_does_not_make_launches_endless() {
    let (stored, _) = run(&Simulated::new(&["timer=constant if -DSTAGED"]), TWO_EXPERIMENTS, 0);
    let cases = stored.cases();
    assert_right_figures(&cases[..3], "event");
    assert_right_figures(&cases[3..], "host");
    let launches = stored.records("case").into_iter().map(|record| record["launch"]["accesses"].as_u64());
    assert!(launches.max().unwrap().unwrap() < 100_000_000);
}
