//! `advise`, on scripted times.

use crate::simulated::Simulated;
use crate::support::*;
use serde_json::Value;

const FAST_CONSTANT: &str = "cost=0.5 if -DSPACE=__constant";

#[track_caller]
fn advise(rules: &[&str], flags: &str, exit_code: i32) -> Ran {
    let driver = Simulated::new(rules);
    driver.binary().args(["advise", "--size", "4k"]).args(flags.split_whitespace()).exits(exit_code)
}

fn candidate<'a>(advice: &'a Value, path: &str) -> &'a Value {
    advice["candidates"].as_array().unwrap().iter().find(|candidate| candidate["path"] == path).unwrap()
}

#[test]
fn a_faster_path_is_recommended() {
    let advice = advise(&[FAST_CONSTANT], "--pattern consecutive --json", 0).json();
    assert_eq!(advice["recommendation"]["declaration"], "__constant float *table");
    assert!((candidate(&advice, "constant")["speedup"].as_f64().unwrap() - 2.0).abs() < 0.01, "{advice:#}");
    assert_eq!(candidate(&advice, "constant")["verdict"], "faster");
    assert_eq!(candidate(&advice, "read-only")["verdict"], "same");
}

#[test]
fn where_all_paths_tie_the_table_is_left_as_it_is() {
    let ran = advise(&["cost=0.98 if -DSPACE=__constant"], "--pattern consecutive", 0);
    assert_has(&ran.stdout, "Leave the table __global const");
    assert_has(&ran.stdout, "declaration: __global const float *table");
}

#[test]
fn a_faster_path_with_wrong_data_is_not_recommended() {
    let advice =
        advise(&["cost=0.5 if -DIMAGE", "wrong-data if -DIMAGE"], "--pattern consecutive --json", 1).json();
    let image = candidate(&advice, "image");
    assert_eq!([&image["status"], &image["verdict"]], ["wrong-result", "not-measured"]);
    assert!(image["speedup"].is_null() && image["gb_per_s"].is_null(), "{image:#}");
    assert_eq!(advice["recommendation"]["path"], "global-const");
}

#[test]
fn a_path_with_wrong_data_in_one_pattern_is_recommended_for_none() {
    let ran = advise(&["cost=0.5 if -DIMAGE", "wrong-data if -DIMAGE && -DRANDOM"], "", 1);
    assert_has(&ran.stdout, "image: wrong-result");
    let (conclusion, _) = ran.stdout.split_once("\n\n").unwrap();
    assert!(conclusion.starts_with("Leave the table") && !conclusion.contains("image"), "{conclusion}");

    let ran = advise(&["wrong-data if -DQUALIFIER=const && -DRANDOM"], "", 1);
    assert_has(&ran.stdout, "No recommendation");
}

#[test]
fn every_path_is_ranked_or_refused_for_a_table_of_one_element() {
    let advice =
        pocl().args("advise --size 1 --element char --pattern same --json".split(' ')).exits(0).json();
    for candidate in advice["candidates"].as_array().unwrap() {
        assert_eq!(candidate["speedup"].is_f64(), candidate["path"] != "constant-sized", "{candidate}");
    }
}
