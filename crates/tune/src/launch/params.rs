//! The kernel's own macros that `--param` varies, and the sizes that depend on them.

use super::file::LaunchFile;
use super::sizes::{self, Extent};
use base::Usage;
use base::units::Bytes;
use itertools::Itertools;
use regex_lite::Regex;
use std::collections::BTreeMap;

const MOST_COMBINATIONS: usize = 20_000;

#[derive(Clone, Default)]
pub struct Params {
    /// Each macro's values. The first is the original's.
    pub values: Vec<(String, Vec<i64>)>,
    /// The `--where` expressions, in C.
    conditions: Vec<String>,
    /// `--global`, `--local` and `--offset` as they were typed.
    pub global: String,
    pub local: Option<String>,
    pub offset: Option<String>,
}

pub type Defines = BTreeMap<String, i64>;

impl Params {
    pub fn of(file: &LaunchFile) -> Result<Self, Usage> {
        let [local, offset] = [&file.local, &file.offset].map(|size| size.as_ref().map(ToString::to_string));
        let sizes = Self { global: file.global.to_string(), local, offset, ..Self::default() };
        sizes.with(&file.params, &file.conditions).map_err(Usage)
    }

    /// Adds the `--param` and `--where` flags.
    fn with(mut self, params: &[String], conditions: &[String]) -> Result<Self, String> {
        for typed in params {
            let (name, values) = param(typed).map_err(|why| format!("--param {typed:?}: {why}"))?;
            if self.values.iter().any(|(known, _)| *known == name) {
                return Err(format!("--param {name} is given twice. Give all its values in one list"));
            }
            self.values.push((name, values));
        }
        if self.values.iter().fold(1, |product: usize, (_, values)| product.saturating_mul(values.len()))
            > MOST_COMBINATIONS
        {
            return Err(format!("the --param values make over {MOST_COMBINATIONS} combinations. Give fewer"));
        }
        for typed in conditions {
            let in_c = |text: String, (word, mark)| {
                Regex::new(word).expect("it is valid").replace_all(&text, mark).into_owned()
            };
            let condition = [(r"\band\b", "&&"), (r"\bor\b", "||"), (r"\bnot\b", "!"), ("//", "/")]
                .into_iter()
                .fold(typed.clone(), in_c);
            match sizes::number(&condition, &self.first()) {
                Ok(0) => {
                    return Err(format!(
                        "--where {typed:?} rules out the original, which has the first value of each --param"
                    ));
                }
                Ok(_) => self.conditions.push(condition),
                Err(why) => return Err(format!("--where {typed:?} {why}")),
            }
        }
        Ok(self)
    }

    pub fn first(&self) -> Defines {
        self.at(&vec![0; self.values.len()])
    }

    /// The macros' values at these positions in their lists.
    pub fn at(&self, positions: &[usize]) -> Defines {
        self.values.iter().zip(positions).map(|((name, values), &at)| (name.clone(), values[at])).collect()
    }

    /// The positions of every combination that the conditions allow, but for the original.
    pub fn combinations(&self) -> Vec<Vec<usize>> {
        let is_allowed = |positions: &Vec<usize>| {
            self.conditions
                .iter()
                .all(|condition| sizes::number(condition, &self.at(positions)).is_ok_and(|value| value != 0))
        };
        self.values
            .iter()
            .map(|(_, values)| 0..values.len())
            .multi_cartesian_product()
            .skip(1)
            .filter(is_allowed)
            .collect()
    }

    /// The global size, the work-group size and the offset.
    pub fn sizes(&self, defines: &Defines) -> Result<(Extent, Option<Extent>, Option<Extent>), String> {
        let optional = |flag, typed: &Option<String>| {
            typed.as_ref().map(|typed| Extent::parse(flag, typed, defines)).transpose()
        };
        let global = Extent::parse("--global", &self.global, defines)?;
        let offset = optional("--offset", &self.offset)?;
        if let Some(offset) = offset.as_ref().filter(|offset| offset.0.len() != global.0.len()) {
            return Err(format!(
                "--offset {offset} and --global {global} need the same number of dimensions"
            ));
        }
        Ok((global, optional("--local", &self.local)?, offset))
    }
}

fn param(typed: &str) -> Result<(String, Vec<i64>), String> {
    const FORM: &str = "give a macro and its whole-number values, the original's first, such as TILE=16,8,32";
    let (name, values) =
        typed.split_once('=').map(|(name, values)| (name.trim(), values.trim())).ok_or(FORM)?;
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let values = values
        .trim_matches(['[', ']', '{', '}'])
        .split(',')
        .map(|value| sizes::number(value, &Defines::new()));
    match values.collect::<Result<Vec<_>, _>>() {
        Ok(values) if is_name => Ok((name.into(), values.into_iter().unique().collect())),
        _ => Err(FORM.into()),
    }
}

impl LaunchFile {
    /// `defines`, and the first value of each of `params`.
    pub fn original_defines(&self) -> Result<Vec<String>, Usage> {
        let firsts = Params::of(self)?.first().into_iter().map(|(name, value)| format!("{name}={value}"));
        Ok(self.defines.iter().cloned().chain(firsts).collect())
    }
}

pub fn local_size(typed: &str, defines: &Defines) -> Result<Bytes, String> {
    let size = match defines.keys().any(|name| typed.contains(name)) {
        true => Bytes(sizes::number(typed, defines).map_err(|why| format!("it {why}"))?.max(0) as u64),
        false => typed.parse()?,
    };
    if size.0 == 0 { Err("it is empty".into()) } else { Ok(size) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn params(params: &[&str], conditions: &[&str]) -> Result<Params, String> {
        let owned = |typed: &[&str]| typed.iter().map(|each| each.to_string()).collect_vec();
        Params::default().with(&owned(params), &owned(conditions))
    }

    #[test]
    fn conditions_leave_combinations_out() {
        let params = params(&["A=4,2,8", "B=[2, 4]"], &["B <= A and A % 8 != 0"]).unwrap();
        assert_eq!(params.combinations(), [[0, 1], [1, 0]]);
        assert!(Params::default().combinations().is_empty());
    }

    #[test]
    fn a_bad_flag_is_refused_with_the_cause() {
        let many = format!("={}", (0..200).join(","));
        for (typed, condition, cause) in [
            (vec!["A"], "1", "such as TILE="),
            (vec!["A=1.5"], "1", "whole-number"),
            (vec!["A=1", "A=2"], "1", "twice"),
            (vec!["A=1,2"], "A > 1", "rules out the original"),
            (vec!["A=1,2"], "a > 0", "names a, which is no --param"),
            (vec!["A=1,2"], "A = 1", "not an expression"),
            (vec![&format!("A{many}"), &format!("B{many}")], "1", "Give fewer"),
        ] {
            assert!(params(&typed, &[condition]).err().unwrap().contains(cause), "{cause}");
        }
    }
}
