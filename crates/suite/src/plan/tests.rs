//! Plans for simulated devices.

use super::*;
use crate::catalog::EXPERIMENTS;
use crate::workload::tables::{check_limits, footprint};
use crate::workload::{Workload, simulated_target};
use base::units::Bytes;
use fixtures::{seeded, simulated_cpu, simulated_gpu};
use model::device::Device;
use model::path::PATHS;
use proptest::prelude::*;
use std::collections::{BTreeSet, HashMap};

fn plan(device: Device, set: &[String], quick: bool, max_memory_bytes: Bytes) -> Result<Plan, Usage> {
    let settings = Settings {
        quick,
        rounds: 9,
        most_rounds: None,
        filter: None,
        max_memory_bytes,
        axes: settings::axes(set, EXPERIMENTS)?,
    };
    Plan::new(EXPERIMENTS, &simulated_target(device), &settings)
}

fn numbers(axis: &str, values: impl Iterator<Item = u64>) -> String {
    format!("{axis}={}", values.map(|value| value.to_string()).collect::<Vec<_>>().join(", "))
}

#[test]
fn a_full_run_uses_every_path_and_tests_the_instrument_in_every_experiment() {
    let plan = plan(simulated_gpu(), &[], false, Bytes::gib(8)).unwrap();
    assert!(PATHS.iter().all(|&path| plan.cases.iter().any(|case| case.path == path)));
    assert!(plan.outlines.iter().all(|outline| !outline.twins.is_empty() && !outline.charts.is_empty()));
    assert!(plan.batches.iter().all(|batch| batch.left_out.is_empty()));
}

#[test]
fn a_table_that_may_fit_a_cache_is_never_called_dram() {
    let small = Device { max_allocation_bytes: Bytes::mib(256), ..simulated_gpu() };
    for (device, expected) in [(small, false), (simulated_gpu(), true)] {
        let outlines = plan(device, &[], false, Bytes::gib(8)).unwrap().outlines;
        assert_eq!(
            outlines.iter().flat_map(|outline| &outline.cases).any(|case| case.beyond_cache),
            expected
        );
        let mut conditions =
            outlines.iter().flat_map(|outline| &outline.topics).flat_map(|topic| &topic.comparisons);
        assert_eq!(conditions.any(|comparison| comparison.condition.contains("DRAM")), expected);
    }
}

#[test]
fn a_plan_or_an_axis_past_its_limit_is_refused() {
    let refusal = |set: &[String]| plan(simulated_gpu(), set, false, Bytes::gib(8)).err().unwrap().0;
    assert!(refusal(&[numbers("size", 1..=257)]).contains("at most 256 values"));
    let strides: Vec<_> = (1..=256).map(|stride| format!("stride:{stride}")).collect();
    let huge =
        [numbers("size", 1..=256), format!("pattern={}", strides.join(",")), "width=1,2,4,8,16".into()];
    assert!(refusal(&huge).contains("over 20000 cases"));
}

#[test]
fn settings_are_understood_however_typed() {
    let typed =
        ["Lane_Stride= 2, 4,,2", "SIZE=4kb,4096", "size=Large", "path=Global_Const"].map(String::from);
    let axes = settings::axes(&typed, EXPERIMENTS).unwrap();
    assert_eq!([&axes["lane-stride"], &axes["size"]], [&["2", "4"], &["4 KiB", "large"]]);
    assert_eq!(axes["path"], ["global-const"]);
}

#[test]
fn a_comma_within_a_number_is_refused_and_one_between_values_is_not() {
    let understood = |typed: &str| settings::axes(&[typed.into()], EXPERIMENTS).map_err(|usage| usage.0);
    for (typed, meant) in [
        ("size=4,096KB", "4096KB"),
        ("size=1k,65,536", "65536"),
        ("size=1,5M", "1.5M"),
        ("addresses=1,024", "1024"),
    ] {
        assert!(understood(typed).unwrap_err().contains(&format!("Write {meant} for one")), "{typed}");
    }
    for typed in ["size=256,512,1k", "size=4, 96KB", "addresses=16,256", "lane-stride=127,129"] {
        assert_eq!(understood(typed).unwrap().pop_first().unwrap().1.len(), typed.split(',').count());
    }
}

#[test]
fn values_that_the_device_rules_out_are_not_dropped_in_silence_or_mislabelled() {
    let set = ["distinct=3,1000", "lane-stride=3", "group-stride=768"].map(String::from);
    let plan = plan(simulated_gpu(), &set, true, Bytes::gib(8)).unwrap();
    assert_eq!(plan.warnings, ["distinct stops at 32 here, so larger values are left out"]);
    assert!(
        plan.outlines
            .iter()
            .flat_map(|outline| &outline.topics)
            .all(|topic| !topic.label.contains("power-of-two"))
    );
}

fn devices() -> impl Strategy<Value = Device> {
    let size = |most: u32| (0..most, 1u64..8).prop_map(|(shift, factor)| Bytes((factor << shift) - 1));
    (any::<bool>(), 1u32..300, 1u32..2000, size(44), size(32), size(30), size(22), size(30)).prop_map(
        |(
            cpu,
            compute_units,
            max_group_size,
            max_allocation_bytes,
            cache_bytes,
            constant_bytes,
            local_bytes,
            texels,
        )| Device {
            compute_units,
            max_group_size,
            max_allocation_bytes,
            cache_bytes,
            constant_bytes,
            local_bytes,
            max_image_texels: texels.0,
            ..if cpu { simulated_cpu() } else { simulated_gpu() }
        },
    )
}

fn set() -> impl Strategy<Value = Vec<String>> {
    let axis = |name: &'static str, unit: u64, most: u32| {
        let value = (0..most, 1u64..4).prop_map(move |(shift, factor)| (factor << shift) * unit);
        prop::collection::vec(value, 1..3).prop_map(move |values| numbers(name, values.into_iter()))
    };
    let one = prop_oneof![
        axis("size", 1, 48),
        axis("lane-stride", 1, 19),
        axis("distinct", 1, 19),
        axis("addresses", 1, 19),
        axis("apart", 1, 19),
        axis("group-stride", 256, 40),
        axis("row", 256, 40),
        "width=(1|2|4|8|16)",
        "pattern=(stride|distinct):[1-9][0-9]{0,6}",
        "path=(image|local|constant|constant-program|global-volatile|read-only-copy)",
    ];
    prop::collection::vec(one, 0..4)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_plan_fits_its_memory_and_interleaves_what_it_compares(
        device in devices(),
        set in set(),
        quick: bool,
        max_memory in (20u32..40).prop_map(|shift| Bytes(1 << shift)),
    ) {
        let target = simulated_target(device.clone());
        let plan = plan(device, &set, quick, max_memory).unwrap();
        let mut batch_of = HashMap::new();
        for (position, batch) in plan.batches.iter().enumerate() {
            let cases = batch.cases.iter().map(|&case| &plan.cases[case]);
            prop_assert!(footprint(cases.clone().filter(|case| check_limits(case, &target).is_ok())) <= max_memory);
            prop_assert!(batch.all_cases().all(|case| batch_of.insert(case, position).is_none()));
            for &case in cases {
                // A case does some work, or says why it cannot.
                prop_assert!(Workload::with_first_shape(case, &target, 0).map_or_else(|why| !why.is_empty(), |workload| workload.timed().walk.accesses() > 0));
            }
        }
        prop_assert_eq!(batch_of.len(), plan.cases.len());
        let mut first = 0;
        for outline in &plan.outlines {
            prop_assert!(outline.is_sound());
            prop_assert!(outline.pairs().all(|pair| batch_of[&(first + pair.subject)] == batch_of[&(first + pair.control)]));
            prop_assert_eq!(outline.cases.iter().map(|case| &case.id).collect::<BTreeSet<_>>().len(), outline.cases.len());
            first += outline.cases.len();
        }
    }
}
