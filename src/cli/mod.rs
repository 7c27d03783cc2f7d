//! The command line: one file for each command.

pub mod args;
mod devices;

use crate::console::Outcome;
use anyhow::Result;
use args::{Cli, Command};
use clap::Parser;

pub fn run() -> Result<Outcome> {
    match Cli::parse().command {
        Command::Devices(args) => devices::run(&args),
    }
}
