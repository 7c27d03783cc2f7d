//! `clmembench run`.

use super::args::RunArgs;
use crate::console::{self, Outcome, Usage};
use crate::driver::{self, Found};
use crate::measure::recording::{Recording, Request};
use crate::measure::rounds::rounds;
use crate::results::{self, Run, Writer};
use crate::{catalog, plan, report};
use anyhow::{Result, anyhow, bail};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// The results file that Ctrl-C would leave unfinished.
static UNFINISHED: Mutex<Option<PathBuf>> = Mutex::new(None);

pub fn run(args: &RunArgs) -> Result<Outcome> {
    let experiments = catalog::choose(&args.experiments).map_err(Usage)?;
    let request = Request {
        axes: plan::settings::axes(&args.set, &experiments)?,
        experiments,
        quick: args.quick,
        rounds: args.rounds.unwrap_or(rounds(args.quick)),
        max_memory: args.memory.max_memory,
        timeout: args.device.deadline.timeout,
    };
    explain_interrupts();
    if let Some(file) = &args.resume {
        return resume(file, args, &request);
    }
    for (axis, values) in &request.axes {
        console::say(&format!("Using {axis} = {}", values.join(", ")));
    }
    let devices = driver::select(&driver::discover(request.timeout)?, args.device.device.as_deref())?;
    console::for_each_device(&devices, |found| {
        let mut recording = Recording::new(found, &request)?;
        recording.store_in(&args.out.out)?;
        complete(recording, None)
    })
}

fn resume(file: &Path, args: &RunArgs, request: &Request) -> Result<Outcome> {
    if !file.is_file() {
        bail!(Usage(format!("{} is not a file. Give --resume the .jsonl file of a run", file.display())));
    }
    let (writer, run) = Writer::reopen(file)?;
    let (header, settings) = (&run.header, &run.header.settings);
    let same_experiments =
        request.experiments.iter().map(|each| each.name).eq(header.experiments.iter().map(|each| &each.name));
    let conflicts = [
        ("the experiments' names", !args.experiments.is_empty() && !same_experiments),
        ("--quick", args.quick && !settings.quick),
        ("--set", !args.set.is_empty() && request.axes != settings.axes),
        ("--rounds", args.rounds.is_some_and(|rounds| rounds != settings.rounds)),
        ("--max-memory", args.memory.max_memory.is_some_and(|most| most < settings.max_memory_bytes)),
    ];
    if let Some((what, _)) = conflicts.iter().find(|(_, conflicts)| *conflicts) {
        bail!(Usage(format!(
            "a resumed run keeps the settings in its file. Leave out {what}, or start a new run"
        )));
    }
    if run.samples.complete {
        console::say("That run is complete already.");
        return conclude(file);
    }
    let devices = driver::discover(request.timeout)?;
    let selector = args.device.device.as_deref();
    let allowed = driver::select(&devices, selector.or(Some("all")))?;
    let is_alike = |found: &&Found| {
        (&found.device.platform, found.device.label()) == (&header.device.platform, header.device.label())
    };
    let found = allowed.iter().find(is_alike).unwrap_or(&allowed[0]);
    complete(Recording::resume(found, writer, &run, request.timeout)?, Some(&run))
}

/// Measures what is left.
fn complete(mut recording: Recording, earlier: Option<&Run>) -> Result<Outcome> {
    let file = recording.file().expect("a run is stored from its start");
    set_unfinished(Some(file.clone()));
    wind_up(&file, recording.measure_all(earlier).and_then(|()| recording.finish(false)))
}

/// Reports on what there is, even if measuring had to stop.
pub fn wind_up(file: &Path, measured: Result<()>) -> Result<Outcome> {
    set_unfinished(None);
    let outcome = conclude(file);
    measured.map_err(|error| anyhow!("{error:#}. {}", resume_hint(file)))?;
    outcome
}

/// Reads a run back, prints its answers, and writes its report beside it.
fn conclude(file: &Path) -> Result<Outcome> {
    let runs: Vec<Run> = results::read(file)?.into_iter().collect();
    for run in &runs {
        console::print(&report::summary(run))?;
    }
    console::print(&format!("\nResults: {}", file.display()))?;
    let page = report::write(&runs, file.parent().unwrap_or(Path::new("")), false)?;
    console::print(&format!("Report:  {}", page.display()))?;
    Ok(Outcome::failed_if(runs.iter().any(|run| run.samples.has_failure())))
}

fn resume_hint(file: &Path) -> String {
    format!("What was measured is kept; finish it with: {}", results::resume_command(file))
}

pub fn set_unfinished(file: Option<PathBuf>) {
    if let Ok(mut unfinished) = UNFINISHED.lock() {
        *unfinished = file;
    }
}

/// The worker ends by itself when this process does.
pub fn explain_interrupts() {
    // Without the handler, Ctrl-C still ends the run and keeps the file.
    let _ = ctrlc::set_handler(|| {
        if let Some(file) = UNFINISHED.lock().ok().as_deref().and_then(Option::as_ref) {
            console::say(&format!("\nInterrupted. {}", resume_hint(file)));
        }
        std::process::exit(130);
    });
}
