//! `clmembench run`.

use super::args::{DeviceArgs, MemoryArg, OutArg};
use super::verify::experiment_names;
use crate::cli::console::{self, Outcome};
use anyhow::{Result, anyhow, bail};
use base::platform::shell_word;
use base::stats::FEWEST_ROUNDS;
use base::{Usage, platform, stderr};
use device::driver::{self, Found, Worker};
use model::results::{self, Run, Writer};
use report::present::{self, Detail, contribution};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use suite::diagnose::explain::Explainer;
use suite::measure::recording::{Recording, RunRequest};
use suite::{catalog, plan};

/// The results file that Ctrl-C would leave unfinished.
static UNFINISHED: Mutex<Option<PathBuf>> = Mutex::new(None);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Names from `list` [default: all]
    #[arg(value_name = "EXPERIMENT")]
    pub experiments: Vec<String>,
    #[command(flatten)]
    pub device: DeviceArgs,
    /// Fewer cases and fewer rounds
    #[arg(long)]
    pub quick: bool,
    /// Print every finding, after the card
    #[arg(long)]
    pub details: bool,
    /// Replace the values of an axis from `list`, in every experiment that has it
    #[arg(long, value_name = "AXIS=V,V")]
    pub set: Vec<String>,
    #[command(flatten)]
    pub out: OutArg,
    /// Time every case exactly this often [default: 7 times, and more while a verdict is open]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(FEWEST_ROUNDS as i64..=500), allow_negative_numbers = true)]
    pub rounds: Option<u32>,
    #[command(flatten)]
    pub memory: MemoryArg,
    /// Finish an interrupted run, with the settings in its results file
    #[arg(long, value_name = "FILE")]
    pub resume: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let experiments = catalog::choose(&args.experiments).map_err(Usage)?;
    let request = RunRequest {
        axes: plan::settings::axes(&args.set, &experiments)?,
        experiments,
        quick: args.quick,
        rounds: args.rounds,
        filter: None,
        max_memory: args.memory.max_memory,
        timeout: args.device.deadline.timeout,
    };
    explain_interrupts();
    if let Some(file) = &args.resume {
        return resume(file, args, &request);
    }
    for (axis, values) in &request.axes {
        stderr::say(&format!("Using {axis} = {}", values.join(", ")));
    }
    console::for_each_device(&args.device.all()?, |found| {
        let report_folder = args.out.folder().join(found.device.slug());
        warn_if_taken(&report_folder);
        let mut recording = Recording::new(found, &request, Box::<Explainer>::default())?;
        recording.store_in(&args.out.folder())?;
        complete(recording, None, &report_folder, args.details)
    })
}

fn resume(file: &Path, args: &Args, request: &RunRequest) -> Result<Outcome> {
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
        (
            "--rounds",
            args.rounds.is_some_and(|rounds| rounds != settings.rounds || settings.most_rounds.is_some()),
        ),
        ("--max-memory", args.memory.max_memory.is_some_and(|most| most < settings.max_memory_bytes)),
    ];
    if let Some((what, _)) = conflicts.iter().find(|(_, conflicts)| *conflicts) {
        bail!(Usage(format!(
            "a resumed run keeps the settings in its file. Leave out {what}, or start a new run"
        )));
    }
    let beside = || file.parent().unwrap_or(Path::new("")).into();
    let report_folder = args.out.out.as_ref().map_or_else(beside, |out| out.join(header.device.slug()));
    warn_if_taken(&report_folder);
    if run.log.complete {
        stderr::say("That run is complete already.");
        return conclude(file, &report_folder, args.details);
    }
    let devices = driver::discover(request.timeout)?;
    let selector = args.device.device.as_deref();
    let allowed = driver::select(&devices, selector.or(Some("all")))?;
    let is_alike = |found: &&Found| {
        (&found.device.platform, found.device.label()) == (&header.device.platform, header.device.label())
    };
    let found = allowed.iter().find(is_alike).unwrap_or(&allowed[0]);
    complete(
        Recording::resume(found, writer, &run, request.timeout, Box::<Explainer>::default())?,
        Some(&run),
        &report_folder,
        args.details,
    )
}

/// A file of the user's that is in the report's way does not stop a run, since the results have a name of their own.
pub fn warn_if_taken(report_folder: &Path) {
    if let Err(error) = present::check_folder(report_folder) {
        stderr::say(&format!("The results will be saved, but no report yet: {error:#}."));
    }
}

/// Measures what is left.
fn complete(
    mut recording: Recording,
    earlier: Option<&Run>,
    report_folder: &Path,
    details: bool,
) -> Result<Outcome> {
    let file = recording.file().expect("a run is stored from its start");
    set_unfinished(Some(file.clone()));
    let filtered = recording.header.settings.filter.is_some();
    wind_up(
        &file,
        report_folder,
        details,
        recording.measure_all(earlier).and_then(move |()| recording.finish(filtered)),
    )
}

/// Reports on what there is, even if measuring had to stop. The worker ends meanwhile.
pub fn wind_up(
    file: &Path,
    report_folder: &Path,
    details: bool,
    measured: Result<Option<Worker>>,
) -> Result<Outcome> {
    set_unfinished(None);
    let outcome = conclude(file, report_folder, details);
    measured.map_err(|error| anyhow!("{error:#}. {}", resume_hint(file)))?;
    outcome
}

/// Reads a run back, prints its answers, and writes its report.
fn conclude(file: &Path, report_folder: &Path, details: bool) -> Result<Outcome> {
    let runs: Vec<Run> = results::read(file)?.into_iter().collect();
    for run in &runs {
        let is_chosen = run.log.filtered || run.header.experiments.len() < catalog::EXPERIMENTS.len();
        let detail = if is_chosen { Detail::OffTheCard } else { Detail::None };
        console::print(&present::summary(run, if details { Detail::EveryFinding } else { detail }))?;
    }
    console::print(&format!("Results: {}", file.display()))?;
    let word = |path: &Path| shell_word(&path.components().collect::<PathBuf>().to_string_lossy());
    let page = present::write(&runs, report_folder, false).map_err(|error| {
        let command = format!("clmembench report {} --out {}", word(file), word(report_folder));
        anyhow!("{error:#}. The results are saved; make their report with: {command}")
    })?;
    console::print(&format!("Report:  {}", page.display()))?;
    console::print(&format!("To open the report:      {} {}", platform::OPEN_COMMAND, word(&page)))?;
    let has_other_runs =
        |folder: &&Path| results::find_files(&[folder.into()]).is_ok_and(|all| all.len() > 1);
    if let Some(folder) = file.parent().filter(has_other_runs) {
        console::print(&format!("To add the earlier runs: clmembench report {}", word(folder)))?;
    }
    if runs.iter().any(|run| contribution::gaps(run, &experiment_names()).is_empty()) {
        console::print(&format!("To contribute this run:  clmembench verify {}", word(file)))?;
    }
    Ok(Outcome::failed_if(runs.iter().any(|run| run.log.has_failure())))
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
    let _ = platform::on_interrupt(|| {
        if let Some(file) = UNFINISHED.lock().ok().as_deref().and_then(Option::as_ref) {
            stderr::say(&format!("\nInterrupted. {}", resume_hint(file)));
        }
        std::process::exit(130);
    });
}
