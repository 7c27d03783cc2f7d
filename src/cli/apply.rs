//! `clmembench apply`. Standard output is the program's, so all of ours but JSON goes to standard error.

use super::console::{self, Outcome};
use super::program;
use crate::capture::Applying;
use anyhow::Result;
use base::{platform, stderr};
use report::present;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
A launch is replaced only where its source, options, device and sizes suit what was tuned. Any other runs as the
program asked. The exit code is the program's.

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
    /// Also run each original on copies of its buffers, and stop replacing a kernel whose output differs. This is slow
    #[arg(long)]
    pub check: bool,
    /// Print JSON. The program's own output then goes to standard error
    #[arg(long)]
    pub json: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    program::require_linux("apply", "Put the patches in the capture's folder into the program instead")?;
    platform::survive_file_size_limit();
    let applying = Applying::prepare(&args.folder, args.check)?;
    let mut command = program::command(&args.command, args.json);
    applying.attach(&mut command);
    let (ending, applying) = program::run(command, applying);
    let reported = applying.finish(&ending).and_then(|applied| {
        stderr::say(&format!("\n{}", present::applied::text(&applied)));
        if args.json { console::print_json(&present::applied::json(&applied)) } else { Ok(()) }
    });
    reported.unwrap_or_else(|error| console::say_error(&error));
    program::warn_of_late_flags("apply", &[("--check", args.check)], &args.command);
    platform::exit_like(ending.ended.status)
}
