//! Compares a buffer of output with the original's.

use crate::launch::Data;
use itertools::Itertools;
use model::data_type::DataType;
use model::scalar::Number;
use model::tuning::Weakness;
use protocol::outputs::{Expected, FEWEST_SAMPLED, Mismatch};
use protocol::plan::Leeway;

const MOST_COUNTED: usize = 1000;

/// What the original left in a buffer.
#[derive(Clone)]
pub struct Output {
    pub data: Data,
    /// The device's comparison has this tolerance, and passes nothing that the host's would not.
    pub device_tolerance: f32,
    /// They are found only once a float is off by more than its own size allows.
    pub floors: Option<Data>,
}

impl Output {
    pub fn floors(&self) -> &[u8] {
        self.floors.as_ref().map_or(&[], |floors| &floors.bytes)
    }
}

/// Says where `actual` first differs from `expected`, if it does.
pub fn difference(
    name: &str,
    (element, leeway): (&DataType, Leeway),
    expected: &[u8],
    actual: &[u8],
    floors: &[u8],
    tolerance: f64,
) -> Option<String> {
    let layout = element.layout().with_leeway(leeway);
    let mut mismatches = layout.mismatches(expected, actual, floors, tolerance);
    let Mismatch { element: index, number, expected, actual } = mismatches.next()?;
    let place = match element.fields.len() {
        0 => return Some(format!("{name}[{index}] differs in byte {number}")),
        1 => format!("{name}[{index}]"),
        _ => format!("number {number} of {name}[{index}]"),
    };
    let scalar = element.fields[number].scalar;
    let show = |bytes| scalar.show(scalar.load(bytes));
    let others = match mismatches.take(MOST_COUNTED).count() {
        0 => String::new(),
        MOST_COUNTED => format!(", and at least {MOST_COUNTED} more differ"),
        count => format!(", and {count} more differ"),
    };
    Some(format!("{place} is {} and not {}{others}", show(actual), show(expected)))
}

/// Why an output would match almost any mistake, if it would.
pub fn weakness(element: &DataType, expected: Expected) -> Option<Weakness> {
    let sample = element.layout().changed_sample(expected);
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
    } else if is_one_value() {
        Some(Weakness::OneValue)
    } else {
        is_mostly_one_value(expected.after, element.bytes).then_some(Weakness::MostlyOneValue)
    }
}

/// Whether nine tenths of a sample of the elements are alike.
fn is_mostly_one_value(buffer: &[u8], element_bytes: usize) -> bool {
    let elements = buffer.chunks_exact(element_bytes);
    let stride = (elements.len() / 1000) | 1;
    let sample = elements.step_by(stride);
    let most = sample.clone().counts().into_values().max().unwrap_or(0);
    sample.len() > FEWEST_SAMPLED && 10 * most >= 9 * sample.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(type_name: &str, expected: &[f32], actual: &[f32], tolerance: f64) -> Option<String> {
        let bytes = |values: &[f32]| values.iter().flat_map(|value| value.to_ne_bytes()).collect_vec();
        let element = DataType::built_in(type_name).unwrap();
        difference("out", (&element, Leeway::default()), &bytes(expected), &bytes(actual), &[], tolerance)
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
