//! Maps values to pixels, and chooses round values to label.

use base::units::figure;

/// Values are held to this range, so that no sample can make an axis empty or endless.
const SANE: (f64, f64) = (1e-12, 1e18);

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    low: f64,
    high: f64,
    pub is_log: bool,
}

impl Scale {
    /// A log scale with a little room round the values.
    pub fn log(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = range(values);
        let room = (high / low).powf(0.04).max(1.02);
        Self { low: low / room, high: high * room, is_log: true }
    }

    pub fn linear(values: impl Iterator<Item = f64>) -> Self {
        Self { low: 0.0, high: range(values).1, is_log: false }
    }

    /// Linear from zero, so that small differences look small, unless the values are far apart.
    pub fn fitting(values: impl Iterator<Item = f64> + Clone) -> Self {
        let (low, high) = range(values.clone());
        if high / low > 12.0 {
            Self::log(values)
        } else {
            Self { low: 0.0, high: high * 1.08, is_log: false }
        }
    }

    /// The pixel of a value, where `from` and `to` are the pixels of the scale's ends.
    pub fn place(self, value: f64, (from, to): (i32, i32)) -> i32 {
        let share = if self.is_log {
            (value / self.low).ln() / (self.high / self.low).ln()
        } else {
            value / self.high
        };
        from + (f64::from(to - from) * share.clamp(0.0, 1.0)).round() as i32
    }

    /// Gives up to about ten round values, with their labels.
    pub fn ticks(self) -> Vec<(f64, String)> {
        let decades = (self.high / self.low).log10();
        let values: Vec<f64> = if self.is_log && decades > 0.7 {
            let digits: &[f64] = if decades > 3.0 { &[1.0] } else { &[1.0, 2.0, 5.0] };
            let powers = (self.low.log10().floor() as i32..=self.high.log10().ceil() as i32)
                .step_by((decades / 9.0).ceil() as usize);
            powers.flat_map(|power| digits.iter().map(move |digit| digit * 10f64.powi(power))).collect()
        } else {
            let rough = (self.high - self.low) / 7.0;
            let unit = 10f64.powf(rough.log10().floor());
            let step = [1.0, 2.0, 5.0].into_iter().find(|digit| digit * unit >= rough).unwrap_or(10.0) * unit;
            (0..9).map(|count| ((self.low / step).ceil() + f64::from(count)) * step).collect()
        };
        let label = |value: f64| match figure(value) {
            text if text.contains('.') && !text.contains('e') => {
                text.trim_end_matches('0').trim_end_matches('.').into()
            }
            text => text,
        };
        values
            .into_iter()
            .filter(|value| (self.low..=self.high).contains(value))
            .map(|value| (value, label(value)))
            .collect()
    }
}

fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let sane = values.filter(|value| !value.is_nan()).map(|value| value.clamp(SANE.0, SANE.1));
    sane.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((1.0, 1.0))
}
