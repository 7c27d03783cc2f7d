//! Finds the compiler for each GPU that `--target` names.

use super::clang::{Clang, ClangOptions};
use super::ocloc::Ocloc;
use super::vendor::VendorCompiler;
use anyhow::{Result, anyhow};
use base::{Usage, names};
use itertools::Itertools;
use std::sync::Arc;
use std::time::Duration;

pub struct Gpu {
    pub(super) architecture: String,
    pub(super) compiler: Arc<dyn VendorCompiler>,
}

/// A vendor's compiler, or a sentence on why there is none.
type Found = Result<Arc<dyn VendorCompiler>, String>;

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
