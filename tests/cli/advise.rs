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
fn a_smaller_table_is_told_with_what_limits_it() {
    let ran = Simulated::new(&[])
        .binary()
        .args("advise --size 64MiB --pattern same --max-memory 16MiB".split(' '))
        .exits(0);
    assert_has(&ran.stdout, "measured at");
    assert_has(&ran.stdout, "--max-memory allows no more");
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
fn a_launch_has_the_work_items_that_are_given() {
    // A round of 8 loads takes 100 ns for each work-item, in turn.
    let launch = |items: &str| {
        let advice =
            advise(&["gpu"], &format!("--pattern random --loads 8 --work-items {items} --json"), 0).json();
        assert_eq!(advice["verdict"], "leave");
        (advice["work_items"].as_u64().unwrap(), advice["not_modelled"][1].as_str().unwrap().to_owned())
    };
    let lasting = |time: &str| format!("the length of your launches, taken to be {time} of reading");
    assert_eq!([launch("1k"), launch("2,000")], [(1024, lasting("102 µs")), (2000, lasting("200 µs"))]);
    assert_eq!(launch("64M"), (1 << 26, lasting("6.71 s")));
}

#[test]
fn each_paths_name_is_explained() {
    assert_has(&advise(&[], "", 0).stdout, "global-inferred: plain __global");
    assert_has(&advise(&[], "--pattern transpose", 0).stdout, "image: an image2d_t");
}

#[test]
fn a_gain_from_volatile_comes_with_its_risk() {
    let ran = advise(&["cost=0.5 if -DQUALIFIER=volatile"], "--pattern random", 0);
    assert_has(&ran.stdout, "Use volatile __global.");
    assert_has(&ran.stdout, "time it both ways");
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

#[test]
fn a_copy_that_gains_says_when_it_is_repaid() {
    let advice = advise(&["cost=0.5 if -DIMAGE"], "--pattern neighbours:1 --json", 0).json();
    let image = candidate(&advice, "image");
    assert_eq!(advice["recommendation"]["declaration"], "read_only image2d_t table");
    assert!(
        image["setup_ns"].as_f64().unwrap() > 0.0 && image["launches_to_repay"].as_u64().unwrap() >= 1,
        "{image:#}"
    );
    assert!(candidate(&advice, "read-only-copy")["launches_to_repay"].is_null());
}

#[test]
fn squares_of_every_element_give_the_hosts_output() {
    for (element, pattern, group) in [
        ("uchar", "neighbours:2", "8x4"),
        ("half", "transpose", "4x8"),
        ("float4", "neighbours:1", "3x5"),
        ("double", "transpose", "16x16"),
    ] {
        let flags = [
            "advise",
            "--size",
            "5000",
            "--json",
            "--element",
            element,
            "--pattern",
            pattern,
            "--group",
            group,
        ];
        let advice = pocl().args(flags).exits(0).json();
        assert!(
            ["global-const", "local", "read-only-copy"]
                .iter()
                .all(|path| candidate(&advice, path)["status"] == "measured")
        );
    }
}

#[test]
fn tables_share_the_constant_memory() {
    let flags = "--size 40k --size 40k --pattern same --json";
    let advice = advise(&[FAST_CONSTANT, "constant-bytes=65536"], flags, 0).json();
    let chosen = [0, 1, 2].map(|table| &advice["tables"][table]["recommendation"]["path"]);
    assert_eq!(chosen, ["constant", "constant", "global-const"]);
    snapshot([&advice["tables"][2]["notes"]]);
}

#[test]
fn a_kernel_with_one_element_for_each_work_item_is_told_what_to_launch() {
    // Every work-item takes as long as any other, whatever it moves.
    let flags = "--pattern one-element --element ushort --group 64";
    let driver = ["gpu", "group-limit=128 if void copy_element"];
    let advice = advise(&driver, &format!("{flags} --json"), 0).json();
    let launch = &advice["launch"]["recommendation"];
    assert_eq!(
        ["elements", "element_bytes", "group_size"].map(|field| &launch[field]),
        [8, 16, 64],
        "{advice:#}"
    );
    assert!((launch["speedup"].as_f64().unwrap() - 8.0).abs() < 0.1, "{advice:#}");
    assert_eq!(advice["recommendation"]["path"], "global-const");

    let ran = advise(&["gpu"], "--pattern one-element --element float4", 0);
    assert_has(&ran.stdout, "Keep giving each work-item one float4 in groups of 256");
}

#[test]
fn flags_that_do_not_go_together_are_refused() {
    let flags = [
        "--pattern one-element --group 16x16",
        "--pattern transpose --group 16",
        "--pattern transpose --work-items 64",
        "--size 1k --size 1k --pattern same --pattern random",
    ];
    snapshot(flags.map(|flags| advise(&[], flags, 2).error()));
}
