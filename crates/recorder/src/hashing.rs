//! The hashes that tell launches and files apart.

use foldhash::quality::FixedState;
use siphasher::sip::SipHasher13;
use std::hash::{BuildHasher, Hash};

/// It is the same in every process of one build, and cheap enough for every argument of every launch.
#[inline(always)]
pub fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// A row's key is odd, since zero marks a free row.
#[inline(always)]
pub fn key(value: impl Hash) -> u64 {
    hash(value) | 1
}

/// The name of a binary's file in `.binaries/`. People keep that folder, so this must never change.
pub fn binary_name(binary: &[u8]) -> String {
    format!("{:016x}", SipHasher13::new().hash(&[&(binary.len() as u64).to_le_bytes(), binary].concat()))
}

/// FNV-1a of 128 bits. `apply.json` stores it, so this must never change.
pub fn digest<'a>(parts: impl Iterator<Item = &'a [u8]>) -> String {
    const START: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const PRIME: u128 = 1 << 88 | 0x13b;
    let bytes =
        parts.flat_map(|part| (part.len() as u64).to_le_bytes().into_iter().chain(part.iter().copied()));
    format!("{:032x}", bytes.fold(START, |hash, byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_hashes_are_those_of_the_first_release() {
        assert_eq!(binary_name(b"a program's binary"), "32ea04d98df15da2");
        assert_eq!(digest([&b"-DN=1"[..], b"int a;"].into_iter()), "24ec72a642689a78431016c56412dd86");
    }
}
