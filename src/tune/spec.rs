//! Parses the SPEC of `--arg NAME=SPEC`.

use crate::base::names;
use crate::base::units::Bytes;
use crate::model::data_type::Bounds;
use std::path::PathBuf;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spec {
    Random(Bytes, Option<Bounds>),
    Zero(Bytes),
    File(PathBuf),
    Out(Bytes),
    Local(Bytes),
    /// The text as typed, which is parsed once the type of the argument is known.
    Value(String),
}

impl FromStr for Spec {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let typed = typed.trim();
        if let Some(path) = typed.strip_prefix('@') {
            // A shell leaves a `~` alone in the middle of a word.
            let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
            return Ok(Self::File(in_home.unwrap_or(path.into())));
        }
        let Some((kind, rest)) = typed.split_once(':') else { return Ok(Self::Value(typed.into())) };
        let random: fn(Bytes) -> Self = |size| Self::Random(size, None);
        let kinds = [("random", random), ("zero", Self::Zero), ("out", Self::Out), ("local", Self::Local)];
        let make = names::find("kind of buffer", kind, kinds)?;
        let (size, range) = rest.split_once(':').map_or((rest, None), |(size, range)| (size, Some(range)));
        match (make(size.parse()?), range) {
            (spec, None) => Ok(spec),
            (Self::Random(size, _), Some(range)) => Ok(Self::Random(size, Some(bounds(range)?))),
            (_, Some(_)) => Err("only random takes a range".into()),
        }
    }
}

fn bounds(typed: &str) -> Result<Bounds, String> {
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
            ("local:", "not a size"),
        ] {
            assert!(typed.parse::<Spec>().unwrap_err().contains(cause), "{typed}");
        }
    }
}
