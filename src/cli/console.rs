//! What every command prints, and how it ends. Results go to stdout, all else to stderr.

use anyhow::{Context, Result};
use base::text::printable;
use base::{Usage, stderr::say};
use serde::Serialize;
use std::io::{self, Write};
use std::process::ExitCode;

/// The result of a command that ran to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    SomethingFailed,
}

impl Outcome {
    pub fn failed_if(failed: bool) -> Self {
        if failed { Self::SomethingFailed } else { Self::Done }
    }
}

/// Prints the error, if any, and gives the exit code.
pub fn exit_code(result: Result<Outcome>) -> ExitCode {
    match result {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::SomethingFailed) => ExitCode::FAILURE,
        Err(error) => {
            say_error(&error);
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
    }
}

/// Works on each device in turn. If one fails, the others are still tried.
pub fn for_each_device<T>(devices: &[T], mut work: impl FnMut(&T) -> Result<Outcome>) -> Result<Outcome> {
    let mut failed = false;
    for device in devices {
        match work(device) {
            Ok(outcome) => failed |= outcome == Outcome::SomethingFailed,
            Err(error) if devices.len() == 1 || error.is::<Usage>() => return Err(error),
            Err(error) => {
                say_error(&error);
                failed = true;
            }
        }
    }
    Ok(Outcome::failed_if(failed))
}

/// Prints a result and a line end. A reader that has gone away is no error.
pub fn print(text: &str) -> Result<()> {
    print_bytes(format!("{}\n", printable(text)).as_bytes())
}

pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    match io::stdout().write_all(bytes) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&serde_json::to_string_pretty(value)?)
}

pub fn say_error(error: &anyhow::Error) {
    say(&format!("error: {error:#}"));
}

/// A worker is this same program, and answers on its standard output.
pub fn serve_if_worker() {
    if device::driver::is_worker() {
        device::driver::serve(io::stdout());
    }
}
