//! The command line: one file for each command.

mod advise;
mod apply;
mod args;
pub mod bench;
mod capture;
mod check;
mod compare;
mod console;
mod devices;
mod examine;
mod explain;
mod gpu;
mod launch_args;
mod list;
mod profile;
mod program;
mod report;
mod run;
mod tune;
mod tuning;
mod verify;

use crate::capture::WORKS_HERE;
use anyhow::Result;
use base::stderr;
use clap::{CommandFactory, Parser, Subcommand};
use console::Outcome;
use std::process::ExitCode;

/// Measures which way of reading memory is fastest on your OpenCL device.
#[derive(Debug, Parser)]
#[command(name = "clmembench", version, max_term_width = 100)]
#[command(
    after_help = "Start with `clmembench run --quick`.\n\nExit codes: 0 done, 1 something failed, 2 bad usage."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// List the OpenCL devices
    Devices(devices::Args),
    /// List the experiments, their axes, and the paths
    List(list::Args),
    /// Measure a device, answer the questions, and write a report
    #[command(
        after_help = "Examples:\n  clmembench run --quick\n  clmembench run width --device gpu --set width=1,4 --set size=64MiB"
    )]
    Run(run::Args),
    /// Write one report from any number of results files
    Report(report::Args),
    /// Show the cases and the answers that changed between two runs
    Compare(compare::Args),
    /// Check that a results file is fit to publish: complete, consistent, on a full device, and with nothing private in it
    Verify(verify::Args),
    /// Measure where a table of some size and type should live
    #[command(
        after_help = "Example:\n  clmembench advise --size 40KiB --element float4 --pattern random --launches 100"
    )]
    Advise(advise::Args),
    /// Show what bounds your own kernel: its launch, a line's use of memory, or its arithmetic
    Profile(Box<profile::Args>),
    /// Make your own kernel faster, and print the change
    Tune(Box<tune::Args>),
    /// Run your program, show where its time goes, and record its kernels for `profile` and `tune`
    Capture(capture::Args),
    /// Run your program unchanged, with the kernels that `capture --tune` found in place of its own
    Apply(apply::Args),
    /// Show the load instructions that each path, or your own kernel, compiles to
    Explain(explain::Args),
    /// Test whether the driver keeps to the OpenCL specification
    Check(check::Args),
    /// Print a completion script for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

const FIRST_STEPS: &str = "\
To measure your GPU and get the answers:  clmembench run --quick
To speed up the kernels of your program:  clmembench capture --tune -- YOUR_PROGRAM
To see every command:                     clmembench --help";
const FIRST_STEPS_WITHOUT_CAPTURE: &str = "\
To measure your GPU and get the answers:  clmembench run --quick
To speed up a kernel of your own:         clmembench tune --help
To see every command:                     clmembench --help";

/// Runs the `clmembench` command with this process's arguments.
pub fn main() -> ExitCode {
    console::serve_if_worker();
    if std::env::args_os().len() < 2 {
        stderr::say(if WORKS_HERE { FIRST_STEPS } else { FIRST_STEPS_WITHOUT_CAPTURE });
        return ExitCode::from(2);
    }
    console::exit_code(run())
}

fn run() -> Result<Outcome> {
    match Cli::parse().command {
        Command::Devices(args) => devices::run(&args),
        Command::List(args) => list::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Advise(args) => advise::run(&args),
        Command::Profile(args) => profile::run(&args),
        Command::Tune(args) => tune::run(&args),
        Command::Capture(args) => capture::run(&args),
        Command::Apply(args) => apply::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "clmembench", &mut script);
            console::print(&String::from_utf8_lossy(&script)).map(|()| Outcome::Done)
        }
    }
}
