//! Times a sample of the launches. An event costs the host about as much as a short launch does.

use crate::cl::{Ended, OwnEvent};
use crate::disk::Heat;
use crate::hashing::hash;
use crate::pending::{self, Due};
use crate::shared::{self, Row};
use protocol::counters::{FIRST_NS, KEY, LAUNCHES, WEIGHT, WEIGHTED_NS};
use protocol::plan::TunedKernel;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

const ALWAYS_TIMED: u64 = 4;
/// After those, one launch is timed in about this much of the device's time.
const SAMPLE_EVERY_NS: u64 = 10_000_000;
const RAREST: u64 = 4096;
/// A callback may slow the launches around it, so short ones are polled.
const LONG_ENOUGH_FOR_A_CALLBACK_NS: u64 = 20_000_000;

/// Under `apply`, launches are timed only if a tuned kernel pays for that.
pub fn is_wanted() -> bool {
    let pays = |kernel: &TunedKernel| kernel.is_worth_timing && !kernel.replacements.is_empty();
    shared::get().plan.as_ref().is_none_or(|plan| plan.kernels.iter().any(pays))
}

/// If the next launch is to be timed, how many launches it stands for.
pub fn weight(row: &Row) -> Option<u64> {
    let [key, launches, weight, weighted_ns] =
        [KEY, LAUNCHES, WEIGHT, WEIGHTED_NS].map(|word| row[word].load(Relaxed));
    if launches < ALWAYS_TIMED {
        return Some(1);
    }
    let by_time = (SAMPLE_EVERY_NS as f32 * weight as f32 / weighted_ns as f32) as u64;
    let wanted_gap = if weighted_ns == 0 { RAREST } else { by_time.clamp(1, RAREST) };
    // The first launches are cold, so the gaps widen only as fast as the count grows.
    let gap = wanted_gap.min(launches).next_power_of_two();
    // At random, so as not to fall in with a cycle of the program's.
    (hash((key, launches)) & (gap - 1) == 0).then_some(gap)
}

pub struct Sample {
    pub event: OwnEvent,
    pub row: &'static Row,
    pub weight: u64,
    /// `capture` adds the time to that of the whole kernel too.
    pub heat: Option<Arc<Heat>>,
}

impl Sample {
    /// The launch has to have ended.
    pub fn add(self) {
        if let Some(ns) = self.event.span().and_then(|[start, end]| end.checked_sub(start)) {
            self.row[WEIGHTED_NS].fetch_add(ns.saturating_mul(self.weight), Relaxed);
            self.heat.iter().for_each(|heat| heat.add(ns.saturating_mul(self.weight)));
            if self.row[WEIGHT].fetch_add(self.weight, Relaxed) == 0 && self.weight == 1 {
                self.row[FIRST_NS].store(ns, Relaxed);
            }
        }
    }

    /// A launch that has no time yet gets a callback where that is cheap, since the program may be killed first.
    pub fn add_when_done(self) {
        let [weight, weighted_ns] = [WEIGHT, WEIGHTED_NS].map(|word| self.row[word].load(Relaxed));
        let is_urgent = match weighted_ns.checked_div(weight) {
            Some(ns) => ns >= LONG_ENOUGH_FOR_A_CALLBACK_NS,
            None => !pending::are_callbacks_costly(),
        };
        let due = Due { event: self.event.clone(), cause: None };
        let add = |ended: Ended| {
            if ended.result().is_ok() {
                self.add();
            }
        };
        pending::add(due, is_urgent, Box::new(add));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of the launches are timed, and how many launches those stand for.
    fn sampled(launches: u64, ns: u64) -> (u64, u64) {
        let row = Row::default();
        let mut timed = 0;
        for _ in 0..launches {
            if let Some(weight) = weight(&row) {
                timed += 1;
                row[WEIGHT].fetch_add(weight, Relaxed);
                row[WEIGHTED_NS].fetch_add(weight * ns, Relaxed);
            }
            row[LAUNCHES].fetch_add(1, Relaxed);
        }
        (timed, row[WEIGHT].load(Relaxed))
    }

    #[test]
    fn the_first_launches_and_all_long_ones_are_timed() {
        assert_eq!(sampled(ALWAYS_TIMED, 1000), (ALWAYS_TIMED, ALWAYS_TIMED));
        assert_eq!(sampled(100, SAMPLE_EVERY_NS), (100, 100));
    }

    #[test]
    fn a_few_short_launches_stand_for_all() {
        let (timed, stood_for) = sampled(1_000_000, 1000);
        assert!(timed < 400, "{timed}");
        assert!((800_000..1_200_000).contains(&stood_for), "{stood_for}");
    }
}
