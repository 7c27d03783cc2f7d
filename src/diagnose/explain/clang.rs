//! The user's clang, as a compiler for AMD GPUs.

use super::tool::{Scratch, Tool, ToolFolders};
use crate::base::Usage;
use crate::base::names;
use crate::model::device::Traits;
use crate::suite::workload::program::Program;
use anyhow::{Result, anyhow, bail};
use itertools::Itertools;
use std::path::Path;
use std::time::{Duration, Instant};

const BUILTINS: &str = include_str!("amd_builtins.cl");
const FOR_AMD: [&str; 2] = ["--target=amdgcn-amd-amdhsa", "-nogpulib"];
const INSTALL: &str = "Install clang from LLVM (the package clang on most systems), or name one with --clang";

/// Its assembly states the size of a wave, and names a second kernel if the attribute is known.
const TRAITS_SOURCE: &str = "
__kernel void any(void) {}
#if __has_attribute(max_constant_size)
__kernel void sized_constants(void) {}
#endif";

pub struct Clang {
    pub tool: Tool,
    /// The time limit of each run.
    timeout: Duration,
    /// Such as `clang 15`.
    pub label: String,
    /// The GPUs that it compiles for.
    architectures: Vec<String>,
}

impl Clang {
    /// The first clang that knows all of the `typed` architectures, and its names for them.
    pub fn choose(named: Option<&Path>, typed: &[String], timeout: Duration) -> Result<(Self, Vec<String>)> {
        let folders = ToolFolders::from_environment();
        let tools = match named {
            None => folders.find_versions("clang"),
            Some(name) => {
                let refusal =
                    || Usage(format!("--clang {name:?} is neither a file nor on the PATH. {INSTALL}"));
                vec![folders.find(name).ok_or_else(refusal)?]
            }
        };
        let (mut unknown, mut unusable) = (None, None);
        for tool in tools {
            match Self::examine(tool, timeout) {
                Ok(clang) => match clang.resolve(typed) {
                    Ok(architectures) => return Ok((clang, architectures)),
                    Err(usage) => unknown = unknown.or(Some(usage)),
                },
                Err(cause) => unusable = unusable.or(Some(cause)),
            }
        }
        match (unknown, unusable) {
            (Some(usage), _) => Err(usage.into()),
            (None, Some(cause)) => Err(anyhow!("{cause}. {INSTALL}")),
            (None, None) => {
                bail!("--target needs clang, and there is no clang or clang-NN on the PATH. {INSTALL}")
            }
        }
    }

    fn examine(tool: Tool, timeout: Duration) -> Result<Self, String> {
        let scratch = Scratch::new(Instant::now() + timeout)?;
        let [stdout, stderr] = scratch.run(&tool, &[&FOR_AMD[..], &["--print-supported-cpus"]].concat())?;
        let lines = stdout.lines().chain(stderr.lines());
        let names =
            lines.filter_map(|line| line.strip_prefix('\t')).filter(|name| !name.starts_with("generic"));
        let architectures: Vec<String> = names.map(String::from).collect();
        if !architectures.iter().any(|name| name.starts_with("gfx")) {
            return Err(format!("{} cannot compile for AMD GPUs", tool.name));
        }
        let [version, _] = scratch.run(&tool, &["-dumpversion"])?;
        let major: String = version.chars().take_while(char::is_ascii_digit).collect();
        Ok(Self { tool, timeout, label: format!("clang {major}"), architectures })
    }

    fn resolve(&self, typed: &[String]) -> Result<Vec<String>, Usage> {
        let known = self.architectures.iter().map(|name| (name.as_str(), name.clone()));
        let found = typed.iter().map(|typed| names::find("AMD target", typed, known.clone()));
        found
            .process_results(|names| names.unique().collect())
            .map_err(|refusal| Usage(format!("in {}, {refusal}. Newer GPUs need a newer clang", self.label)))
    }

    pub fn traits(&self, architecture: &str) -> Result<Traits, String> {
        let assembly = self.compile(architecture, TRAITS_SOURCE, &[])?;
        let lanes =
            assembly.lines().find_map(|line| line.split_once(".wavefront_size:")?.1.trim().parse().ok());
        let wave_lanes = lanes
            .filter(|lanes| *lanes > 0)
            .ok_or_else(|| format!("{} states no wavefront size", self.label))?;
        Ok(Traits { wave_lanes, sized_constants: assembly.contains("sized_constants") })
    }

    /// The assembly text of a timed kernel.
    pub fn assembly(&self, architecture: &str, program: &Program) -> Result<String, String> {
        self.compile(architecture, &[BUILTINS, &program.source()].concat(), &program.defines())
    }

    fn compile(&self, architecture: &str, source: &str, defines: &[String]) -> Result<String, String> {
        let scratch = Scratch::new(Instant::now() + self.timeout)?;
        scratch.write("kernel.cl", source)?;
        let processor = format!("-mcpu={architecture}");
        let mut arguments = vec![&*processor, "-cl-std=CL1.2", "-O3", "-S", "-o", "-", "kernel.cl"];
        arguments.extend(FOR_AMD.into_iter().chain(defines.iter().map(String::as_str)));
        scratch.run(&self.tool, &arguments).map(|[assembly, _]| assembly)
    }
}
