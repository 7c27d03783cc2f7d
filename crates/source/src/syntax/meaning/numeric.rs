//! The types of numbers and vectors, and how C converts between them.

use model::scalar::{Kind, SCALARS, Scalar};
use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numeric {
    pub scalar: Scalar,
    pub lanes: usize,
}

impl Numeric {
    pub const INT: Self = Self::of(Kind::Signed, 4);
    pub const LONG: Self = Self::of(Kind::Signed, 8);
    /// A device with 32-bit addresses has a narrower one, which holds every size that such a device can have.
    pub const SIZE: Self = Self::of(Kind::Unsigned, 8);

    pub(super) const fn of(kind: Kind, bytes: usize) -> Self {
        let mut at = 0;
        while SCALARS[at].kind as u8 != kind as u8 || SCALARS[at].bytes != bytes {
            at += 1;
        }
        Self { scalar: SCALARS[at], lanes: 1 }
    }

    /// Reads one of OpenCL's own names, such as `uint4` or `size_t`.
    pub fn named(name: &str) -> Option<Self> {
        let (base, lanes) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let scalar = match name {
            "size_t" | "uintptr_t" => return Some(Self::SIZE),
            "ptrdiff_t" | "intptr_t" => return Some(Self::LONG),
            _ => SCALARS.into_iter().find(|scalar| scalar.name == base)?,
        };
        let is_lanes = matches!(lanes, "" | "2" | "3" | "4" | "8" | "16");
        is_lanes.then(|| Self { scalar, lanes: lanes.parse().unwrap_or(1) })
    }

    /// Reads one of C's names of several words, such as `unsigned short int`.
    pub(super) fn spelled(words: &[&str]) -> Option<Self> {
        let kind = if words.contains(&"unsigned") { Kind::Unsigned } else { Kind::Signed };
        let sizes = words.iter().copied().filter(|word| !matches!(*word, "signed" | "unsigned" | "int"));
        match Vec::from_iter(sizes)[..] {
            [] => Some(Self::of(kind, 4)),
            ["char"] => Some(Self::of(kind, 1)),
            ["short"] => Some(Self::of(kind, 2)),
            ["long"] => Some(Self::of(kind, 8)),
            _ => None,
        }
    }

    pub(super) fn of_literal(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let hex = text.strip_prefix("0x");
        if text.starts_with('\'') {
            return Some(Self::INT);
        } else if text.contains(['.', if hex.is_some() { 'p' } else { 'e' }]) {
            return Self::named(match text.chars().next_back()? {
                'f' => "float",
                'h' => "half",
                'l' => return None,
                _ => "double",
            });
        }
        let radix = hex.map_or(if text.starts_with('0') { 8 } else { 10 }, |_| 16);
        let value = i128::from_str_radix(hex.unwrap_or(&text).trim_end_matches(['u', 'l']), radix).ok()?;
        let names: &[&str] = match (text.contains('u'), text.matches('l').count(), radix) {
            (false, 0, 10) => &["int", "long"],
            (false, 0, _) => &["int", "uint", "long", "ulong"],
            (true, 0, _) => &["uint", "ulong"],
            (false, 1, _) => &["long", "ulong"],
            (true, 1, _) => &["ulong"],
            _ => &[],
        };
        names.iter().filter_map(|name| Self::named(name)).find(|each| each.scalar.integers().contains(&value))
    }

    pub fn is_float(self) -> bool {
        self.scalar.kind == Kind::Float
    }

    pub fn is_unsigned(self) -> bool {
        self.scalar.kind == Kind::Unsigned
    }

    /// Whether it is one integer, and no vector.
    pub fn is_integer(self) -> bool {
        !self.is_float() && self.lanes == 1
    }

    /// Whether it is an integer that is wide enough for any index.
    pub fn is_index(self) -> bool {
        self.is_integer() && self.scalar.bytes >= 4
    }

    pub fn bytes(self) -> usize {
        self.scalar.bytes * self.lanes.next_power_of_two()
    }

    /// Whether every value of the other type stays what it is in this one.
    pub fn holds(self, other: Self) -> bool {
        let is_wider = self.scalar.bytes > other.scalar.bytes;
        let keeps_sign = !self.is_unsigned() || other.is_unsigned();
        self == other || (self.is_integer() && other.is_integer() && is_wider && keeps_sign)
    }

    pub(super) fn with_lanes(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }

    pub(super) fn with_kind(self, kind: Kind) -> Self {
        Self::of(kind, self.scalar.bytes).with_lanes(self.lanes)
    }

    pub(super) fn promoted(self) -> Self {
        if self.is_integer() && !self.is_index() { Self::INT } else { self }
    }

    /// The type of what a comparison gives.
    pub(super) fn as_test(self) -> Self {
        if self.lanes == 1 { Self::INT } else { self.with_kind(Kind::Signed) }
    }

    /// The type in which an operator works on these two.
    pub fn common(self, other: Self) -> Self {
        let rank = |each: &Self| (each.lanes, each.is_float(), each.scalar.bytes, each.is_unsigned());
        std::cmp::max_by_key(self.promoted(), other.promoted(), rank)
    }

    /// The type of a vector's components, such as `xy`, `s012` or `hi`.
    pub(super) fn components(self, name: &str) -> Option<Self> {
        let lanes = match name.strip_prefix(['s', 'S']) {
            _ if matches!(name, "lo" | "hi" | "even" | "odd") => self.lanes.div_ceil(2),
            Some(digits) if digits.chars().all(|c| c.is_ascii_hexdigit()) => digits.len(),
            _ if name.chars().all(|c| "xyzwrgba".contains(c)) => name.len(),
            _ => return None,
        };
        (self.lanes > 1 && lanes > 0).then(|| self.with_lanes(lanes))
    }
}

impl Display for Numeric {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.lanes {
            1 => write!(formatter, "{}", self.scalar.name),
            lanes => write!(formatter, "{}{lanes}", self.scalar.name),
        }
    }
}
