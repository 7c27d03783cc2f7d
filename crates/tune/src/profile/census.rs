//! The loop iterations of every work-group, which show where a launch's work is.

use itertools::Itertools;

/// Consecutive work-groups share a bin, so that there are at most so many.
pub const BINS: usize = 1 << 17;
pub const BIN_WORDS: usize = 3;
/// These bits of a bin's peak give a work-group's place in the bin.
pub const PLACE_BITS: u32 = 0xfff;
/// A work-group with so many times the mean work is sampled apart from the others.
const HEAVY: f64 = 2.0;

pub struct Census {
    /// The heaviest work-group comes first.
    pub heavy_groups: Vec<u64>,
    pub iterations: f64,
    /// The busiest work-item makes so many.
    pub most_iterations: f64,
}

impl Census {
    /// `words` are the bins as `kernels/trace.cl` leaves them.
    pub fn of(words: &[u32], groups: u64, group_size: u64) -> Self {
        let per_bin = groups.div_ceil(BINS as u64);
        let bins = &words.as_chunks::<BIN_WORDS>().0[..groups.div_ceil(per_bin) as usize];
        let sum = |&[low, high, _]: &[u32; BIN_WORDS]| (u64::from(high) << 32 | u64::from(low)) as f64;
        let iterations: f64 = bins.iter().map(sum).sum();
        // A work-item's code outside its loops counts as one iteration.
        let fixed = (per_bin * group_size) as f64;
        let least = HEAVY * (fixed + iterations / bins.len() as f64);
        let heavy = (0..).zip(bins).filter(|(_, bin)| fixed + sum(bin) > least);
        let heavy = heavy.sorted_by(|a, b| sum(b.1).total_cmp(&sum(a.1)));
        let peak = bins.iter().map(|[.., peak]| peak & !PLACE_BITS).max().unwrap_or(0);
        Self {
            heavy_groups: heavy.map(|(at, [.., peak])| at * per_bin + u64::from(peak & PLACE_BITS)).collect(),
            iterations,
            most_iterations: f32::from_bits(peak).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heavy_group_is_found_within_its_bin() {
        let mut words = [64 * 4, 0, 1f32.to_bits()].repeat(BINS);
        words[BIN_WORDS * 1000..][..BIN_WORDS].copy_from_slice(&[0, 1, 65_536f32.to_bits() | 3]);
        let census = Census::of(&words, 4 * BINS as u64, 64);
        assert_eq!((census.heavy_groups, census.most_iterations), (vec![4003], 65_536.0));
        assert_eq!(census.iterations, 2f64.powi(32) + 256.0 * (BINS - 1) as f64);
    }
}
