//! Why, under `apply`, a launch runs as the program asked.

use crate::hashing::HandleHasher;
use crate::plan::{Need, Parameter};
use crate::refusal::Refusal;
use std::hash::{BuildHasher, BuildHasherDefault};

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Passed {
    NotTuned,
    /// We cannot tell what it is built from, or what it is given.
    Unknown(Refusal),
    OtherBuild,
    OtherDevice,
    NotBuilt,
    Task,
    Unmet(&'static Need),
    Sizes,
    Refused,
    Differed,
    MayNotWait,
    NotCompared,
}

impl Passed {
    pub fn hash(self) -> u64 {
        BuildHasherDefault::<HandleHasher>::new().hash_one(self)
    }

    pub fn words(self, parameters: &[Parameter]) -> String {
        match self {
            Self::Unknown(why) => return why.to_string(),
            Self::Unmet(need) => return unmet(need, parameters),
            Self::NotTuned => "the capture has no faster variant of it",
            Self::OtherBuild => "its source, headers or options are not those that were tuned",
            Self::OtherDevice => "it was tuned on another device or driver version",
            Self::NotBuilt => "the tuned kernel does not build",
            Self::Task => "it was launched by clEnqueueTask",
            Self::Sizes => "its sizes do not divide into the tuned kernel's work-groups",
            Self::Refused => "the driver refused the tuned launch",
            Self::Differed => "--check found that the tuned kernel's output differs",
            Self::MayNotWait => "--check cannot wait for it in a callback, or while a user event is unset",
            Self::NotCompared => "--check could not run the original on copies of its data",
        }
        .into()
    }
}

fn unmet(need: &Need, parameters: &[Parameter]) -> String {
    let name = |argument: &usize| &parameters[*argument].name;
    match need {
        Need::Group => "its work-group size is not the one that was tuned".into(),
        Need::Range => "its global size or offset is not the one that was tuned".into(),
        Need::Multiple { dimension, of } => {
            format!("its size in dimension {dimension} is no multiple of {of}")
        }
        Need::Value { argument, .. } => format!("`{}` has another value than was tuned", name(argument)),
        Need::Bytes { argument, .. } => format!("`{}` has another size than was tuned", name(argument)),
        Need::Unshared { argument } => format!("`{}` shares memory with another argument", name(argument)),
        Need::Aligned { argument, to } => format!("`{}` is not aligned to {to} bytes", name(argument)),
    }
}
