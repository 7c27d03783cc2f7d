//! Decides which launches of a kernel `apply` checks.

use crate::arguments::Value;
use crate::hashing::hash;
use crate::sizes::Sizes;
use protocol::plan::SAVING_FOR_CHECKS;
use std::collections::BTreeSet;

/// After so many sets of values, only a value of another sign or magnitude is new. A step number would always be.
const MOST_VALUES: usize = 16;
/// Beyond so many checks, there is at most one for this many replaced launches.
const FREE_CHECKS: u64 = 16;
const REPLACED_FOR_A_CHECK: u64 = 16;
/// Launches 1, 2, 8, 32 and so on are checked, since the data changes too.
const INTERVAL_GROWTH: u64 = 4;
/// A large output is checked at an interval, or for a value of a known magnitude, only where replacing saves so many times
/// the cost.
const AMPLE_SAVING: u64 = 20;

#[derive(Default)]
pub struct Schedule {
    passed: BTreeSet<u64>,
    value_sets: usize,
    launches: u64,
    checks: u64,
    replaced: u64,
    /// What all launches so far would have saved, and what their checks have cost.
    saving_ns: u64,
    checks_ns: u64,
    /// The most that reading outputs and nudging inputs have added to a check.
    extra_ns: u64,
    /// The last check at an interval was of this launch.
    last_interval: u64,
    /// Whether a check has found that the original's own runs differ.
    varies: bool,
}

/// What tells launches apart.
#[derive(Clone, Copy)]
pub struct Traits {
    /// Each of these two keys takes in the replacement and the sizes.
    values: u64,
    magnitudes: u64,
    pub stakes: Stakes,
}

#[derive(Clone, Copy, Default)]
pub struct Stakes {
    pub check_ns: u64,
    /// What replacing this launch saves, and what replacing all those of the captured run would.
    pub saving_ns: u64,
    pub run_saving_ns: u64,
}

#[derive(Debug, PartialEq)]
pub enum Turn {
    Replace,
    Check,
    /// It needs a check, and may not have one.
    Pass,
    /// It needs a check, which would cost too much of what is saved.
    NotRepaid,
    /// No check can tell any more, so nothing is replaced.
    Varies,
}

impl Traits {
    pub fn of(replacement: usize, sizes: Sizes, values: &[Value], stakes: Stakes) -> Self {
        let mut of_sizes = hash((replacement, sizes.global, sizes.local));
        let mut of_values = hash(sizes.offset);
        let mut of_magnitudes = hash(sizes.offset.is_empty());
        for value in values {
            if let Value::Bytes(bytes) = value {
                of_values = hash((of_values, bytes));
                of_magnitudes = hash((of_magnitudes, magnitude(bytes)));
            } else {
                of_sizes = hash((of_sizes, value.hash()));
            }
        }
        Self { values: hash((of_sizes, of_values)), magnitudes: hash((of_magnitudes, of_sizes, 0)), stakes }
    }
}

/// The place of the highest bit that is set, which is the sign's for a negative number.
fn magnitude(bytes: &[u8]) -> Option<(usize, u32)> {
    bytes.iter().enumerate().rfind(|(_, byte)| **byte != 0).map(|(at, byte)| (at, byte.ilog2()))
}

impl Schedule {
    pub fn turn(&mut self, traits: Traits) -> Turn {
        if self.varies {
            return Turn::Varies;
        }
        self.launches += 1;
        self.saving_ns += traits.stakes.saving_ns;
        let takes_each_value = self.value_sets < MOST_VALUES && self.can_repay(traits.stakes, AMPLE_SAVING);
        let is_known =
            self.passed.contains(if takes_each_value { &traits.values } else { &traits.magnitudes });
        if !is_known && !self.can_repay(traits.stakes, SAVING_FOR_CHECKS) {
            return Turn::NotRepaid;
        } else if !is_known || self.is_interval_over(traits) {
            let may_check =
                self.checks < FREE_CHECKS + MOST_VALUES as u64 + self.replaced / REPLACED_FOR_A_CHECK;
            self.checks_ns += if may_check { traits.stakes.check_ns } else { 0 };
            return if may_check { Turn::Check } else { Turn::Pass };
        }
        self.replaced += 1;
        Turn::Replace
    }

    /// A run that turns out longer than the captured one gets its check once the saving that it forgoes shows that.
    fn can_repay(&self, stakes: Stakes, times: u64) -> bool {
        let saving_ns = self.saving_ns.max(stakes.run_saving_ns);
        let next_ns = stakes.check_ns + self.extra_ns;
        next_ns == 0 || (self.checks_ns + next_ns) * times <= saving_ns
    }

    pub fn note_extra_cost(&mut self, ns: u64) {
        self.checks_ns += ns;
        self.extra_ns = self.extra_ns.max(ns);
    }

    /// A replacement is built only once it can be checked. Until then, this counts each launch's saving as forgone.
    pub fn is_worth_building(&mut self, stakes: Stakes) -> bool {
        let is_worth_it = self.can_repay(stakes, SAVING_FOR_CHECKS);
        self.saving_ns += if is_worth_it { 0 } else { stakes.saving_ns };
        is_worth_it
    }

    fn is_interval_over(&self, Traits { stakes, .. }: Traits) -> bool {
        let saved_ns = (self.launches - self.last_interval).saturating_mul(stakes.saving_ns);
        let is_repaid = saved_ns / AMPLE_SAVING >= stakes.check_ns + self.extra_ns;
        let next = if self.last_interval < 2 {
            self.last_interval + 1
        } else {
            self.last_interval * INTERVAL_GROWTH
        };
        self.launches >= next && is_repaid
    }

    /// A check that could not be finished counts too, so that not every launch pays for one.
    pub fn note_unfinished(&mut self) {
        self.checks += 1;
    }

    pub fn note_varying(&mut self) {
        self.varies = true;
    }

    pub fn note_passed(&mut self, traits: Traits) {
        self.checks += 1;
        self.value_sets += usize::from(self.passed.insert(traits.values));
        self.passed.insert(traits.magnitudes);
        if self.last_interval == 0 || self.is_interval_over(traits) {
            self.last_interval = self.launches;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::number;

    /// Gives the launches that are checked, counted from 1, and how many are passed over.
    fn checked(count: usize, traits: impl Fn(usize) -> Traits) -> (Vec<usize>, usize) {
        let mut schedule = Schedule::default();
        let mut outcome = (Vec::new(), 0);
        for launch in 1..=count {
            match schedule.turn(traits(launch)) {
                Turn::Check => {
                    schedule.note_passed(traits(launch));
                    outcome.0.push(launch);
                }
                Turn::Pass | Turn::NotRepaid | Turn::Varies => outcome.1 += 1,
                Turn::Replace => {}
            }
        }
        outcome
    }

    fn launch(size: usize, value: usize) -> Traits {
        Traits::of(
            0,
            Sizes { global: &[size], local: &[], offset: &[] },
            &[number(value as u32)],
            Stakes::default(),
        )
    }

    #[test]
    fn checks_come_first_then_for_what_is_new_and_at_growing_intervals() {
        assert_eq!(checked(600, |_| launch(64, 1)), (vec![1, 2, 8, 32, 128, 512], 0));
        assert_eq!(checked(30, |at| launch(if at < 20 { 64 } else { 32 }, at / 25)).0, [1, 2, 8, 20, 25]);
    }

    #[test]
    fn a_step_number_is_new_only_for_its_magnitude_and_endless_sizes_are_left_alone() {
        assert_eq!(checked(300, |at| launch(64, at)).0[15..], [16, 32, 64, 128, 256]);
        assert_eq!(checked(300, |at| launch(at, 1)), (Vec::from_iter(1..=32), 268));
    }

    #[test]
    fn a_large_output_is_checked_again_once_that_is_repaid() {
        let stakes = Stakes { check_ns: 10_000_000, saving_ns: 1_000_000, run_saving_ns: 900_000_000 };
        assert_eq!(checked(900, |_| Traits { stakes, ..launch(64, 1) }).0, [1, 201, 804]);
    }

    #[test]
    fn a_small_output_is_no_cheap_check_once_large_inputs_had_to_be_nudged() {
        let stakes = Stakes { check_ns: 0, saving_ns: 1_000_000, run_saving_ns: 30_000_000 };
        let mut schedule = Schedule::default();
        let first = Traits { stakes, ..launch(64, 1) };
        assert_eq!(schedule.turn(first), Turn::Check);
        schedule.note_extra_cost(10_000_000);
        schedule.note_passed(first);
        assert_eq!(schedule.turn(first), Turn::Replace);
        assert_eq!(schedule.turn(Traits { stakes, ..launch(32, 1) }), Turn::NotRepaid);
    }

    #[test]
    fn a_check_that_the_captured_run_would_not_repay_waits_for_a_longer_one() {
        let stakes = Stakes { check_ns: 10_000_000, saving_ns: 1_000_000, run_saving_ns: 3_000_000 };
        assert_eq!(checked(3, |_| Traits { stakes, ..launch(64, 1) }), (vec![], 3));
        assert_eq!(checked(100, |_| Traits { stakes, ..launch(64, 1) }), (vec![20], 19));
        let by_magnitude = checked(100, |at| Traits { stakes, ..launch(64, at) });
        assert_eq!(by_magnitude.0, [20, 40, 64]);
    }
}
