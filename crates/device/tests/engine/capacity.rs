//! Finding the compute units and the wave, on scripted times.

use device::engine::capacity::{Spin, measure};
use simulation::spin_ns;

fn found(mut time_ns: impl FnMut(Spin) -> f64) -> (Option<u32>, Option<u32>) {
    let measured = measure(256, 200_000, |spin| Ok(time_ns(spin) as u64)).unwrap();
    (measured.compute_units, measured.wave_lanes)
}

#[test]
fn units_and_wave_are_found_exactly_through_disturbed_launches() {
    for (units, lanes) in [(1, 16), (2, 128), (28, 8), (132, 32), (304, 64)] {
        let mut launches = 0;
        let disturbed = |spin| {
            launches += 1;
            spin_ns(spin, units, lanes) * if launches % 3 == 0 { 1.0 } else { 7.0 }
        };
        assert_eq!(found(disturbed), (Some(units), Some(lanes)));
    }
}

#[test]
fn a_clock_that_rises_during_the_search_does_not_double_the_count() {
    for slow_launches in 0..60 {
        let mut launches = 0;
        let warming = |spin| {
            launches += 1;
            spin_ns(spin, 132, 32) * if launches <= slow_launches { 2.5 } else { 1.0 }
        };
        assert_eq!(found(warming), (Some(132), Some(32)), "{slow_launches}");
    }
}

#[test]
fn threads_that_take_work_groups_in_batches_are_all_counted() {
    for threads in [2, 12, 64] {
        let in_pairs = |spin: Spin| {
            let turns = spin.groups.div_ceil(2).div_ceil(threads) * spin.groups.min(2);
            spin_ns(Spin { groups: turns, ..spin }, 1, 1)
        };
        assert!(found(in_pairs).0.unwrap().abs_diff(threads) <= threads / 10, "{threads}");
    }
}

#[test]
fn what_the_times_do_not_show_is_left_open() {
    assert_eq!(found(|spin| spin_ns(spin, 8, 1)), (Some(8), None));
    assert_eq!(found(|spin| spin_ns(spin, 8, 256)), (Some(8), None));
    assert_eq!(found(|spin| spin_ns(spin, u32::MAX, 32)), (None, Some(32)));
}
