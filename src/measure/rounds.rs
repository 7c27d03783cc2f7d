//! The order in which compared things are timed.

/// Rounds in a quick run and in a full one. With these counts the sign test's interval is close
/// to 95%, and leaves out one and four rounds at each end.
pub const QUICK_ROUNDS: u32 = 9;
pub const FULL_ROUNDS: u32 = 17;

pub fn rounds(quick: bool) -> u32 {
    if quick { QUICK_ROUNDS } else { FULL_ROUNDS }
}

/// Endless rounds, each with every index below `count` once. The order is new each time, so that
/// nothing always runs after the same neighbour.
pub fn shuffled(count: usize, seed: u64) -> impl Iterator<Item = Vec<usize>> {
    let mut random = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(move || {
        let mut order: Vec<usize> = (0..count).collect();
        random.shuffle(&mut order);
        order
    })
}
