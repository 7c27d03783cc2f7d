//! Finds what a transfer wastes, from those before it.

use crate::api::Handle;
use protocol::transfer::{Direction, Habit, SMALL_BYTES};
use std::collections::HashMap;
use xxhash_rust::xxh3::xxh3_64;

/// Data is compared in so many blocks.
const BLOCKS: usize = 1024;
/// Up to this share may change in a transfer that counts as mostly unchanged.
const SMALL_PART: f64 = 0.25;
/// Reading the data takes about as long as moving it. So after a place's first transfers, one pair in each such number is
/// compared, and stands for the rest. It is prime, so as not to fall in with a cycle of the program's.
const COMPARED_EVERY: u64 = 17;
const MOST_PLACES: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub direction: Direction,
    pub buffer: Handle,
    pub offset: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sort {
    pub habit: Habit,
    pub bytes: u64,
    pub changed_bytes: u64,
}

#[derive(Default)]
pub struct Habits {
    /// This holds each direction's last small transfer, and how far its offset was from the one before.
    last_small: [Option<(Place, usize)>; Direction::ALL.len()],
    contents: HashMap<Place, Contents>,
}

#[derive(Default)]
pub struct Contents {
    transfers: u64,
    /// Each block of the last transfer has a hash here, if that transfer was read.
    hashes: Vec<u64>,
    changed_share: Option<f64>,
}

impl Place {
    pub fn is_small(self) -> bool {
        (self.bytes as u64) < SMALL_BYTES
    }
}

impl Sort {
    pub fn by_size(bytes: usize) -> Self {
        let bytes = bytes as u64;
        Self {
            habit: if bytes < SMALL_BYTES { Habit::Small } else { Habit::Plain },
            bytes,
            changed_bytes: bytes,
        }
    }
}

impl Habits {
    /// Takes a place's contents out, so that its data can be read outside the lock.
    pub fn take(&mut self, place: Place) -> Contents {
        self.contents.remove(&place).unwrap_or_default()
    }

    pub fn keep(&mut self, place: Place, contents: Contents) {
        if self.contents.len() == MOST_PLACES {
            self.contents.clear();
        }
        self.contents.insert(place, contents);
    }

    pub fn is_next_row(&mut self, place: Place) -> bool {
        let last = &mut self.last_small[place.direction as usize];
        let alike = last.filter(|(last, _)| (last.buffer, last.bytes) == (place.buffer, place.bytes));
        let step = alike.map_or(0, |(last, _)| place.offset.saturating_sub(last.offset));
        *last = Some((place, step));
        step > place.bytes && alike.is_some_and(|(_, last_step)| last_step == step)
    }
}

impl Contents {
    pub fn next(&mut self, data: &[u8]) -> Sort {
        let is_read = self.transfers < COMPARED_EVERY || self.transfers % COMPARED_EVERY < 2;
        self.transfers += 1;
        let blocks = data.chunks(data.len().div_ceil(BLOCKS).max(1)).filter(|_| is_read);
        let hashes: Vec<u64> = blocks.map(xxh3_64).collect();
        if !hashes.is_empty() && !self.hashes.is_empty() {
            let changed = hashes.iter().zip(&self.hashes).filter(|(new, old)| new != old).count();
            self.changed_share = Some(changed as f64 / hashes.len() as f64);
        }
        self.hashes = hashes;
        let share = self.changed_share.unwrap_or(1.0);
        let habit = match share {
            0.0 => Habit::Unchanged,
            ..=SMALL_PART => Habit::MostlyUnchanged,
            _ => Habit::Plain,
        };
        Sort { habit, bytes: data.len() as u64, changed_bytes: (share * data.len() as f64) as u64 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_changed_byte_counts_wherever_it_is() {
        let mut data = vec![0; 100_003];
        for at in [0, 31, 97, 50_000, 100_002] {
            let mut contents = Contents::default();
            assert_eq!(contents.next(&data).habit, Habit::Plain);
            assert_eq!(contents.next(&data).habit, Habit::Unchanged);
            data[at] += 1;
            let sort = contents.next(&data);
            assert_eq!((sort.habit, sort.changed_bytes), (Habit::MostlyUnchanged, 97));
        }
    }

    #[test]
    fn data_that_begins_to_change_late_is_noticed() {
        let mut contents = Contents::default();
        let habits: Vec<Habit> = (0..200u8).map(|step| contents.next(&[step.max(100); 4096]).habit).collect();
        assert!(habits[1..=100].iter().all(|&habit| habit == Habit::Unchanged));
        assert!(habits[100 + COMPARED_EVERY as usize..].iter().all(|&habit| habit == Habit::Plain));
    }

    #[test]
    fn rows_have_even_steps_and_gaps() {
        let rows = |offsets: &[usize]| {
            let mut habits = Habits::default();
            let place = |offset| Place { direction: Direction::ToDevice, buffer: 1, offset, bytes: 8 };
            offsets.iter().filter(|&&offset| habits.is_next_row(place(offset))).count()
        };
        assert_eq!(rows(&[0, 16, 32, 48, 0, 16, 32]), 3);
        assert_eq!(rows(&[0, 8, 16, 24]), 0);
        assert_eq!(rows(&[0, 16, 48, 64]), 0);
    }
}
