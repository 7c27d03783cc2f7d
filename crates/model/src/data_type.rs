//! The type of a value or of a buffer's elements, described by the numbers in it and their offsets.

use crate::layout::Pieces;
use crate::scalar::{Kind, Number, SCALARS, Scalar};
use base::{names, text};
use itertools::Itertools;
use protocol::outputs::Element;
use protocol::plan;
use rayon::prelude::*;

/// Random data is made in pieces, side by side.
const ELEMENTS_FOR_A_SEED: usize = 1 << 18;

/// One number in an element: a scalar, a component of a vector, or a member of a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub offset: usize,
    pub scalar: Scalar,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataType {
    /// The size, including any padding.
    pub bytes: usize,
    /// The list is empty if only the size is known.
    pub fields: Vec<Field>,
    /// A struct has these members, in this order.
    pub members: Vec<Pieces>,
}

/// A range of random values as it was typed.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{low}..{}{high}", if *includes_high { "=" } else { "" })]
pub struct Bounds {
    pub low: String,
    pub high: String,
    pub includes_high: bool,
}

/// What random values of one field are drawn from.
enum RandomRange {
    Integers { low: i128, high: i128 },
    Reals { low: f64, high: f64 },
}

impl Field {
    pub fn as_number(&self) -> plan::Number {
        plan::Number {
            offset: self.offset,
            bytes: self.scalar.bytes,
            is_float: self.scalar.kind == Kind::Float,
        }
    }
}

impl DataType {
    pub fn built_in(name: &str) -> Result<Self, String> {
        let name = name.replace("unsigned ", "u");
        let (base, lanes) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        // Letter case counts, or a struct called `Float` would pass for a number.
        let scalar = SCALARS.into_iter().find(|scalar| scalar.name == base).ok_or_else(|| {
            let refusal = names::refusal("type", base, &SCALARS.map(|scalar| scalar.name));
            format!("{refusal}, or a vector such as float4")
        })?;
        match lanes {
            "" | "2" | "3" | "4" | "8" | "16" => Ok(Self::vector(scalar, lanes.parse().unwrap_or(1))),
            _ => {
                Err(format!("{name:?} is no OpenCL type: a vector has 2, 3, 4, 8 or 16 lanes, as in {base}4"))
            }
        }
    }

    /// A type of which only the size is known.
    pub fn opaque(bytes: usize) -> Self {
        Self { bytes, fields: Vec::new(), members: Vec::new() }
    }

    pub fn is_built_in(name: &str) -> bool {
        let is_lanes = |lanes| matches!(lanes, "" | "2" | "3" | "4" | "8" | "16");
        SCALARS.iter().any(|scalar| name.strip_prefix(scalar.name).is_some_and(is_lanes))
    }

    /// The type of all its numbers, if they have one.
    pub fn scalar(&self) -> Option<Scalar> {
        self.fields.iter().map(|field| field.scalar).all_equal_value().ok()
    }

    /// What the comparison of outputs needs to know of it.
    pub fn layout(&self) -> Element {
        Element::new(self.bytes, self.fields.iter().map(Field::as_number).collect())
    }

    pub fn has_padding(&self) -> bool {
        self.fields.iter().map(|field| field.scalar.bytes).sum::<usize>() < self.bytes
    }

    /// A vector of three takes the room of four.
    pub fn vector(scalar: Scalar, width: usize) -> Self {
        let fields = (0..width).map(|index| Field { offset: index * scalar.bytes, scalar }).collect();
        Self { bytes: scalar.bytes * width.next_power_of_two(), fields, members: Vec::new() }
    }

    /// The bytes of a value: one number for all fields or one for each, bare or as C writes them.
    pub fn value(&self, typed: &str) -> Result<Vec<u8>, String> {
        let fields = self.known_fields()?;
        let list = typed.rsplit(['(', '{', '[']).next().unwrap_or(typed).trim_end_matches([')', '}', ']']);
        let numbers: Vec<&str> =
            if list.contains(',') { list.split(',').collect() } else { list.split_whitespace().collect() };
        if numbers.len() != 1 && numbers.len() != fields.len() {
            return Err(format!("it takes {}, not {}", text::count(fields.len(), "number"), numbers.len()));
        }
        let mut bytes = vec![0; self.bytes];
        for (&Field { offset, scalar }, number) in fields.iter().zip(numbers.iter().cycle()) {
            scalar.store(scalar.fit(scalar.parse(number)?)?, &mut bytes[offset..]);
        }
        Ok(bytes)
    }

    /// A value as numbers, if those give back its very bytes.
    pub fn as_typed(&self, bytes: &[u8]) -> Option<String> {
        let numbers = self.fields.iter().zip(self.numbers(bytes));
        let shown = numbers.map(|(field, number)| field.scalar.show(number)).join(",");
        (self.value(&shown).ok()? == bytes).then_some(shown)
    }

    /// `count` elements of finite values. With no bounds, integers take any value, and floats lie
    /// from 0 to 1.
    pub fn random(&self, count: usize, bounds: Option<&Bounds>, seed: u64) -> Result<Vec<u8>, String> {
        let fields = self.known_fields()?;
        let ranges: Vec<_> =
            fields.iter().map(|field| RandomRange::of(field.scalar, bounds)).try_collect()?;
        let mut bytes = vec![0; count * self.bytes];
        bytes.par_chunks_mut(self.bytes * ELEMENTS_FOR_A_SEED).enumerate().for_each(|(chunk, bytes)| {
            let mut random = fastrand::Rng::with_seed(seed ^ fastrand::Rng::with_seed(chunk as u64).u64(..));
            for element in bytes.chunks_exact_mut(self.bytes) {
                for (field, range) in fields.iter().zip(&ranges) {
                    field.scalar.store(range.draw(&mut random), &mut element[field.offset..]);
                }
            }
        });
        Ok(bytes)
    }

    /// The elements that hold these numbers, field by field.
    pub fn pack(&self, numbers: impl IntoIterator<Item = Result<Number, String>>) -> Result<Vec<u8>, String> {
        let (fields, mut bytes, mut count) = (self.known_fields()?, Vec::new(), 0);
        for (number, &Field { offset, scalar }) in numbers.into_iter().zip(fields.iter().cycle()) {
            let start = count / fields.len() * self.bytes;
            bytes.resize(start + self.bytes, 0);
            count += 1;
            let number = number.and_then(|number| scalar.convert(number));
            scalar
                .store(number.map_err(|why| format!("number {count}: {why}"))?, &mut bytes[start + offset..]);
        }
        match count % fields.len() {
            0 => Ok(bytes),
            _ => Err(format!("{count} numbers are not a whole number of elements of {}", fields.len())),
        }
    }

    /// Every number in a buffer of these elements, without the padding.
    pub fn numbers(&self, buffer: &[u8]) -> impl Iterator<Item = Number> {
        let elements = buffer.chunks_exact(self.bytes);
        elements.flat_map(|bytes| self.fields.iter().map(|field| field.scalar.load(&bytes[field.offset..])))
    }

    fn known_fields(&self) -> Result<&[Field], String> {
        if self.fields.is_empty() {
            return Err("its type is not a number, a vector, or a struct of those; give its \
                        bytes with @FILE"
                .into());
        }
        Ok(&self.fields)
    }
}

impl RandomRange {
    fn of(scalar: Scalar, bounds: Option<&Bounds>) -> Result<Self, String> {
        let Some(bounds) = bounds else {
            let (low, high) = scalar.integers().into_inner();
            return Ok(match scalar.kind {
                Kind::Float => Self::Reals { low: 0.0, high: 1.0 },
                _ => Self::Integers { low, high },
            });
        };
        let high = match scalar.parse(&bounds.high)? {
            Number::Integer(high) if !bounds.includes_high => Number::Integer(high.saturating_sub(1)),
            high => high,
        };
        match (scalar.fit(scalar.parse(&bounds.low)?)?, scalar.fit(high)?) {
            (Number::Integer(low), Number::Integer(high)) if low <= high => Ok(Self::Integers { low, high }),
            (Number::Real(low), Number::Real(high)) if low <= high && (high - low).is_finite() => {
                Ok(Self::Reals { low, high })
            }
            _ => Err("the range is empty or endless; LO..HI runs from LO to just below HI".into()),
        }
    }

    fn draw(&self, random: &mut fastrand::Rng) -> Number {
        match *self {
            Self::Integers { low, high } => {
                Number::Integer(low + i128::from(random.u64(..=(high - low) as u64)))
            }
            Self::Reals { low, high } => Number::Real(low + (high - low) * random.f64()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(element: &DataType, bytes: &[u8]) -> Vec<Number> {
        element.numbers(bytes).collect()
    }

    #[test]
    fn values_are_read_as_people_write_them() {
        for (name, typed, expected) in [
            ("int", "-3", "-3"),
            ("unsigned int", "0xFFu", "255"),
            ("long", "1e6", "1000000"),
            ("ulong", "18_446_744_073_709_551_615UL", "18446744073709551615"),
            ("float", "1.5f", "1.5"),
            ("double", "-inf", "-inf"),
            ("half2", "2", "2.0 2.0"),
            ("float3", "(float3)(1, .5f, -2)", "1.0 0.5 -2.0"),
            ("char2", "{1 -2}", "1 -2"),
        ] {
            let element = DataType::built_in(name).unwrap();
            let read = numbers(&element, &element.value(typed).unwrap());
            assert_eq!(read.iter().map(Number::to_string).collect::<Vec<_>>().join(" "), expected);
        }
    }

    #[test]
    fn a_value_is_shown_as_numbers_only_if_no_bit_is_lost() {
        let typed = |name, bytes: &[u8]| DataType::built_in(name).unwrap().as_typed(bytes);
        assert_eq!(typed("float2", &[0.1f32, -0.0].map(f32::to_ne_bytes).concat()).unwrap(), "0.1,-0.0");
        assert_eq!(typed("ulong", &[0xff; 8]).unwrap(), u64::MAX.to_string());
        assert_eq!(typed("float", &0x7fc0_0001_u32.to_ne_bytes()), None);
        assert_eq!(typed("int", &[0; 8]), None);
        assert_eq!(DataType::opaque(4).as_typed(&[0; 4]), None);
    }

    #[test]
    fn values_that_do_not_fit_are_refused_with_the_cause() {
        for (name, typed, cause) in [
            ("uint", "-1", "from 0 to 4294967295"),
            ("int", "1.5", "whole number"),
            ("float", "1e39", "does not fit float"),
            ("float", "wide", "not a number"),
            ("float", "1,5", "1 number, not 2"),
            ("float4", "", "4 numbers, not 0"),
        ] {
            let refusal = DataType::built_in(name).unwrap().value(typed).unwrap_err();
            assert!(refusal.contains(cause), "{typed}: {refusal}");
        }
    }

    #[test]
    fn random_floats_are_finite_and_differ() {
        for name in ["half", "float3", "double"] {
            let element = DataType::built_in(name).unwrap();
            let values = numbers(&element, &element.random(500, None, 1).unwrap());
            assert!(values.iter().all(|value| (Number::Real(0.0)..=Number::Real(1.0)).contains(value)));
            assert_ne!(values[0], values[1]);
        }
    }

    #[test]
    fn a_range_of_indices_leaves_out_its_end() {
        let element = DataType::built_in("uchar").unwrap();
        let draw = |low: &str, high: &str, includes_high| {
            let bounds = Bounds { low: low.into(), high: high.into(), includes_high };
            let bytes = element.random(200, Some(&bounds), 1)?;
            Ok::<_, String>(std::collections::BTreeSet::from_iter(bytes))
        };
        assert_eq!(draw("253", "256", false), Ok([253, 254, 255].into()));
        assert_eq!(draw("1", "2", true), Ok([1, 2].into()));
        assert!(draw("0", "257", false).unwrap_err().contains("does not fit uchar"));
        assert!(draw("5", "5", false).unwrap_err().contains("empty"));
    }
}
