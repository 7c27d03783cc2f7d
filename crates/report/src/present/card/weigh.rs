//! Decides whether a set of contrasts amounts to a headline, and otherwise how large an effect they rule out.

use super::exceptions::Aside;
use crate::analysis::facts::Contrast;
use base::log_ratio::LogRatio;
use base::stats::{LOOSEST_GAIN_BOUND, MARGIN};
use itertools::Itertools;

/// How large an effect has to be before a kernel author should hear of it.
#[derive(Clone, Copy, Debug)]
pub struct Stakes {
    /// If it holds in only some conditions.
    pub in_some: f64,
    /// If it holds in most. No effect counts unless it is shown to be over this.
    in_most: f64,
    /// An answer is "no" only if it rules out an effect of this size.
    pub loosest_bound: f64,
}

/// A small gain is worth having if it comes everywhere.
pub const GAIN: Stakes = Stakes { in_some: 1.25, in_most: 1.05, loosest_bound: LOOSEST_GAIN_BOUND };
/// A conflict makes accesses take turns, so a real one is large.
pub const CONFLICT: Stakes = Stakes { in_some: 1.5, in_most: 1.2, loosest_bound: 1.6 };

#[derive(Clone, Copy)]
pub struct Scales {
    pub stakes: Stakes,
    /// How many contrasts the question has in all. Any of them might have made its headline.
    pub comparisons: usize,
}

#[derive(Clone)]
pub struct Weighed {
    pub tested: Vec<Contrast>,
    /// The contrasts that show the effect, largest first. Empty unless it is a headline.
    pub shown: Vec<Contrast>,
    /// No condition's ratio is over this.
    pub bound: f64,
    /// Whether that is tight enough for a "no".
    is_tight: bool,
    pub stakes: Stakes,
}

impl Scales {
    pub fn new(stakes: Stakes, sets: &[&[Contrast]]) -> Self {
        Self { stakes, comparisons: sets.iter().map(|set| set.len()).sum() }
    }

    /// Each contrast by itself.
    pub fn weigh(self, tested: Vec<Contrast>) -> Weighed {
        self.weigh_pooled(tested, |contrast| (contrast.subject, contrast.control))
    }

    /// Contrasts with one `condition` are repeats as far as the answer goes. Where noise hides an effect in each
    /// of them, their mean may show it or rule it out. They must not share a control.
    pub fn weigh_pooled<K: PartialEq>(
        self,
        tested: Vec<Contrast>,
        condition: impl Fn(&Contrast) -> K,
    ) -> Weighed {
        let is_shown = |contrast: &Contrast| {
            contrast.ratio.at_least(self.comparisons) > self.stakes.in_most.max(contrast.twin_gap)
        };
        let (mut shown, mut bound, mut left) = (Vec::new(), 1.0f64, tested.clone());
        while let Some(first) = left.first().map(&condition) {
            let repeats: Vec<Contrast> =
                left.extract_if(.., |contrast| condition(contrast) == first).collect();
            let largest = |part: fn(&Contrast) -> f64| repeats.iter().map(part).fold(1.0, f64::max);
            let mut at_most = largest(|contrast| contrast.ratio.at_most());
            if repeats.iter().any(is_shown) {
                shown.extend(repeats.iter().copied().filter(is_shown));
            } else {
                let ratio = LogRatio::pooled(&repeats.iter().map(|contrast| contrast.ratio).collect_vec());
                shown.extend(repeats.iter().map(|&contrast| Contrast { ratio, ..contrast }).filter(is_shown));
                at_most = at_most.min(ratio.at_most()).max(largest(|contrast| contrast.ratio.value()));
            }
            bound =
                bound.max(at_most).max(largest(Contrast::times)).max(largest(|contrast| contrast.twin_gap));
        }
        shown.sort_by(|a, b| b.times().total_cmp(&a.times()));
        let mut weighed = Weighed {
            tested,
            shown,
            bound,
            is_tight: bound <= self.stakes.loosest_bound,
            stakes: self.stakes,
        };
        let is_large = |contrast: &Contrast| contrast.ratio.value() >= self.stakes.in_some;
        if !weighed.holds_in_most() && !weighed.shown.iter().any(is_large) {
            weighed.shown.clear();
        }
        weighed
    }
}

impl Weighed {
    /// The largest effect, if there is a headline.
    pub fn lead(&self) -> Option<Contrast> {
        self.shown.first().copied()
    }

    /// Raises the bound over those `asides` that are too small to be worth a sentence.
    pub fn over_small(&self, asides: &[Aside]) -> Self {
        let figures = asides.iter().filter_map(|aside| Some(Contrast::largest(aside.contrasts)?.times()));
        Self {
            bound: figures.filter(|&figure| figure <= 1.0 + MARGIN).fold(self.bound, f64::max),
            ..self.clone()
        }
    }

    /// Raises the bound over the gaps that a chart of the cases' own rates shows.
    pub fn over_gaps(self) -> Self {
        Self { bound: self.tested.iter().map(|contrast| contrast.gap).fold(self.bound, f64::max), ..self }
    }

    pub fn holds_in_most(&self) -> bool {
        self.shown.len() * 2 > self.tested.len()
    }

    pub fn is_ruled_out(&self) -> bool {
        !self.tested.is_empty() && self.shown.is_empty() && self.is_tight
    }

    /// The contrasts whose effect is of the lead's order, and not just beyond doubt.
    pub fn strongest(&self) -> impl Iterator<Item = &Contrast> + Clone {
        self.shown.iter().filter(|contrast| contrast.times() >= self.shown[0].times().sqrt())
    }

    /// The contrast with the largest ratio, shown or not.
    pub fn largest(&self) -> Option<Contrast> {
        Contrast::largest(&self.tested)
    }
}
