//! What every command prints, and how it ends. Results go to stdout, all else to stderr.

use crate::text::printable;
use anyhow::{Context, Result};
use serde::Serialize;
use std::fmt;
use std::io::{self, Write};
use std::process::ExitCode;

/// The columns that prose is wrapped to.
const LINE_COLUMNS: usize = 100;

/// An error in what the user asked for. It ends the program with exit code 2.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// How a command that ran to its end went.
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

/// Works on each device in turn. One that fails does not keep the others from their turn.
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
    match writeln!(io::stdout().lock(), "{}", printable(text)) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&serde_json::to_string_pretty(value)?)
}

/// Tells the user of progress or trouble.
pub fn say(text: &str) {
    // If stderr is closed there is nowhere left to complain.
    let _ = writeln!(io::stderr().lock(), "{}", printable(text));
}

pub fn say_error(error: &anyhow::Error) {
    say(&format!("error: {error:#}"));
}

pub fn warn(text: &str) {
    say(&format!("warning: {text}"));
}

/// Wraps prose. The first line starts with `lead`, and the others are indented as far.
pub fn wrap(lead: &str, text: &str) -> String {
    let indent = " ".repeat(lead.chars().count());
    let options = textwrap::Options::new(LINE_COLUMNS)
        .initial_indent(lead)
        .subsequent_indent(&indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(text, options)
}

/// Lines up rows of cells in columns.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell: &String| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
