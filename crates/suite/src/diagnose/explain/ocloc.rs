//! `ocloc`, Intel's offline compiler for its GPUs.

use super::code::Code;
use super::dialect::intel;
use super::line_table::{self, LineTable};
use super::listings::no_kernel;
use super::tool::{Scratch, Tool, ToolFolders};
use super::vendor::{Abilities, Build, BuiltKernel, INPUT, SIZED_CONSTANTS_PROBE, VendorCompiler};
use super::{KERNEL, resources};
use crate::workload::program::Program;
use itertools::Itertools;
use model::device::Traits;
use source::Source;
use std::path::PathBuf;
use std::time::{Duration, Instant};

const INSTALL: &str = "It is in the package intel-opencl-icd or intel-ocloc, and needs no GPU";
/// The compiler picks 8, 16 or 32 lanes for each kernel. This only spaces the loads of a round.
const WIDEST_SUB_GROUP: u32 = 32;
/// The compiler adds this kernel to hold a program's variables and functions.
const SYMBOL_TABLE: &str = "Intel_Symbol_Table_Void_Program";
/// For a GPU without images, the compiler accepts the read and then drops it.
const IMAGE_PROBE: &str = "
__kernel void any(void) {}
#ifdef __IMAGE_SUPPORT__
__kernel void images(read_only image1d_buffer_t image, __global uint4 *out) { *out = read_imageui(image, 0); }
#endif";

pub struct Ocloc {
    tool: Tool,
    /// The time limit of each build.
    timeout: Duration,
    label: String,
    architectures: Vec<String>,
    /// The disassembler's library, where it is installed under its versioned name.
    disassembler: Option<PathBuf>,
}

impl Ocloc {
    pub fn find(timeout: Duration) -> Result<Self, String> {
        let tool = ToolFolders::from_environment().find("ocloc");
        let tool =
            tool.ok_or_else(|| format!("Intel GPUs need ocloc, which is not on the PATH. {INSTALL}"))?;
        Self::examine(tool, timeout).map_err(|cause| format!("Intel GPUs need ocloc, but {cause}. {INSTALL}"))
    }

    fn examine(tool: Tool, timeout: Duration) -> Result<Self, String> {
        let scratch = Scratch::new(Instant::now() + timeout)?;
        let lists = |command| {
            // It ends its help with an exit code of failure.
            let (_, output) = scratch.run_to_end(&tool, &[command, "--help"])?;
            let lines = output[0].lines().filter_map(|line| line.split_once("<device_type> can be:"));
            Ok::<_, String>(lines.map(|(_, list)| list.to_owned()).collect_vec())
        };
        // The compiler's first list mixes GPUs with whole families. Its second has older names, such as dg2.
        let lists = lists("disasm")?.into_iter().chain(lists("compile")?.into_iter().skip(1)).join(",");
        let names = lists.split(',').map(str::trim).filter(|name| !name.is_empty() && !name.contains(' '));
        let architectures = names.map(String::from).unique().collect_vec();
        if architectures.is_empty() {
            return Err(format!("{} names no GPU that it compiles for", tool.name));
        }
        // The answer is a file with the name of the question.
        let query = "OCL_DRIVER_VERSION";
        let answer = scratch.run(&tool, &["query", query]).ok().and_then(|_| scratch.read(query));
        let version = String::from_utf8(answer.unwrap_or_default()).unwrap_or_default();
        let label = format!("ocloc {}", version.trim().split('.').take(2).join(".")).trim_end().into();
        let folders = tool.library_folders().into_iter();
        let disassembler = folders.map(|folder| folder.join("libiga64.so.1")).find(|file| file.is_file());
        Ok(Self { tool, timeout, label, architectures, disassembler })
    }

    fn scratch(&self, source: &str) -> Result<Scratch, String> {
        let mut scratch = Scratch::new(Instant::now() + self.timeout)?;
        scratch.write(INPUT, source)?;
        if let Some(library) = &self.disassembler {
            // ocloc asks for the plain name, which only the development package installs.
            scratch.lend_library(library, "libiga64.so")?;
        }
        Ok(scratch)
    }

    /// The kernels of the binary `patchtokens` in the scratch folder.
    fn disassemble(&self, scratch: &Scratch, architecture: &str) -> Result<Vec<(String, Code)>, String> {
        scratch
            .run(&self.tool, &["disasm", "-file", "patchtokens", "-device", architecture, "-dump", "dump"])?;
        let read = |name: &str| Some(String::from_utf8_lossy(&scratch.read(name)?).into_owned());
        let index = read("dump/PTM.txt").ok_or_else(|| format!("{} disassembled nothing", self.label))?;
        let debug_file = scratch.read("patchtokens.dbg").unwrap_or_default();
        let kernel = |name: &str| {
            let listing = read(&format!("dump/{name}_KernelHeap.asm")).ok_or(
                "ocloc could not load its disassembler, libiga64. Install the package libigc1 or \
                 intel-igc-core, or add the library's folder to LD_LIBRARY_PATH",
            )?;
            let lines = LineTable::of_kernel(&debug_file, name).unwrap_or_default();
            let code = intel::parse(&listing, |offset| lines.place_of(offset));
            // If a kernel calls a function, the compiler gives the kernel's own code that function's lines.
            Ok((name.to_owned(), if code.has_call() { intel::parse(&listing, |_| None) } else { code }))
        };
        let names = index.lines().filter_map(|line| line.trim().strip_prefix("KernelName "));
        names.filter(|name| *name != SYMBOL_TABLE).map(kernel).collect()
    }

    fn kernels(
        &self,
        architecture: &str,
        source: &str,
        options: &str,
    ) -> Result<Vec<(String, Code)>, String> {
        let scratch = self.scratch(source)?;
        scratch.run(&self.tool, &arguments(architecture, "patchtokens", options))?;
        self.disassemble(&scratch, architecture)
    }
}

/// These write a binary that is named after its format.
fn arguments<'a>(architecture: &'a str, format: &'a str, options: &'a str) -> Vec<&'a str> {
    let input = ["compile", "-file", INPUT, "-device", architecture, "-options", options];
    [&input[..], &["--format", format, "-output", format, "-output_no_suffix"]].concat()
}

impl VendorCompiler for Ocloc {
    fn label(&self) -> &str {
        &self.label
    }

    fn architectures(&self) -> &[String] {
        &self.architectures
    }

    fn how_to_read(&self) -> &'static str {
        intel::CACHE_POLICIES
    }

    fn abilities(&self, architecture: &str) -> Result<Abilities, String> {
        let kernels = self.kernels(architecture, &[IMAGE_PROBE, SIZED_CONSTANTS_PROBE].concat(), "")?;
        let find = |wanted| kernels.iter().find(|(name, _)| name == wanted).map(|(_, code)| code);
        Ok(Abilities {
            traits: Traits {
                wave_lanes: WIDEST_SUB_GROUP,
                sized_constants: find("sized_constants").is_some(),
                ..Traits::default()
            },
            has_images: find("images").is_some_and(|code| !code.loads().is_empty()),
            origin: format!("as {} compiles it", self.label),
        })
    }

    fn timed_code(&self, architecture: &str, program: &Program) -> Result<Code, String> {
        let kernels = self.kernels(architecture, &program.source(), &program.options())?;
        kernels
            .into_iter()
            .find(|(name, _)| name == KERNEL)
            .map(|(_, code)| code)
            .ok_or_else(|| no_kernel(KERNEL))
    }

    fn build(&self, architecture: &str, source: &Source) -> Result<Build, String> {
        let scratch = self.scratch(&source.driver_text())?;
        let quote = |word: String| if word.contains(' ') { format!("\"{word}\"") } else { word };
        let options = source.compiler.arguments().into_iter().map(quote).join(" ");
        let with_lines = format!("-gline-tables-only {options}");
        scratch.compile(&self.tool, &arguments(architecture, "patchtokens", &with_lines)).map_err(|log| {
            // The last line repeats our command, which the user did not type.
            log.lines().filter(|line| !line.starts_with("Command was:")).join("\n")
        })?;
        let codes = self.disassemble(&scratch, architecture)?;
        // Only the newer format states a kernel's resources as text, and only the older one has its lines.
        let newer = scratch.run(&self.tool, &arguments(architecture, "zebin", &options)).ok();
        let binary = newer.and_then(|_| scratch.read("zebin")).unwrap_or_default();
        let info = String::from_utf8_lossy(line_table::section(&binary, ".ze_info").unwrap_or_default());
        let kernel = |(name, code): (String, Code)| BuiltKernel {
            resources: resources::intel(&info, &name).unwrap_or_default(),
            name,
            code,
        };
        let kernels = codes.into_iter().map(kernel).collect_vec();
        let has_policies = |kernel: &BuiltKernel| {
            kernel.code.loads().iter().any(|each| each.load.instruction.starts_with("load."))
        };
        let has_arrays = |kernel: &BuiltKernel| kernel.resources.private_bytes.is_some_and(|bytes| bytes > 0);
        let drops_images =
            source.files[0].text.contains("read_image") && !self.abilities(architecture)?.has_images;
        let on_images = format!("{architecture} has no images, and its compiler drops every read of one.");
        let notes = [
            drops_images.then_some(&*on_images),
            kernels.iter().any(has_policies).then_some(intel::CACHE_POLICIES),
            kernels.iter().any(has_arrays).then_some(
                "Intel's compiler keeps a large private array in global memory, so its loads show as gathers.",
            ),
        ];
        Ok(Build {
            target: architecture.into(),
            origin: format!("as {} compiles it", self.label),
            kernels,
            notes: notes.into_iter().flatten().map(String::from).collect(),
        })
    }
}
