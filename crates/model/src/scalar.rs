//! OpenCL's scalar types, and their values as bytes.

use half::f16;
use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub name: &'static str,
    pub kind: Kind,
    pub bytes: usize,
}

pub const SCALARS: [Scalar; 11] = [
    Scalar { name: "char", kind: Kind::Signed, bytes: 1 },
    Scalar { name: "uchar", kind: Kind::Unsigned, bytes: 1 },
    Scalar { name: "short", kind: Kind::Signed, bytes: 2 },
    Scalar { name: "ushort", kind: Kind::Unsigned, bytes: 2 },
    Scalar { name: "int", kind: Kind::Signed, bytes: 4 },
    Scalar { name: "uint", kind: Kind::Unsigned, bytes: 4 },
    Scalar { name: "long", kind: Kind::Signed, bytes: 8 },
    Scalar { name: "ulong", kind: Kind::Unsigned, bytes: 8 },
    Scalar { name: "half", kind: Kind::Float, bytes: 2 },
    Scalar { name: "float", kind: Kind::Float, bytes: 4 },
    Scalar { name: "double", kind: Kind::Float, bytes: 8 },
];

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, derive_more::Display)]
pub enum Number {
    Integer(i128),
    #[display("{_0:?}")]
    Real(f64),
}

impl Scalar {
    pub fn integers(self) -> RangeInclusive<i128> {
        let count = 1i128 << (8 * self.bytes);
        if self.kind == Kind::Signed { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
    }

    /// Reads a number of this type's kind, as C writes it. It may be beyond the type's range.
    pub fn parse(self, typed: &str) -> Result<Number, String> {
        let text = typed.trim().to_lowercase().replace('_', "");
        let (sign, digits) = text.strip_prefix('-').map_or((1, text.as_str()), |digits| (-1, digits));
        let digits = digits.trim_end_matches(['u', 'l']);
        let integer = match digits.strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16).ok(),
            None => digits.parse().ok(),
        };
        let integer = integer.map(|size| sign * i128::from(size));
        let real = text.parse().or_else(|_| text.trim_end_matches(['f', 'h']).parse()).ok();
        match (self.kind, integer, real.or(integer.map(|value| value as f64))) {
            (_, _, None) => Err(format!("{typed:?} is not a number")),
            (Kind::Float, _, Some(real)) => Ok(Number::Real(real)),
            (_, Some(integer), _) => Ok(Number::Integer(integer)),
            (_, _, Some(real)) if real.fract() == 0.0 => Ok(Number::Integer(real as i128)),
            _ => Err(format!("{typed:?} is not a whole number")),
        }
    }

    /// A number of any kind as one of this type, if that can hold it.
    pub fn convert(self, number: Number) -> Result<Number, String> {
        self.fit(match (self.kind, number) {
            (Kind::Float, Number::Integer(value)) => Number::Real(value as f64),
            (Kind::Float, _) | (_, Number::Integer(_)) => number,
            (_, Number::Real(value)) if value.fract() == 0.0 => Number::Integer(value as i128),
            _ => return Err(format!("{number} is not a whole number, as {} needs", self.name)),
        })
    }

    /// The number, if this type can hold it.
    pub fn fit(self, number: Number) -> Result<Number, String> {
        let largest = match self.bytes {
            2 => f16::MAX.into(),
            4 => f32::MAX.into(),
            _ => f64::MAX,
        };
        match number {
            Number::Integer(value) if !self.integers().contains(&value) => {
                let (low, high) = self.integers().into_inner();
                Err(format!("{number} does not fit {}, which runs from {low} to {high}", self.name))
            }
            Number::Real(value) if value.is_finite() && value.abs() > largest => {
                Err(format!("{number} does not fit {}", self.name))
            }
            _ => Ok(number),
        }
    }

    /// Formats a number with only as many digits as this type needs to identify it.
    pub fn show(self, number: Number) -> String {
        match number {
            Number::Real(value) if self.bytes < 8 => format!("{:?}", value as f32),
            _ => number.to_string(),
        }
    }

    pub fn store(self, number: Number, bytes: &mut [u8]) {
        let bits = match (number, self.bytes) {
            (Number::Integer(value), _) => value as u64,
            (Number::Real(value), 2) => f16::from_f64(value).to_bits().into(),
            (Number::Real(value), 4) => (value as f32).to_bits().into(),
            (Number::Real(value), _) => value.to_bits(),
        };
        bytes[..self.bytes].copy_from_slice(&bits.to_ne_bytes()[self.low_bytes()]);
    }

    pub fn load(self, bytes: &[u8]) -> Number {
        let mut wide = [0; 8];
        wide[self.low_bytes()].copy_from_slice(&bytes[..self.bytes]);
        let bits = u64::from_ne_bytes(wide);
        let spare_bits = 64 - 8 * self.bytes;
        match (self.kind, self.bytes) {
            (Kind::Unsigned, _) => Number::Integer(bits.into()),
            (Kind::Signed, _) => Number::Integer(((bits << spare_bits) as i64 >> spare_bits).into()),
            (Kind::Float, 2) => Number::Real(f16::from_bits(bits as u16).into()),
            (Kind::Float, 4) => Number::Real(f32::from_bits(bits as u32).into()),
            (Kind::Float, _) => Number::Real(f64::from_bits(bits)),
        }
    }

    /// Where a value of this size lies in the bytes of a `u64`.
    fn low_bytes(self) -> std::ops::Range<usize> {
        if cfg!(target_endian = "little") { 0..self.bytes } else { 8 - self.bytes..8 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_of_each_integer_type_read_back() {
        for scalar in SCALARS.into_iter().filter(|scalar| scalar.kind != Kind::Float) {
            let (low, high) = scalar.integers().into_inner();
            for number in [low, high].map(Number::Integer) {
                let mut bytes = [0; 8];
                scalar.store(scalar.parse(&number.to_string()).unwrap(), &mut bytes);
                assert_eq!(scalar.load(&bytes), number);
            }
            assert!([low - 1, high + 1].iter().all(|&beyond| scalar.fit(Number::Integer(beyond)).is_err()));
        }
    }
}
