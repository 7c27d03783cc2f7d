//! Comparisons of simulated runs.

use super::*;
use crate::present::comparison::{json, text};
use crate::present::fleet::Fleet;
use model::case::{Operation, Pattern};
use model::results::Run;
use serde_json::Value;
use simulation::{Sample, Simulation};

fn compared(old: Run, new: Run) -> (Value, String) {
    let (old, new) = ([old], [new]);
    let (old, new) = (Fleet::new(&old), Fleet::new(&new));
    let comparison = RunComparison::new(&old.members[0], &new.members[0]);
    (json(&comparison), text(&comparison))
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|each| each["case"].as_str().unwrap()).collect()
}

const WIDTH: &[&str] = &["load=pointer", "size=16k"];

fn widths(cost: fn(u32) -> f64) -> Run {
    Simulation { set: WIDTH, ..Simulation::of("width") }.run(|Sample { case, .. }| cost(case.element.width))
}

#[test]
fn moved_cases_come_largest_first_with_the_answer_that_changed() {
    let new = widths(|width| match width {
        2 => 1.25,
        4 => 0.5,
        8 => 1.08,
        _ => 1.0,
    });
    let (json, text) = compared(widths(|_| 1.0), new);
    assert_eq!(
        names(&json["moved"]),
        ["width/global-const/consecutive/w4/16KiB", "width/global-const/consecutive/w2/16KiB"]
    );
    assert_eq!((&json["moved"][1]["speedup"], &json["moved"][1]["verdict"]), (&0.8.into(), &"slower".into()));
    assert_eq!(json["regression"], "1 case got slower");
    assert_eq!(json["changed_answers"].as_array().unwrap().len(), 1);
    let conclusion =
        "1 answer changed.\nDo wider loads help? Was No (under 1% in a loop), now Yes (2x faster in a loop).";
    assert!(text.starts_with(conclusion), "{text}");
    assert_eq!(json["changed_card"][0]["question"], "wider-loads-help");
}

#[test]
fn a_gain_is_no_regression() {
    assert_eq!(compared(widths(|_| 1.0), widths(|_| 0.5)).0["regression"], Value::Null);
}

#[test]
fn an_effect_that_wavers_at_the_margin_is_no_changed_answer() {
    let (json, _) = compared(
        widths(|width| if width == 4 { 0.955 } else { 1.0 }),
        widths(|width| if width == 4 { 0.95 } else { 1.0 }),
    );
    assert_eq!(json["changed_answers"], Value::Array(vec![]));
}

#[test]
fn a_noisy_machine_gets_a_larger_allowance_and_a_general_loss_still_shows() {
    let noisy = |seed: u32, factor: f64| {
        let mut random = fastrand::Rng::with_seed(seed.into());
        Simulation { seed, ..Simulation::of("paths") }.run(|_| factor * (1.0 + random.f64() / 2.0))
    };
    let (json, _) = compared(noisy(1, 1.0), noisy(2, 1.0));
    assert!(json["allowance"].as_f64().unwrap() > 0.25);
    assert_eq!(json["moved"], Value::Array(vec![]));
    assert!(
        compared(noisy(1, 1.0), noisy(2, 1.25)).0["regression"]
            .as_str()
            .unwrap()
            .contains("the typical case got slower")
    );
}

#[test]
fn a_copy_that_times_the_host_has_to_move_further_but_not_without_bound() {
    let copies = |operation: Operation, cost: f64| {
        Simulation::of("copy").run(|Sample { case, .. }| if case.operation == operation { cost } else { 1.0 })
    };
    for (operation, old, new, moved, regression) in [
        (Operation::HostCopy, 1.0, 1.8, 0, false),
        (Operation::HostCopy, 1.0, 3.0, 3, true),
        (Operation::DeviceCopy, 0.016, 0.022, 0, false),
        (Operation::DeviceCopy, 0.00002, 0.02, 3, true),
        (Operation::DeviceCopy, 1.0, 1.25, 3, true),
    ] {
        let (json, _) = compared(copies(operation, old), copies(operation, new));
        assert_eq!(
            (names(&json["moved"]).len(), json["regression"].is_string()),
            (moved, regression),
            "{json}"
        );
    }
}

#[test]
fn noise_that_could_hide_a_large_loss_does_not_pass() {
    let run = |loss: f64| {
        let mut random = fastrand::Rng::with_seed(1);
        let script = |Sample { case, .. }: Sample| {
            if case.path.name == "local" { loss * (1.0 + 9.0 * random.f64().powi(2)) } else { 1.0 }
        };
        Simulation::of("paths").run(script)
    };
    let (json, _) = compared(run(1.0), run(3.0));
    assert!(json["regression"].as_str().unwrap().contains("too noisy to judge"), "{json}");
}

#[test]
fn a_case_that_is_no_longer_supported_is_lost() {
    let mut without_images = Simulation::of("paths");
    without_images.device.max_image_texels = 0;
    let (json, _) = compared(Simulation::of("paths").run(|_| 1.0), without_images.run(|_| 1.0));
    assert_eq!(json["regression"], "the new run lost 14 cases that the old one measured");
}

#[test]
fn cases_that_one_side_lacks_are_listed_and_one_that_broke_is_a_regression() {
    let new =
        Simulation { set: WIDTH, fails: |case| case.element.width == 8, ..Simulation::of("width,banks") };
    let (json, text) = compared(widths(|_| 1.0), new.run(|_| 1.0));
    assert_eq!(names(&json["only_old"]), ["width/global-const/consecutive/w8/16KiB"]);
    assert_eq!(json["only_old"][0]["other_status"], "wrong-result");
    assert!(names(&json["only_new"]).len() > 10 && text.contains("absent"));
    assert_eq!(json["regression"], "the new run lost 1 case that the old one measured");
}

#[test]
fn runs_with_nothing_in_common_do_not_pass_and_their_settings_are_named() {
    let (json, text) =
        compared(widths(|_| 1.0), Simulation { quick: false, ..Simulation::of("banks") }.run(|_| 1.0));
    assert!(json["regression"].as_str().unwrap().contains("no case was measured on both"));
    assert!(text.contains("no measured case in common") && text.contains("Old: quick"), "{text}");
    assert!(text.starts_with("No answer could be compared."), "{text}");
}

#[test]
fn what_only_a_fuller_run_looked_at_is_no_changed_answer() {
    let run = |quick| {
        let script = |Sample { case, .. }: Sample| {
            if case.alias && case.size.0 > 1 << 20 && case.path.name == "global-restrict" { 0.5 } else { 1.0 }
        };
        Simulation { quick, ..Simulation::of("paths") }.run(script)
    };
    assert_eq!(compared(run(true), run(false)).0["changed_answers"], Value::Array(vec![]));
}

#[test]
fn noise_in_one_experiment_hides_no_loss_in_another() {
    let run = |loss: f64| {
        let mut random = fastrand::Rng::with_seed(1);
        Simulation::of("paths,banks").run(|Sample { case, .. }| match case.pattern {
            Pattern::Stride(2) => loss,
            Pattern::Stride(_) => 1.0,
            _ => 1.0 + 3.0 * random.f64(),
        })
    };
    assert!(compared(run(1.0), run(1.25)).0["regression"].as_str().unwrap().starts_with("1 case got slower"));
}

#[test]
fn a_new_run_that_died_does_not_pass_on_the_strength_of_an_older_one() {
    let mut died = Simulation { seed: 2, set: WIDTH, ..Simulation::of("width") }.run(|_| 3.0);
    (died.log.complete, died.header.settings.rounds) = (false, 17);
    let runs = [widths(|_| 1.0), died];
    let (old, new) = (Fleet::new(&runs[..1]), Fleet::new(&runs));
    assert_eq!(
        RunComparison::new(&old.members[0], &new.members[0]).regression().unwrap(),
        "the new run is incomplete"
    );
}

#[test]
fn an_experiment_that_only_the_new_run_has_changes_no_answer() {
    let gains_without_a_loop = |Sample { case, .. }: Sample| match case.group_size {
        Some(_) => 16.0 / case.element.bytes() as f64,
        None => 1.0,
    };
    let runs = ["width", "width,groups"].map(|names| [Simulation::of(names).run(gains_without_a_loop)]);
    let [old, new] = runs.each_ref().map(|runs| Fleet::new(runs));
    assert_eq!(new.members[0].card.answers[4].verdict, YesOrNo::Yes);
    assert!(RunComparison::new(&old.members[0], &new.members[0]).card.is_empty());
}
