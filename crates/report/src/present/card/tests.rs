//! Cards of the published runs, and of a released file whose times are replaced by simulated ones.

use super::YesOrNo::{Depends, No, Unclear, Yes};
use super::*;
use crate::analysis::findings::Evidence;
use crate::present::{Detail, summary};
use base::units::Bytes;
use fixtures::{simulated_gpu, snapshot};
use model::case::{Case, Load, Operation, Pattern};
use model::device::Device;
use model::path::*;
use model::results::{Record, Run, find_files, read};
use model::route::PINNED;
use simulation::{Sample, Simulation};

/// Makes the card, and asserts that it is within its size when printed.
#[track_caller]
pub fn card(run: &Run) -> Card {
    let printed = summary(run, Detail::None);
    // A run adds four lines, which makes 36.
    assert!(
        printed.lines().count() <= 32 && printed.lines().all(|line| line.chars().count() <= 100),
        "{printed}"
    );
    Card::new(&Facts::new(&run.header.device, &Vec::from_iter(Evidence::of(run))))
}

#[track_caller]
pub fn assert_verdicts(run: &Run, expected: [YesOrNo; 6]) {
    assert_eq!(card(run).answers.map(|answer| answer.verdict), expected, "{}", summary(run, Detail::None));
}

pub fn said(run: &Run, question: usize) -> String {
    let Answer { text, advice, .. } = &card(run).answers[question];
    format!("{text} {advice}")
}

pub fn published(folder: &str) -> Vec<Run> {
    let files = find_files(&[format!("../../results/{folder}").into()]).unwrap();
    files.iter().map(|file| read(file).unwrap().unwrap()).collect()
}

/// The file of format 1 with simulated times, and with labels that say nothing.
fn planted(cost: impl Fn(Case) -> f64) -> Run {
    let real = read("../../tests/fixtures/results/format-1.jsonl".as_ref()).unwrap().unwrap();
    let mut run = Run::new(real.file.clone(), real.header.clone());
    run.header
        .experiments
        .iter_mut()
        .flat_map(|outline| &mut outline.topics)
        .for_each(|topic| topic.label = "?".into());
    let (mut cases, mut ns) = (Vec::new(), Vec::new());
    for (case, facts) in real.header.experiments.iter().flat_map(|outline| &outline.cases).enumerate() {
        let state = real.log.case(case).unwrap().state.clone();
        cases.extend(state.launch.map(|_| case));
        ns.extend(state.launch.map(|launch| (launch.bytes.0 as f64 * cost(facts.case().unwrap())) as u64));
        run.log.add(Record::Case { case, state }).unwrap();
    }
    let rounds = vec![Record::Round { cases, ns }; 9];
    rounds
        .into_iter()
        .chain([Record::End { filtered: false }])
        .for_each(|record| run.log.add(record).unwrap());
    run
}

fn costs_if(factor: f64, applies: impl Fn(Case) -> bool) -> Run {
    planted(|case| if applies(case) { factor } else { 1.0 })
}

#[test]
fn on_nvidias_driver_only_volatile_conflicts() {
    for run in ["nvidia-h100-80gb-hbm3", "nvidia-h200"].into_iter().flat_map(published) {
        assert_verdicts(&run, [No, No, Depends, No, Yes, No]);
        assert!(said(&run, 0).contains("at program scope") && said(&run, 2).contains("volatile"));
    }
}

#[test]
fn a_driver_that_states_one_compute_unit_reads_the_h100_as_fast_as_nvidias() {
    let [nvidia, rusticl] =
        ["", "-rusticl"].map(|driver| published(&format!("nvidia-h100-80gb-hbm3{driver}")).remove(0));
    assert_eq!(rusticl.header.device.compute_units, 1);
    let rates = |run: &Run| {
        let speeds = card(run).speeds;
        [speeds.dram_gb_per_s.unwrap(), speeds.cached_gb_per_s.unwrap()]
    };
    assert!(rates(&nvidia).iter().zip(rates(&rusticl)).all(|(own, other)| (own / other - 1.0).abs() < 0.05));
}

#[test]
fn the_published_cpus_gain_nothing_from_a_copy_and_overlap_costs_them_nothing() {
    let cpus = published("").into_iter().filter(|run| run.header.device.is_cpu()).collect::<Vec<_>>();
    assert!(cpus.len() >= 2);
    for run in cpus {
        let [_, copy, _, overlap, ..] = card(&run).answers.map(|answer| answer.verdict);
        let printed = summary(&run, Detail::None);
        assert!((copy, overlap) == (No, No), "{printed}");
    }
}

#[test]
fn a_flat_file_says_no_six_times() {
    let run = planted(|_| 1.0);
    assert_verdicts(&run, [No; 6]);
    snapshot!([said(&run, 0)]);
}

#[test]
fn a_conflict_among_a_waves_lanes_is_a_yes_with_the_paths_that_escape() {
    let run = costs_if(32.0, |case| {
        let is_one_address =
            matches!(case.pattern, Pattern::Same | Pattern::PerWave | Pattern::Distinct(1) | Pattern::Hot(_));
        is_one_address && case.path.storage == Storage::Global
    });
    assert_verdicts(&run, [Depends, No, Yes, No, No, No]);
    snapshot!([said(&run, 0), said(&run, 2)]);
}

#[test]
fn a_conflict_among_work_groups_is_a_yes_with_its_cheapest_cure() {
    let run = costs_if(8.0, |case| {
        matches!(case.pattern, Pattern::Hot(_))
            && case.hot_addresses() == 1
            && case.path.fill == FillMethod::Kernel
    });
    assert_verdicts(&run, [No, No, Yes, No, No, No]);
    snapshot!([said(&run, 2)]);
}

#[test]
fn each_other_planted_effect_changes_its_own_answer_alone() {
    let overlaps = |case: Case| matches!(case.pattern, Pattern::Apart(words) if (1..case.element.width).contains(&words));
    let is_crowded =
        |case: Case| matches!(case.pattern, Pattern::GroupStride(stride) if stride.0 % 2048 == 0);
    let effects = [
        (0, costs_if(0.5, |case| case.path == CONSTANT)),
        (1, costs_if(0.5, |case| case.path == READ_ONLY_COPY)),
        (3, costs_if(4.0, overlaps)),
        (4, costs_if(3.0, |case| case.element.width < 4)),
        (5, costs_if(8.0, is_crowded)),
    ];
    for (question, run) in &effects {
        assert_verdicts(run, std::array::from_fn(|each| if each == *question { Yes } else { No }));
    }
    snapshot!(effects.map(|(question, run)| said(&run, question)));
}

#[test]
fn a_small_gain_in_one_condition_is_a_detail() {
    let run = costs_if(1.0 / 1.1, |case| case.path == CONSTANT && case.alias && case.size == Bytes::kib(1));
    assert_verdicts(&run, [No; 6]);
    assert!(summary(&run, Detail::EveryFinding).contains("1.1x faster"));
}

#[test]
fn a_step_in_latency_is_a_cache_only_if_bandwidth_has_it_too() {
    let run = Simulation::of("hierarchy").run(|Sample { case, .. }| {
        let by_cache = if case.size > Bytes::mib(4) { 4.0 } else { 1.0 };
        by_cache * if case.pattern == Pattern::Chase && case.size > Bytes::mib(64) { 3.0 } else { 1.0 }
    });
    assert_eq!(
        card(&run).speeds.caches.iter().map(|level| level.holds).collect::<Vec<_>>(),
        [Some(Bytes::mib(4))]
    );
}

#[test]
fn a_no_names_what_its_bound_does_not_cover() {
    let run = costs_if(1.46, |case| {
        case.operation == Operation::Write && case.pattern == Pattern::GroupStride(Bytes::kib(4))
    });
    assert_verdicts(&run, [No; 6]);
    assert_eq!(card(&run).answers[5].exceptions[0].scope, "for stores");
    snapshot!([said(&run, 5)]);
}

#[test]
fn the_card_keeps_its_size_when_everything_conflicts() {
    let run = planted(|case| {
        let by_pattern = match case.pattern {
            Pattern::Hot(_) if case.hot_addresses() == 1 && case.path == GLOBAL => 123.0,
            Pattern::Distinct(1) | Pattern::Same if case.path.storage == Storage::Global => 32.0,
            Pattern::Random if case.path.is_constant() => 100.0,
            Pattern::Random if case.path == LOCAL => 0.2,
            Pattern::Apart(words) if (1..case.element.width).contains(&words) => 4.0,
            Pattern::GroupStride(stride) => (num_integer::gcd(stride.0, 2048) / 256) as f64,
            Pattern::Stride(words) => num_integer::gcd(words, 32).into(),
            _ => 1.0,
        };
        let by_width = if case.operation == Operation::Write {
            1.0
        } else {
            1.0 / f64::from(case.element.width).powi(2)
        };
        let by_copy = if case.path == READ_ONLY_COPY && case.size == Bytes::kib(1) { 0.5 } else { 1.0 };
        by_pattern
            * by_width
            * by_copy
            * f64::from(case.element.width)
            * if case.load == Load::Vload { 2.0 } else { 1.0 }
    });
    assert!(card(&run).answers.iter().filter(|answer| answer.verdict == No).count() <= 1);
}

/// A simulated GPU that starts a work-group in the time that it takes to move `group_bytes`.
fn with_slow_starts(experiments: &'static str, group_bytes: f64) -> Run {
    let simulation = Simulation { quick: false, ..Simulation::of(experiments) };
    simulation.run(|Sample { case, .. }| match case.group_size {
        Some(size) => (group_bytes / (f64::from(size) * case.element.bytes() as f64)).max(1.0),
        None => 1.0,
    })
}

#[test]
fn width_helps_a_kernel_with_no_loop_where_it_does_not_help_a_loop() {
    let run = with_slow_starts("width,groups", 2048.0);
    assert_eq!(card(&run).answers[4].verdict, Yes);
    snapshot!([said(&run, 4)]);
}

#[test]
fn a_no_to_width_says_which_kernels_it_is_about() {
    let figure = |run: &Run| card(run).answers[4].figure(QUESTIONS[4]);
    let older = planted(|_| 1.0);
    assert_eq!(figure(&older), "under 1% in a loop");
    assert_eq!(figure(&with_slow_starts("groups", 1.0)), "under 1% with no loop");

    let both = with_slow_starts("width,groups", 256.0);
    assert_eq!(figure(&both), "under 1%");
    let bytes_lose =
        Simulation::of("width,groups").run(|sample| if sample.case.element.bytes() == 1 { 3.0 } else { 1.0 });
    snapshot!([said(&older, 4), said(&bytes_lose, 4)]);
}

#[test]
fn a_kernel_that_cannot_keep_up_with_a_loop_is_not_promised_the_bandwidth() {
    let run = with_slow_starts("groups", 32_768.0);
    snapshot!([said(&run, 4)]);
}

fn transfer_advice(device: Device, cost: impl Fn(&Case) -> f64) -> String {
    let run = Simulation { device, ..Simulation::of("transfer") }.run(|sample| cost(sample.case));
    let line = card(&run).transfers.unwrap();
    format!("{} {}", line.text, line.advice)
}

#[test]
fn a_device_with_its_own_memory_is_told_to_pin_if_that_gains() {
    let pinning_gains = |case: &Case| match (case.path == PINNED, case.operation) {
        (true, _) => 20.0,
        (false, Operation::ToDevice) => 160.0,
        (false, _) => 80.0,
    };
    snapshot!([transfer_advice(simulated_gpu(), pinning_gains), transfer_advice(simulated_gpu(), |_| 20.0)]);
}

#[test]
fn a_mapping_that_copies_nothing_is_held_against_the_reads_that_repay_a_copy() {
    let integrated = Device { shares_host_memory: true, ..simulated_gpu() };
    // A copy takes as long as 4 reads, and one from ordinary memory twice that.
    let with_reads_in_place = |slowdown: f64| {
        transfer_advice(integrated.clone(), |case| match (case.operation, case.path.route()) {
            (Operation::Read, None) => 1.0,
            (Operation::Read, Some(_)) => slowdown,
            (_, Some(Route::Pinned)) => 4.0,
            _ => 8.0,
        })
    };
    snapshot!([1.0, 1.5, 9.0].map(with_reads_in_place));
}

#[test]
fn the_launch_that_is_named_for_90_percent_of_the_bandwidth_was_timed_at_that() {
    let mut named = 0;
    for run in published("") {
        let Speeds { dram_gb_per_s, filling, .. } = card(&run).speeds;
        let is_named =
            summary(&run, Detail::None).replace('\n', " ").contains("Reaching 90% of DRAM's rate takes");
        assert_eq!(is_named, filling.unwrap().gb_per_s >= 0.9 * dram_gb_per_s.unwrap());
        named += usize::from(is_named);
    }
    assert!(named >= 2);
}

const ON_THE_CARD: &str = "paths,copy,same-address,overlap,width,stride";

fn noisy(seed: u32, slow_share: f64, slowdown: f64) -> Run {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let script =
        |_: Sample| (1.0 + random.f64() / 5.0) * if random.f64() < slow_share { slowdown } else { 1.0 };
    Simulation { seed, ..Simulation::of(ON_THE_CARD) }.run(script)
}

#[test]
fn noise_makes_no_headline_and_most_answers_get_a_bound() {
    for seed in 0..20 {
        let verdicts = card(&noisy(seed, 0.25, 1.6)).answers.map(|answer| answer.verdict);
        assert!(verdicts.iter().all(|verdict| [No, Unclear].contains(verdict)), "{seed}: {verdicts:?}");
        assert!(verdicts.iter().filter(|&&verdict| verdict == No).count() >= 4, "{seed}: {verdicts:?}");
    }
}

#[test]
fn an_unclear_answer_says_what_would_settle_it() {
    let run = noisy(1, 0.5, 8.0);
    assert_eq!(card(&run).answers[4].verdict, Unclear);
    snapshot!([said(&run, 4)]);
}
