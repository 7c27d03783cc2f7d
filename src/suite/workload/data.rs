//! What tables hold. `kernels/data.cl` is the device's side of this file.

/// Words from one link of a pointer chase to the next slot that can hold one: a 64-byte line.
pub const SLOT_WORDS: u64 = 16;

pub fn scramble(x: u32) -> u32 {
    let x = (x ^ (x >> 16)).wrapping_mul(0x7FEB_352D);
    let x = (x ^ (x >> 15)).wrapping_mul(0x846C_A68B);
    x ^ (x >> 16)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Data {
    /// Seeded random words. Each is the difference of two hashes, so the host gets the sum of any
    /// run of them from its two ends, and can check all of a launch that read terabytes.
    Random { seed: u32 },
    /// What the timed stores write: cheap to make, and different in every word.
    Ramp { seed: u32 },
    /// The first word of each slot holds the address of the next, in one scattered cycle.
    Chase { slots: u32 },
}

impl Data {
    /// Up to a constant, the sum of the words before `index`. A chase has no such shortcut.
    pub fn prefix_sum(self, index: u64) -> u32 {
        let (low, high) = (index as u32, (index >> 32) as u32);
        match self {
            Self::Random { seed } => scramble((low ^ seed).wrapping_add(high.wrapping_mul(0x9E37_79B1))),
            Self::Ramp { seed } => low.wrapping_mul(low).wrapping_mul(seed | 1),
            Self::Chase { .. } => unreachable!("a chase is followed, never summed"),
        }
    }

    pub fn word(self, index: u64) -> u32 {
        match self {
            Self::Chase { slots }
                if index.is_multiple_of(SLOT_WORDS) && index / SLOT_WORDS < slots.into() =>
            {
                next_slot((index / SLOT_WORDS) as u32, slots) * SLOT_WORDS as u32
            }
            Self::Chase { .. } => 0,
            _ => self.prefix_sum(index + 1).wrapping_sub(self.prefix_sum(index)),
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
