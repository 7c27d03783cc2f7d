//! `clmembench capture`. Standard output is the program's, so all of ours but JSON goes to standard error.

use super::console::{self, Outcome};
use super::gpu::LikeArg;
use super::profile;
use super::program;
use super::tuning::{self, Destination, SearchArgs};
use crate::capture::{self, Recording, Request, plan_file};
use anyhow::{Context, Result, bail};
use base::folder::{self, Author, OutFolder};
use base::platform::shell_word;
use base::units::Bytes;
use base::{Usage, platform, stderr};
use itertools::Itertools;
use model::captured::{Captured, CapturedKernel, PROFILE_FOLDER, Profiled, Tuned};
use model::gpu::Gpu;
use model::profile::Profile;
use model::tuning::Ending;
use protocol::plan::TunedKernel;
use report::present;
use report::present::capture::page;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use tune::Budget;
use tune::launch::TuneRequest;
use tune::launch::file::LaunchFile;

/// How many of a kernel's launches are tried before it counts as one that cannot be tuned.
const MOST_ATTEMPTS: usize = 2;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
The exit code is the program's. The files hold the program's source and data.

Example:
  clmembench capture --tune -- python3 my_pipeline.py")]
pub struct Args {
    /// The program, and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
    /// The folder for the launches
    #[arg(long, value_name = "DIR", default_value = "capture")]
    pub out: PathBuf,
    /// Record, profile and tune only the kernels that are named
    #[arg(long = "kernel", value_name = "NAME", value_delimiter = ',')]
    pub kernels: Vec<String>,
    /// The most that the recorded data may take
    #[arg(long, value_name = "SIZE", default_value = "2GiB", allow_hyphen_values = true)]
    pub max_disk: Bytes,
    /// Print JSON. The program's own output then goes to standard error
    #[arg(long)]
    pub json: bool,
    /// Then profile the kernels that take the most time
    #[arg(long)]
    pub profile: bool,
    #[command(flatten)]
    pub like: LikeArg,
    /// Then tune the kernels that take the most time
    #[arg(long)]
    pub tune: bool,
    #[command(flatten, next_help_heading = "For each kernel, with --profile or --tune")]
    pub search: SearchArgs,
}

pub fn run(args: &Args) -> Result<Outcome> {
    program::require_linux(
        "capture",
        "Capture there and copy the folder here, or describe the launch to `clmembench tune`",
    )?;
    let like = args.like.gpu()?;
    if like.is_some() && !args.profile {
        bail!(Usage("--like is for profiles. Add --profile".into()));
    }
    let device = &args.search.running.device;
    if device.device.is_some() && (args.tune || args.profile) {
        device.one_preferring(None)?;
    }
    if args.tune {
        plan_file::check_folder(&args.out)?;
    }
    platform::survive_file_size_limit();
    let kernels =
        args.kernels.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect();
    let recording = match Recording::prepare(Request {
        out: args.out.clone(),
        kernels,
        max_disk: args.max_disk,
    }) {
        Err(error)
            if ![ErrorKind::StorageFull, ErrorKind::QuotaExceeded, ErrorKind::FileTooLarge]
                .contains(&error.kind()) =>
        {
            bail!(Usage(format!("cannot record in {}: {error}. Choose another --out", args.out.display())));
        }
        prepared => prepared
            .with_context(|| format!("nothing was captured, for lack of room in {}", args.out.display())),
    };
    let mut command = program::command(&args.command, args.json);
    recording.iter().for_each(|recording| recording.attach(&mut command));
    let (ending, recording) = program::run(command, recording);
    let budget = Budget::starting_now(args.search.budget);
    let reported = recording
        .and_then(|recording| recording.finish(&ending))
        .and_then(|captured| report(args, captured, like, &budget, !ending.ended.was_terminated));
    reported.unwrap_or_else(|error| console::say_error(&error));
    program::warn_of_late_flags(
        "capture",
        &[("--tune", args.tune), ("--profile", args.profile)],
        &args.command,
    );
    if budget.is_interrupted() {
        std::process::exit(tuning::INTERRUPTED);
    }
    platform::exit_like(ending.ended.status)
}

fn report(
    args: &Args,
    mut captured: Captured,
    like: Option<Gpu>,
    budget: &Budget,
    goes_on: bool,
) -> Result<()> {
    stderr::say(&format!("\n{}", present::capture::text(&captured)));
    let chosen = if goes_on { capture::worth_a_look(&captured) } else { Vec::new() };
    for &at in chosen.iter().filter(|_| args.profile) {
        captured.kernels[at].profiled = profile(&captured.kernels[at], &args.search, like.clone());
    }
    let is_planned = args.tune && !chosen.is_empty() && tune_all(args, &mut captured, &chosen, budget);
    if captured.has_account() {
        // The arguments may hold a password, so they go in no file.
        let program = args.command[..1]
            .iter()
            .map(|name| word(name))
            .chain((args.command.len() > 1).then(|| "ARGUMENTS".into()));
        write_page(&args.out, &captured, is_planned.then(|| apply_words(&args.out, program)).as_deref())
            .unwrap_or_else(|error| stderr::warn(&format!("{error:#}")));
    }
    if captured.is_tuned() {
        let apply = is_planned.then(|| apply_words(&args.out, args.command.iter().map(|own| word(own))));
        stderr::say(&format!("\n{}", present::capture::savings(&captured, apply.as_deref())));
    } else if let Some(step) = present::capture::next_step(&captured) {
        stderr::say(&format!("\n{step}"));
    }
    if args.json { console::print_json(&present::capture::json(&captured)) } else { Ok(()) }
}

fn write_page(out: &Path, captured: &Captured, apply: Option<&str>) -> Result<()> {
    let files = vec![(page::NAME.into(), page::html(captured, apply)?.into())];
    OutFolder::new(out, Author::Overview).replace(folder::from_bytes(files))?;
    stderr::say(&format!("\nThe page for all this: {}", out.join(page::NAME).display()));
    Ok(())
}

fn word(word: &OsStr) -> String {
    shell_word(&word.to_string_lossy())
}

/// What follows `apply` and its flags.
fn apply_words(out: &Path, mut command: impl Iterator<Item = String>) -> String {
    // A folder such as `-x` would pass for a flag.
    let out = if out.to_string_lossy().starts_with('-') { Path::new(".").join(out) } else { out.into() };
    format!("{} -- {}", word(out.as_os_str()), command.join(" "))
}

/// Says whether the plan has gained a tuned kernel.
fn tune_all(args: &Args, captured: &mut Captured, chosen: &[usize], budget: &Budget) -> bool {
    tuning::stop_on_interrupt(budget.clone());
    let mut outcomes = Vec::new();
    for &at in chosen.iter().take_while(|_| !budget.is_interrupted()) {
        let kernel = &mut captured.kernels[at];
        let Some((tuned, planned)) = tune(kernel, &args.search, budget) else { continue };
        outcomes.extend(tuned.result.as_ref().ok().map(|tuning| plan_file::Outcome {
            name: kernel.name.clone(),
            digest: kernel.digest.clone(),
            tuned: planned,
            ending: if budget.is_interrupted() { Ending::Interrupted } else { tuning.findings.ending },
        }));
        kernel.tuned = Some(tuned);
    }
    let has_any = outcomes.iter().any(|outcome| outcome.tuned.is_some());
    plan_file::update(&args.out, outcomes).inspect_err(console::say_error).is_ok() && has_any
}

fn profile(kernel: &CapturedKernel, args: &SearchArgs, like: Option<Gpu>) -> Option<Profiled> {
    let file = kernel.files().next()?;
    stderr::say(&format!("\nProfiling {}", file.display()));
    let result = profile_launch(file, args, like).inspect_err(console::say_error);
    Some(Profiled { file: file.clone(), result: result.map_err(|error| format!("{error:#}")) })
}

fn profile_launch(file: &Path, args: &SearchArgs, like: Option<Gpu>) -> Result<Profile> {
    let request = TuneRequest::new(LaunchFile::read(file)?)?;
    let out = file.with_file_name(PROFILE_FOLDER);
    let folder = profile::prepare(&out, &request, Some(file))?;
    let taken = profile::take(request, &args.running, like)?;
    profile::save(&folder, &taken)?;
    stderr::say(&present::profile::text(&taken, Some(&out.join(present::profile::ENTRIES[0]))));
    Ok(taken)
}

/// Also gives the kernel's part of the plan, if `apply` can use a winner.
fn tune(kernel: &CapturedKernel, args: &SearchArgs, budget: &Budget) -> Option<(Tuned, Option<TunedKernel>)> {
    let mut last = None;
    for file in kernel.files().take(MOST_ATTEMPTS) {
        stderr::say(&format!("\nTuning {}", file.display()));
        let (tuned, _) = last.insert(tune_launch(kernel, file, args, budget).unwrap_or_else(|error| {
            console::say_error(&error);
            (
                Tuned { file: file.clone(), result: Err(format!("{error:#}")), exact: None, applied: None },
                None,
            )
        }));
        if tuned.searched().is_some() || budget.is_interrupted() {
            break;
        }
    }
    last
}

fn tune_launch(
    kernel: &CapturedKernel,
    file: &Path,
    args: &SearchArgs,
    budget: &Budget,
) -> Result<(Tuned, Option<TunedKernel>)> {
    let request = || anyhow::Ok(TuneRequest::new(LaunchFile::read(file)?)?);
    let destination = Destination::prepare(file.parent().unwrap_or(file), &request()?, Some(file))?;
    let search = |is_exact| {
        let mut settings = tune::Settings { keeps_layouts: true, ..args.settings(budget.restarted()) };
        settings.selection.is_exact = is_exact;
        let (original, tuning) = tuning::search(request()?, args, settings, || {})?;
        stderr::say(&present::tuning::brief(&tuning));
        anyhow::Ok((original, tuning))
    };
    let (original, tuning) = search(false)?;
    let mut exact = None;
    if tuning.winners().any(|(winner, _)| winner.reorders_sums()) && !budget.is_interrupted() {
        stderr::say(
            "\nThat adds floats in another order. Tuning again, with only the steps that keep the order",
        );
        exact = search(true).inspect_err(console::say_error).ok().map(|(_, tuning)| tuning);
    }
    destination.save(&original, &tuning, exact.as_ref())?;
    let planned = capture::tuned_kernel(kernel, &original, &tuning, exact.as_ref());
    let in_plan = planned.iter().flatten().next().map(|(kernel, _)| kernel.clone());
    let applied = planned.map(|planned| planned.map(|(_, saving)| saving));
    Ok((Tuned { file: file.into(), result: Ok(tuning), exact, applied }, in_plan))
}
