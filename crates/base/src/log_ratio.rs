//! A ratio with its standard error. Unlike the sign test's interval, this one can be widened for any
//! number of comparisons, and can be combined with others.

use super::stats::FEWEST_ROUNDS;
use distrs::StudentsT;
use itertools::Itertools;

/// The chance that any of a set of comparisons is shown to differ by luck. It is a fifth of the usual 5%,
/// since the rounds stopped at a moment that depended on the times.
const FALSE_ALARM: f64 = 0.01;
/// The chance that an upper bound is too low.
const MISS: f64 = 0.025;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogRatio {
    mean: f64,
    /// This is the variance of the mean.
    variance: f64,
    degrees_of_freedom: f64,
    pub rounds: usize,
}

impl LogRatio {
    /// Yuen's method: a fifth of the ratios at each end are trimmed, so that a disturbed round does no harm.
    pub fn of(ratios: impl IntoIterator<Item = f64>) -> Option<Self> {
        let logs = ratios.into_iter().map(f64::ln).filter(|log| log.is_finite());
        let logs = logs.sorted_by(f64::total_cmp).collect_vec();
        let rounds = Some(logs.len()).filter(|&rounds| rounds >= FEWEST_ROUNDS)?;
        let kept = &logs[rounds / 5..rounds - rounds / 5];
        let count = kept.len() as f64;
        let winsorised = logs.iter().map(|log| log.clamp(kept[0], kept[kept.len() - 1]));
        let centre = winsorised.clone().sum::<f64>() / rounds as f64;
        let squares: f64 = winsorised.map(|log| (log - centre).powi(2)).sum();
        Some(Self {
            mean: kept.iter().sum::<f64>() / count,
            variance: squares / (count * (count - 1.0)),
            degrees_of_freedom: count - 1.0,
            rounds,
        })
    }

    /// The geometric mean of ratios that share no sample. There must be at least one.
    pub fn pooled(all: &[Self]) -> Self {
        let sum = |part: fn(&Self) -> f64| all.iter().map(part).sum::<f64>();
        let (count, variance) = (all.len() as f64, sum(|each| each.variance));
        // Welch and Satterthwaite's approximation.
        let degrees = variance.powi(2) / sum(|each| each.variance.powi(2) / each.degrees_of_freedom);
        Self {
            mean: sum(|each| each.mean) / count,
            variance: variance / count.powi(2),
            degrees_of_freedom: if degrees.is_normal() { degrees } else { all[0].degrees_of_freedom },
            ..all[0]
        }
    }

    pub fn inverse(self) -> Self {
        Self { mean: -self.mean, ..self }
    }

    /// The quotient of two ratios that share no sample.
    pub fn over(self, other: Self) -> Self {
        let half = Self::pooled(&[self, other.inverse()]);
        Self { mean: 2.0 * half.mean, variance: 4.0 * half.variance, ..half }
    }

    pub fn value(self) -> f64 {
        self.mean.exp()
    }

    /// The least that the ratio can be, if it was picked from this many `comparisons`.
    pub fn at_least(self, comparisons: usize) -> f64 {
        self.value() / self.spread(FALSE_ALARM / comparisons.max(1) as f64)
    }

    /// A claim that all of several ratios are small fails if any one is large, so it needs no correction.
    pub fn at_most(self) -> f64 {
        self.value() * self.spread(MISS)
    }

    fn spread(self, tail: f64) -> f64 {
        (StudentsT::ppf(1.0 - tail, self.degrees_of_freedom) * self.variance.sqrt()).exp()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOISY: [f64; 10] = [1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.7, 1.8, 90.0];

    #[test]
    fn an_outlier_is_trimmed_and_more_comparisons_widen_the_interval() {
        let ratio = LogRatio::of(NOISY).unwrap();
        assert_eq!(format!("{:.3} {:.3}", ratio.value(), ratio.at_most()), "1.440 1.782");
        assert!(ratio.at_least(1) > 1.05 && ratio.at_least(100) < 1.0);
        assert_eq!(LogRatio::of([2.0; 5]), None);
    }

    #[test]
    fn pooling_narrows_the_interval_and_a_quotient_widens_it() {
        let ratio = LogRatio::of(NOISY).unwrap();
        assert!(LogRatio::pooled(&[ratio; 9]).at_most() < 1.53);
        assert!(ratio.over(ratio).value() == 1.0 && ratio.over(ratio).at_most() > 1.29);
        assert_eq!(LogRatio::pooled(&[LogRatio::of([1.0; 8]).unwrap(); 2]).at_most(), 1.0);
    }
}
