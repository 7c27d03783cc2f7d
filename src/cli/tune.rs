//! `clmembench tune`.

use super::args::DeviceArgs;
use super::console::{self, Outcome};
use crate::analysis::names::known_name;
use crate::base::{Usage, names, stderr};
use crate::diagnose::check::loop_limit;
use crate::engine::Connection;
use crate::present::tuning::{self, Page, Part, Step};
use crate::tune::{
    Budget, Change, Compiler, KernelFile, Original, Params, Patch, REWRITES, Rewrite, Search, Selection,
    Settings, Source, TuneReport, TuneRequest,
};
use anyhow::Result;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// As a shell reports a process that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

const AFTER_HELP: &str = "\
SPEC is one of:
  random:SIZE         finite values of the argument's type: any integer, or floats from 0 to 1
  random:SIZE:LO..HI  values from LO to just below HI, such as indices
  zero:SIZE           zeros
  iota:SIZE           0, 1, 2 and so on; perm:SIZE has them in a random order
  @FILE               the numbers in a .npy or .csv file, or the bytes of any other
  out:SIZE            a buffer that the kernel fills
  same:NAME           the buffer of another argument
  null                a null pointer
  local:SIZE          __local memory
  image:WxH:ORDER:TYPE  an image, such as image:640x480:rgba:float; add :LO..HI, :zero or :@FILE
  sampler:MODE:...    a sampler, such as sampler:clamp:linear:normalized
  1024, 0.5, 1,2,3,4  a scalar, a vector or a struct
SIZE counts bytes: 4096, 4KiB, 1.5M. Leave out --arg to see the arguments that a kernel takes.

REWRITE is one of:
  drop-in             path, restrict, drop-volatile, stage-local, pad-local, specialize, unroll,
                      vector-pointer
  with host changes   group-size, swap-dimensions, coarsen, table-argument, param

Example:
  clmembench tune blur.cl --global 1024,1024 --arg src=random:4MiB --arg weights=@weights.npy \\
      --arg dst=out:4MiB --arg width=1024";

#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// Your OpenCL C file, which is never written to
    #[arg(value_name = "FILE.cl")]
    pub file: PathBuf,
    /// The number of work-items in each dimension
    #[arg(long, value_name = "N[,N[,N]]", allow_hyphen_values = true)]
    pub global: String,
    /// What an argument of the kernel holds; give one for each
    #[arg(long = "arg", value_name = "NAME=SPEC")]
    pub arguments: Vec<String>,
    /// The kernel to tune, if the file has several
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// The work-group size [default: the one that the kernel requires, else the driver's choice]
    #[arg(long, value_name = "N[,N[,N]]", allow_hyphen_values = true)]
    pub local: Option<String>,
    /// The global offset that your program launches with
    #[arg(long, value_name = "N[,N[,N]]", allow_hyphen_values = true)]
    pub offset: Option<String>,
    /// Values to try for one of the kernel's macros, the original's first. Sizes may be expressions in it
    #[arg(long = "param", value_name = "NAME=V,V...")]
    pub params: Vec<String>,
    /// A condition in C that the --param values have to meet, such as 'TILE % UNROLL == 0'
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    pub conditions: Vec<String>,
    /// A rewrite to leave out
    #[arg(long, value_name = "REWRITE", value_delimiter = ',', value_parser = rewrite)]
    pub skip: Vec<&'static Rewrite>,
    /// Stop after about this long, with the best so far
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = super::args::seconds, allow_negative_numbers = true)]
    pub budget: Duration,
    /// Empty the caches before each launch
    #[arg(long)]
    pub cold: bool,
    /// Write the tuned kernels, their patches and a page with a chart to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Also list the arguments and every variant
    #[arg(long)]
    pub details: bool,
    /// Only try other places for this table: an argument, or an array at program scope
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub vary: Vec<String>,
    /// How far a float in the output may be from the original's, relative to its size; 0 for exact
    #[arg(long, value_name = "SHARE", default_value = "1e-5", value_parser = tolerance)]
    #[arg(allow_hyphen_values = true)]
    pub tolerance: f64,
    /// Define a macro for the compiler
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]", value_parser = definition)]
    pub definitions: Vec<String>,
    /// Let the compiler look for headers in this folder, as well as beside the file
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    pub include_folders: Vec<PathBuf>,
    /// Other options that your program builds with, such as -cl-fast-relaxed-math
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    pub build_options: Option<String>,
    #[command(flatten)]
    pub device: DeviceArgs,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let budget = Budget::starting_now(args.budget);
    let file = KernelFile::read(&args.file)?;
    let options = args.build_options.as_deref().unwrap_or("");
    let compiler = Compiler::new(&args.file, &file, &args.definitions, &args.include_folders, options)?;
    let params = Params::of_sizes(&args.global, args.local.as_deref(), args.offset.as_deref())
        .with(&args.params, &args.conditions)
        .map_err(Usage)?;
    let request = TuneRequest {
        source: Source::new(file, compiler),
        kernel: args.kernel.as_deref(),
        params,
        arguments: &args.arguments,
    };
    request.check()?;
    args.out.as_deref().map(tuning::check_folder).transpose()?;
    let found = args.device.one()?;
    found.device.require((1, 2), "`tune`").map_err(anyhow::Error::msg)?;
    let mut connection = Connection::open(&found, args.device.deadline.timeout)?;
    let original = Original::new(request, &mut connection)?;
    let loop_limit = loop_limit(&mut connection);

    stop_on_interrupt(budget.clone());
    let selection = Selection { skipped: args.skip.clone(), tables: args.vary.clone() };
    let settings =
        Settings { selection, tolerance: args.tolerance, is_cold: args.cold, budget: budget.clone() };
    let search = Search::run(&original, connection, settings)?;
    let report = TuneReport::of(&search, &known_name(&original.device), loop_limit);
    // The answer is printed even if its files cannot be written.
    let saved = args.out.as_deref().map(|out| save(out, &original, &report));
    if args.json {
        console::print_json(&report.json())?;
    } else {
        let files = match (&args.out, &saved, &report.with_host_changes) {
            (Some(out), Some(Ok(())), _) => format!(
                "The page is {}, with any kernels and patches beside it.",
                out.join("index.html").display()
            ),
            (None, _, Some(Change { patch: Some(_), .. })) => {
                "Add --out DIR to get the kernel that goes with the host changes.".into()
            }
            _ => String::new(),
        };
        console::print(&report.text(args.details, &files))?;
        report.drop_in.iter().flat_map(|change| &change.patch).try_for_each(print_diff)?;
    }
    saved.transpose()?;
    if budget.is_interrupted() {
        std::process::exit(INTERRUPTED);
    }
    Ok(Outcome::failed_if(report.something_failed()))
}

fn stop_on_interrupt(budget: Budget) {
    // Without the handler, Ctrl-C still ends the search.
    let _ = ctrlc::set_handler(move || {
        if budget.interrupt() {
            std::process::exit(INTERRUPTED);
        }
        stderr::say("\nInterrupted: confirming the best so far. Press Ctrl-C again to quit without it.");
    });
}

fn save(out: &Path, original: &Original, report: &TuneReport) -> Result<()> {
    fn part(change: &Change) -> Part<'_> {
        let steps = change.steps.iter().map(|step| Step {
            words: &step.words,
            why: step.why,
            speedup: step.speedup,
            gain: step.gain,
        });
        let Change { name, heading, host_changes, promises, patch, .. } = change;
        Part {
            name,
            heading,
            steps: steps.collect(),
            host_changes,
            promises,
            diff: patch.as_ref().map(|patch| patch.text.as_str()),
        }
    }
    let page = Page {
        kernel: &original.launch.kernel,
        device: known_name(&original.device),
        answer: &report.answer,
        parts: report.changes().map(part).collect(),
        not_tried: &report.not_tried,
        notes: &report.notes,
        variants: report.variant_rows(),
    };
    let mut files = vec![
        ("index.html".into(), page.html()?.into()),
        ("tune.json".into(), serde_json::to_vec_pretty(&report.json())?),
    ];
    for Change { name, patch, files: own, .. } in report.changes() {
        files.extend(patch.iter().map(|patch| (format!("{name}.patch"), patch.bytes.clone())));
        files.extend(own.iter().map(|(file, bytes)| (format!("{name}/{file}"), bytes.clone())));
    }
    tuning::replace(out, &files)
}

/// A diff applies only if it has the file's own bytes, carriage returns included.
fn print_diff(patch: &Patch) -> Result<()> {
    match patch.is_harmless {
        true if !io::stdout().is_terminal() => {
            return console::print_bytes(&[b"\n", &patch.bytes[..]].concat());
        }
        true => {}
        false => stderr::warn(
            "the diff leaves out control characters that the file has, so take the patch from --out",
        ),
    }
    console::print(&format!("\n{}", patch.text.strip_suffix('\n').unwrap_or(&patch.text)))
}

fn rewrite(typed: &str) -> Result<&'static Rewrite, String> {
    names::find("rewrite", &typed.replace("ise", "ize"), REWRITES.map(|rewrite| (rewrite.name, rewrite)))
}

fn tolerance(typed: &str) -> Result<f64, String> {
    let (number, scale) = typed.trim().strip_suffix('%').map_or((typed, 1.0), |number| (number, 0.01));
    let share = number.trim().parse::<f64>().map(|number| number * scale).ok();
    share
        .filter(|share| (0.0..1.0).contains(share))
        .ok_or("give a share from 0 to below 1, such as 1e-4".into())
}

/// Turns a `-D` option into the text that follows `#define`.
pub(super) fn definition(typed: &str) -> Result<String, String> {
    let (name, value) = typed.trim().split_once('=').unwrap_or((typed.trim(), "1"));
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.split('(').next().is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
    if !is_name || typed.contains(['\n', '\r']) || value.ends_with('\\') {
        return Err("give a macro on one line, such as -D RADIUS=3".into());
    }
    Ok(format!("{name} {value}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_names_every_rewrite() {
        assert!(REWRITES.iter().all(|rewrite| AFTER_HELP.contains(rewrite.name)));
    }

    #[test]
    fn definitions_become_one_line() {
        assert_eq!(definition("FAST").unwrap(), "FAST 1");
        assert_eq!(definition("T=unsigned int").unwrap(), "T unsigned int");
        assert_eq!(definition("SQ(x)=x*x").unwrap(), "SQ(x) x*x");
        assert!(["=3", "A B", "A=1\n2"].iter().all(|typed| definition(typed).is_err()));
    }

    #[test]
    fn a_tolerance_is_a_share() {
        assert_eq!(["0", "1e-3", "50%"].map(tolerance), [Ok(0.0), Ok(0.001), Ok(0.5)]);
        assert!(["-1", "nan", "2"].iter().all(|typed| tolerance(typed).is_err()));
    }
}
