//! Checks by timing how large a table has to be before no cache holds it.
//!
//! The size that the driver's claims lead to is kept unless the times clearly refute it. Cases are named by their
//! sizes, and two runs should have the same.

use super::launcher::{Launcher, Purpose};
use super::probes::Probes;
use crate::workload::shape::{LARGEST_CIRCLED, Shape};
use crate::workload::tables::share_of;
use base::stats::{Estimate, FEWEST_ROUNDS};
use base::units::{Bytes, floor_power_of_two};
use device::engine::rounds::Rounds;
use model::case::{Case, Pattern};
use model::device::{CACHED_SPEEDUP, Device};
use model::path::GLOBAL_CONST;
use model::results::Pair;

/// No smaller table could be taken for DRAM, whatever the times show.
pub const SMALLEST_IN_DOUBT: Bytes = Bytes::mib(16);
/// A table is in no cache if it is shown to be read less than this much faster than a far larger one.
const UNCACHED: f64 = 1.1;
const ROUNDS: Rounds = Rounds { least: FEWEST_ROUNDS as u32, most: None, most_ns: 0 };

/// The smallest table that is safely in DRAM. `None` if memory leaves no room to check.
pub fn dram_from(launcher: &mut Launcher) -> Option<Bytes> {
    let target = launcher.conditions.target.clone();
    let room = share_of(launcher.conditions.max_memory);
    let usual = std::mem::replace(&mut launcher.purpose, Purpose::FindCaches);
    let found = search(&target.device, room, |sizes| {
        let sweeps = sizes.map(|size| {
            let case = Case::read(GLOBAL_CONST, Pattern::Sweep, size).width(4);
            (case, Shape::first(&case, &target))
        });
        let pair = Pair { subject: 0, control: 1 };
        let mut probes = Probes::new(launcher, "The check of the last cache's size".into(), sweeps.into());
        probes.time(&[0, 1], &[pair], ROUNDS).ok()?.speedup(pair)
    });
    launcher.purpose = usual;
    found
}

/// Holds the size that the claims lead to against one four times as large, and doubles it while it is read faster.
/// If a 32nd of that size is read no faster than DRAM, the stated cache is not there, and the size is halved instead.
/// `speedup` says how much faster a table of the first size is read than one of the second.
fn search(
    device: &Device,
    room: Bytes,
    mut speedup: impl FnMut([Bytes; 2]) -> Option<Estimate>,
) -> Option<Bytes> {
    let stated = device.beyond_cache_bytes();
    let fits = (room.0 / 3 * 2).min(device.max_allocation_bytes.0).min(Bytes::gib(8).0);
    let largest = floor_power_of_two(fits);
    let mut size = stated.0.min(2 * largest + 1).next_power_of_two();
    // The yardstick has to be well past even the stated cache.
    if size > 2 * largest || largest < SMALLEST_IN_DOUBT.0 {
        return None;
    }
    let mut against_larger = |size: u64| speedup([Bytes(size), Bytes(largest.min(size * 4))]);
    let first = size;
    while size < largest && against_larger(size)?.low > CACHED_SPEEDUP {
        size *= 2;
    }
    if size > first {
        // The cache holds about half of this size.
        return Some(Bytes(size * 2));
    }
    // An eighth of a cache that was really there would be read faster than DRAM.
    let yardstick = Bytes(first.min(largest));
    while size / 2 >= device.dram_floor_bytes().0
        && size / 32 > LARGEST_CIRCLED.0
        && speedup([Bytes(size / 32), yardstick])?.high < UNCACHED
    {
        size /= 2;
    }
    Some(stated.min(Bytes(size)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use fixtures::{simulated_cpu, simulated_gpu};

    /// Searches a simulated device whose cache is twice as fast as its memory.
    fn found(device: Device, stated: Bytes, real: Bytes, room: Bytes) -> Option<Bytes> {
        let rate = |size: Bytes| if size <= real { 2.0 } else { 1.0 };
        let device = Device { cache_bytes: stated, max_allocation_bytes: room, ..device };
        search(&device, room, |[small, large]| Estimate::of([rate(small) / rate(large); 6]))
    }

    #[test]
    fn a_claim_that_holds_is_kept() {
        let room = Bytes::gib(16);
        assert_eq!(found(simulated_gpu(), Bytes(0), Bytes::mib(50), room), Some(Bytes::gib(1)));
        assert_eq!(found(simulated_cpu(), Bytes::mib(30), Bytes::mib(16), room), Some(Bytes::mib(120)));
    }

    #[test]
    fn a_cache_that_is_larger_or_far_smaller_than_stated_moves_the_size() {
        let room = Bytes::gib(16);
        assert_eq!(found(simulated_cpu(), Bytes::mib(32), Bytes::mib(256), room), Some(Bytes::gib(1)));
        assert_eq!(found(simulated_gpu(), Bytes::gib(4), Bytes::mib(8), room), Some(Bytes::gib(1)));
    }

    #[test]
    fn with_no_room_past_the_stated_cache_nothing_is_claimed() {
        assert_eq!(found(simulated_gpu(), Bytes::gib(4), Bytes::mib(8), Bytes::gib(4)), None);
        assert_eq!(found(simulated_gpu(), Bytes(u64::MAX), Bytes::mib(8), Bytes::gib(16)), None);
    }
}
