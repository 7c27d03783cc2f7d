//! Keeps the words that launches have to give. Paths that are compared share their walk, and so their checksums.

use super::trial::Expected;
use crate::workload::data::Data;
use crate::workload::walk::Walk;
use crate::workload::{expected, tables, tile};
use device::driver::Digest;
use model::case::{Case, Pattern};
use std::collections::HashMap;
use std::thread::{self, JoinHandle};

#[derive(Default)]
pub struct Checksums {
    known: Known,
    /// While the host works ahead, this thread has all that is known, and gives it back with more.
    ahead: Option<JoinHandle<Known>>,
}

#[derive(Default)]
struct Known {
    /// A walk's later groups repeat the checksums of its first period.
    periods: HashMap<Key, Vec<u32>>,
    hashes: HashMap<Key, u64>,
    round_sums: expected::RoundSums,
}

/// Only a two-dimensional pattern changes the words that a walk reads.
type Key = (Walk, Data, Option<Pattern>);

fn key(walk: Walk, case: Case, seed: u32) -> Key {
    (walk, tables::data(&case, seed), Some(case.pattern).filter(|pattern| pattern.is_2d()))
}

impl Known {
    /// Every group's checksum, with no salt.
    fn sums(&mut self, walk: Walk, case: Case, seed: u32) -> impl Iterator<Item = u32> {
        let period = Walk { groups: walk.groups.min(walk.group_period), ..walk };
        let data = tables::data(&case, seed);
        let sums =
            self.periods.entry(key(period, case, seed)).or_insert_with(|| match case.pattern.is_2d() {
                true => expected::checksums_of_words(&period, &tile::output(&case, data)),
                false => expected::checksums(&period, data, &mut self.round_sums),
            });
        sums.iter().copied().cycle().take(walk.groups as usize)
    }

    fn hash(&mut self, walk: Walk, case: Case, seed: u32) -> u64 {
        if let Some(&hash) = self.hashes.get(&key(walk, case, seed)) {
            return hash;
        }
        let hash = Digest::of(self.sums(walk, case, seed), 0).hash;
        self.hashes.insert(key(walk, case, seed), hash);
        hash
    }
}

impl Checksums {
    /// Starts on what a later launch will need, and does not wait for it.
    pub fn work_ahead(&mut self, expected: &Expected, case: Case, seed: u32) {
        let &Expected::Checksums { walk, .. } = expected else { return };
        let mut earlier = std::mem::take(self);
        self.ahead = Some(thread::spawn(move || {
            earlier.known().hash(walk, case, seed);
            earlier.known
        }));
    }

    /// Waits for all work ahead, so that none of it runs beside a sample.
    fn known(&mut self) -> &mut Known {
        if let Some(ahead) = self.ahead.take() {
            self.known = ahead.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        &mut self.known
    }

    pub fn forget(&mut self) {
        let known = self.known();
        known.periods.clear();
        known.hashes.clear();
    }

    pub fn digest(&mut self, expected: &Expected, case: Case, seed: u32) -> Digest {
        let known = self.known();
        match *expected {
            Expected::Words(ref words) | Expected::Counts(ref words) => Digest::of(words.iter().copied(), 0),
            Expected::Checksums { walk, salt } => {
                Digest { excess: growth(&walk, salt), hash: known.hash(walk, case, seed) }
            }
        }
    }

    /// Says how the words that a launch gave differ from the right ones.
    pub fn difference(&mut self, expected: &Expected, case: Case, seed: u32, given: &[u32]) -> String {
        let right: Vec<u32> = match *expected {
            Expected::Words(ref words) | Expected::Counts(ref words) => words.clone(),
            Expected::Checksums { walk, salt } => {
                let growth = growth(&walk, salt);
                self.known().sums(walk, case, seed).map(|sum| sum.wrapping_add(growth)).collect()
            }
        };
        let wrong: Vec<usize> = (0..given.len()).filter(|&at| given[at] != right[at]).collect();
        let first = wrong.first().copied().unwrap_or_default();
        match expected {
            Expected::Counts(_) => {
                format!("the data is wrong in {} of its {} parts", wrong.len(), given.len())
            }
            _ => format!(
                "{} of {} checksums are wrong: work-group {first} gave {:#010x}, not {:#010x}",
                wrong.len(),
                given.len(),
                given[first],
                right[first]
            ),
        }
    }
}

fn growth(walk: &Walk, salt: u32) -> u32 {
    if salt == 0 { 0 } else { expected::growth_per_salt(walk).wrapping_mul(salt) }
}
