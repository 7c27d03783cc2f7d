//! The checksums that a launch must store, worked out on the host.

use super::data::{Data, LAG_WORDS, SLOT_WORDS, hash, next_slot, scramble};
use super::walk::Walk;
use rayon::prelude::*;
use std::collections::BTreeMap;

/// `kernels/read.cl` multiplies the running sum by this in every round.
const ROUND_FACTOR: u32 = 0x9E37_79B1;
const MOST_REMEMBERED: u64 = 1 << 22;
/// Random reads of up to this many elements look their values up.
const MOST_TABULATED: u64 = 1 << 18;

/// What a lane's sum is multiplied by in its group's checksum.
fn weight(lane: u32) -> u32 {
    2 * lane + 1
}

fn total(terms: impl Iterator<Item = u32>) -> u32 {
    terms.fold(0, u32::wrapping_add)
}

/// The sum of a round at every base of one walk. The next walk often visits the same bases in another order.
#[derive(Default)]
pub struct RoundSums {
    of: Option<(Walk, Data)>,
    sums: Vec<u32>,
}

/// The checksum of each group up to the walk's period; later groups repeat them.
pub fn checksums(walk: &Walk, data: Data, last: &mut RoundSums) -> Vec<u32> {
    let loaded = |address| data.loaded(walk.element, address);
    match data {
        _ if walk.random => random_checksums(walk, data),
        Data::Random { seed } if walk.element.unit_bytes == 4 => {
            let terms = hash_terms(walk);
            let round_sum = |base| {
                total(terms.iter().map(|&(offset, factor)| factor.wrapping_mul(hash(seed, base + offset))))
            };
            remembering(walk, data, last, round_sum)
        }
        Data::Ramp { .. } => {
            // A ramp's sum is linear in where it starts.
            let [first, second] = [0, 1].map(load_by_load(walk, loaded));
            by_rounds(walk, |base| first.wrapping_add(second.wrapping_sub(first).wrapping_mul(base as u32)))
        }
        _ => remembering(walk, data, last, load_by_load(walk, loaded)),
    }
}

/// Works out the checksums of scalar reads of a table that the host holds.
pub fn checksums_of_words(walk: &Walk, words: &[u32]) -> Vec<u32> {
    by_rounds(walk, load_by_load(walk, |address| words[address as usize]))
}

/// What every checksum grows by if 1 is added to every word.
pub fn growth_per_salt(walk: &Walk) -> u32 {
    let round = total((0..walk.group_size).map(weight)).wrapping_mul(walk.unroll * walk.element.width);
    (0..walk.rounds).fold(0, |sum, _| sum.wrapping_mul(ROUND_FACTOR).wrapping_add(round))
}

/// A group's weighted sum in the round that starts at a base.
fn load_by_load(walk: &Walk, loaded: impl Fn(u64) -> u32) -> impl Fn(u64) -> u32 {
    let loads: Vec<_> = walk.round_offsets().collect();
    move |base| total(loads.iter().map(|&(lane, offset)| weight(lane).wrapping_mul(loaded(base + offset))))
}

/// Gives the checksum of [`Data::Random`] as the offsets of the hashes that do not cancel, each with its factor.
fn hash_terms(walk: &Walk) -> Vec<(u64, u32)> {
    let (mut factors, width) = (BTreeMap::<u64, u32>::new(), u64::from(walk.element.width));
    for (lane, offset) in walk.round_offsets() {
        for (further, sign) in [(0, 1), (LAG_WORDS, -1), (width, -1), (width + LAG_WORDS, 1)] {
            let factor = factors.entry(offset + further).or_default();
            *factor = factor.wrapping_add_signed(sign * weight(lane) as i32);
        }
    }
    factors.into_iter().filter(|&(_, factor)| factor != 0).collect()
}

/// Works each base's sum out only once. Groups that circle a table come back to the same few bases.
fn remembering(
    walk: &Walk,
    data: Data,
    last: &mut RoundSums,
    round_sum: impl Fn(u64) -> u32 + Sync,
) -> Vec<u32> {
    let spacing = [walk.group_stride, walk.limit].into_iter().fold(walk.step, num_integer::gcd);
    let bases = walk.limit / spacing;
    if walk.pitch != 0 || bases > MOST_REMEMBERED.min(walk.groups.min(walk.group_period) * walk.rounds) {
        return by_rounds(walk, round_sum);
    }
    let of =
        Some((Walk { step: spacing, group_stride: 0, groups: 0, group_period: 0, rounds: 0, ..*walk }, data));
    if last.of != of {
        *last = RoundSums {
            of,
            sums: (0..bases).into_par_iter().map(|index| round_sum(walk.origin + index * spacing)).collect(),
        };
    }
    by_rounds(walk, |base| last.sums[((base - walk.origin) / spacing) as usize])
}

/// The checksum is linear, so a group's lanes can be added up round by round.
fn by_rounds(walk: &Walk, round_sum: impl Fn(u64) -> u32 + Sync) -> Vec<u32> {
    let groups = walk.groups.min(walk.group_period);
    let start = total((0..walk.group_size).map(|lane| weight(lane).wrapping_mul(lane)));
    let checksum = |group: u64| {
        let (offset, mut base, mut sum) = (walk.group_offset(group), walk.first_base(group), start);
        for _ in 0..walk.rounds {
            sum = sum.wrapping_mul(ROUND_FACTOR).wrapping_add(round_sum(offset + base));
            base += walk.step;
            base -= if base >= walk.limit { walk.limit } else { 0 };
        }
        sum
    };
    // Groups that circle a table soon start where an earlier one did.
    let starts =
        if walk.pitch == 0 { walk.limit / num_integer::gcd(walk.group_stride, walk.limit) } else { groups };
    let sums: Vec<u32> = (0..groups.min(starts)).into_par_iter().map(checksum).collect();
    sums.into_iter().cycle().take(groups as usize).collect()
}

fn random_checksums(walk: &Walk, data: Data) -> Vec<u32> {
    let loaded = |element: u64| data.loaded(walk.element, element * u64::from(walk.element.width));
    let known: Vec<u32> = (0..if walk.gap <= MOST_TABULATED { walk.gap } else { 0 }).map(loaded).collect();
    let lane_sum = |group: u64, lane: u32| {
        let mut state = scramble(((walk.origin + walk.first_base(group)) as u32).wrapping_add(lane));
        let mut sum = lane;
        for _ in 0..walk.rounds {
            sum = sum.wrapping_mul(ROUND_FACTOR);
            for k in 0..walk.unroll {
                let draw = state.wrapping_mul(k.wrapping_mul(0x9E37_79B2).wrapping_add(0x2C1B_3C6D));
                let element = (u64::from(draw) * walk.gap) >> 32;
                sum =
                    sum.wrapping_add(known.get(element as usize).copied().unwrap_or_else(|| loaded(element)));
            }
            state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        }
        sum.wrapping_mul(weight(lane))
    };
    let groups = (0..walk.groups.min(walk.group_period)).into_par_iter();
    groups.map(|group| total((0..walk.group_size).map(|lane| lane_sum(group, lane)))).collect()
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
