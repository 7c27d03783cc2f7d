//! Intervals and verdicts. Pure functions, shared by every command that compares.

use crate::units::ratio;
use serde::Serialize;
use std::fmt;

/// A difference smaller than this share does not count.
pub const MARGIN: f64 = 0.05;

/// Nothing is said to gain nothing unless a gain of this size is ruled out.
pub const LOOSEST_GAIN_BOUND: f64 = 1.4;

/// The fewest rounds that give a 95% interval for a median.
pub const FEWEST_ROUNDS: usize = 6;

/// What decided the number of rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopping {
    Fixed,
    /// The times measured so far decided it. Intervals are then wider, to hold wherever the rounds stop.
    WhenSettled,
}

/// A median with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub median: f64,
    pub low: f64,
    pub high: f64,
    /// Below [`FEWEST_ROUNDS`], `low` and `high` are only the range that was seen.
    pub rounds: usize,
}

impl Estimate {
    /// The interval comes from the sign test, so it assumes nothing about the shape of the noise.
    /// Values that are not positive and finite are left out; `None` if that leaves none.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        Self::after(Stopping::Fixed, values)
    }

    pub fn after(stopping: Stopping, values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut sorted: Vec<f64> =
            values.into_iter().filter(|value| value.is_normal() && *value > 0.0).collect();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len().checked_sub(1)?;
        let trimmed = match stopping {
            Stopping::Fixed => outside_interval(sorted.len()),
            Stopping::WhenSettled => outside_sequential_interval(sorted.len()),
        };
        Some(Self {
            median: sorted[last / 2].midpoint(sorted[last.div_ceil(2)]),
            low: sorted[trimmed],
            high: sorted[last - trimmed],
            rounds: sorted.len(),
        })
    }

    /// The estimate of `numerator / value`.
    pub fn inverse(self, numerator: f64) -> Self {
        Self {
            median: numerator / self.median,
            low: numerator / self.high,
            high: numerator / self.low,
            ..self
        }
    }

    /// The ratio to an estimate from other rounds. The two errors are independent, so their logarithms add in
    /// quadrature. Adding them outright would give an interval of over 99%, and not 95%.
    pub fn over(self, other: Self) -> Self {
        let median = self.median / other.median;
        let together = |own: f64, others: f64| own.ln().hypot(others.ln()).exp();
        Self {
            median,
            low: median / together(self.median / self.low, other.high / other.median),
            high: median * together(self.high / self.median, other.median / other.low),
            rounds: self.rounds.min(other.rounds),
        }
    }

    /// The estimate of `factor * value`.
    pub fn scaled(self, factor: f64) -> Self {
        Self { median: factor * self.median, low: factor * self.low, high: factor * self.high, ..self }
    }

    /// Whether a speedup shows that the subject is not slower by more than the margin.
    pub fn rules_out_a_loss(self) -> bool {
        self.rounds >= FEWEST_ROUNDS && self.low >= 1.0 - MARGIN
    }

    /// How many times apart the two sides of a speedup are, whichever is ahead.
    pub fn distance(self) -> f64 {
        self.median.max(1.0 / self.median)
    }

    /// How many times apart the two sides of a speedup are at the most.
    pub fn most_distance(self) -> f64 {
        self.high.max(1.0 / self.low)
    }

    /// How many times apart the two sides of a speedup are at the least.
    pub fn least_distance(self) -> f64 {
        self.low.max(1.0 / self.high).max(1.0)
    }
}

/// Shows a ratio: `1.52x [1.49, 1.55]`.
impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{}x [{}, {}]", ratio(self.median), ratio(self.low), ratio(self.high)))
    }
}

/// How many of `count` sorted values lie beyond each end of the median's 95% interval.
fn outside_interval(count: usize) -> usize {
    // Binomial terms as logarithms, since 0.5^count underflows.
    let mut log_term = count as f64 * 0.5f64.ln();
    let mut tail = 0.0;
    for below in 0..count / 2 {
        tail += log_term.exp();
        if tail > 0.025 {
            return below.saturating_sub(1);
        }
        log_term += ((count - below) as f64 / (below + 1) as f64).ln();
    }
    0
}

/// Counts the values outside the interval of a sequential sign test. Its likelihood ratio against a fair coin, averaged
/// over five biased coins, is a martingale: by Ville's inequality it ever reaches 40 with a chance of 2.5%.
fn outside_sequential_interval(count: usize) -> usize {
    let likelihood_ratio = |below: usize| {
        let of_coin = |p: f64| (2.0 * p).powi(below as i32) * (2.0 - 2.0 * p).powi((count - below) as i32);
        [0.0, 0.1, 0.2, 0.3, 0.4].map(of_coin).iter().sum::<f64>() / 5.0
    };
    (1..count / 2).take_while(|&below| likelihood_ratio(below) >= 40.0).count()
}

/// Picks a winner: the first option that is not shown to be behind the best by over `margin`. Give
/// speedups over one control, simplest option first, and `None` for those that may not win.
pub fn first_of_best(speedups: &[Option<Estimate>], margin: f64) -> Option<usize> {
    let best = speedups.iter().flatten().map(|speedup| speedup.low).reduce(f64::max)?;
    speedups.iter().position(|speedup| speedup.is_some_and(|speedup| speedup.high * (1.0 + margin) >= best))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Faster,
    Slower,
    Same,
    Unclear,
    NotMeasured,
}

impl Verdict {
    /// Judges a speedup. `twins` is the speedup of a case over an identical copy of it, if one was timed.
    /// A speedup that is no larger than the difference between those two is unclear.
    pub fn of(speedup: Option<Estimate>, twins: Option<Estimate>) -> Self {
        let Some(speedup) = speedup else { return Self::NotMeasured };
        let is_within_noise = twins.and_then(twin_gap).is_some_and(|gap| speedup.least_distance() <= gap);
        if speedup.rounds < FEWEST_ROUNDS || is_within_noise {
            Self::Unclear
        } else if speedup.low > 1.0 + MARGIN {
            Self::Faster
        } else if speedup.high < 1.0 - MARGIN {
            Self::Slower
        } else if speedup.low >= 1.0 - MARGIN && speedup.high <= 1.0 + MARGIN {
            Self::Same
        } else {
            Self::Unclear
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The factor between two identical cases, if they differ significantly and by more than the margin.
pub fn twin_gap(twins: Estimate) -> Option<f64> {
    let differ =
        twins.rounds >= FEWEST_ROUNDS && twins.least_distance() > 1.0 && twins.distance() > 1.0 + MARGIN;
    differ.then(|| twins.distance())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_ratio_of_two_runs_holds_the_truth_at_least_19_times_in_20() {
        let mut random = fastrand::Rng::with_seed(1);
        for rounds in [8, 33] {
            let mut run = || {
                Estimate::of((0..rounds).map(|_| if random.bool() { 1.0 } else { 1.7 } + random.f64() / 2.0))
                    .unwrap()
            };
            let misses = (0..2000).filter(|_| run().over(run()).least_distance() > 1.0).count();
            assert!(misses < 100, "{misses} in {rounds} rounds");
        }
    }

    fn between(low: f64, high: f64) -> Option<Estimate> {
        Some(Estimate { median: low.midpoint(high), low, high, rounds: 9 })
    }

    #[test]
    fn intervals_follow_the_sign_test() {
        assert_eq!([1, 5, 6, 8, 9, 17, 100, 2000].map(outside_interval), [0, 0, 0, 0, 1, 4, 39, 955]);
    }

    #[test]
    fn a_sequential_interval_is_wider() {
        assert_eq!([8, 11, 12, 16, 33, 64].map(outside_sequential_interval), [0, 0, 1, 2, 7, 19]);
    }

    #[test]
    fn the_first_of_those_that_tie_wins() {
        assert_eq!(
            first_of_best(&[between(1.2, 1.3), between(1.9, 2.0), between(2.05, 2.2)], MARGIN),
            Some(1)
        );
        assert_eq!(first_of_best(&[None, between(1.2, 3.0), between(2.5, 2.6)], MARGIN), Some(1));
        assert_eq!(first_of_best(&[None], MARGIN), None);
    }

    #[test]
    fn a_verdict_needs_size_and_certainty() {
        assert_eq!(Verdict::of(between(1.06, 1.2), None), Verdict::Faster);
        assert_eq!(Verdict::of(between(0.5, 0.94), None), Verdict::Slower);
        assert_eq!(Verdict::of(between(1.02, 1.04), None), Verdict::Same);
        assert_eq!(Verdict::of(between(1.04, 3.0), None), Verdict::Unclear);
        assert_eq!(Verdict::of(Estimate::of([2.0; 5]), None), Verdict::Unclear);
        assert_eq!(Verdict::of(None, None), Verdict::NotMeasured);
    }

    #[test]
    fn twins_that_differ_drown_smaller_findings() {
        let twins = between(1.19, 1.21);
        assert_eq!(Verdict::of(between(1.10, 1.12), twins), Verdict::Unclear);
        assert_eq!(Verdict::of(between(0.99, 1.01), twins), Verdict::Unclear);
        assert_eq!(Verdict::of(between(2.0, 2.1), twins), Verdict::Faster);
        assert_eq!(Verdict::of(between(1.10, 1.12), between(0.99, 1.02)), Verdict::Faster);
    }

    proptest! {
        #![proptest_config(fixtures::seeded())]

        #[test]
        fn any_samples_give_an_ordered_finite_estimate(values in prop::collection::vec(prop::num::f64::ANY, 0..40)) {
            if let Some(estimate) = Estimate::of(values) {
                prop_assert!(0.0 < estimate.low && estimate.low <= estimate.median);
                prop_assert!(estimate.median <= estimate.high && estimate.high.is_finite());
            }
        }
    }
}
