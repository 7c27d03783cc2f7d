//! Sizes, times and ratios as people type and read them.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Bytes(pub u64);

const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];

/// Far above any device, and low enough that sums of sizes cannot overflow.
const LARGEST: Bytes = Bytes(1 << 50);

impl Bytes {
    pub const fn kib(count: u64) -> Self {
        Self(count << 10)
    }

    pub const fn mib(count: u64) -> Self {
        Self(count << 20)
    }

    pub const fn gib(count: u64) -> Self {
        Self(count << 30)
    }

    /// The exact size with no space, for identifiers: `4KiB`.
    pub fn compact(self) -> String {
        self.to_string().replace(' ', "")
    }

    /// The size to three figures, for sizes that are not round: `79.2 GiB`.
    pub fn rounded(self) -> String {
        let power = (self.0.max(1).ilog2() as usize / 10).min(UNITS.len() - 1);
        let count = figure(self.0 as f64 / (1u64 << (10 * power)) as f64);
        let count =
            if count.contains('.') { count.trim_end_matches('0').trim_end_matches('.') } else { &count };
        format!("{count} {}", UNITS[power])
    }
}

/// Exact: the largest unit in which two decimals are enough.
impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let hundredths = u128::from(self.0) * 100;
        let exact = |power: &usize| self.0 >> (10 * power) > 0 && hundredths % (1 << (10 * power)) == 0;
        let power = (1..UNITS.len()).rev().find(exact).unwrap_or(0);
        f.pad(&format!("{} {}", self.0 as f64 / (1u64 << (10 * power)) as f64, UNITS[power]))
    }
}

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let refuse = |why: &str| format!("{text:?} {why}; write a size such as 4096, 4KiB or 1.5M");
        let typed = text.trim().to_lowercase();
        if typed.starts_with('-') {
            return Err(refuse("is negative"));
        }
        let digits_end = typed.find(|c: char| !c.is_ascii_digit() && c != '.' && c != '_');
        let (number, unit) = typed.split_at(digits_end.unwrap_or(typed.len()));
        let power = match unit.trim() {
            "" | "b" | "byte" | "bytes" => 0,
            "k" | "kb" | "ki" | "kib" => 1,
            "m" | "mb" | "mi" | "mib" => 2,
            "g" | "gb" | "gi" | "gib" => 3,
            "t" | "tb" | "ti" | "tib" => 4,
            _ => return Err(refuse("is not a size")),
        };
        let count: f64 = number.replace('_', "").parse().map_err(|_| refuse("is not a size"))?;
        // Exact, since every size that is accepted is below 2^53.
        let bytes = count * (1u64 << (10 * power)) as f64;
        if bytes > LARGEST.0 as f64 {
            Err(refuse(&format!("is over the limit of {LARGEST}")))
        } else if bytes < 1.0 {
            Err(refuse("is less than one byte"))
        } else if power == 0 && count.fract() != 0.0 {
            Err(refuse("is not a whole number of bytes"))
        } else {
            Ok(Self(bytes.round() as u64))
        }
    }
}

/// A number with at least three significant figures, and commas between thousands.
pub fn figure(value: f64) -> String {
    let size = value.abs();
    if !(size == 0.0 || (1e-6..1e15).contains(&size)) {
        return format!("{value:.2e}");
    }
    if size < 99.95 {
        let decimals = if size == 0.0 { 0 } else { (2.0 - (size * 1.0005).log10().floor()) as usize };
        return format!("{value:.decimals$}");
    }
    let mut digits = format!("{size:.0}");
    for position in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    if value < 0.0 { format!("-{digits}") } else { digits }
}

pub fn whole(number: f64) -> String {
    if number < 100.0 { format!("{number:.0}") } else { figure(number) }
}

/// A time in the unit that suits it: `12.5 µs`.
pub fn duration(ns: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let (scale, unit) = units.into_iter().find(|(scale, _)| ns.abs() >= *scale).unwrap_or((1.0, "ns"));
    format!("{} {unit}", figure(ns / scale))
}

/// A ratio without the `x` after it: `1.02`, `0.95`, `22.4`.
pub fn ratio(value: f64) -> String {
    if (0.1..10.0).contains(&value) { format!("{value:.2}") } else { figure(value) }
}

/// The largest power of two that is at most `value`, or 0.
pub fn floor_power_of_two(value: u64) -> u64 {
    value.checked_ilog2().map_or(0, |power| 1 << power)
}

/// Whether a number is written with commas between its thousands, as in `16,384`.
pub fn has_thousands_commas(text: &str) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    text.trim().split_once(',').is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && is_digits(first)
            && rest.split(',').all(|part| part.len() == 3 && is_digits(part))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn sizes_are_binary_however_typed() {
        for text in ["4k", "4KB", "4 KiB", "4096", " 4K ", "4_096", "4096 bytes", "4\u{a0}kib"] {
            assert_eq!(text.parse(), Ok(Bytes(4096)), "{text}");
        }
        assert_eq!("1.5M".parse(), Ok(Bytes(1_572_864)));
        assert_eq!("6G".parse(), Ok(Bytes(6_442_450_944)));
    }

    #[test]
    fn bad_sizes_are_refused_with_the_cause() {
        for (text, cause) in [
            ("0", "less than one byte"),
            ("-4k", "negative"),
            ("99999999999999999999999", "over the limit"),
            ("18446744073709551615T", "over the limit"),
            ("1.5", "whole number"),
            ("4 parsecs", "not a size"),
            ("", "not a size"),
            ("nan", "not a size"),
        ] {
            assert!(text.parse::<Bytes>().unwrap_err().contains(cause), "{text}");
        }
    }

    #[test]
    fn numbers_read_well() {
        assert_eq!(Bytes(1536).to_string(), "1.5 KiB");
        assert_eq!(Bytes(1025).to_string(), "1025 B");
        assert_eq!(Bytes(85_017_493_504).rounded(), "79.2 GiB");
        assert_eq!(Bytes::mib(100).rounded(), "100 MiB");
        assert_eq!(
            [3227.4, 1_234_567.0, 99.96, 9.999, 0.01234].map(figure),
            ["3,227", "1,234,567", "100", "10.0", "0.0123"]
        );
        assert_eq!(duration(12_500.0), "12.5 µs");
    }

    proptest! {
        #![proptest_config(fixtures::seeded())]

        #[test]
        fn a_size_reads_back_as_it_is_echoed(count in 1u64..1 << 20, shift in 0u32..30) {
            let size = Bytes(count << shift);
            prop_assert_eq!(size.to_string().parse(), Ok(size));
        }

        #[test]
        fn any_text_is_a_usable_size_or_refused(text in "[-0-9._ ekKmMgGtTiBé]{0,24}") {
            if let Ok(size) = text.parse::<Bytes>() {
                prop_assert!((1..=LARGEST.0).contains(&size.0));
            }
        }
    }
}
