//! Compares a buffer of output with the original's.

use crate::launch::Data;
use crate::model::data_type::{DataType, Field};
use crate::model::scalar::Number;
use crate::model::tuning::Weakness;
use itertools::Itertools;

/// How many elements stand for a buffer.
const SAMPLE_ELEMENTS: usize = 4096;
const FEWEST_SAMPLED: usize = 16;
/// Reading numbers takes seconds for a large buffer, so equal stretches are passed over, and few mismatches counted.
const ELEMENTS_AT_ONCE: usize = 256;
const MOST_COUNTED: usize = 1000;

/// What the original left in a buffer.
pub struct Output {
    pub data: Data,
    /// The tolerance and least size for the device's comparison, which passes nothing that the host's would not.
    pub device_limits: [f32; 2],
    pub typical_sizes: Vec<f64>,
}

/// What a buffer held before the original's launch, and after it.
#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub before: &'a [u8],
    pub after: &'a [u8],
}

/// Says where `actual` first differs from `expected`, if it does.
///
/// Integers must be equal. A float may be off by `tolerance` times its size. A result near zero may
/// be what is left after cancellation, so the size is taken to be at least the `typical` one of its field.
pub fn difference(
    name: &str,
    element: &DataType,
    expected: &[u8],
    actual: &[u8],
    typical: &[f64],
    tolerance: f64,
) -> Option<String> {
    if expected == actual {
        return None;
    }
    if element.fields.is_empty() {
        let byte = expected.iter().zip(actual).position(|(expected, actual)| expected != actual)?;
        return Some(format!("{name}[{}] differs in byte {}", byte / element.bytes, byte % element.bytes));
    }
    let width = element.fields.len();
    let chunk_bytes = element.bytes * ELEMENTS_AT_ONCE;
    let chunks = expected.chunks(chunk_bytes).zip(actual.chunks(chunk_bytes)).enumerate();
    let pairs = chunks.filter(|(_, (expected, actual))| expected != actual).flat_map(
        |(chunk, (expected, actual))| {
            (chunk * ELEMENTS_AT_ONCE * width..).zip(element.numbers(expected).zip(element.numbers(actual)))
        },
    );
    let mut mismatches = pairs.filter(|&(position, pair)| match pair {
        (Number::Real(expected), Number::Real(actual)) if expected.is_finite() && actual.is_finite() => {
            (expected - actual).abs() > tolerance * expected.abs().max(typical[position % width])
        }
        (Number::Real(expected), Number::Real(actual)) if expected.is_nan() => !actual.is_nan(),
        (expected, actual) => expected != actual,
    });
    let (position, (expected, actual)) = mismatches.next()?;
    let place = match width {
        1 => format!("{name}[{position}]"),
        _ => format!("number {} of {name}[{}]", position % width, position / width),
    };
    let show = |number| element.fields[position % width].scalar.show(number);
    let others = match mismatches.take(MOST_COUNTED).count() {
        0 => String::new(),
        MOST_COUNTED => format!(", and at least {MOST_COUNTED} more differ"),
        count => format!(", and {count} more differ"),
    };
    Some(format!("{place} is {} and not {}{others}", show(actual), show(expected)))
}

/// The median magnitude of each field, among the elements that the kernel changed. Each field has its
/// own, since a struct's members may be in different units.
pub fn median_sizes(element: &DataType, expected: Expected) -> Vec<f64> {
    let sample = changed_sample(element, expected);
    let median = |field: &Field| {
        let size = |bytes: &[u8]| match field.scalar.load(&bytes[field.offset..]) {
            Number::Real(value) if value.is_finite() => Some(value.abs()),
            _ => None,
        };
        let sizes = sample.iter().copied().filter_map(size).sorted_by(f64::total_cmp).collect_vec();
        sizes.get(sizes.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
    };
    element.fields.iter().map(median).collect()
}

/// Some of the elements that the kernel changed, spread evenly among them.
fn changed_sample<'a>(element: &DataType, Expected { before, after }: Expected<'a>) -> Vec<&'a [u8]> {
    let pairs = before.chunks_exact(element.bytes).zip(after.chunks_exact(element.bytes));
    let every = |step| {
        pairs
            .clone()
            .step_by(step)
            .filter(|(before, after)| before != after)
            .map(|(_, after)| after)
            .collect_vec()
    };
    // An odd step does not fall in with rows of a power of two.
    let sample = every(pairs.len().div_ceil(SAMPLE_ELEMENTS) | 1);
    if sample.len() >= FEWEST_SAMPLED { sample } else { every(1) }
}

/// Why an output would match almost any mistake, if it would.
pub fn weakness(element: &DataType, expected: Expected) -> Option<Weakness> {
    let sample = changed_sample(element, expected);
    let numbers = sample.iter().flat_map(|bytes| element.numbers(bytes));
    let lost = numbers.filter(|number| matches!(number, Number::Real(value) if !value.is_finite())).count();
    let is_one_value = || {
        let pairs =
            expected.before.chunks_exact(element.bytes).zip(expected.after.chunks_exact(element.bytes));
        let mut changed = pairs.filter(|(before, after)| before != after);
        changed.clone().map(|(_, after)| after).all_equal() && changed.nth(FEWEST_SAMPLED).is_some()
    };
    if 2 * lost > sample.len() * element.fields.len() {
        Some(Weakness::NotFinite)
    } else {
        is_one_value().then_some(Weakness::OneValue)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNTOUCHED: f32 = 1e9;

    fn compare(type_name: &str, expected: &[f32], actual: &[f32], tolerance: f64) -> Option<String> {
        let bytes = |values: &[f32]| values.iter().flat_map(|value| value.to_ne_bytes()).collect::<Vec<_>>();
        let expected = Expected { before: &bytes(&vec![UNTOUCHED; expected.len()]), after: &bytes(expected) };
        let element = DataType::built_in(type_name).unwrap();
        difference(
            "out",
            &element,
            expected.after,
            &bytes(actual),
            &median_sizes(&element, expected),
            tolerance,
        )
    }

    #[test]
    fn floats_may_stray_by_the_tolerance() {
        let expected = [1e-20, 2e-20, 3e-20];
        let actual = [1e-20, 2.001e-20, 3e-20];
        assert_eq!(compare("float", &expected, &actual, 1e-3), None);
        assert_eq!(compare("float", &expected, &actual, 1e-4).unwrap(), "out[1] is 2.001e-20 and not 2e-20");
        assert!(compare("uint", &expected, &actual, 0.5).is_some());
    }

    #[test]
    fn rounding_near_zero_is_no_difference_but_an_outlier_hides_none() {
        assert_eq!(compare("float", &[1.0, 0.0, -1.0], &[1.0, 1e-7, -1.0], 1e-5), None);
        assert!(compare("float", &[1.0, 1e30, 1.0], &[1.1, 1e30, 1.0], 1e-5).is_some());
        assert!(compare("float", &[1.0, UNTOUCHED, UNTOUCHED], &[1.1, UNTOUCHED, UNTOUCHED], 1e-5).is_some());
    }

    #[test]
    fn nan_and_infinity_match_only_themselves() {
        let odd = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1.0];
        assert_eq!(compare("float", &[f32::NAN, 0.0], &[-f32::NAN, -0.0], 0.0), None);
        let shifted = compare("float", &odd, &[1.0, f32::NAN, f32::INFINITY, f32::INFINITY], 0.5);
        assert_eq!(shifted.unwrap(), "out[0] is 1.0 and not NaN, and 3 more differ");
    }

    #[test]
    fn a_mismatch_is_placed_after_equal_stretches_and_many_are_not_all_counted() {
        let expected = [1.0; 6000];
        let mut actual = expected;
        actual[2051..].fill(2.0);
        assert_eq!(
            compare("float2", &expected, &actual, 0.0).unwrap(),
            "number 1 of out[1025] is 2.0 and not 1.0, and at least 1000 more differ"
        );
    }

    #[test]
    fn padding_is_not_output() {
        let expected = [1.0, 2.0, 3.0, 4.0];
        let actual = [1.0, 2.0, 3.0, 9.0];
        assert_eq!(compare("float3", &expected, &actual, 0.0), None);
        assert_eq!(
            compare("float4", &expected, &actual, 0.0).unwrap(),
            "number 3 of out[0] is 9.0 and not 4.0"
        );
    }
}
