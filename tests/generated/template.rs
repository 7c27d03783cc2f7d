//! Makes a kernel and its launch from a family's file.
//!
//! `«a¦b»` is a choice, and may hold others. A line `// let NAME = text` gives every `$NAME` that text. The other comment
//! lines name the rewrites that the family is for, and give the launch and the values of a second launch.

use regex_lite::{Captures, Regex};
use std::path::Path;
use std::sync::LazyLock;
use tune::launch::file::{Assignment, LaunchFile, Size};

pub struct Kernel {
    pub text: String,
}

static INNERMOST_CHOICE: LazyLock<Regex> = LazyLock::new(|| Regex::new("«([^«»]*)»").unwrap());

impl Kernel {
    pub fn of(family: &str, random: &mut fastrand::Rng) -> Self {
        let mut text = family.to_owned();
        while text.contains('«') {
            let choose =
                |found: &Captures| random.choice(Vec::from_iter(found[1].split('¦'))).unwrap().to_owned();
            text = INNERMOST_CHOICE.replace_all(&text, choose).into();
        }
        for line in text.clone().lines().filter_map(|line| line.strip_prefix("// let ")) {
            let (name, value) = line.split_once(" = ").unwrap();
            text = text.replace(&format!("${name}"), value);
        }
        Self { text }
    }

    pub fn launch(&self, source: &Path) -> LaunchFile {
        let size =
            |key| words(&self.text, key).find(|word| *word != "-").map(|word| Size::Typed(word.into()));
        LaunchFile {
            source: source.into(),
            global: size("global").unwrap(),
            local: size("local"),
            params: words(&self.text, "param").map(String::from).collect(),
            arguments: words(&self.text, "args").map(Assignment::of_flag).collect(),
            ..LaunchFile::default()
        }
    }

    pub fn other_values(&self) -> impl Iterator<Item = (&str, i128)> {
        let settings = words(&self.text, "other").map(|word| word.split_once('=').unwrap());
        settings.map(|(name, value)| (name, value.parse().unwrap()))
    }
}

/// The words of the line `// key: ...`.
pub fn words<'a>(text: &'a str, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let start = format!("// {key}:");
    text.lines().find_map(|line| line.strip_prefix(&start)).unwrap_or_default().split_whitespace()
}
