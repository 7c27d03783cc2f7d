//! `clmembench profile`.

use super::console::{self, Outcome};
use super::gpu::{self, LikeArg};
use super::launch_args::{LaunchArgs, RunningArgs, SPEC_HELP};
use anyhow::{Context, Result};
use base::folder::{self, Author, OutFolder};
use base::stderr;
use device::engine::Connection;
use model::gpu::Gpu;
use model::profile::Profile;
use report::present::PAGE_NAME;
use report::present::kernel_page::KernelPage;
use report::present::profile::{json, text};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use suite::diagnose::check::loop_limit;
use tune::launch::{Original, TuneRequest};
use tune::profile::{self, Settings};

const JSON_NAME: &str = "profile.json";
const LINE_PERIOD: Duration = Duration::from_secs(15);

const EXAMPLES: &str = "\
Examples:
  clmembench profile capture/transpose/launch.json --out profile
  clmembench profile sum.cl --global 64k --local 128 --arg rows=random:256MiB \\
      --arg sums=out:256KiB --like amd-gcn";

#[derive(Debug, clap::Args)]
#[command(after_help = format!("{SPEC_HELP}\n\n{EXAMPLES}"))]
pub struct Args {
    #[command(flatten)]
    pub launch: LaunchArgs,
    #[command(flatten)]
    pub like: LikeArg,
    /// Write a page with the source, each line shaded by its cost, to this folder
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub running: RunningArgs,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let like = args.like.gpu()?;
    let described = args.launch.describe()?;
    let request = args.launch.in_context(TuneRequest::new(described).map_err(Into::into))?;
    let launch_file = args.launch.launch_file();
    let folder = args.out.as_deref().map(|out| prepare(out, &request, launch_file.as_deref())).transpose()?;
    let start = Instant::now();
    let ticker = stderr::every(LINE_PERIOD, move || {
        let seconds = start.elapsed().as_secs();
        stderr::say(&format!("{seconds:3} s  still tracing and timing; a smaller launch would be quicker"));
    });
    let profile = args.launch.in_context(take(request, &args.running, like))?;
    drop(ticker);
    // The answer is printed even if its files cannot be written.
    let saved = folder.map(|folder| save(&folder, &profile, args.out.as_deref())).transpose();
    if args.json {
        console::print_json(&json(&profile))?;
    } else {
        let page = args.out.as_ref().filter(|_| saved.is_ok()).map(|out| out.join(PAGE_NAME));
        console::print(&text(&profile, page.as_deref()))?;
    }
    saved.map(|_| Outcome::Done)
}

pub fn take(request: TuneRequest, running: &RunningArgs, like: Option<Gpu>) -> Result<Profile> {
    profile::refuse_too_large(&request)?;
    let found = running.device_for(&request, "`profile`")?;
    let timeout = running.device.deadline.timeout;
    let mut connection = Connection::open(&found, timeout)?;
    let original = Original::new(request, &mut connection)?;
    let gpu = like.map_or_else(|| gpu::of_device(&found, timeout), Ok)?;
    let settings = Settings {
        spills: gpu::spills(&gpu, &original.launch.source, &original.launch.kernel, timeout),
        gpu,
        tolerance: running.tolerance,
        is_cold: running.cold,
        watchdog: running.watchdog(),
        loop_limit: loop_limit(&mut connection),
    };
    profile::profile(&original, connection, settings)
}

/// Fails, before anything runs, if the result could not be written.
pub fn prepare(out: &Path, request: &TuneRequest, launch_file: Option<&Path>) -> Result<OutFolder> {
    fs::create_dir_all(out)
        .with_context(|| format!("cannot make {}; choose another --out", out.display()))?;
    let inputs = request.files().into_iter().chain(launch_file.map(Into::into));
    let folder = OutFolder::new(out, Author::Profile).with_inputs(inputs);
    folder.check(&[PAGE_NAME, JSON_NAME]).map(|()| folder)
}

/// `page_folder` is given if the profile gets a page of its own.
pub fn save(folder: &OutFolder, profile: &Profile, page_folder: Option<&Path>) -> Result<()> {
    let mut files = vec![(JSON_NAME.into(), serde_json::to_vec_pretty(&json(profile))?)];
    if let Some(path) = page_folder {
        files.push((
            PAGE_NAME.into(),
            KernelPage { profile: Some(profile), ..KernelPage::empty(path) }.html()?.into(),
        ));
    }
    folder.replace(folder::from_bytes(files))
}
