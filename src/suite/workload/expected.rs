//! The checksums that a launch must store, worked out on the host.

use super::data::{Data, SLOT_WORDS, next_slot, scramble};
use super::walk::Walk;
use rayon::prelude::*;
use std::collections::BTreeMap;

/// `kernels/read.cl` multiplies the running sum by this in every round.
const ROUND_FACTOR: u32 = 0x9E37_79B1;

/// The checksum of each group up to the walk's period; later groups repeat them.
pub fn checksums(walk: &Walk, data: Data) -> Vec<u32> {
    let groups = (0..walk.groups.min(walk.group_period)).into_par_iter();
    if walk.random {
        return groups.map(|group| random_checksum(walk, data, group)).collect();
    }
    // The checksum is linear, so a group's lanes can be added up round by round.
    let terms = terms(walk);
    let round_sum = |base: u64| {
        let term =
            |&(offset, factor): &(u64, u32)| factor.wrapping_mul(term_value(walk, data, base + offset));
        terms.iter().map(term).fold(0, u32::wrapping_add)
    };
    // Groups that circle a table come back to the same few bases.
    let spacing = [walk.group_stride, walk.limit].into_iter().fold(walk.step, num_integer::gcd);
    let bases = walk.limit / spacing;
    let revisits = walk.pitch == 0 && bases * 2 <= walk.groups.min(walk.group_period) * walk.rounds;
    let known: Vec<u32> = (0..if revisits { bases } else { 0 })
        .into_par_iter()
        .map(|index| round_sum(walk.origin + index * spacing))
        .collect();
    let checksum = |group: u64| {
        let (offset, mut base) = (walk.group_offset(group), walk.first_base(group));
        let mut sum = (0..walk.group_size).fold(0, u32::wrapping_add);
        for _ in 0..walk.rounds {
            let loaded = if revisits { known[(base / spacing) as usize] } else { round_sum(offset + base) };
            sum = sum.wrapping_mul(ROUND_FACTOR).wrapping_add(loaded);
            base = (base + walk.step) % walk.limit;
        }
        sum
    };
    groups.map(checksum).collect()
}

/// A round's sum as offsets from its base, each with a factor for [`term_value`]. Where loads of
/// words are adjacent, the end of one cancels the start of the next.
fn terms(walk: &Walk) -> Vec<(u64, u32)> {
    let mut factors = BTreeMap::<u64, u32>::new();
    let mut add = |offset, factor: i32| {
        let total = factors.entry(offset).or_default();
        *total = total.wrapping_add_signed(factor);
    };
    for offset in walk.round_offsets() {
        if walk.element.unit_bytes == 4 {
            add(offset, -1);
            add(offset + u64::from(walk.element.width), 1);
        } else {
            add(offset, 1);
        }
    }
    factors.into_iter().filter(|&(_, factor)| factor != 0).collect()
}

fn term_value(walk: &Walk, data: Data, address: u64) -> u32 {
    if walk.element.unit_bytes == 4 { data.prefix_sum(address) } else { loaded(walk, data, address) }
}

/// What one load at `address` folds to.
fn loaded(walk: &Walk, data: Data, address: u64) -> u32 {
    match walk.element.unit_bytes {
        1 => data.word(address / 4).to_ne_bytes()[address as usize % 4].into(),
        2 => u16::from_ne_bytes(data.word(address / 2).to_ne_bytes().as_chunks().0[address as usize % 2])
            .into(),
        _ => data.prefix_sum(address + u64::from(walk.element.width)).wrapping_sub(data.prefix_sum(address)),
    }
}

fn random_checksum(walk: &Walk, data: Data, group: u64) -> u32 {
    let lane_sum = |lane: u32| {
        let mut state = scramble((walk.first_base(group) as u32).wrapping_add(lane));
        let mut sum = lane;
        for _ in 0..walk.rounds {
            sum = sum.wrapping_mul(ROUND_FACTOR);
            for k in 0..walk.unroll {
                let draw = state.wrapping_mul(k.wrapping_mul(0x9E37_79B2).wrapping_add(0x2C1B_3C6D));
                let element = (u64::from(draw) * walk.gap) >> 32;
                sum = sum.wrapping_add(loaded(walk, data, element * u64::from(walk.element.width)));
            }
            state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        }
        sum
    };
    (0..walk.group_size).map(lane_sum).fold(0, u32::wrapping_add)
}

/// The sum of the addresses that a chase from `start_slot` lands on.
pub fn chase_checksum(slots: u32, start_slot: u32, hops: u64) -> u32 {
    let count = u64::from(slots);
    let laps = (hops / count).wrapping_mul(count * (count - 1) / 2);
    let rest = std::iter::successors(Some(start_slot), |&slot| Some(next_slot(slot, slots)))
        .skip(1)
        .take((hops % count) as usize);
    rest.map(u64::from).fold(laps, u64::wrapping_add).wrapping_mul(SLOT_WORDS) as u32
}
