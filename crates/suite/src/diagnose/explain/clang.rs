//! The user's clang, as a compiler for AMD GPUs.

use super::code::Code;
use super::device_library::{self, FOR_AMD};
use super::dialect::amd;
use super::listings::no_kernel;
use super::tool::{Scratch, Tool, ToolFolders};
use super::vendor::{Abilities, Build, BuiltKernel, INPUT, SIZED_CONSTANTS_PROBE, VendorCompiler};
use super::{KERNEL, resources};
use crate::workload::program::Program;
use base::Usage;
use model::device::Traits;
use source::Source;
use std::path::PathBuf;
use std::time::{Duration, Instant};

const BUILTINS: &str = include_str!("amd_builtins.cl");
const INSTALL: &str = "Install clang from LLVM (the package clang on most systems), or name one with --clang";

/// What the user chose. The rest is looked for.
#[derive(Default)]
pub struct ClangOptions {
    pub program: Option<PathBuf>,
    pub device_library: Option<PathBuf>,
    /// A user's file does, and the timed kernels do not.
    pub needs_device_library: bool,
}

pub struct Clang {
    pub tool: Tool,
    /// The time limit of each build.
    timeout: Duration,
    label: String,
    architectures: Vec<String>,
    device_library: Option<PathBuf>,
}

impl Clang {
    /// The first clang that knows all of the `typed` architectures and can read any device library that is needed, or
    /// else the one that comes nearest. The inner error says why there is none.
    pub fn choose(
        options: &ClangOptions,
        typed: &[&str],
        timeout: Duration,
    ) -> Result<Result<Self, String>, Usage> {
        let folders = ToolFolders::from_environment();
        let tools = match &options.program {
            None => folders.find_versions("clang"),
            Some(name) => {
                let refusal =
                    || Usage(format!("--clang {name:?} is neither a file nor on the PATH. {INSTALL}"));
                vec![folders.find(name).ok_or_else(refusal)?]
            }
        };
        let has_choice = tools.len() > 1;
        let mut others = Vec::new();
        for tool in tools {
            let found = Self::examine(tool, options, timeout);
            let known: Option<Vec<_>> = found
                .as_ref()
                .ok()
                .and_then(|clang| typed.iter().map(|typed| clang.resolve(typed)).collect());
            let is_fit = |architecture: &&String| {
                !(options.needs_device_library && has_choice)
                    || found.as_ref().is_ok_and(|clang| clang.reads_device_library(architecture))
            };
            if known.as_ref().is_some_and(|known| known.first().is_none_or(is_fit)) {
                return Ok(found);
            }
            others.push(((found.is_err(), known.is_none()), found));
        }
        let none = || Err("there is no clang or clang-NN on the PATH".into());
        let best =
            others.into_iter().min_by_key(|(distance, _)| *distance).map_or_else(none, |(_, found)| found);
        Ok(best.map_err(|cause| format!("AMD GPUs need clang, but {cause}. {INSTALL}")))
    }

    fn examine(tool: Tool, options: &ClangOptions, timeout: Duration) -> Result<Self, String> {
        let scratch = Scratch::new(Instant::now() + timeout)?;
        let [stdout, stderr] = scratch.run(&tool, &[FOR_AMD, "-nogpulib", "--print-supported-cpus"])?;
        let lines = stdout.lines().chain(stderr.lines());
        let names =
            lines.filter_map(|line| line.strip_prefix('\t')).filter(|name| !name.starts_with("generic"));
        let architectures: Vec<String> = names.map(String::from).collect();
        if !architectures.iter().any(|name| name.starts_with("gfx")) {
            return Err(format!("{} cannot compile for AMD GPUs", tool.name));
        }
        let [version, _] = scratch.run(&tool, &["-dumpversion"])?;
        let major: String = version.chars().take_while(char::is_ascii_digit).collect();
        let device_library = options.device_library.clone();
        Ok(Self { tool, timeout, label: format!("clang {major}"), architectures, device_library })
    }

    /// A clang cannot read the library of a later LLVM.
    fn reads_device_library(&self, architecture: &str) -> bool {
        let build = |scratch: Scratch| {
            let library =
                device_library::link(&self.tool, architecture, self.device_library.as_deref(), &scratch)?;
            scratch.compile(&self.tool, &[arguments(architecture), library.arguments].concat())
        };
        self.scratch("__kernel void any(__global uint *id) { *id = get_global_id(0); }")
            .and_then(build)
            .is_ok()
    }

    /// The assembly text of a timed kernel, which needs no device library.
    pub fn assembly(&self, architecture: &str, program: &Program) -> Result<String, String> {
        self.bare_assembly(architecture, &[BUILTINS, &program.source()].concat(), program.defines())
    }

    fn bare_assembly(
        &self,
        architecture: &str,
        source: &str,
        defines: Vec<String>,
    ) -> Result<String, String> {
        let arguments = [arguments(architecture), vec!["-nogpulib".into()], defines].concat();
        self.scratch(source)?.run(&self.tool, &arguments).map(|[assembly, _]| assembly)
    }

    fn scratch(&self, source: &str) -> Result<Scratch, String> {
        let scratch = Scratch::new(Instant::now() + self.timeout)?;
        scratch.write(INPUT, source)?;
        Ok(scratch)
    }
}

/// These print the assembly.
fn arguments(architecture: &str) -> Vec<String> {
    let processor = format!("-mcpu={architecture}");
    [FOR_AMD, &processor, "-cl-std=CL1.2", "-O3", "-S", "-o", "-", INPUT].map(String::from).into()
}

impl VendorCompiler for Clang {
    fn label(&self) -> &str {
        &self.label
    }

    fn architectures(&self) -> &[String] {
        &self.architectures
    }

    fn how_to_read(&self) -> &'static str {
        "A short header stands in for AMD's device library. It chooses the instruction of the image path, so \
         those rows show only that the loads are kept."
    }

    fn abilities(&self, architecture: &str) -> Result<Abilities, String> {
        let probe = ["__kernel void any(void) {}", SIZED_CONSTANTS_PROBE].concat();
        let kernels = resources::amd(&self.bare_assembly(architecture, &probe, Vec::new())?);
        let lanes = kernels.first().and_then(|(_, resources)| resources.lanes).filter(|lanes| *lanes > 0);
        let wave_lanes = lanes.ok_or_else(|| {
            format!("{} states no wavefront size. Name another compiler with --clang", self.label)
        })?;
        let sized_constants = kernels.iter().any(|(name, _)| name == "sized_constants");
        Ok(Abilities {
            traits: Traits { wave_lanes, sized_constants, ..Traits::default() },
            has_images: true,
            origin: format!("as {} compiles it for waves of {wave_lanes} lanes", self.label),
        })
    }

    fn timed_code(&self, architecture: &str, program: &Program) -> Result<Code, String> {
        amd::parse(&self.assembly(architecture, program)?, KERNEL).ok_or_else(|| no_kernel(KERNEL))
    }

    fn build(&self, architecture: &str, source: &Source) -> Result<Build, String> {
        let scratch = self.scratch(&source.driver_text())?;
        let library =
            device_library::link(&self.tool, architecture, self.device_library.as_deref(), &scratch)?;
        // With a compilation folder of its own, clang would cut the paths of headers short.
        let with_lines = ["-gline-tables-only", "-fdebug-compilation-dir=."].map(String::from).into();
        let arguments =
            [arguments(architecture), with_lines, library.arguments, source.compiler.arguments()].concat();
        let assembly = scratch.compile(&self.tool, &arguments)?;
        let kernel = |(name, resources): (String, _)| {
            let code = amd::parse(&assembly, &name).ok_or_else(|| no_kernel(&name))?;
            Ok(BuiltKernel { name, code, resources })
        };
        Ok(Build {
            target: architecture.into(),
            origin: format!("as {} compiles it", self.label),
            kernels: resources::amd(&assembly).into_iter().map(kernel).collect::<Result<_, String>>()?,
            notes: library.note.into_iter().collect(),
        })
    }
}
