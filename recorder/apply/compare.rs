//! Compares a replacement's output with the original's, by the rule that `tune` holds its variants to.
//!
//! Integers must be equal. A float may be off by the tolerance times its size. A result near zero may be what is left after
//! cancellation, so the size is taken to be at least the median of those that the kernel changed.

use crate::arguments::Memory;
use crate::plan::{Number, Takes};

const HALF_FLOAT_CHANNELS: u32 = 0x10dd;
const FLOAT_CHANNELS: u32 = 0x10de;
/// How many changed elements stand for a buffer.
const SAMPLE_ELEMENTS: usize = 4096;

pub struct Element {
    bytes: usize,
    numbers: Vec<Number>,
}

#[derive(Clone, Copy)]
pub struct Outputs<'a> {
    pub before: &'a [u8],
    pub expected: &'a [u8],
    pub actual: &'a [u8],
}

impl Element {
    /// An image's are its channels.
    pub fn of(takes: &Takes, memory: &Memory) -> Self {
        let single = |bytes, is_float| Self { bytes, numbers: vec![Number { offset: 0, bytes, is_float }] };
        match (takes, memory.image.map(|image| image.format[1])) {
            (_, Some(HALF_FLOAT_CHANNELS)) => single(2, true),
            (_, Some(FLOAT_CHANNELS)) => single(4, true),
            (Takes::Buffer { element_bytes, numbers, .. }, None) if !numbers.is_empty() => {
                Self { bytes: *element_bytes, numbers: numbers.clone() }
            }
            _ => single(1, false),
        }
    }
}

fn bytes_of(number: Number, element: &[u8]) -> &[u8] {
    &element[number.offset..][..number.bytes]
}

fn float(number: Number, element: &[u8]) -> Option<f64> {
    number.is_float.then_some(())?;
    match *bytes_of(number, element) {
        [first, second] => Some(half(u16::from_ne_bytes([first, second]))),
        [first, second, third, fourth] => Some(f32::from_ne_bytes([first, second, third, fourth]).into()),
        ref bytes => Some(f64::from_ne_bytes(bytes.try_into().ok()?)),
    }
}

fn half(bits: u16) -> f64 {
    let sign = if bits >> 15 == 0 { 1.0 } else { -1.0 };
    let fraction = f64::from(bits & 0x3ff) / 1024.0;
    sign * match i32::from(bits >> 10 & 0x1f) {
        0 => fraction * 2f64.powi(-14),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        exponent => (1.0 + fraction) * 2f64.powi(exponent - 15),
    }
}

impl Outputs<'_> {
    /// The words that follow the argument's name, if there is a difference.
    pub fn difference(self, element: &Element, tolerance: f64) -> Option<String> {
        if self.expected == self.actual {
            return None;
        }
        let typical = self.median_sizes(element);
        let pairs = self.expected.chunks_exact(element.bytes).zip(self.actual.chunks_exact(element.bytes));
        for (index, (expected, actual)) in
            pairs.enumerate().filter(|(_, (expected, actual))| expected != actual)
        {
            for (&number, &typical) in element.numbers.iter().zip(&typical) {
                match float(number, expected).zip(float(number, actual)) {
                    Some((expected, actual)) if !is_close(expected, actual, typical, tolerance) => {
                        let show = |value: f64| {
                            if number.bytes < 8 {
                                format!("{:?}", value as f32)
                            } else {
                                format!("{value:?}")
                            }
                        };
                        return Some(format!("[{index}] is {} and not {}", show(actual), show(expected)));
                    }
                    None if bytes_of(number, expected) != bytes_of(number, actual) => {
                        return Some(format!("[{index}] differs"));
                    }
                    _ => {}
                }
            }
        }
        None
    }

    /// Each number of an element has its own, since a struct's members may be in different units.
    fn median_sizes(self, element: &Element) -> Vec<f64> {
        let pairs = self.before.chunks_exact(element.bytes).zip(self.expected.chunks_exact(element.bytes));
        let changed = pairs.filter(|(before, after)| before != after).map(|(_, after)| after);
        // An odd step does not fall in with rows of a power of two.
        let step = (changed.clone().count() / SAMPLE_ELEMENTS) | 1;
        let sample: Vec<&[u8]> = changed.step_by(step).collect();
        let median = |&number: &Number| {
            let sizes = sample.iter().filter_map(|element| float(number, element)).map(f64::abs);
            let mut sizes: Vec<f64> = sizes.filter(|size| size.is_finite()).collect();
            sizes.sort_by(f64::total_cmp);
            sizes.get(sizes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
        };
        element.numbers.iter().map(median).collect()
    }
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

    fn compare(is_float: bool, stride: usize, expected: &[f32], actual: &[f32]) -> Option<String> {
        let bytes = |values: &[f32]| Vec::from_iter(values.iter().flat_map(|value| value.to_ne_bytes()));
        let element = Element { bytes: 4 * stride, numbers: vec![Number { offset: 0, bytes: 4, is_float }] };
        let before = &bytes(&vec![UNTOUCHED; expected.len()]);
        Outputs { before, expected: &bytes(expected), actual: &bytes(actual) }.difference(&element, 1e-5)
    }

    #[test]
    fn only_floats_may_stray_and_only_by_the_tolerance() {
        assert_eq!(compare(true, 1, &[1.0, 0.0, -1.0], &[1.000001, 1e-7, -1.0]), None);
        assert_eq!(compare(true, 1, &[1.0, 2.0], &[1.0, 2.001]).unwrap(), "[1] is 2.001 and not 2.0");
        assert_eq!(compare(false, 1, &[1.0], &[1.000001]).unwrap(), "[0] differs");
        assert!(compare(true, 1, &[1.0, UNTOUCHED, UNTOUCHED], &[1.1, UNTOUCHED, UNTOUCHED]).is_some());
    }

    #[test]
    fn nan_and_infinity_match_only_themselves_and_padding_is_no_output() {
        assert_eq!(compare(true, 1, &[f32::NAN, 0.0], &[-f32::NAN, -0.0]), None);
        assert!(
            compare(true, 1, &[f32::NAN], &[1.0]).is_some()
                && compare(true, 1, &[1.0], &[f32::NAN]).is_some()
        );
        assert!(compare(true, 1, &[f32::INFINITY], &[f32::NEG_INFINITY]).is_some());
        assert_eq!(compare(true, 2, &[1.0, 2.0], &[1.0, 9.0]), None);
    }

    #[test]
    fn halves_are_read() {
        assert_eq!([0x3c00, 0xc100, 0x0001, 0x7c00].map(half), [1.0, -2.5, 2f64.powi(-24), f64::INFINITY]);
        assert!(half(0x7e00).is_nan());
    }
}
