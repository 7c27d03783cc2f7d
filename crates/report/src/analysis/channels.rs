//! Finds the memory channels that would explain the cost of each stride between work-groups.

use super::facts::Facts;
use base::units::Bytes;
use itertools::{Itertools, iproduct};
use model::case::{Case, Pattern, TILE};
use model::gpu::Channels;

const MOST_CHANNELS: u64 = 64;
/// At longer strides, the work-groups that run together wrap round the table into other channels.
const LONGEST_FITTED: Bytes = Bytes::kib(33);
/// A stride's cost fits if it is within this factor of what the channels would make it.
const TOLERANCE: f64 = 1.3;

/// The number and interleave that predict the cost of five in six strides. The number need not be a power of two.
/// From the cases that differ from `like` only in their stride.
pub fn fit(facts: &Facts, like: Case) -> Option<Channels> {
    let rate = |case: Case| match case.pattern {
        Pattern::GroupStride(stride) if Case { pattern: like.pattern, ..case } == like => {
            Some((stride, facts.gb_per_s(case)?.median))
        }
        _ => None,
    };
    let rates = facts.cases().filter_map(rate).filter(|&(stride, _)| stride <= LONGEST_FITTED).collect_vec();
    let best = rates.iter().map(|&(_, rate)| rate).reduce(f64::max)?;
    let misfits = |channels: &Channels| {
        let is_off = |&&(stride, rate): &&(Bytes, f64)| {
            (best / rate / cost(*channels, stride)).ln().abs() > TOLERANCE.ln()
        };
        rates.iter().filter(is_off).count()
    };
    let all = iproduct!(1..=MOST_CHANNELS, 0..5)
        .map(|(count, power)| Channels { count, interleave: Bytes(TILE.0 << power) });
    let fit = all.min_by_key(misfits).filter(|fit| fit.count > 1 && misfits(fit) * 6 <= rates.len())?;
    // Twice as many channels must be ruled out, or the cost may not have stopped growing.
    (misfits(&Channels { count: fit.count * 2, ..fit }) > misfits(&fit)).then_some(fit)
}

/// A stride that shares a factor with the number of channels uses only that fraction of them.
fn cost(channels: Channels, stride: Bytes) -> f64 {
    (num_integer::gcd(stride.0, channels.count * channels.interleave.0) / channels.interleave.0).max(1) as f64
}
