//! `clmembench tune`.

use super::args::DeviceArgs;
use super::console::{self, Outcome};
use crate::base::units::has_thousands_commas;
use crate::base::{Usage, stderr};
use crate::diagnose::check::loop_limit;
use crate::engine::Connection;
use crate::tune::{Compiler, Extent, KernelFile, Launch, Search, TuneReport, TuneRequest};
use anyhow::{Result, bail};
use std::io::{self, IsTerminal};
use std::path::PathBuf;

const AFTER_HELP: &str = "\
SPEC is one of:
  random:SIZE         finite values of the argument's type: any integer, or floats from 0 to 1
  random:SIZE:LO..HI  values from LO to just below HI, such as indices
  zero:SIZE           zeros
  @FILE               the bytes of a file
  out:SIZE            a buffer that the kernel fills
  local:SIZE          __local memory
  1024, 0.5, 1,2,3,4  a scalar or a vector
SIZE counts bytes: 4096, 4KiB, 1.5M. Leave out --arg to see the arguments that a kernel takes.

Example:
  clmembench tune blur.cl --global 1024,1024 --arg src=random:4MiB --arg weights=@weights.bin \\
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
    /// An argument to try variants of [default: every buffer that the kernel does not write]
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
    let file = KernelFile::read(&args.file)?;
    let request = TuneRequest {
        kernel: args.kernel.as_deref(),
        global: work_items("--global", &args.global, &file.text)?,
        local: args.local.as_deref().map(|typed| work_items("--local", typed, &file.text)).transpose()?,
        arguments: &args.arguments,
        vary: &args.vary,
        tolerance: args.tolerance,
    };
    let compiler = Compiler::new(
        &args.file,
        &file,
        &args.definitions,
        &args.include_folders,
        args.build_options.as_deref().unwrap_or(""),
    )?;
    let found = args.device.one()?;
    found.device.require((1, 2), "`tune`").map_err(anyhow::Error::msg)?;
    let mut connection = Connection::open(&found, args.device.deadline.timeout)?;
    let launch = Launch::new(request, file, compiler, &mut connection)?;
    let loop_limit = loop_limit(&mut connection);
    let search = Search::run(&launch, connection, loop_limit)?;
    let report = TuneReport::of(&search);
    if args.json {
        console::print_json(&report)?;
    } else {
        console::print(&report.text())?;
        report.diff().map_or(Ok(()), |diff| print_diff(&launch.file, diff))?;
    }
    Ok(Outcome::failed_if(report.something_failed()))
}

/// A diff applies only if it has the file's own bytes, carriage returns included.
fn print_diff(file: &KernelFile, diff: &str) -> Result<()> {
    match file.harmless_bytes(diff) {
        Some(bytes) if !io::stdout().is_terminal() => {
            return console::print_bytes(&[b"\n", &bytes[..]].concat());
        }
        Some(_) => {}
        None => stderr::warn("the diff leaves out control characters that the file has, so apply it by hand"),
    }
    console::print(&format!("\n{}", diff.strip_suffix('\n').unwrap_or(diff)))
}

/// Parses `--global` or `--local`. `16,384` counts as two dimensions only if the kernel may use a second.
fn work_items(flag: &str, typed: &str, source: &str) -> Result<Extent> {
    let other_dimension =
        regex_lite::Regex::new(r"get_\w+_(id|size|groups)\s*\(\s*[^0\s]|get_\w+_linear_id")?;
    let joined = typed.trim().replace(',', "");
    let is_round = joined.parse::<u64>().is_ok_and(|count| count % 1024 == 0);
    let may_be_dimensions = !typed.contains(",0")
        && (other_dimension.is_match(source) || (source.contains("#include") && !is_round));
    if has_thousands_commas(typed) && !may_be_dimensions {
        bail!(Usage(format!(
            "{flag} {typed} is ambiguous, because commas separate dimensions. Write {joined} for one dimension, or \
             put x between several, as in 16x384"
        )));
    }
    Ok(extent(typed).map_err(|why| Usage(format!("{flag} {typed:?}: {why}")))?)
}

fn extent(typed: &str) -> Result<Extent, String> {
    let count = |text: &str| {
        let text = text.trim().replace('_', "");
        let (digits, power) = [("k", 10), ("m", 20), ("g", 30)]
            .into_iter()
            .find_map(|(suffix, power)| Some((text.strip_suffix(suffix)?, power)))
            .unwrap_or((&text, 0));
        // `000` is a part of 1,000,000 and not a dimension.
        digits.parse::<u64>().ok().filter(|_| !digits.starts_with('0'))?.checked_mul(1 << power)
    };
    let counts: Option<Vec<u64>> = typed.to_lowercase().split([',', 'x', '×']).map(count).collect();
    match counts.map(Extent) {
        Some(extent) if extent.work_items() > 1 << 48 => {
            Err("that is more work-items than any device runs".into())
        }
        Some(extent) if extent.0.len() <= 3 => Ok(extent),
        _ => Err("give one to three counts above zero, such as 65536 or 1024,768".into()),
    }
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
    fn extents_are_read_as_people_write_them() {
        for typed in ["1024,768", "1024x768", "1K, 768", "1_024 X 768"] {
            assert_eq!(extent(typed), Ok(Extent(vec![1024, 768])), "{typed}");
        }
        for typed in ["", "0", "-4", "1,2,3,4", "1,048,576", "1.5", "4g,4g"] {
            assert!(extent(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_comma_separates_dimensions_only_for_a_kernel_that_has_them() {
        assert!(
            work_items("--global", "16,384", "get_global_id( 0 )")
                .unwrap_err()
                .to_string()
                .contains("Write 16384")
        );
        assert_eq!(work_items("--global", "16,384", "get_global_id(1)").unwrap(), Extent(vec![16, 384]));
        assert_eq!(work_items("--global", "16x384", "get_global_id(0)").unwrap(), Extent(vec![16, 384]));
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
