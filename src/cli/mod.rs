//! The command line: one file for each command.

pub mod args;
mod compare;
mod devices;
mod list;
mod report;
pub mod run;

use crate::console::{self, Outcome};
use anyhow::Result;
use args::{Cli, Command};
use clap::{CommandFactory, Parser};

pub fn run() -> Result<Outcome> {
    match Cli::parse().command {
        Command::Devices(args) => devices::run(&args),
        Command::List(args) => list::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Advise(args) => crate::advise::run(&args),
        Command::Tune(args) => crate::tune::run(&args),
        Command::Explain(args) => crate::explain::run(&args),
        Command::Check(args) => crate::check::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "clmembench", &mut script);
            console::print(&String::from_utf8_lossy(&script)).map(|()| Outcome::Done)
        }
    }
}
