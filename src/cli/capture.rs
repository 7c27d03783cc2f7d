//! `clmembench capture`. Standard output is the program's, so all of ours but JSON goes to standard error.

use super::console::{self, Outcome};
use super::examine::{self, Wanted};
use super::gpu::LikeArg;
use super::program;
use super::tuning::{self, SearchArgs};
use crate::capture::{Recording, Request, plan_file};
use anyhow::{Context, Result, bail};
use base::folder::{self, Author, OutFolder};
use base::platform::shell_word;
use base::units::Bytes;
use base::{Usage, platform, stderr};
use itertools::Itertools;
use model::captured::Captured;
use model::gpu::Gpu;
use report::present::capture::Commands;
use report::present::{self, PAGE_NAME};
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tune::Budget;

/// Unless the user says otherwise, all the kernels together get at least this long, or so many times one kernel's budget.
const USUAL_TOTAL: Duration = Duration::from_secs(600);
const KERNELS_IN_TOTAL: u32 = 10;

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
    /// Then profile the kernels that take 90% of the device time
    #[arg(long)]
    pub profile: bool,
    #[command(flatten)]
    pub like: LikeArg,
    /// Then tune those kernels, in the order of what they could save
    #[arg(long)]
    pub tune: bool,
    /// Start on no more kernels after this long [default: 600, or 10 times --budget]
    #[arg(long, value_name = "SECONDS", value_parser = super::args::seconds, allow_negative_numbers = true)]
    pub total_budget: Option<Duration>,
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
        program: named_words(&args.command).iter().map(|word| file_name(word)).join(" "),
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
    let budget = Budget::starting_now(
        args.total_budget.unwrap_or(USUAL_TOTAL.max(args.search.budget.saturating_mul(KERNELS_IN_TOTAL))),
    );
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
    let wanted = Wanted { profile: args.profile, tune: args.tune, like, search: &args.search };
    let is_planned = goes_on && examine::kernels(&mut captured, &wanted, &args.out, budget);
    // The other arguments may hold a password, so they go in no file.
    let named = named_words(&args.command);
    let rest = (args.command.len() > named.len()).then(|| "ARGUMENTS".into());
    let [in_pages, typed] = [
        Vec::from_iter(named.iter().map(|it| word(it)).chain(rest)),
        args.command.iter().map(|it| word(it)).collect(),
    ]
    .map(|program| Commands {
        folder: folder_word(&args.out),
        program: program.join(" "),
        can_apply: is_planned,
    });
    let page = captured.has_account().then(|| write_pages(&args.out, &captured, &in_pages));
    let page = page.and_then(|page| page.inspect_err(|error| stderr::warn(&format!("{error:#}"))).ok());
    stderr::say(&format!("\n{}", present::capture::text(&captured, &typed, page.as_deref())));
    if args.json { console::print_json(&present::capture::json(&captured, &in_pages)) } else { Ok(()) }
}

/// Gives the path of the first page.
fn write_pages(out: &Path, captured: &Captured, commands: &Commands) -> Result<PathBuf> {
    for kernel in &captured.kernels {
        examine::write_page(captured, kernel, commands)
            .unwrap_or_else(|error| stderr::warn(&format!("{error:#}")));
    }
    let files = vec![(PAGE_NAME.into(), present::capture::page(captured, commands)?.into())];
    OutFolder::new(out, Author::Overview).replace(folder::from_bytes(files))?;
    Ok(out.join(PAGE_NAME))
}

/// The program, and the script that it runs if it is given one first.
fn named_words(command: &[OsString]) -> &[OsString] {
    const SCRIPTS: [&str; 7] = ["py", "sh", "jl", "js", "rb", "pl", "R"];
    let is_script = |path: &Path| {
        path.is_file() && path.extension().is_some_and(|end| SCRIPTS.iter().any(|it| end == *it))
    };
    &command[..1 + usize::from(command.get(1).is_some_and(|first| is_script(Path::new(first))))]
}

fn file_name(word: &OsStr) -> String {
    Path::new(word).file_name().unwrap_or(word).to_string_lossy().into()
}

fn word(word: &OsStr) -> String {
    shell_word(&word.to_string_lossy())
}

/// A folder such as `-x` would pass for a flag.
fn folder_word(out: &Path) -> String {
    let out = if out.to_string_lossy().starts_with('-') { Path::new(".").join(out) } else { out.into() };
    word(out.as_os_str())
}
