//! The command line of `explain`.

use crate::cli::args::{CompilerArgs, DeviceArgs};
use crate::cli::console::{self, Outcome};
use ::device::driver::Found;
use ::device::engine::Connection;
use anyhow::{Result, anyhow, bail};
use base::{Usage, stderr, text};
use itertools::Itertools;
use model::device::Device;
use model::results::explanation::{Explanation, FileExplanation, gather};
use report::present::explanation::Page;
use serde::Serialize;
use std::env;
use std::path::{Path, PathBuf};
use suite::diagnose::explain::targets::{self, Gpu};
use suite::diagnose::explain::{ClangOptions, device, file, offline};
use tune::launch::file::LaunchFile;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
With a file, lists every load of its kernels with the source line, and their registers and spills. \
Without one, shows the load on each path of the kernel that `run` times, with a uniform and a per-lane \
address, without and with a store that may alias the table. Nothing is timed.

On a device it reads the program binary: NVIDIA's PTX, with the machine code if ptxas and nvdisasm are \
on the PATH, or AMD's code if llvm-objdump is. --target needs clang for AMD, and ocloc for Intel.

Examples:
  clmembench explain
  clmembench explain --target gfx1100 dg2
  clmembench explain blur.cl --kernel blur_rows -D RADIUS=3 --target gfx1030")]
pub struct Args {
    /// Your OpenCL C file, or a launch file from `capture` [default: the kernel that is timed]
    #[arg(value_name = "FILE.cl")]
    pub file: Option<PathBuf>,
    /// The kernel to explain [default: all in the file]
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    #[command(flatten)]
    pub compiler: CompilerArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
    /// Compile for these GPUs, such as AMD's gfx906 or gfx1100, or Intel's tgllp, dg2 or pvc. Needs no GPU
    /// and no OpenCL
    #[arg(long, value_name = "ARCH", num_args = 1.., value_delimiter = ',')]
    pub target: Vec<String>,
    /// The compiler for AMD targets [default: clang, or the newest clang-NN on the PATH that works]
    #[arg(long, value_name = "PROGRAM", requires = "target")]
    pub clang: Option<PathBuf>,
    /// The folder of AMD's device library, which a file needs for AMD targets [default: the installed one]
    #[arg(long, value_name = "DIR", requires = "target")]
    pub rocm_device_lib_path: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
}

/// The explanation for one device, or for all targets.
#[derive(Serialize)]
struct Explained {
    heading: String,
    device: Option<Device>,
    #[serde(flatten)]
    subject: Subject,
    failed: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Subject {
    Paths {
        #[serde(flatten)]
        explanation: Explanation,
        notes: Vec<String>,
    },
    File(FileExplanation),
}

impl Explained {
    fn paths(heading: String, device: Option<Device>, (explanation, failed): (Explanation, bool)) -> Self {
        Self { heading, device, subject: Subject::Paths { notes: explanation.notes(), explanation }, failed }
    }

    fn file(heading: String, device: Option<Device>, explanation: FileExplanation) -> Self {
        Self { heading, device, failed: !explanation.errors.is_empty(), subject: Subject::File(explanation) }
    }

    /// There is none for a file of which nothing was built.
    fn page(&self) -> Option<Page> {
        match &self.subject {
            Subject::Paths { explanation, .. } => Some(Page::of_paths(&self.heading, explanation)),
            Subject::File(file) if self.failed && file.kernels.is_empty() => None,
            Subject::File(file) => Some(Page::of_file(&self.heading, file)),
        }
    }
}

pub fn run(args: &Args) -> Result<Outcome> {
    let (path, typed_targets) = file_and_targets(args);
    let all = match path {
        Some(path) => explain_file(args, path, typed_targets)?,
        None => explain_paths(args, typed_targets)?,
    };
    if args.json {
        console::print_json(&all)?;
    } else {
        let render = if args.markdown { Page::markdown } else { Page::plain };
        let pages = all.iter().filter_map(Explained::page).map(|page| render(&page)).join("\n\n");
        if !pages.is_empty() {
            console::print(&pages)?;
        }
    }
    say_build_errors(&all);
    Ok(Outcome::failed_if(all.iter().any(|one| one.failed)))
}

/// `--target` takes any number of words, so it also takes a file that follows them.
fn file_and_targets(args: &Args) -> (Option<&Path>, &[String]) {
    match (&args.file, &args.target[..]) {
        (None, [targets @ .., last]) if !targets.is_empty() && last.contains(['.', '/', '\\']) => {
            (Some(Path::new(last)), targets)
        }
        (file, targets) => (file.as_deref(), targets),
    }
}

fn gpus(args: &Args, typed: &[String], needs_device_library: bool) -> Result<Vec<Gpu>> {
    // A device named only by CLMEMBENCH_DEVICE is a default, so it does not conflict with --target.
    if args.device.device.is_some() && args.device.device != env::var("CLMEMBENCH_DEVICE").ok() {
        bail!(Usage("--target compiles without a device. Give either --device or --target".into()));
    }
    let options = ClangOptions {
        program: args.clang.clone(),
        device_library: args.rocm_device_lib_path.clone(),
        needs_device_library,
    };
    targets::choose(typed, &options, args.device.deadline.timeout)
}

fn explain_paths(args: &Args, typed_targets: &[String]) -> Result<Vec<Explained>> {
    let for_a_file = [
        ("--kernel", args.kernel.is_some()),
        ("-D", !args.compiler.definitions.is_empty()),
        ("-I", !args.compiler.include_folders.is_empty()),
        ("--build-options", args.compiler.build_options.is_some()),
        ("--rocm-device-lib-path", args.rocm_device_lib_path.is_some()),
    ];
    if let Some((flag, _)) = for_a_file.iter().find(|(_, is_given)| *is_given) {
        bail!(Usage(format!("{flag} applies to your own kernel. Give its file: clmembench explain FILE.cl")));
    }
    if !typed_targets.is_empty() {
        let result = offline::explain(&gpus(args, typed_targets, false)?).map_err(|cause| anyhow!(cause))?;
        return Ok(vec![Explained::paths(
            "Loads on each path: compiler output, not timing".into(),
            None,
            result,
        )]);
    }
    let explain = |found: Found| {
        let label = found.device.label();
        stderr::say(&format!("Building the timed kernels on {label}"));
        let result =
            device::explain(Connection::new(&found, args.device.deadline.timeout)).unwrap_or_else(|error| {
                let remark = format!("Nothing could be built: {error}. `clmembench check` tests the driver.");
                (Explanation { listings: Vec::new(), remarks: vec![remark] }, true)
            });
        let heading = format!("Loads on {label}, driver {}", found.device.driver_version);
        Explained::paths(heading, Some(found.device), result)
    };
    Ok(args.device.all()?.into_iter().map(explain).collect())
}

fn explain_file(args: &Args, path: &Path, typed_targets: &[String]) -> Result<Vec<Explained>> {
    let options = args.compiler.build_options.as_deref();
    let flags = LaunchFile {
        source: path.into(),
        kernel: args.kernel.clone(),
        defines: args.compiler.definitions.clone(),
        include: args.compiler.include_folders.clone(),
        build_options: options.unwrap_or_default().into(),
        ..LaunchFile::default()
    };
    let described = match LaunchFile::is_named_by(path) {
        true => LaunchFile::read(&LaunchFile::locate(path))?.overridden_by(flags, options),
        false => flags,
    };
    let source = described.read_source(&described.original_defines()?)?;
    let kernel = described.kernel.as_deref();
    if !typed_targets.is_empty() {
        let explanation = file::for_targets(&source, kernel, &gpus(args, typed_targets, true)?)?;
        let heading = format!("Loads of {}: compiler output, not timing", source.name());
        return Ok(vec![Explained::file(heading, None, explanation)]);
    }
    let timeout = args.device.deadline.timeout;
    let explain = |found: Found| {
        let explanation = file::on_device(&source, kernel, Connection::new(&found, timeout), timeout)?;
        let device = found.device;
        let heading =
            format!("Loads of {} on {}, driver {}", source.name(), device.label(), device.driver_version);
        Ok(Explained::file(heading, Some(device), explanation))
    };
    args.device.all()?.into_iter().map(explain).collect()
}

fn say_build_errors(all: &[Explained]) {
    let errors = all.iter().flat_map(|one| match &one.subject {
        Subject::File(file) => &file.errors[..],
        Subject::Paths { .. } => &[],
    });
    for (message, targets) in gather(errors.map(|error| (&error.message, &error.target))) {
        console::say_error(&anyhow!("the file could not be built for {}:\n{message}", text::list(&targets)));
    }
}
