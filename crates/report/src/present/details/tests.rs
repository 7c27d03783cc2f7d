//! Statements on simulated timings, in which the truth is known.

use super::*;
use base::units::Bytes;
use model::case::{Operation, Pattern, RowCure, Sharing};
use model::path::*;
use model::results::Run;
use simulation::{Sample, Simulation};
use std::collections::HashMap;
use suite::workload::walk::Walk;

/// Every statement, with the code that it recommends.
fn said(run: &Run) -> String {
    let all = Evidence::of(run).flat_map(|evidence| statements(&evidence));
    all.map(|(_, each)| format!("{} {} {}\n", each.text, each.others.join("; "), each.code.unwrap_or("")))
        .collect()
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
    assert_says(&flat, "A CL_MEM_READ_ONLY copy is as fast as __global const in all");

    let planted = Simulation::of("paths").run(|Sample { case, .. }| {
        if case.path == GLOBAL_RESTRICT && case.alias && case.size == Bytes::kib(1) { 0.5 } else { 1.0 }
    });
    let mut changed = verdicts(&planted);
    changed.retain(|&(_, verdict)| verdict != Verdict::Same);
    assert_eq!(changed, [("restrict", Verdict::Faster)]);
    assert_says(
        &planted,
        "restrict is 2x faster than __global const for same-address reads of 1 KiB, when the loop also stores.",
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
        "One address for all work-groups is 22x slower than an address for each work-group through volatile __global. There is no difference in",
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
        assert_says(&run, "The costs are those of 8 channels of 256 B.");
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
    let simulation = Simulation { set: &["path=global-const,local"], ..Simulation::of("hierarchy") };
    let run = simulation.run(|Sample { case, .. }| match case.size {
        size if size <= Bytes::kib(128) => 20.0,
        size if size <= Bytes::mib(16) => 140.0,
        _ => 400.0,
    });
    assert_says(
        &run,
        "20.0 ns up to about 128 KiB, 140 ns up to about 16 MiB and 400 ns in DRAM. The driver claims one cache of 4 MiB",
    );
    assert_says(&run, "at least. There is no clear step.");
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
    assert_says(&run, "The cheapest cure is __constant, which is 10x faster.");
    assert_says(&run, "__constant uint *table");
    assert_says(&run, "A row of 16 KiB for each work-group is as fast as a padded row");

    let run = Simulation::of("remedies").run(|Sample { case, .. }| match case.pattern {
        Pattern::Rows(_, RowCure::None | RowCure::Staggered) => 4.0,
        _ => 1.0,
    });
    assert_says(&run, "The cheapest cure is padding");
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
    assert_says(
        &with_launch(0.5),
        "on the device is repaid by launch 10, and one by way of the host by launch 41",
    );
    assert_says(&with_launch(1.0), "never repaid");
}

#[test]
fn the_narrowest_of_the_best_widths_is_named() {
    let run =
        Simulation::of("width").run(|Sample { case, .. }| if case.element.width < 4 { 1.0 } else { 0.5 });
    assert_says(
        &run,
        "Width 4 is best for consecutive reads of 1 GiB in DRAM through __global const: 2x faster than width 1, at 2,000 GB/s.",
    );
}

#[test]
fn a_wrong_result_gives_no_advice() {
    let simulation = Simulation { fails: |case| case.element.width == 8, ..Simulation::of("width") };
    let run = simulation.run(|Sample { case, .. }| if case.element.width == 8 { 0.1 } else { 1.0 });
    assert_says(&run, "Nothing beats width 1");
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
    assert_says(&with_twin(1.0), "A CL_MEM_READ_ONLY copy is 1.11x faster");
    assert!(verdicts(&with_twin(1.2)).iter().all(|&(_, verdict)| verdict == Verdict::Unclear));
    assert!(Evidence::of(&with_twin(1.2)).all(|evidence| evidence.noise_warnings().len() == 4));
}

#[test]
fn drift_does_not_hide_a_real_effect() {
    let run = Simulation::of("paths").run(|Sample { case, tick, .. }| {
        (1.0 + tick as f64 / 500.0) * if case.path == IMAGE { 1.3 } else { 1.0 }
    });
    let on_images: Vec<_> = verdicts(&run).into_iter().filter(|&(label, _)| label == "an image").collect();
    assert!(on_images.len() > 5 && on_images.iter().all(|&(_, verdict)| verdict == Verdict::Slower));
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
fn banks_are_found_whatever_the_driver_says_of_local_memory() {
    for local_is_global in [false, true] {
        let mut simulation = Simulation::of("banks");
        simulation.device.local_is_global = local_is_global;
        let banked =
            simulation.run(|Sample { walk, .. }| num_integer::gcd(walk.lane_stride.max(1), 16) as f64);
        assert_says(&banked, "16 banks");
        let cached = simulation.run(|Sample { walk, .. }| walk.lane_stride.clamp(1, 16) as f64);
        assert!(!said(&cached).contains("16 banks"));
    }
}

#[test]
fn levels_in_noisy_latencies_are_unclear() {
    let mut random = fastrand::Rng::with_seed(1);
    let run = Simulation::of("hierarchy").run(|Sample { case, .. }| {
        (1.0 + 9.0 * random.f64()) * if case.size > Bytes::mib(1) { 50.0 } else { 1.0 }
    });
    assert_says(&run, "in DRAM. The latencies are noisy, so these steps are rough.");
}

#[test]
fn restrict_gets_no_credit_for_what_dropping_volatile_does() {
    let run = Simulation::of("remedies").run(|Sample { case, .. }| {
        if case.path == GLOBAL_VOLATILE && case.size == Bytes(128) { 20.0 } else { 1.0 }
    });
    assert_says(&run, "The cheapest cure is dropping volatile");
}

#[test]
fn the_cost_of_a_stride_between_lanes_is_not_blamed_on_overlap() {
    let run = Simulation::of("overlap").run(|Sample { walk, .. }| walk.lane_stride.max(1) as f64);
    assert_says(&run, "is 8x slower than one start for all lanes");
    assert_says(&run, "An overlapping vload16 is as fast as a vload4 from the same starts");
}
