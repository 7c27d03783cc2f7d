//! `clmembench capture`. Standard output is the program's, so all of ours but JSON goes to standard error.

use super::console::{self, Outcome};
use super::profile::{self, LikeArg};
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
use model::tuning::Tuning;
use protocol::plan::TunedKernel;
use report::present;
use report::present::capture::page;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use tune::Budget;
use tune::launch::file::LaunchFile;
use tune::launch::{Original, TuneRequest};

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
    let reported = recording
        .and_then(|recording| recording.finish(&ending))
        .and_then(|captured| report(args, captured, like, !ending.ended.was_terminated));
    reported.unwrap_or_else(|error| console::say_error(&error));
    program::warn_of_late_flags(
        "capture",
        &[("--tune", args.tune), ("--profile", args.profile)],
        &args.command,
    );
    platform::exit_like(ending.ended.status)
}

fn report(args: &Args, mut captured: Captured, like: Option<Gpu>, goes_on: bool) -> Result<()> {
    stderr::say(&format!("\n{}", present::capture::text(&captured)));
    let chosen = if goes_on { capture::worth_a_look(&captured) } else { Vec::new() };
    for &at in chosen.iter().filter(|_| args.profile) {
        captured.kernels[at].profiled = profile(&captured.kernels[at], &args.search, like.clone());
    }
    let apply = if args.tune && !chosen.is_empty() { tune_all(args, &mut captured, &chosen) } else { None };
    if captured.has_account() {
        write_page(&args.out, &captured, apply.as_deref())
            .unwrap_or_else(|error| stderr::warn(&format!("{error:#}")));
    }
    if captured.is_tuned() {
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

/// Gives the command that runs the program with the tuned kernels, if there are any.
fn tune_all(args: &Args, captured: &mut Captured, chosen: &[usize]) -> Option<String> {
    let budget = Budget::starting_now(args.search.budget);
    tuning::stop_on_interrupt(budget.clone());
    let mut plan = Vec::new();
    for &at in chosen.iter().take_while(|_| !budget.is_interrupted()) {
        captured.kernels[at].tuned = tune(&captured.kernels[at], &args.search, &budget, &mut plan);
    }
    let has_any = !plan.is_empty();
    plan_file::write(&args.out, plan).inspect_err(console::say_error).ok()?;
    // A folder such as `-x` would pass for a flag.
    let out = if args.out.to_string_lossy().starts_with('-') {
        Path::new(".").join(&args.out)
    } else {
        args.out.clone()
    };
    let word = |word: &OsStr| shell_word(&word.to_string_lossy());
    let command = args.command.iter().map(|own| word(own)).join(" ");
    has_any.then(|| format!("clmembench apply {} -- {command}", word(out.as_os_str())))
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

/// Adds the kernel to `plan` if `apply` can use a winner.
fn tune(
    kernel: &CapturedKernel,
    args: &SearchArgs,
    budget: &Budget,
    plan: &mut Vec<TunedKernel>,
) -> Option<Tuned> {
    let mut last = None;
    for file in kernel.files().take(MOST_ATTEMPTS) {
        stderr::say(&format!("\nTuning {}", file.display()));
        let result = tune_launch(file, args, budget.restarted()).inspect_err(console::say_error);
        let planned = result
            .as_ref()
            .ok()
            .and_then(|(original, tuning)| capture::tuned_kernel(kernel, original, tuning));
        plan.extend(planned.iter().flatten().map(|(kernel, _)| kernel.clone()));
        let applied = planned.map(|planned| planned.map(|(_, saving_ns)| saving_ns));
        let result = result.map(|(_, tuning)| tuning).map_err(|error| format!("{error:#}"));
        let tuned = last.insert(Tuned { file: file.clone(), result, applied });
        if tuned.searched().is_some() || budget.is_interrupted() {
            break;
        }
    }
    last
}

fn tune_launch(file: &Path, args: &SearchArgs, budget: Budget) -> Result<(Original, Tuning)> {
    let request = TuneRequest::new(LaunchFile::read(file)?)?;
    let destination = Destination::prepare(file.parent().unwrap_or(file), &request, Some(file))?;
    let settings = tune::Settings { keeps_layouts: true, ..args.settings(budget) };
    let (original, tuning) = tuning::search(request, args, settings, || {})?;
    stderr::say(&present::tuning::brief(&tuning));
    destination.save(&original, &tuning).map(|()| (original, tuning))
}
