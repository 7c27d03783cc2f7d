//! `clmembench apply`. Standard output is the program's, so all of ours but JSON goes to standard error.

use super::console::{self, Outcome};
use super::program;
use crate::capture::Applying;
use anyhow::Result;
use base::{platform, stderr};
use model::applied::AppliedKernel;
use report::present;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
A launch is replaced only where its source, options, device and sizes suit what was tuned, and once the tuned \
kernel has been checked on the program's own data. Any other runs as the program asked. The exit code is the \
program's, or 1 if a check shows that launches were replaced by a wrong kernel.

Example:
  clmembench capture --tune -- python3 my_app.py
  clmembench apply capture -- python3 my_app.py")]
pub struct Args {
    /// The folder of a `capture --tune`
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// The program, and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
    /// Check the tuned kernels at every launch, and so replace none. This is slow
    #[arg(long)]
    pub check: bool,
    /// Also use tuned kernels that add floats in another order, and so round differently
    #[arg(long)]
    pub reorder_sums: bool,
    /// Print JSON. The program's own output then goes to standard error
    #[arg(long)]
    pub json: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    program::require_linux("apply", "Put the patches in the capture's folder into the program instead")?;
    platform::survive_file_size_limit();
    let applying = Applying::prepare(&args.folder, args.check, args.reorder_sums)?;
    let mut command = program::command(&args.command, args.json);
    applying.attach(&mut command);
    let (ending, applying) = program::run(command, applying);
    let applied = applying.finish(&ending);
    let may_be_wrong =
        applied.iter().flat_map(|applied| &applied.kernels).any(AppliedKernel::may_have_misled);
    let reported = applied.and_then(|applied| {
        stderr::say(&format!("\n{}", present::applied::text(&applied)));
        if args.json { console::print_json(&present::applied::json(&applied)) } else { Ok(()) }
    });
    reported.unwrap_or_else(|error| console::say_error(&error));
    program::warn_of_late_flags(
        "apply",
        &[("--check", args.check), ("--reorder-sums", args.reorder_sums)],
        &args.command,
    );
    if may_be_wrong && ending.ended.status.success() {
        return Ok(Outcome::SomethingFailed);
    }
    platform::exit_like(ending.ended.status)
}
