//! The launch file: the one description of a launch, which flags also build.

use base::units::Bytes;
use base::{Usage, names};
use itertools::Itertools;
use model::qualifiers::written_name;
use scan::options::BuildOption;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use source::{Compiler, KernelFile, Source, read_at_most};
use std::path::{Path, PathBuf};

pub const FORMAT: u32 = 1;
pub const FILE_NAME: &str = "launch.json";
const LARGEST: Bytes = Bytes::mib(16);

/// On disk its paths start from its own folder. In memory they start from the current one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LaunchFile {
    pub format: u32,
    pub source: PathBuf,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    /// Each as `NAME` or `NAME=VALUE`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defines: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<PathBuf>,
    #[serde(default)]
    pub build_options: String,
    pub global: Size,
    pub local: Option<Size>,
    pub offset: Option<Size>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub params: Vec<String>,
    #[serde(default, rename = "where", skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<String>,
    pub arguments: Vec<Assignment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capture: Option<Capture>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, derive_more::Display)]
#[serde(untagged, expecting = "expected counts such as [1024, 768], or an expression in quotes")]
pub enum Size {
    #[display("{}", _0.iter().join(","))]
    Counts(Vec<u64>),
    /// The text is written as `--global` takes it.
    Typed(String),
}

impl Default for Size {
    fn default() -> Self {
        Self::Counts(Vec::new())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Assignment {
    pub name: String,
    /// The SPEC of `--arg NAME=SPEC`.
    #[serde(deserialize_with = "text_or_number")]
    pub holds: String,
    /// The length of its data file, by which a cut one shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// What it held after the program's own launch, if that changed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<PathBuf>,
}

fn text_or_number<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    match Value::deserialize(from)? {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(D::Error::custom("expected a number, or what --arg takes, in quotes")),
    }
}

/// What `capture` saw of the kernel in the program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Capture {
    pub device: String,
    /// Whether a replay has to give the `after` files, and leave the other buffers as they are.
    pub checks_output: bool,
    /// The arguments that had another value or size in another launch.
    pub varying: Vec<String>,
    /// The arguments whose memory was also another's in some launch.
    pub aliased: Vec<String>,
    pub other_launches: Vec<PathBuf>,
    /// The device time of the program's launches that it stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total_ns: Option<u64>,
}

impl Assignment {
    pub fn of_flag(typed: &str) -> Self {
        let (name, holds) = typed.split_once('=').unwrap_or((typed, ""));
        Self { name: written_name(name).into(), holds: holds.into(), ..Self::default() }
    }
}

impl LaunchFile {
    pub fn is_named_by(path: &Path) -> bool {
        path.is_dir() || path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"))
    }

    /// The file that a path stands for, which may be that of its folder.
    pub fn locate(path: &Path) -> PathBuf {
        if path.is_dir() { path.join(FILE_NAME) } else { path.into() }
    }

    pub fn read(path: &Path) -> Result<Self, Usage> {
        let bytes = read_at_most(path, LARGEST).map_err(|why| {
            Usage(format!("{why}. Give an OpenCL C file, or a launch file from `capture` or `tune --out`"))
        })?;
        let read = Self::parse(&encoding_rs::UTF_8.decode(&bytes).0)
            .and_then(|file| file.within(path.parent().unwrap_or(path)));
        read.map_err(|why| Usage(format!("{}: {why}", path.display())))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let json: Value = serde_json::from_str(text).map_err(|error| match error.is_eof() {
            true => format!("it is cut short ({error}). Copy or capture it again"),
            false => format!("it is not JSON: {error}. Mend that place"),
        })?;
        match json["format"].as_u64() {
            Some(format) if format == u64::from(FORMAT) => {}
            Some(format @ 2..) => {
                return Err(format!(
                    "its `format` is {format}, and this version reads {FORMAT}. Update clmembench"
                ));
            }
            _ => {
                return Err(format!(
                    "it has no `format` of {FORMAT}. If it is a launch file, add \"format\": {FORMAT}; else give one from \
                     `capture` or `tune --out`"
                ));
            }
        }
        serde_path_to_error::deserialize(json).map_err(|error| match error.path().to_string().as_str() {
            "." => format!("{}. Mend that field", error.inner()),
            field => format!("`{field}`: {}. Mend that field", error.inner()),
        })
    }

    /// Starts its paths from `folder`, and checks that the data files are whole.
    fn within(mut self, folder: &Path) -> Result<Self, String> {
        let others = self.capture.iter_mut().flat_map(|capture| &mut capture.other_launches);
        for path in [&mut self.source].into_iter().chain(&mut self.include).chain(others) {
            *path = folder.join(&path);
        }
        let noted = self
            .capture
            .iter_mut()
            .flat_map(|capture| capture.varying.iter_mut().chain(&mut capture.aliased));
        noted.for_each(|name| *name = written_name(name).into());
        for Assignment { name, holds, bytes, after } in &mut self.arguments {
            *name = written_name(name).into();
            let data = holds.split_once('@').map(|(form, file)| (form.to_owned(), folder.join(file)));
            *after = after.take().map(|file| folder.join(file));
            for file in data.iter().map(|(_, file)| file).chain(after.as_ref()) {
                let about = format!("{}, the data of `{name}`,", file.display());
                let found = file
                    .metadata()
                    .map_err(|error| format!("{about} cannot be read: {error}. Copy the whole folder"))?;
                if let Some(bytes) = bytes.filter(|&bytes| bytes != found.len()) {
                    return Err(format!(
                        "{about} has {} bytes, and `bytes` says {bytes}. Copy or capture it again",
                        found.len()
                    ));
                }
            }
            if let Some((form, file)) = data {
                *holds = format!("{form}@{}", file.display());
            }
        }
        Ok(self)
    }

    pub fn read_source(&self, defines: &[String]) -> Result<Source, Usage> {
        let file = KernelFile::read(&self.source)?;
        let compiler = Compiler::new(&file, defines, &self.include, &self.build_options)?;
        Ok(Source::new(file, compiler))
    }

    pub fn json(&self) -> Vec<u8> {
        with_short_lists(&serde_json::to_string_pretty(self).expect("its paths are ours, and in UTF-8"))
    }

    /// Puts in what `flags` has. A launch that has been changed is no longer the one whose output was recorded.
    pub fn overridden_by(mut self, flags: Self, build_options: Option<&str>) -> Self {
        let as_read = self.clone();
        let macros = flags.defines.iter().chain(&flags.params).map(|typed| macro_name(typed)).collect_vec();
        self.defines.retain(|own| !macros.contains(&macro_name(own)));
        self.params.retain(|own| !macros.contains(&macro_name(own)));
        self.build_options =
            build_options.map_or_else(|| without_macros(&self.build_options, &macros), Into::into);
        self.defines.extend(flags.defines);
        self.params.extend(flags.params);
        self.conditions.extend(flags.conditions);
        self.include.splice(..0, flags.include);
        self.kernel = flags.kernel.or(self.kernel);
        self.global = if flags.global == Size::default() { self.global } else { flags.global };
        (self.local, self.offset) = (flags.local.or(self.local), flags.offset.or(self.offset));
        let names = as_read.arguments.iter().map(|argument| &argument.name).collect_vec();
        for argument in flags.arguments {
            match names::position("argument", &argument.name, &names) {
                Ok(at) => self.arguments[at] = Assignment { name: names[at].clone(), ..argument },
                Err(_) => self.arguments.push(argument),
            }
        }
        if self != as_read
            && let Some(capture) = &mut self.capture
        {
            (capture.checks_output, capture.other_launches) = (false, Vec::new());
        }
        self
    }
}

/// The file for some indented JSON, with each list of counts on one line.
pub fn with_short_lists(json: &str) -> Vec<u8> {
    let counts = regex_lite::Regex::new(r"\[\n[\d,\s]+\]").expect("it is valid");
    let joined = |found: &regex_lite::Captures| found[0].split_whitespace().join("").replace(',', ", ");
    format!("{}\n", counts.replace_all(json, joined)).into()
}

fn without_macros(options: &str, names: &[String]) -> String {
    if names.is_empty() {
        return options.into();
    }
    let is_named = |option: &BuildOption| {
        option.definition().is_some_and(|(defined, _)| names.contains(&macro_name(defined)))
    };
    BuildOption::all(options).iter().filter(|option| !is_named(option)).map(|option| &option.0).join(" ")
}

fn macro_name(definition: &str) -> String {
    definition.split(['=', '(']).next().unwrap_or_default().trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SMALL: &str = r#"{"format": 1, "source": "k.cl", "build_options": "-D A=1 -DAB=2 -w", "global": [64, 2],
        "arguments": [{"name": "n", "holds": "4"}],
        "capture": {"device": "d", "checks_output": true, "varying": ["n"], "aliased": [], "other_launches": ["o"]}}"#;

    #[test]
    fn a_bad_file_is_refused_with_the_field() {
        for (from, to, cause) in [
            ("[64, 2]", "[64, -2]", "`global`: expected counts"),
            ("\"4\"", "[4]", "`arguments[0].holds`: expected a number, or"),
            ("\"source\"", "\"sauce\"", "unknown field `sauce`"),
            ("\"global\": [64, 2],", "", "missing field `global`"),
            ("\"format\": 1", "\"format\": 2, \"new\": 0", "Update clmembench"),
            ("\"format\": 1,", "", "no `format`"),
            ("[\"o\"]}}", "[\"o", "cut short"),
        ] {
            let why = LaunchFile::parse(&SMALL.replace(from, to)).unwrap_err();
            assert!(why.contains(cause), "{why}");
        }
    }

    #[test]
    fn a_number_needs_no_quotes() {
        assert_eq!(
            LaunchFile::parse(&SMALL.replace("\"4\"", "4")).unwrap(),
            LaunchFile::parse(SMALL).unwrap()
        );
    }

    #[test]
    fn what_is_written_is_read_back() {
        let file = LaunchFile::parse(SMALL).unwrap();
        let written = String::from_utf8(file.json()).unwrap();
        assert!(written.contains("\"global\": [64, 2],"), "{written}");
        assert_eq!(LaunchFile::parse(&written), Ok(file));
    }

    #[test]
    fn flags_replace_their_parts_and_end_the_check_of_the_recorded_output() {
        let file = LaunchFile::parse(SMALL).unwrap();
        assert_eq!(file.clone().overridden_by(LaunchFile::default(), None), file);
        let flags = LaunchFile {
            params: vec!["A=1,2".into()],
            arguments: vec![Assignment::of_flag("n=5")],
            ..LaunchFile::default()
        };
        let changed = file.overridden_by(flags, None);
        assert_eq!(
            (&*changed.build_options, &changed.arguments[..]),
            ("-DAB=2 -w", &[Assignment::of_flag("n=5")][..])
        );
        let capture = changed.capture.unwrap();
        assert_eq!((capture.checks_output, capture.varying), (false, vec!["n".into()]));
    }
}
