//! No false number is ever shown, and a driver's fault costs at most the case in flight.

mod breakdowns;
mod discovery;
mod interruptions;
mod limits;
mod misreports;
mod names;
mod timers;
mod wrong_data;

use crate::simulated::Simulated;
use crate::stored::*;
use crate::support::*;

/// Three cases: width 1, width 2, and the twin of width 1.
const TWO_WIDTHS: &str = "width --quick --set width=1,2 --set size=4k --set load=pointer --rounds 6";

/// Four cases, of which only the second uses `-DQUALIFIER=volatile`. No search for a launch shape
/// uses that program, so its launches can be counted.
const ONE_VOLATILE: &str = "paths --quick --set path=global-volatile --set size=4k \
    --set pattern=consecutive --set alias=false --rounds 40";

/// Two experiments. Only the second uses `-DSTAGED`.
const TWO_EXPERIMENTS: &str =
    "width banks --quick --set width=1,2 --set size=4k --set load=pointer --set lane-stride=2 --rounds 6";

#[track_caller]
fn run(driver: &Simulated, flags: &str, exit_code: i32) -> (Stored, Ran) {
    let stored = Stored::new();
    let ran = stored.run(driver.binary(), flags).exits(exit_code);
    (stored, ran)
}

/// Asserts that the run is complete, and that only its second case has no figures. Gives that
/// case's reason and log.
#[track_caller]
fn second_case_alone_is(status: &str, stored: &Stored) -> (String, String) {
    let cases = stored.cases();
    assert!(cases.len() > 2);
    for (position, case) in cases.iter().enumerate() {
        assert_eq!(case["status"], if position == 1 { status } else { "measured" }, "{case:?}");
        for figure in ["gb_per_s", "gb_per_s_low", "gb_per_s_high", "ns_per_access", "launch_ns"] {
            assert_eq!(case[figure].is_empty(), position == 1, "{case:?}");
        }
    }
    assert_eq!(stored.records("end").len(), 1);
    let record = stored.records("case").into_iter().rfind(|record| record["case"] == 1).unwrap();
    (cases[1]["reason"].clone(), record["log"].as_str().unwrap_or("").into())
}

/// Whether a case has a time in any round of the results file.
fn was_timed(stored: &Stored, case: u64) -> bool {
    stored.records("round").iter().any(|round| round["cases"].as_array().unwrap().contains(&case.into()))
}
