//! Decides which launches of a kernel `apply` checks.

use crate::arguments::Value;
use crate::hashing::hash;
use crate::sizes::Sizes;
use std::collections::BTreeSet;

/// After so many sets of values, only a value of another sign or magnitude is new. A step number would always be.
const MOST_VALUES: usize = 16;
/// Beyond so many checks, there is at most one for this many replaced launches.
const FREE_CHECKS: u64 = 16;
const REPLACED_FOR_A_CHECK: u64 = 16;
/// Launches 1, 2, 8, 32 and so on are checked, since the data changes too.
const INTERVAL_GROWTH: u64 = 4;
/// A larger output is checked at an interval only once the launches since the last check have saved this many
/// nanoseconds for each of its bytes. A check takes about one.
const CHEAP_BYTES: usize = 4 << 20;
const SAVED_NS_FOR_A_BYTE: u64 = 20;

#[derive(Default)]
pub struct Schedule {
    passed: BTreeSet<u64>,
    value_sets: usize,
    launches: u64,
    checks: u64,
    replaced: u64,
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
    pub written_bytes: usize,
    pub saving_ns: u64,
}

#[derive(Debug, PartialEq)]
pub enum Turn {
    Replace,
    Check,
    /// It needs a check, and may not have one.
    Pass,
    /// No check can tell any more, so nothing is replaced.
    Varies,
}

impl Traits {
    pub fn of(replacement: usize, sizes: Sizes, values: &[Value]) -> Self {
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
        Self {
            values: hash((of_sizes, of_values)),
            magnitudes: hash((of_magnitudes, of_sizes, 0)),
            written_bytes: 0,
            saving_ns: 0,
        }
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
        let is_known = self.passed.contains(if self.value_sets < MOST_VALUES {
            &traits.values
        } else {
            &traits.magnitudes
        });
        if !is_known || self.is_interval_over(traits) {
            let may_check =
                self.checks < FREE_CHECKS + MOST_VALUES as u64 + self.replaced / REPLACED_FOR_A_CHECK;
            return if may_check { Turn::Check } else { Turn::Pass };
        }
        self.replaced += 1;
        Turn::Replace
    }

    fn is_interval_over(&self, traits: Traits) -> bool {
        let saved_ns = (self.launches - self.last_interval).saturating_mul(traits.saving_ns);
        let is_repaid = traits.written_bytes <= CHEAP_BYTES
            || saved_ns / SAVED_NS_FOR_A_BYTE >= traits.written_bytes as u64;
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
                Turn::Pass | Turn::Varies => outcome.1 += 1,
                Turn::Replace => {}
            }
        }
        outcome
    }

    fn launch(size: usize, value: usize) -> Traits {
        Traits::of(0, Sizes { global: &[size], local: &[], offset: &[] }, &[number(value as u32)])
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
        let large = Traits { written_bytes: 10_000_000, saving_ns: 1_000_000, ..launch(64, 1) };
        assert_eq!(checked(900, |_| large).0, [1, 201, 804]);
    }
}
