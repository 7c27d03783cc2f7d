//! `clmembench tune`: tries other ways of declaring and allocating what a user's kernel reads.

mod advice;
mod args;
mod bench;
mod candidate;
mod compare;
mod compiler;
mod element;
mod inputs;
mod job;
mod probe;
mod reference;
mod report;
mod scalar;
mod search;
mod source;
mod spec;
mod syntax;
mod timing;
mod variant;

pub use args::Args;

use crate::console::{self, Outcome};
use crate::driver::clock::Spinner;
use crate::driver::{self, Worker};
use anyhow::{Context, Result};
use bench::Bench;
use compiler::Compiler;
use job::Job;
use report::Report;
use search::Search;
use source::Source;

pub fn run(args: &Args) -> Result<Outcome> {
    let source = Source::read(&args.file)?;
    let compiler = Compiler::new(args, &source)?;
    let timeout = args.device.deadline.timeout;
    let found = driver::select_one(&driver::discover(timeout)?, args.device.device.as_deref())?;
    let device = &found.device;
    let mut worker =
        Worker::open(&found, timeout).with_context(|| format!("cannot open {}", device.label()))?;
    let job = Job::new(args, source, compiler, &mut worker, device)?;
    let clock = Spinner::new(&mut worker, device)
        .and_then(|spinner| spinner.check_clock(&mut worker))
        .context("cannot check the device's timer")?;

    let loop_limit = crate::check::loop_limit(&found, timeout);
    let search = Search::run(Bench::new(&job, &found, worker, timeout), clock, loop_limit)?;
    let report = Report::of(&search);
    if args.json {
        console::print_json(&report)?;
    } else {
        console::print(&report.text())?;
        if let Some(diff) = report.diff() {
            console::print("")?;
            job.source.print_diff(diff)?;
        }
    }
    Ok(Outcome::failed_if(report.something_failed()))
}
