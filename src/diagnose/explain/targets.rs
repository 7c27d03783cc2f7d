//! Finds the compiler for each GPU that `--target` names.

use super::clang::{Clang, ClangOptions};
use super::code::Code;
use super::file::{Build, Source};
use super::ocloc::Ocloc;
use crate::base::{Usage, names};
use crate::model::device::Traits;
use crate::suite::workload::program::Program;
use anyhow::{Result, anyhow};
use itertools::Itertools;
use std::sync::Arc;
use std::time::Duration;

/// The file that a compiler is given. A user's `#include` would find it first, so its name is unusual.
pub(super) const INPUT: &str = "clmembench-input.cl";

/// Has a kernel if the compiler knows the attribute.
pub(super) const SIZED_CONSTANTS_PROBE: &str = "
#if __has_attribute(max_constant_size)
__kernel void sized_constants(void) {}
#endif";

/// What decides which of the timed kernels a GPU can have.
pub(super) struct Abilities {
    pub traits: Traits,
    pub has_images: bool,
    /// How its code is made, to follow its name in a title.
    pub origin: String,
}

/// A vendor's compiler that needs no device.
pub(super) trait Compiler: Send + Sync {
    /// Such as `clang 15`.
    fn label(&self) -> &str;
    fn architectures(&self) -> &[String];
    /// What a reader of the timed kernels' tables has to know.
    fn how_to_read(&self) -> &'static str;
    fn abilities(&self, architecture: &str) -> Result<Abilities, String>;
    fn timed_code(&self, architecture: &str, program: &Program) -> Result<Code, String>;
    /// Builds a user's file. The error is all that the compiler said.
    fn build(&self, architecture: &str, source: &Source) -> Result<Build, String>;

    /// Its own spelling of an architecture that a user typed.
    fn resolve(&self, typed: &str) -> Option<&String> {
        self.architectures().iter().find(|name| names::normal(name) == names::normal(typed))
    }
}

pub struct Gpu {
    pub(super) architecture: String,
    pub(super) compiler: Arc<dyn Compiler>,
}

/// A vendor's compiler, or a sentence on why there is none.
type Found = Result<Arc<dyn Compiler>, String>;

pub fn choose(typed: &[String], options: &ClangOptions, timeout: Duration) -> Result<Vec<Gpu>> {
    let intel: Found = Ocloc::find(timeout).map(|ocloc| Arc::new(ocloc) as _);
    let is_intel = |typed: &str| intel.as_ref().is_ok_and(|ocloc| ocloc.resolve(typed).is_some());
    let others = typed.iter().map(String::as_str).filter(|typed| !is_intel(typed)).collect_vec();
    let amd: Found = Clang::choose(options, &others, timeout)?.map(|clang| Arc::new(clang) as _);
    let gpu = |typed: &String| {
        let known = [&amd, &intel].into_iter().flatten().find_map(|compiler| {
            Some(Gpu { architecture: compiler.resolve(typed)?.clone(), compiler: compiler.clone() })
        });
        known.ok_or_else(|| refusal(typed, &amd, &intel))
    };
    typed.iter().map(gpu).process_results(|gpus| gpus.unique_by(|gpu| gpu.architecture.clone()).collect())
}

/// A name does not tell its vendor, so this says what each compiler knows, or how to get it.
fn refusal(typed: &str, amd: &Found, intel: &Found) -> anyhow::Error {
    let known = [amd, intel].into_iter().flatten().flat_map(|compiler| compiler.architectures());
    let nearest = names::nearest(typed, &known.map(String::as_str).collect_vec());
    let hint = nearest.map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default();
    let vendors = [("AMD", amd), ("Intel", intel)].into_iter().sorted_by_key(|(_, found)| found.is_ok());
    let mut lines = vendors.map(|(vendor, found)| match found {
        Ok(compiler) => {
            format!("{vendor} GPUs in {}: {}.", compiler.label(), compiler.architectures().join(", "))
        }
        Err(cause) => format!("{cause}."),
    });
    let message = format!(
        "no compiler here knows the target {typed:?}.{hint}\n{}\nA newer GPU needs a newer compiler. For an \
         NVIDIA GPU, leave out --target on a machine that has one",
        lines.join("\n")
    );
    if amd.is_ok() || nearest.is_some() { Usage(message).into() } else { anyhow!(message) }
}
