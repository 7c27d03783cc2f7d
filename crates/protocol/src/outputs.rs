//! The rule by which `tune` and `apply` compare an output with the original's.
//!
//! Integers must be equal. A float may be off by the tolerance times its size. A result near zero may be what is left after
//! cancellation, so the size is taken to be at least the median of those that the kernel changed.

use crate::plan::Number;
use half::f16;

/// So many elements stand for a buffer.
const SAMPLE_ELEMENTS: usize = 4096;
pub const FEWEST_SAMPLED: usize = 16;
/// Reading numbers takes seconds for a large buffer, so equal stretches of this length are passed over.
const ELEMENTS_AT_ONCE: usize = 256;

/// The numbers in an element of a buffer. Its other bytes are padding.
pub struct Element {
    bytes: usize,
    numbers: Vec<Number>,
}

/// What a buffer held before the original's launch, and after it.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub before: &'a [u8],
    pub after: &'a [u8],
}

pub struct Mismatch<'a> {
    /// The position of its element in the buffer, and its own in that element.
    pub element: usize,
    pub number: usize,
    pub expected: &'a [u8],
    pub actual: &'a [u8],
}

impl Number {
    fn bytes_in(self, element: &[u8]) -> &[u8] {
        &element[self.offset..][..self.bytes]
    }

    /// Reads the number's own bytes, unless it is an integer.
    pub fn float(self, bytes: &[u8]) -> Option<f64> {
        match self.bytes {
            _ if !self.is_float => None,
            2 => Some(f16::from_ne_bytes(bytes.try_into().ok()?).into()),
            4 => Some(f32::from_ne_bytes(bytes.try_into().ok()?).into()),
            _ => Some(f64::from_ne_bytes(bytes.try_into().ok()?)),
        }
    }
}

impl Element {
    /// If its numbers are not known, each of its bytes is taken for an integer.
    pub fn new(bytes: usize, mut numbers: Vec<Number>) -> Self {
        if numbers.is_empty() {
            numbers.extend((0..bytes).map(|offset| Number { offset, bytes: 1, is_float: false }));
        }
        Self { bytes, numbers }
    }

    pub fn numbers(&self) -> &[Number] {
        &self.numbers
    }

    /// `typical_sizes` are those of [`Self::median_sizes`].
    pub fn mismatches<'a>(
        &'a self,
        expected: &'a [u8],
        actual: &'a [u8],
        typical_sizes: &'a [f64],
        tolerance: f64,
    ) -> impl Iterator<Item = Mismatch<'a>> {
        let stretches = unequal_pieces(expected, actual, self.bytes * ELEMENTS_AT_ONCE);
        let elements = stretches.flat_map(move |(stretch, expected, actual)| {
            let own = unequal_pieces(expected, actual, self.bytes).filter(|own| own.1.len() == self.bytes);
            own.map(move |(at, expected, actual)| (stretch * ELEMENTS_AT_ONCE + at, expected, actual))
        });
        elements.flat_map(move |(element, expected, actual)| {
            self.numbers.iter().enumerate().filter_map(move |(at, number)| {
                let [expected, actual] = [expected, actual].map(|bytes| number.bytes_in(bytes));
                let matches = match number.float(expected).zip(number.float(actual)) {
                    Some((expected, actual)) => is_close(expected, actual, typical_sizes[at], tolerance),
                    None => expected == actual,
                };
                (!matches).then_some(Mismatch { element, number: at, expected, actual })
            })
        })
    }

    /// The median magnitude of each number, among the elements that the kernel changed. Each has its own, since a
    /// struct's members may be in different units.
    pub fn median_sizes(&self, expected: Expected) -> Vec<f64> {
        let sample = self.changed_sample(expected);
        let median = |number: &Number| {
            let values = sample.iter().filter_map(|element| number.float(number.bytes_in(element)));
            let mut sizes = Vec::from_iter(values.map(f64::abs).filter(|size| size.is_finite()));
            sizes.sort_by(f64::total_cmp);
            sizes.get(sizes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
        };
        self.numbers.iter().map(median).collect()
    }

    /// Some of the elements that the kernel changed, spread evenly among them.
    pub fn changed_sample<'a>(&self, expected: Expected<'a>) -> Vec<&'a [u8]> {
        let pairs = expected.before.chunks_exact(self.bytes).zip(expected.after.chunks_exact(self.bytes));
        let every = |step| {
            let changed = pairs.clone().step_by(step).filter(|(before, after)| before != after);
            Vec::from_iter(changed.map(|(_, after)| after))
        };
        // An odd step does not fall in with rows of a power of two.
        let sample = every(pairs.len().div_ceil(SAMPLE_ELEMENTS) | 1);
        if sample.len() >= FEWEST_SAMPLED { sample } else { every(1) }
    }
}

/// Cuts both buffers into pieces, and gives the pairs that differ, each with its position.
fn unequal_pieces<'a>(
    expected: &'a [u8],
    actual: &'a [u8],
    bytes: usize,
) -> impl Iterator<Item = (usize, &'a [u8], &'a [u8])> {
    let pairs = expected.chunks(bytes).zip(actual.chunks(bytes)).enumerate();
    pairs.filter_map(|(at, (expected, actual))| (expected != actual).then_some((at, expected, actual)))
}

fn is_close(expected: f64, actual: f64, typical: f64, tolerance: f64) -> bool {
    if expected.is_finite() && actual.is_finite() {
        (expected - actual).abs() <= tolerance * expected.abs().max(typical)
    } else {
        expected == actual || (expected.is_nan() && actual.is_nan())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNTOUCHED: f32 = 1e9;
    const FLOAT: Number = Number { offset: 0, bytes: 4, is_float: true };

    /// The positions of the elements that differ by more than 1e-5.
    fn differing(element: Element, expected: &[f32], actual: &[f32]) -> Vec<usize> {
        let bytes = |values: &[f32]| Vec::from_iter(values.iter().flat_map(|value| value.to_ne_bytes()));
        let expected = Expected { before: &bytes(&vec![UNTOUCHED; expected.len()]), after: &bytes(expected) };
        let sizes = element.median_sizes(expected);
        element.mismatches(expected.after, &bytes(actual), &sizes, 1e-5).map(|each| each.element).collect()
    }

    fn floats(expected: &[f32], actual: &[f32]) -> Vec<usize> {
        differing(Element::new(4, vec![FLOAT]), expected, actual)
    }

    #[test]
    fn only_floats_may_stray_and_only_by_the_tolerance() {
        assert_eq!(floats(&[1e-20, 2e-20], &[1.000001e-20, 2.001e-20]), [1]);
        let integer = Element::new(4, vec![Number { is_float: false, ..FLOAT }]);
        assert_eq!(differing(integer, &[1.0], &[1.000001]), [0]);
        assert_eq!(differing(Element::new(8, Vec::new()), &[1.0, 1.0], &[1.0, 1.000001]), [0]);
    }

    #[test]
    fn rounding_near_zero_is_no_difference_but_an_outlier_hides_none() {
        assert!(floats(&[1.0, 0.0, -1.0], &[1.0, 1e-7, -1.0]).is_empty());
        assert_eq!(floats(&[1.0, 1e30, 1.0], &[1.1, 1e30, 1.0]), [0]);
        assert_eq!(floats(&[1.0, UNTOUCHED, UNTOUCHED], &[1.1, UNTOUCHED, UNTOUCHED]), [0]);
    }

    #[test]
    fn nan_and_infinity_match_only_themselves() {
        assert!(floats(&[f32::NAN, 0.0], &[-f32::NAN, -0.0]).is_empty());
        let odd = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1.0];
        assert_eq!(floats(&odd, &[1.0, f32::NAN, f32::INFINITY, f32::INFINITY]), [0, 1, 2, 3]);
    }

    #[test]
    fn halves_are_read() {
        let half = |bits: u16| Number { bytes: 2, ..FLOAT }.float(&bits.to_ne_bytes()).unwrap();
        assert_eq!([0x3c00, 0xc100, 0x0001, 0x7c00].map(half), [1.0, -2.5, 2f64.powi(-24), f64::INFINITY]);
    }
}
