//! `clmembench tune`.

use super::console::{self, Outcome};
use super::gpu::LikeArg;
use super::launch_args::{LaunchArgs, SPEC_HELP};
use super::tuning::{self, Destination, INTERRUPTED, SearchArgs};
use anyhow::Result;
use base::{stderr, text};
use itertools::Itertools;
use model::results::Status;
use model::tuning::{Obstacle, Patch, Tuning, Variant};
use report::present::kernel_page::KernelPage;
use report::present::{self, PAGE_NAME};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use tune::launch::TuneRequest;
use tune::launch::file::LaunchFile;
use tune::{Budget, has_only_paths};

const EXAMPLES: &str = "\
Examples:
  clmembench tune capture/blur/launch.json
  clmembench tune blur.cl --global 1024,1024 --arg src=random:4MiB --arg weights=@weights.npy \\
      --arg dst=out:4MiB --arg width=1024";

#[derive(Debug, clap::Args)]
#[command(after_help = format!("{SPEC_HELP}\n\n{}\n\n{EXAMPLES}", rewrites_help()))]
pub struct Args {
    #[command(flatten)]
    pub launch: LaunchArgs,
    /// Write the tuned kernels, their patches, a launch file and a page with a chart to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// List each step with its diff, and run nothing
    #[arg(long, conflicts_with = "out")]
    pub dry_run: bool,
    /// Also list the arguments and every variant
    #[arg(long)]
    pub details: bool,
    /// Only try other places for this table: an argument, or an array at program scope
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub vary: Vec<String>,
    #[command(flatten)]
    pub like: LikeArg,
    #[command(flatten)]
    pub search: SearchArgs,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

fn rewrites_help() -> String {
    let names = |lead: &str, is_drop_in| {
        let of_kind = tune::rewrites().filter(|rewrite| rewrite.is_drop_in == is_drop_in);
        text::wrap(lead, &of_kind.map(|rewrite| rewrite.name).sorted().join(", "))
    };
    let drop_in = names("  drop-in             ", true);
    format!("REWRITE is one of:\n{drop_in}\n{}", names("  with host changes   ", false))
}

pub fn run(args: &Args) -> Result<Outcome> {
    let budget = Budget::starting_now(args.search.budget);
    let described = args.launch.describe()?;
    let tuned = tune(args, described, args.launch.launch_file().as_deref(), &budget);
    if budget.is_interrupted() && tuned.is_ok() {
        std::process::exit(INTERRUPTED);
    }
    args.launch.in_context(tuned)
}

fn tune(args: &Args, described: LaunchFile, launch_file: Option<&Path>, budget: &Budget) -> Result<Outcome> {
    let request = TuneRequest::new(described)?;
    let mut settings = args.search.settings(budget.clone());
    settings.selection.tables = args.vary.clone();
    settings.gpu = args.like.gpu()?;
    settings.shows_all = args.json || args.out.is_some();
    if args.dry_run {
        let plan = tuning::plan(request, &args.search, &settings)?;
        if args.json {
            console::print_json(&present::tuning::json(&plan))?;
        } else {
            for (text, patch) in present::tuning::plan(&plan) {
                console::print(&text)?;
                patch.map(print_diff).transpose()?;
            }
        }
        return Ok(Outcome::Done);
    }
    let destination =
        args.out.as_deref().map(|out| Destination::prepare(out, &request, launch_file)).transpose()?;
    let on_start = || tuning::stop_on_interrupt(budget.clone());
    let (original, tuning) = tuning::search(request, &args.search, settings, on_start)?;
    // The answer is printed even if its files cannot be written.
    let saved = destination.zip(args.out.as_deref()).map(|(destination, out)| {
        let page = KernelPage {
            profile: tuning.findings.profile.as_ref(),
            tuning: Some(&tuning),
            ..KernelPage::empty(out)
        };
        destination.save(&page, Some(&original))
    });
    let saved = saved.transpose();
    if args.json {
        console::print_json(&present::tuning::json(&tuning))?;
    } else {
        let page = args.out.as_ref().filter(|_| saved.is_ok()).map(|out| out.join(PAGE_NAME));
        console::print(&present::tuning::text(&tuning, args.details, page.as_deref()))?;
        if let Some(patch) = tuning.drop_in().and_then(|winner| winner.patch.as_ref()) {
            console::print_bytes(b"\n")?;
            print_diff(patch)?;
        }
    }
    saved.map(|_| Outcome::failed_if(something_failed(&tuning)))
}

/// Whether the kernel is at fault, or the driver has failed on one that differs only in a path. Any other
/// rewrite may round floats differently or ask too much of the device, which is no failure.
fn something_failed(tuning: &Tuning) -> bool {
    let has_failed = |variant: &Variant| {
        variant.status.is_failure() && variant.status != Status::BuildFailed && has_only_paths(&variant.steps)
    };
    !matches!(tuning.findings.obstacle, None | Some(Obstacle::UnknownGroupSize(_) | Obstacle::WeakOutput(..)))
        || tuning.variants.iter().any(has_failed)
}

/// A diff applies only if it has the file's own bytes, carriage returns included.
fn print_diff(patch: &Patch) -> Result<()> {
    match patch.is_harmless {
        true if !io::stdout().is_terminal() => return console::print_bytes(&patch.bytes),
        true => {}
        false => stderr::warn(
            "the diff leaves out control characters that the file has, so take the patch from --out",
        ),
    }
    console::print(patch.text.strip_suffix('\n').unwrap_or(&patch.text))
}
