//! Answers on simulated timings, in which the truth is known.

use super::*;
use crate::base::units::Bytes;
use crate::model::case::{Operation, Pattern, RowCure, Sharing};
use crate::model::path::*;
use crate::model::results::Run;
use crate::suite::workload::walk::Walk;
use crate::testing::{Sample, Simulation};
use std::collections::HashMap;

/// The sentences that end a run, with the code that they recommend.
fn said(run: &Run) -> String {
    let sentences = Evidence::of(run).flat_map(|evidence| Answer::new(evidence).sentences());
    sentences.map(|(sentence, code)| format!("{sentence} {}\n", code.unwrap_or(""))).collect()
}

#[track_caller]
fn assert_says(run: &Run, part: &str) {
    assert!(said(run).contains(part), "{part:?} is not in:\n{}", said(run));
}

fn verdicts(run: &Run) -> Vec<(&str, Verdict)> {
    let mut verdicts = Vec::new();
    for evidence in Evidence::of(run) {
        for topic in &evidence.outline.topics {
            let measured = evidence.findings(topic).into_iter().filter(|finding| finding.speedup.is_some());
            verdicts.extend(measured.map(|finding| (topic.label.as_str(), finding.verdict)));
        }
    }
    verdicts
}

#[test]
fn a_planted_effect_changes_its_own_verdict_and_sentence() {
    let flat = Simulation::of("paths").run(|_| 1.0);
    assert!(verdicts(&flat).iter().all(|&(_, verdict)| verdict == Verdict::Same));
    assert_says(&flat, "const, restrict, CL_MEM_READ_ONLY, the read-only copy");
    assert!(!said(&flat).contains("faster"));

    let planted = Simulation::of("paths").run(|Sample { case, .. }| {
        if case.path == GLOBAL_RESTRICT && case.alias && case.size == Bytes::kib(1) { 0.5 } else { 1.0 }
    });
    let mut changed = verdicts(&planted);
    changed.retain(|&(_, verdict)| verdict != Verdict::Same);
    assert_eq!(changed, [("restrict", Verdict::Faster)]);
    assert_says(
        &planted,
        "restrict: 2.00x faster [2.00, 2.00] (same-address reads of 1 KiB with an aliasing store)",
    );
}

#[test]
fn a_hot_address_is_blamed_on_the_path_that_suffers() {
    let run = Simulation::of("same-address").run(|Sample { case, .. }| match case.pattern {
        Pattern::Hot(_) if case.path == GLOBAL_VOLATILE && case.size == Bytes(128) => 22.0,
        _ => 1.0,
    });
    assert_says(
        &run,
        "one address: 22.0x slower [22.0, 22.0] (global-volatile); no difference (global, global-const,",
    );
}

/// Memory that deals out 256 bytes to each of eight channels in turn. The work-groups that run
/// together take as long as the busiest channel does.
fn eight_channels(walk: &Walk, in_step: bool) -> f64 {
    const RESIDENT_GROUPS: u64 = 1280;
    let (mut requests, mut random) = ([0u32; 8], fastrand::Rng::with_seed(1));
    for group in 0..RESIDENT_GROUPS {
        let round = if in_step { 0 } else { random.u64(..walk.rounds) };
        let word = (walk.first_base(group) + round * walk.step) % walk.limit;
        requests[(word * 4 / 256 % 8) as usize] += 1;
    }
    f64::from(requests.into_iter().max().unwrap()) * 8.0 / RESIDENT_GROUPS as f64
}

#[test]
fn stride_finds_a_planted_interleave_from_the_addresses_alone() {
    for (quick, in_step) in [(true, true), (true, false), (false, true), (false, false)] {
        let run = Simulation { quick, ..Simulation::of("stride") }
            .run(|sample| eight_channels(sample.walk, in_step));
        assert_says(
            &run,
            "doubles up to 2 KiB and then stops, as it would with 8 channels interleaved every 256 B",
        );
    }
    assert!(!said(&Simulation::of("stride").run(|_| 1.0)).contains("channels"));
}

#[test]
fn banks_are_counted_only_where_the_curve_shows_them() {
    let with_banks = |banks: u64| {
        Simulation::of("banks").run(|Sample { walk, .. }| {
            let mut queues = HashMap::<u64, u32>::new();
            let mut words: Vec<u64> = (0..32).map(|lane| lane * walk.lane_stride).collect();
            words.dedup();
            words.iter().for_each(|word| *queues.entry(word % banks).or_default() += 1);
            queues.into_values().max().unwrap().into()
        })
    };
    assert_says(&with_banks(32), "which means 32 banks");
    assert_says(&with_banks(16), "which means 16 banks");
    assert_says(&Simulation::of("banks").run(|_| 1.0), "does not show a number of banks");
}

#[test]
fn planted_cache_levels_are_found_beside_the_drivers_claim() {
    let run = Simulation::of("hierarchy").run(|Sample { case, .. }| match case.size {
        size if size <= Bytes::kib(128) => 20.0,
        size if size <= Bytes::mib(16) => 140.0,
        _ => 400.0,
    });
    assert_says(
        &run,
        "20.0 ns up to about 128 KiB, 140 ns up to about 16 MiB, 400 ns in DRAM; the driver claims one cache of 4 MiB",
    );
    assert_says(&run, "constant-program: no clear step");
}

#[test]
fn the_cheapest_cure_that_works_is_named_with_its_code() {
    let run = Simulation::of("remedies").run(|Sample { case, .. }| match case.pattern {
        // `restrict` is cheaper and helps a little, and an image is as good and costs more.
        Pattern::Hot(Sharing::Provable) if case.size == Bytes(128) => match case.path.name {
            "global" | "global-volatile" => 10.0,
            "global-restrict" => 8.0,
            _ => 1.0,
        },
        _ => 1.0,
    });
    assert_says(&run, "the cheapest cure is __constant, 10.0x faster [10.0, 10.0]. __constant uint *table");
    assert_says(&run, "rows of 16 KiB: nothing to cure");

    let run = Simulation::of("remedies").run(|Sample { case, .. }| match case.pattern {
        Pattern::Rows(_, RowCure::None | RowCure::Staggered) => 4.0,
        _ => 1.0,
    });
    assert_says(&run, "the cheapest cure is padding");
}

#[test]
fn a_copy_is_repaid_when_the_gains_add_up_to_its_cost() {
    let with_launch = |launch: f64| {
        Simulation::of("copy").run(|Sample { case, .. }| match case.operation {
            Operation::DeviceCopy => 4.9,
            Operation::HostCopy => 20.1,
            _ if case.path == READ_ONLY_COPY => launch,
            _ => 1.0,
        })
    };
    assert_says(&with_launch(0.5), "on the device by launch 10, and one by way of the host by launch 41");
    assert_says(&with_launch(1.0), "never repaid");
}

#[test]
fn the_narrowest_of_the_best_widths_is_named() {
    let run =
        Simulation::of("width").run(|Sample { case, .. }| if case.element.width < 4 { 1.0 } else { 0.5 });
    assert_says(&run, "width 4 is 2.00x faster [2.00, 2.00] than width 1, at 2,000 GB/s (1 GiB in DRAM)");
}

#[test]
fn a_wrong_result_gives_no_advice() {
    let simulation = Simulation { fails: |case| case.element.width == 8, ..Simulation::of("width") };
    let run = simulation.run(|Sample { case, .. }| if case.element.width == 8 { 0.1 } else { 1.0 });
    assert_says(&run, "nothing beats width 1");
    assert_says(&run, "not measured in 1 condition");
    assert!(!said(&run).contains("width 8"));
}

#[test]
fn twins_that_differ_make_a_smaller_effect_unclear() {
    let with_twin = |twin: f64| {
        Simulation::of("paths").run(|Sample { case, .. }| match case.path.name {
            _ if case.twin => twin,
            "read-only-copy" => 0.9,
            _ => 1.0,
        })
    };
    assert_says(&with_twin(1.0), "The read-only copy: 1.11x faster");
    assert!(verdicts(&with_twin(1.2)).iter().all(|&(_, verdict)| verdict == Verdict::Unclear));
    assert!(Evidence::of(&with_twin(1.2)).all(|evidence| evidence.noise_warnings().len() == 3));
}

#[test]
fn drift_does_not_hide_a_real_effect() {
    let run = Simulation::of("paths").run(|Sample { case, tick, .. }| {
        (1.0 + tick as f64 / 500.0) * if case.path == IMAGE { 1.3 } else { 1.0 }
    });
    let on_images: Vec<_> = verdicts(&run).into_iter().filter(|&(label, _)| label == "an image").collect();
    assert!(on_images.len() > 5 && on_images.iter().all(|&(_, verdict)| verdict == Verdict::Slower));
}

/// The lines of a run's first short answer, with a star on those that tell of something found.
fn in_short(run: &Run) -> Vec<String> {
    let line = |short::Line { topic, text, is_found }| {
        let topic: String = topic.map(|topic| format!("{topic}: ")).unwrap_or_default();
        format!("{}{topic}{text}", if is_found { "* " } else { "" })
    };
    short::lines(&Answer::new(Evidence::of(run).next().unwrap())).into_iter().map(line).collect()
}

#[test]
fn larger_effects_do_not_push_the_direct_answer_out_of_a_short_one() {
    let run = Simulation::of("same-address").run(|Sample { case, .. }| match case.pattern {
        Pattern::Hot(Sharing::Provable) if case.path == GLOBAL_VOLATILE && case.size == Bytes(128) => 19.0,
        Pattern::Hot(_) if case.path == GLOBAL_VOLATILE && case.size == Bytes(128) => 17.0,
        Pattern::Distinct(count) if case.path == CONSTANT_PROGRAM => count.into(),
        _ => 1.0,
    });
    assert_eq!(
        in_short(&run),
        [
            "* All work-groups on one address: 17.0x slower (global-volatile).",
            "* An address for each lane, against one for the wave: 32.0x slower (constant-program).",
            "And 1 more."
        ]
    );
    assert_eq!(in_short(&Simulation::of("same-address").run(|_| 1.0)), ["No difference (1.00x)."]);
}

#[test]
fn a_short_answer_keeps_the_order_of_the_topics_and_says_how_often_an_effect_holds() {
    let run = Simulation::of("paths").run(|Sample { case, .. }| match case.path.name {
        "constant-program" => 50.0,
        "global-restrict" if case.size == Bytes::kib(1) && case.alias => 0.5,
        _ => 1.0,
    });
    assert_eq!(
        in_short(&run),
        [
            "* restrict: 2.00x faster in 1 of 11 conditions.",
            "* Program scope for __constant: up to 50.0x slower."
        ]
    );
}

#[test]
fn local_memory_that_is_main_memory_has_no_banks() {
    let mut simulation = Simulation::of("banks");
    simulation.device.local_is_global = true;
    let run = simulation.run(|Sample { walk, .. }| walk.lane_stride.clamp(1, 16) as f64);
    assert_says(&run, "__local is main memory");
    assert!(!said(&run).contains("16 banks"));
}

#[test]
fn levels_in_noisy_latencies_are_unclear() {
    let mut random = fastrand::Rng::with_seed(1);
    let run = Simulation::of("hierarchy").run(|Sample { case, .. }| {
        (1.0 + 9.0 * random.f64()) * if case.size > Bytes::mib(1) { 50.0 } else { 1.0 }
    });
    assert_says(&run, "Levels on global-const: unclear, as the latencies are noisy");
}

#[test]
fn restrict_gets_no_credit_for_what_dropping_volatile_does() {
    let run = Simulation::of("remedies").run(|Sample { case, .. }| {
        if case.path == GLOBAL_VOLATILE && case.size == Bytes(128) { 20.0 } else { 1.0 }
    });
    assert_says(&run, "the cheapest cure is dropping volatile");
}

#[test]
fn the_cost_of_a_stride_between_lanes_is_not_blamed_on_overlap() {
    let run = Simulation::of("overlap").run(|Sample { walk, .. }| walk.lane_stride.max(1) as f64);
    assert_says(&run, "Partial overlap, against one start: 8.00x slower");
    assert_says(&run, "from the same starts: no difference");
}
