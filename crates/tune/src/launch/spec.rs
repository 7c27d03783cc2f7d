//! Parses the SPEC of `--arg NAME=SPEC`.

use base::names;
use base::units::Bytes;
use model::data_type::Bounds;
use std::path::PathBuf;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spec {
    Random(Bytes, Option<Bounds>),
    Zero(Bytes),
    /// 0, 1, 2 and so on.
    Iota(Bytes),
    /// It holds the numbers from 0 up, in a random order.
    Permutation(Bytes),
    File(PathBuf),
    Out(Bytes),
    /// A size, which may be an expression in the `--param` names.
    Local(String),
    Null,
    /// The buffer of the argument with this name, from an offset on.
    Same(String, Bytes),
    /// A value as its bytes.
    Raw(Vec<u8>),
    /// What follows `image:` or `sampler:`.
    Image(String),
    Sampler(String),
    /// The text as typed, which is parsed once the type of the argument is known.
    Value(String),
}

impl FromStr for Spec {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let typed = typed.trim();
        if let Some(path) = typed.strip_prefix('@') {
            return Ok(Self::File(data_path(path)));
        }
        let (kind, rest) = match (typed.split_once(':'), &*names::normal(typed)) {
            (Some(parts), _) => parts,
            (_, "null" | "nullptr") => return Ok(Self::Null),
            (_, "sampler") => return Ok(Self::Sampler(String::new())),
            _ => return Ok(Self::Value(typed.into())),
        };
        type Parser = fn(&str) -> Result<Spec, String>;
        let kinds: [(&str, Parser); 10] = [
            ("random", |rest| match rest.split_once(':') {
                Some((size, range)) => Ok(Self::Random(size.parse()?, Some(bounds(range)?))),
                None => Ok(Self::Random(rest.parse()?, None)),
            }),
            ("zero", |rest| size(rest).map(Self::Zero)),
            ("out", |rest| size(rest).map(Self::Out)),
            ("iota", |rest| size(rest).map(Self::Iota)),
            ("perm", |rest| size(rest).map(Self::Permutation)),
            ("local", |rest| Ok(Self::Local(rest.into()))),
            ("same", |rest| match rest.split_once('+') {
                Some((name, offset)) => Ok(Self::Same(name.into(), offset.parse()?)),
                None => Ok(Self::Same(rest.into(), Bytes(0))),
            }),
            ("bytes", |rest| {
                hex::decode(rest.replace(' ', ""))
                    .map(Self::Raw)
                    .map_err(|_| "give two hex digits for each byte".into())
            }),
            ("image", |rest| Ok(Self::Image(rest.into()))),
            ("sampler", |rest| Ok(Self::Sampler(rest.into()))),
        ];
        names::find("kind of argument", kind, kinds)?(rest)
    }
}

/// A shell leaves a `~` alone in the middle of a word.
pub fn data_path(typed: &str) -> PathBuf {
    let in_home = typed.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or(typed.into())
}

fn size(typed: &str) -> Result<Bytes, String> {
    if typed.contains(':') { Err("only random takes a range".into()) } else { typed.parse() }
}

pub fn bounds(typed: &str) -> Result<Bounds, String> {
    let (low, high) = typed.split_once("..").ok_or(format!("{typed:?} is not a range such as 0..1024"))?;
    Ok(Bounds {
        low: low.into(),
        high: high.trim_start_matches('=').into(),
        includes_high: high.starts_with('='),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read() {
        let bounds = Bounds { low: "-1.5".into(), high: "2".into(), includes_high: true };
        assert_eq!("Random:4 KB:-1.5..=2".parse(), Ok(Spec::Random(Bytes(4096), Some(bounds))));
        assert_eq!("out:1M".parse(), Ok(Spec::Out(Bytes::mib(1))));
        assert_eq!("@C:\\a b.bin".parse(), Ok(Spec::File("C:\\a b.bin".into())));
        assert_eq!(" 1,2".parse(), Ok(Spec::Value("1,2".into())));
    }

    #[test]
    fn a_bad_form_is_refused_with_the_cause() {
        for (typed, cause) in [
            ("zeros:4k", "Did you mean `zero`?"),
            ("out:4k:0..1", "only random"),
            ("random:4k:0-9", "not a range"),
            ("iota:", "not a size"),
        ] {
            assert!(typed.parse::<Spec>().unwrap_err().contains(cause), "{typed}");
        }
    }
}
