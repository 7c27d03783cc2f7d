//! The command line of `explain`.

use crate::base::{Usage, stderr};
use crate::cli::args::DeviceArgs;
use crate::cli::console::{self, Outcome};
use crate::diagnose::explain::{Clang, device, offline};
use crate::driver;
use crate::engine::Connection;
use crate::model::device::Device;
use crate::model::results::explanation::Explanation;
use crate::present::explanation as render;
use anyhow::{Result, anyhow, bail};
use itertools::Itertools;
use serde::Serialize;
use std::env;
use std::path::PathBuf;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Compiles the kernel that is timed, for every path, with a uniform and a per-lane address, without and \
with a store that may alias the table. Nothing is timed.

On a device it reads the program binary: NVIDIA's PTX, with the machine code if ptxas and nvdisasm are \
on the PATH, or AMD's code if llvm-objdump is.

Examples:
  clmembench explain
  clmembench explain --target gfx906 gfx1100")]
pub struct Args {
    #[command(flatten)]
    pub device: DeviceArgs,
    /// Compile with clang for these AMD GPUs, such as tahiti, gfx906 or gfx1100. Needs no GPU and no OpenCL
    #[arg(long, value_name = "ARCH", num_args = 1.., value_delimiter = ',')]
    pub target: Vec<String>,
    /// The compiler for --target [default: clang, else the newest clang-NN on the PATH]
    #[arg(long, value_name = "PROGRAM", requires = "target")]
    pub clang: Option<PathBuf>,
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
    explanation: Explanation,
    notes: Vec<String>,
    failed: bool,
}

impl Explained {
    fn new(heading: String, device: Option<Device>, (explanation, failed): (Explanation, bool)) -> Self {
        Self { heading, device, notes: explanation.notes(), explanation, failed }
    }
}

pub fn run(args: &Args) -> Result<Outcome> {
    let all = if args.target.is_empty() { on_devices(args)? } else { vec![for_targets(args)?] };
    if args.json {
        console::print_json(&all)?;
    } else {
        let render = if args.markdown { render::markdown } else { render::plain };
        console::print(&all.iter().map(|one| render(&one.heading, &one.explanation)).join("\n\n"))?;
    }
    Ok(Outcome::failed_if(all.iter().any(|one| one.failed)))
}

fn on_devices(args: &Args) -> Result<Vec<Explained>> {
    let timeout = args.device.deadline.timeout;
    let chosen = args.device.all()?;
    let explain = |found: driver::Found| {
        let label = found.device.label();
        stderr::say(&format!("Building the timed kernels on {label}"));
        let result = device::explain(Connection::new(&found, timeout)).unwrap_or_else(|error| {
            let remark = format!("Nothing could be built: {error}. `clmembench check` tests the driver.");
            (Explanation { listings: Vec::new(), remarks: vec![remark] }, true)
        });
        let heading = format!("Loads on {label}, driver {}", found.device.driver_version);
        Explained::new(heading, Some(found.device), result)
    };
    Ok(chosen.into_iter().map(explain).collect())
}

fn for_targets(args: &Args) -> Result<Explained> {
    // A device named only by CLMEMBENCH_DEVICE is a default, so it does not conflict with --target.
    if args.device.device.is_some() && args.device.device != env::var("CLMEMBENCH_DEVICE").ok() {
        bail!(Usage("--target compiles without a device. Give either --device or --target".into()));
    }
    let (clang, architectures) =
        Clang::choose(args.clang.as_deref(), &args.target, args.device.deadline.timeout)?;
    let result = offline::explain(&clang, &architectures)
        .map_err(|cause| anyhow!("{cause}. Name another compiler with --clang"))?;
    Ok(Explained::new("Loads on AMD GPUs: compiler output, not timing".into(), None, result))
}
