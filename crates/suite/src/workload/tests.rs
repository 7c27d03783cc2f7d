//! Walks and checksums, held against a plain model of the kernel on simulated devices.

use super::data::Data;
use super::*;
use fixtures::{seeded, simulated_cpu, simulated_gpu};
use model::case::{Element, RowCure};
use model::path::*;
use proptest::prelude::*;
use std::collections::BTreeSet;

const DATA: Data = Data::Random { seed: 7 };

fn checksums(walk: &Walk) -> Vec<u32> {
    expected::checksums(walk, DATA, &mut Default::default())
}

fn walk_of(case: Case) -> Walk {
    Workload::with_first_shape(case, &simulated_target(simulated_gpu()), 7).unwrap().reader.walk
}

fn words_touched(walk: &Walk) -> BTreeSet<u64> {
    let starts = (0..walk.groups).flat_map(|group| walk.addresses(group)).collect::<BTreeSet<_>>();
    starts.into_iter().flat_map(|start| start..start + u64::from(walk.element.width)).collect()
}

fn patterns() -> impl Strategy<Value = Pattern> {
    prop_oneof![
        Just(Pattern::Same),
        Just(Pattern::PerWave),
        Just(Pattern::Consecutive),
        Just(Pattern::Sweep),
        Just(Pattern::Hot(Sharing::Hidden)),
        (1u32..100).prop_map(Pattern::Distinct),
        (1u32..3000).prop_map(Pattern::Stride),
        (1u32..1_000_000).prop_map(Pattern::WrappingStride),
        (0u32..40).prop_map(Pattern::Apart),
        (1u64..40).prop_map(|tiles| Pattern::GroupStride(Bytes(tiles * 256))),
        (1u64..40, prop::sample::select(&[RowCure::None, RowCure::Padded, RowCure::Staggered]))
            .prop_map(|(tiles, cure)| Pattern::Rows(Bytes(tiles * 256), cure)),
    ]
}

#[test]
fn the_shortest_launch_reads_the_whole_table() {
    for size in [Bytes(4), Bytes::kib(1), Bytes::kib(56), Bytes::mib(2)] {
        let walk = walk_of(Case::read(GLOBAL, Pattern::Consecutive, size));
        assert_eq!(words_touched(&walk).len() as u64 * 4, size.0);
    }
    assert_eq!(words_touched(&walk_of(Case::read(GLOBAL, Pattern::Same, Bytes::kib(56)))).len(), 56 * 256);
}

#[test]
fn every_group_stride_has_the_same_footprint() {
    let touched = |stride| {
        words_touched(&walk_of(Case::read(GLOBAL, Pattern::GroupStride(Bytes(stride)), Bytes::mib(1))))
    };
    assert!(touched(2048).len() > 255 * 1024);
    assert!(touched(2048) == touched(2304) && touched(2048) == touched(32768));
}

#[test]
fn a_wrong_start_step_width_or_lane_changes_the_checksum() {
    // Whole laps, which a plain sum could not tell apart.
    let walk = walk_of(Case::read(GLOBAL, Pattern::Consecutive, Bytes::kib(64))).repeated(8);
    assert_eq!(walk.rounds * walk.step % walk.limit, 0);
    for wrong in [
        Walk { group_stride: walk.group_stride * 2, ..walk },
        Walk { origin: 1, ..walk },
        Walk { step: walk.step * 3 % walk.limit, ..walk },
        Walk { element: Element::words(2), ..walk },
        Walk { lane_stride: 0, ..walk },
        // The same addresses in every round, read by other lanes.
        Walk { lane_stride: walk.unroll.into(), gap: 1, ..walk },
        Walk { rounds: walk.rounds - 1, ..walk },
    ] {
        assert_ne!(checksums(&wrong)[1], checksums(&walk)[1], "{wrong:?}");
    }
}

#[test]
fn an_experiments_hash_covers_its_own_kernels_alone() {
    let read = Case::read(GLOBAL, Pattern::Same, Bytes(4));
    let atomic = Case { operation: Operation::AtomicAdd, ..read };
    assert_eq!(program::kernel_hash(&[read]), program::kernel_hash(&[read.width(4), read]));
    assert_ne!(program::kernel_hash(&[read]), program::kernel_hash(&[read, atomic]));
}

#[test]
fn a_cpu_reads_consecutive_words_with_one_work_item_so_that_it_needs_no_gather() {
    let case = Case::read(GLOBAL_CONST, Pattern::Consecutive, Bytes::kib(4));
    let walk = Workload::with_first_shape(case, &simulated_target(simulated_cpu()), 0).unwrap().reader.walk;
    assert!(walk.fixed_gap && walk.round_offsets().eq((0..64).map(|word| (0, word))));
}

#[test]
fn tables_past_four_gibibytes_are_counted_rightly() {
    let device = Device { max_allocation_bytes: Bytes::gib(64), ..simulated_gpu() };
    for (size, long_index) in [(Bytes::gib(8), false), (Bytes::gib(32), true)] {
        let pass = Workload::with_first_shape(
            Case::read(GLOBAL, Pattern::Consecutive, size),
            &simulated_target(device.clone()),
            0,
        )
        .unwrap()
        .reader;
        assert_eq!((pass.walk.accesses() * 4, pass.long_index), (size.0, long_index));
        assert_eq!(pass.walk.addresses(pass.walk.groups - 1).max(), Some(size.0 / 4 - 1));
    }
}

#[test]
fn the_stated_constant_limit_is_enforced() {
    let refusal = |path, size| {
        Workload::with_first_shape(
            Case::read(path, Pattern::Same, size),
            &simulated_target(simulated_gpu()),
            0,
        )
        .err()
    };
    for (path, largest) in [(CONSTANT, 65536), (CONSTANT_PROGRAM, 65280)] {
        assert_eq!(refusal(path, Bytes(largest)), None);
        assert!(refusal(path, Bytes(largest + 4)).is_some());
        assert!(refusal(path, Bytes(65540)).unwrap().contains("constant limit, 64 KiB"));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn walks_stay_in_the_table_and_checksums_match_a_plain_sum(
        pattern in patterns(),
        size in prop_oneof![1u64..300, 1u64..100_000, 1_000_000u64..9_000_000],
        width_power in 0u32..6,
        unaligned: bool,
        cpu: bool,
        times in 1u64..4,
    ) {
        let load = if unaligned && pattern == Pattern::Consecutive { Load::VloadUnaligned } else { Load::Pointer };
        let case = Case { load, ..Case::read(GLOBAL, pattern, Bytes(size)).width(1 << width_power) };
        let target = simulated_target(if cpu { simulated_cpu() } else { simulated_gpu() });
        let Ok(workload) = Workload::with_first_shape(case, &target, 7) else { return Ok(()) };
        let walk = workload.reader.walk.repeated(times);
        let width = u64::from(walk.element.width);
        let words = tables::Tables::of(&case, 7).source.unwrap().bytes.0 / 4;
        let reach = walk.round_offsets().map(|(_, offset)| offset).max().unwrap() + width;
        for group in 0..walk.group_period {
            for round in 0..walk.rounds {
                let base = walk.group_offset(group) + (walk.first_base(group) + round * walk.step) % walk.limit;
                prop_assert!(base + reach <= words);
                prop_assert!(base.is_multiple_of(width) || unaligned || matches!(pattern, Pattern::Apart(_)));
            }
        }

        let group = walk.groups - 1;
        let addresses: Vec<u64> = walk.addresses(group).collect();
        let lane_sum = |lane: u32| addresses.chunks((walk.group_size * walk.unroll) as usize).fold(lane, |sum, round| {
            let own = &round[(lane * walk.unroll) as usize..][..walk.unroll as usize];
            let words = own.iter().flat_map(|&start| start..start + width).map(|index| DATA.word(index));
            words.fold(sum.wrapping_mul(0x9E37_79B1), u32::wrapping_add)
        });
        let plain = (0..walk.group_size).map(|lane| lane_sum(lane).wrapping_mul(2 * lane + 1)).fold(0, u32::wrapping_add);
        prop_assert_eq!(checksums(&walk)[(group % walk.group_period) as usize], plain);
    }
}
