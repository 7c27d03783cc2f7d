//! The measuring core as a benchmark harness sees it. `benches/memory.rs` hands it to criterion.

use crate::cli::args::BenchArgs;
use crate::cli::console::{self, Outcome};
use crate::cli::run::{explain_interrupts, set_unfinished, warn_if_taken, wind_up};
use anyhow::{Error, Result};
use base::{Usage, stderr};
use clap::Parser;
use device::driver::Found;
use model::case::{Operation, Pattern};
use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;
use suite::catalog;
use suite::diagnose::explain::Explainer;
use suite::measure::recording::{Recording, RunRequest};
use suite::plan::Batch;

const BYTES_IN_ITERATION: u64 = 1_000_000_000;
const LOADS_IN_ITERATION: u64 = 1_000_000;

/// What one iteration stands for. Launches are calibrated anew in each run, so their time is scaled
/// to a fixed amount of work, which a saved baseline can be held against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    Bytes(u64),
    /// Dependent loads, for a case that measures latency; or the work-groups of an empty kernel.
    Loads(u64),
}

/// One case, offered to the harness. Nothing is built or allocated until it is timed.
pub struct Benchmark<'a> {
    recording: &'a mut Recording,
    case: usize,
    id: &'a str,
    /// Where to store the run, if anywhere.
    out: Option<&'a Path>,
    timed: bool,
}

/// Unwinds out of the harness, which has no way to hear that a case has no time.
struct NoTime(Option<Error>);

impl Benchmark<'_> {
    /// The device, the experiment and the case, which together are unique.
    pub fn names(&self) -> [String; 3] {
        let (experiment, case) = self.id.split_once('/').unwrap_or((self.id, ""));
        [self.recording.header.device.slug(), experiment.into(), case.into()]
    }

    pub fn work(&self) -> Work {
        let case = self.recording.plan.cases[self.case];
        match (case.operation, case.pattern) {
            (Operation::Empty, _) | (_, Pattern::Chase) => Work::Loads(LOADS_IN_ITERATION),
            _ => Work::Bytes(BYTES_IN_ITERATION),
        }
    }

    /// The device time of `iterations` checked launches. If the case fails this does not return,
    /// but unwinds to [`run`], which goes on with the next case.
    pub fn time(&mut self, iterations: u64) -> Duration {
        self.timed = true;
        match self.try_time(iterations) {
            Ok(Some(time)) => time,
            Ok(None) => panic::resume_unwind(Box::new(NoTime(None))),
            Err(error) => panic::resume_unwind(Box::new(NoTime(Some(error)))),
        }
    }

    fn try_time(&mut self, iterations: u64) -> Result<Option<Duration>> {
        self.out.map_or(Ok(()), |out| self.recording.store_in(out))?;
        set_unfinished(self.recording.file());
        let mut total_ns = 0.0;
        for _ in 0..iterations {
            let Some((launch, ns)) = self.recording.sample(self.case)? else { return Ok(None) };
            let (wanted, done) = match self.work() {
                Work::Bytes(bytes) => (bytes, launch.bytes.0),
                Work::Loads(loads) => (loads, launch.accesses),
            };
            total_ns += ns as f64 * wanted as f64 / done as f64;
        }
        Ok(Some(Duration::from_secs_f64(total_ns / 1e9)))
    }
}

/// Offers every case to the harness that `set_up` makes, and then does with the ones that it timed
/// what `clmembench run` does. Call it first thing in `main`: the same executable is the worker.
pub fn run<Harness: FnMut(&mut Benchmark)>(set_up: impl FnOnce() -> Harness) -> ExitCode {
    console::serve_if_worker();
    let mut harness = set_up();
    console::exit_code(run_on_devices(&mut harness))
}

fn run_on_devices(harness: &mut dyn FnMut(&mut Benchmark)) -> Result<Outcome> {
    let args = BenchArgs::try_parse_from(["cargo bench"]).map_err(|error| {
        Usage(format!(
            "a CLMEMBENCH variable is wrong: {}",
            error.to_string().lines().next().unwrap_or("").trim_start_matches("error: ")
        ))
    })?;
    let has_flag = |flag: &str| std::env::args_os().any(|argument| argument == flag);
    // `cargo test` starts a bench without `--bench`.
    let is_test = !has_flag("--bench") || has_flag("--test");
    let quick = is_test || has_flag("--quick");
    let request = RunRequest {
        experiments: catalog::EXPERIMENTS.to_vec(),
        quick,
        rounds: None,
        filter: filter(
            std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into()).collect(),
        ),
        axes: Default::default(),
        max_memory: args.memory.max_memory,
        timeout: args.device.deadline.timeout,
    };
    explain_interrupts();
    console::for_each_device(&args.device.all()?, |found: &Found| {
        let mut recording = Recording::new(found, &request, Box::<Explainer>::default())?;
        if is_test {
            return smoke_test(&mut recording, harness);
        }
        let report_folder = args.out.folder().join(found.device.slug());
        if !has_flag("--list") {
            warn_if_taken(&report_folder);
            recording.build_ahead();
        }
        let filtered = offer_all(&mut recording, harness, &args.out.folder());
        let Some(file) = recording.file() else {
            if filtered.is_ok() && !has_flag("--list") {
                stderr::say("No case matches. `cargo bench -- --list` shows them all.");
            }
            return filtered.map(|_| Outcome::Done);
        };
        wind_up(&file, &report_folder, false, filtered.and_then(|filtered| recording.finish(filtered)))
    })
}

/// The filter among criterion's arguments, as a regular expression. It is stored for `run --resume`.
fn filter(arguments: Vec<String>) -> Option<String> {
    const SWITCHES: &str = "--bench --quick --exact --verbose -v --quiet --noplot -n --discard-baseline --list --test \
        --ignored --include-ignored --nocapture --show-output";
    let takes_value = |flag: &str| {
        flag.starts_with('-') && !flag.contains('=') && !SWITCHES.split(' ').any(|switch| switch == flag)
    };
    let is_filter =
        |&at: &usize| !arguments[at].starts_with('-') && (at == 0 || !takes_value(&arguments[at - 1]));
    let typed = &arguments[(0..arguments.len()).find(is_filter)?];
    Some(if arguments.contains(&"--exact".into()) {
        format!("^{}$", regex_lite::escape(typed))
    } else {
        typed.clone()
    })
}

/// What became of a case that was offered.
#[derive(PartialEq)]
enum Offer {
    Declined,
    /// It was timed, or is unsupported.
    Taken,
    /// The driver failed while it was tried.
    Failed,
}

fn offer(
    recording: &mut Recording,
    harness: &mut dyn FnMut(&mut Benchmark),
    case: usize,
    out: Option<&Path>,
) -> Result<Offer> {
    let id = recording.plan.id(case).to_owned();
    // Earlier ones are not this case's.
    recording.take_troubles();
    let mut benchmark = Benchmark { recording, case, id: &id, out, timed: false };
    let no_time = panic::catch_unwind(AssertUnwindSafe(|| harness(&mut benchmark)))
        .err()
        .map(|cause| cause.downcast::<NoTime>().unwrap_or_else(|other| panic::resume_unwind(other)));
    if !benchmark.timed {
        return Ok(Offer::Declined);
    }
    let troubles = recording.take_troubles();
    troubles.iter().for_each(|trouble| stderr::say(&format!("\n{id}: {}", trouble.text)));
    match no_time.and_then(|no_time| no_time.0) {
        Some(error) => Err(error),
        None if troubles.iter().any(|trouble| trouble.is_failure) => Ok(Offer::Failed),
        None => Ok(Offer::Taken),
    }
}

/// Says whether the harness's filter left cases out.
fn offer_all(recording: &mut Recording, harness: &mut dyn FnMut(&mut Benchmark), out: &Path) -> Result<bool> {
    let batches = recording.plan.batches.clone();
    let mut filtered = BTreeSet::new();
    for batch in &batches {
        recording.start_batch(batch);
        let mut chosen = Vec::new();
        for case in recording.runnable(batch) {
            if offer(recording, harness, case, Some(out))? == Offer::Declined {
                filtered.insert(&batch.experiment);
            } else {
                chosen.push(case);
            }
        }
        // The harness times one case after another, which is no evidence for a comparison.
        if !chosen.is_empty() {
            recording.measure(batch, &chosen)?;
        }
    }
    let has_runnable = |name: &String| {
        batches.iter().any(|batch| batch.experiment == *name && !recording.runnable(batch).is_empty())
    };
    let is_whole = |batch: &&Batch| {
        !filtered.contains(&batch.experiment) && (filtered.is_empty() || has_runnable(&batch.experiment))
    };
    for batch in batches.iter().filter(is_whole).collect::<Vec<_>>() {
        let runnable = recording.runnable(batch);
        recording.start_batch(batch);
        recording
            .measure(batch, &batch.all_cases().filter(|case| !runnable.contains(case)).collect::<Vec<_>>())?;
    }
    Ok(!filtered.is_empty())
}

/// Offers the first case of each experiment, and stores nothing.
fn smoke_test(recording: &mut Recording, harness: &mut dyn FnMut(&mut Benchmark)) -> Result<Outcome> {
    let mut batches = recording.plan.batches.clone();
    batches.dedup_by(|a, b| a.experiment == b.experiment);
    let mut failed = false;
    for batch in &batches {
        recording.start_batch(batch);
        if let Some(&case) = recording.runnable(batch).first() {
            failed |= offer(recording, harness, case, None)? == Offer::Failed;
        }
    }
    Ok(Outcome::failed_if(failed))
}
