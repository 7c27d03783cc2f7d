//! The hashes that tell launches and files apart. Each is the same in every process.

use std::hash::{DefaultHasher, Hash, Hasher};

/// Cheap enough for every argument of every launch.
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash.rotate_left(23) ^ word ^ 0x2545_f491_4f6c_dd1d) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

pub fn mix_bytes(hash: u64, bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    let hash = words.iter().fold(hash, |hash, &word| mix(hash, u32::from_ne_bytes(word).into()));
    rest.iter().fold(hash, |hash, &byte| mix(hash, byte.into()))
}

pub fn mix_sizes(hash: u64, sizes: &[usize]) -> u64 {
    sizes.iter().fold(mix(hash, sizes.len() as u64), |hash, &size| mix(hash, size as u64))
}

pub fn fingerprint(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// FNV-1a of 128 bits, which unlike [`fingerprint`] is the same in every release.
pub fn digest<'a>(parts: impl Iterator<Item = &'a [u8]>) -> String {
    const START: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const PRIME: u128 = 1 << 88 | 0x13b;
    let bytes =
        parts.flat_map(|part| (part.len() as u64).to_le_bytes().into_iter().chain(part.iter().copied()));
    format!("{:032x}", bytes.fold(START, |hash, byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME)))
}

/// Four words at a time, so that it keeps up with memory.
pub fn mix_block(bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks::<8>();
    let (groups, last_words) = words.as_chunks::<4>();
    let mut lanes = [0; 4];
    for group in groups {
        for (lane, word) in lanes.iter_mut().zip(group) {
            *lane = mix(*lane, u64::from_ne_bytes(*word));
        }
    }
    mix_bytes(mix_bytes(lanes.into_iter().fold(0, mix), last_words.as_flattened()), rest)
}

#[derive(Default)]
pub struct HandleHasher(u64);

impl Hasher for HandleHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = mix_bytes(self.0, bytes);
    }

    fn write_usize(&mut self, handle: usize) {
        self.0 = mix(self.0, handle as u64);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn every_bit_of_a_value_counts() {
        let with_bit = |bit: usize| mix_bytes(0, &(1u64 << bit).to_le_bytes()[..7]);
        assert_eq!((0..=56).map(with_bit).collect::<HashSet<_>>().len(), 57);
    }

    #[test]
    fn the_order_of_sizes_and_where_a_list_ends_count() {
        assert_ne!(mix_sizes(0, &[8, 4]), mix_sizes(0, &[4, 8]));
        assert_ne!(mix_sizes(mix_sizes(0, &[8, 4]), &[]), mix_sizes(mix_sizes(0, &[8]), &[4]));
    }

    #[test]
    fn aligned_handles_spread_over_a_table() {
        let bucket = |page: usize| {
            let mut hasher = HandleHasher::default();
            (page << 12).hash(&mut hasher);
            hasher.finish() % 256
        };
        assert!((0..256).map(bucket).collect::<HashSet<_>>().len() > 128);
    }
}
