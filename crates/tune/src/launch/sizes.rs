//! Numbers of work-items, as people type them.

use base::Usage;
use base::units::has_thousands_commas;
use itertools::Itertools;
use regex_lite::{Captures, Regex};
use source::preprocess::arithmetic::{self, NoValue};
use std::collections::BTreeMap;

/// A number for each of one to three dimensions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, derive_more::Display)]
#[display("{}", _0.iter().join(","))]
pub struct Extent(pub Vec<u64>);

impl Extent {
    pub fn work_items(&self) -> u64 {
        self.0.iter().fold(1, |product, &count| product.saturating_mul(count))
    }

    /// Reads `1024,768`, `1Kx768`, or expressions in the `--param` names. Only an offset may be zero.
    pub fn parse(flag: &str, typed: &str, params: &BTreeMap<String, i64>) -> Result<Self, String> {
        let least = u64::from(flag != "--offset");
        let has_name = params.keys().any(|name| typed.contains(name));
        let parts = typed.split(if has_name { &[','][..] } else { &[',', 'x', 'X', '×'] });
        let count = |part: &str| u64::try_from(number(part, params)?).map_err(|_| NoValue::NotArithmetic);
        match parts.map(count).try_collect().map(Self) {
            Ok(extent) if extent.work_items() > 1 << 48 => {
                Err("that is more work-items than any device runs".into())
            }
            Ok(extent) if extent.0.len() <= 3 && extent.0.iter().all(|&count| count >= least) => Ok(extent),
            Err(why @ (NoValue::UnknownName(_) | NoValue::Overflow)) => Err(format!("it {why}")),
            _ if least == 0 => Err("give one to three numbers, such as 1 or 0,16".into()),
            _ => Err("give one to three counts above zero, such as 65536 or 1024,768".into()),
        }
        .map_err(|why: String| format!("{flag} {typed:?}: {why}"))
    }

    pub fn rounded_up_to(&self, group: &Self) -> Self {
        Self(self.0.iter().zip(&group.0).map(|(count, &group)| count.next_multiple_of(group)).collect())
    }

    /// Fails unless this work-group size fits a global size and a limit.
    pub fn check_group(&self, global: &Self, most_work_items: u64) -> Result<(), String> {
        Err(if self.0.len() != global.0.len() {
            format!("the work-group size {self} and --global {global} need the same number of dimensions")
        } else if self.work_items() > most_work_items {
            format!("a work-group of {self} is over the device's limit of {most_work_items} work-items")
        } else if global.rounded_up_to(self) != *global {
            format!(
                "--global {global} is not a multiple of the work-group size {self}. The next that is: {}",
                global.rounded_up_to(self)
            )
        } else {
            return Ok(());
        })
    }
}

/// An integer expression, in which numbers may have `_` in them and `K`, `M` or `G` after them.
pub fn number(typed: &str, params: &BTreeMap<String, i64>) -> Result<i64, NoValue> {
    let literal = Regex::new(r"\b([0-9][0-9_]*)([kKmMgG]?)\b").expect("it is valid");
    let in_c = literal.replace_all(typed.trim(), |parts: &Captures| {
        let power = "kmg"
            .find(&parts[2].to_lowercase())
            .filter(|_| !parts[2].is_empty())
            .map_or(0, |at| 10 * (at + 1));
        // `048` is a part of 1,048,576, and no octal number.
        let is_fragment = parts[1].len() > 1 && parts[1].starts_with('0');
        if is_fragment { "?".into() } else { format!("({} << {power})", parts[1].replace('_', "")) }
    });
    arithmetic::evaluate(&in_c, &|name| params.get(name).copied())
}

/// `16,384` counts as two dimensions only if the kernel may use a second.
pub fn refuse_thousands(flag: &str, typed: &str, source: &str) -> Result<(), Usage> {
    let other_dimension =
        Regex::new(r"get_\w+_(id|size|groups)\s*\(\s*[^0\s]|get_\w+_linear_id").expect("it is valid");
    let joined = typed.trim().replace(',', "");
    let is_round = joined.parse::<u64>().is_ok_and(|count| count % 1024 == 0);
    let may_be_dimensions = !typed.contains(",0")
        && (other_dimension.is_match(source) || (source.contains("#include") && !is_round));
    if has_thousands_commas(typed) && !may_be_dimensions {
        return Err(Usage(format!(
            "{flag} {typed} is ambiguous, because commas separate dimensions. Write {joined} for one dimension, or \
             put x between several, as in 16x384"
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extents_are_read_as_people_write_them() {
        let extent = |typed| Extent::parse("--global", typed, &[("size_x".into(), 4)].into());
        for typed in ["1024,768", "1024x768", "1K, 768", "1_024 X 768", "4k/size_x,192*size_x"] {
            assert_eq!(extent(typed), Ok(Extent(vec![1024, 768])), "{typed}");
        }
        for typed in ["", "0", "-4", "1,2,3,4", "1,048,576", "1.5", "4g,4g", "1/(size_x-4)"] {
            assert!(extent(typed).is_err(), "{typed}");
        }
        assert!(extent("4*WG").unwrap_err().contains("names WG, which is no --param"));
        assert_eq!(Extent::parse("--offset", "0,1", &[].into()), Ok(Extent(vec![0, 1])));
    }

    #[test]
    fn a_comma_separates_dimensions_only_for_a_kernel_that_has_them() {
        assert!(
            refuse_thousands("--global", "16,384", "get_global_id( 0 )")
                .unwrap_err()
                .0
                .contains("Write 16384")
        );
        assert!(refuse_thousands("--global", "16,384", "get_global_id(1)").is_ok());
        assert!(refuse_thousands("--global", "16x384", "get_global_id(0)").is_ok());
    }
}
