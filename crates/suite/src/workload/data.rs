//! What tables hold. `kernels/data.cl` is the device's side of this file.

use model::case::Element;

/// Outputs are filled with this before a launch, so that one that stores nothing cannot pass.
pub const POISON: u8 = 0xA5;

/// Words from one link of a pointer chase to the next slot that can hold one: a 64-byte line.
pub const SLOT_WORDS: u64 = 16;

pub fn scramble(x: u32) -> u32 {
    let x = (x ^ (x >> 16)).wrapping_mul(0x7FEB_352D);
    let x = (x ^ (x >> 15)).wrapping_mul(0x846C_A68B);
    x ^ (x >> 16)
}

/// See [`Data::Random`]. Every width of load divides it.
pub const LAG_WORDS: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Data {
    /// Seeded random words, of which those before index `i` add up to `hash(i + LAG_WORDS) - hash(i)` and a constant.
    /// In a sum of adjacent loads, even one weighted by lane, all hashes but those near its ends then cancel.
    /// So the host can check all of a launch that read terabytes.
    Random { seed: u32 },
    /// What the timed stores write, and what transfers and one-element kernels move: cheap to make, and different in every word.
    Ramp { seed: u32 },
    /// The first word of each slot holds the address of the next, in one scattered cycle.
    Chase { slots: u32 },
}

pub fn hash(seed: u32, index: u64) -> u32 {
    scramble((index as u32 ^ seed).wrapping_add(((index >> 32) as u32).wrapping_mul(0x9E37_79B1)))
}

impl Data {
    pub fn word(self, index: u64) -> u32 {
        self.sum(index, 1)
    }

    /// Sums `count` adjacent words.
    pub fn sum(self, first: u64, count: u64) -> u32 {
        let sum_before = |index: u64| match self {
            Self::Random { seed } => hash(seed, index + LAG_WORDS).wrapping_sub(hash(seed, index)),
            Self::Ramp { seed } => (index as u32).wrapping_mul(index as u32).wrapping_mul(seed | 1),
            Self::Chase { .. } => 0,
        };
        match self {
            Self::Chase { slots }
                if first.is_multiple_of(SLOT_WORDS) && first / SLOT_WORDS < slots.into() =>
            {
                next_slot((first / SLOT_WORDS) as u32, slots) * SLOT_WORDS as u32
            }
            _ => sum_before(first + count).wrapping_sub(sum_before(first)),
        }
    }

    /// What a load of `element` folds to. The `address` counts in its units.
    pub fn loaded(self, element: Element, address: u64) -> u32 {
        match element.unit_bytes {
            1 => self.word(address / 4).to_ne_bytes()[address as usize % 4].into(),
            2 => u16::from_ne_bytes(self.word(address / 2).to_ne_bytes().as_chunks().0[address as usize % 2])
                .into(),
            _ => self.sum(address, element.width.into()),
        }
    }
}

/// A full-period generator over the next power of two, stepped until it lands on a slot.
pub fn next_slot(mut slot: u32, slots: u32) -> u32 {
    let mask = slots.next_power_of_two() - 1;
    loop {
        slot = slot.wrapping_mul(747_796_405).wrapping_add(2_891_336_453) & mask;
        if slot < slots {
            return slot;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chase_visits_every_slot_once() {
        for slots in [1, 4, 6, 1000, 4096] {
            let mut seen: Vec<u32> = std::iter::successors(Some(0), |&slot| Some(next_slot(slot, slots)))
                .take(slots as usize)
                .collect();
            seen.sort();
            assert_eq!(seen, (0..slots).collect::<Vec<_>>());
        }
    }

    #[test]
    fn words_past_four_billion_do_not_repeat_the_first() {
        let data = Data::Random { seed: 1 };
        assert_ne!(data.word(5), data.word(5 + (1 << 32)));
    }
}
