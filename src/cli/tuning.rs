//! What `tune` and `capture --tune` share: the flags of a search, the search itself, and its folder.

use super::gpu;
use super::launch_args::RunningArgs;
use anyhow::{Context, Result};
use base::folder::{self, Author, OutFolder, files_under};
use base::{names, platform, stderr};
use device::engine::Connection;
use model::captured::EXACT_FOLDER;
use model::tuning::{Rewrite, Tuning};
use report::present::PAGE_NAME;
use report::present::kernel_page::KernelPage;
use report::present::tuning::{ENTRIES, files};
use std::fs;
use std::path::Path;
use std::time::Duration;
use suite::diagnose::check::loop_limit;
use tune::launch::file::LaunchFile;
use tune::launch::{self, Original, TuneRequest};
use tune::{self, Budget, Selection, Settings};

/// A shell gives this code to a process that Ctrl-C has ended.
pub const INTERRUPTED: i32 = 130;

#[derive(Debug, clap::Args)]
pub struct SearchArgs {
    /// A rewrite to leave out
    #[arg(long, value_name = "REWRITE", value_delimiter = ',', value_parser = rewrite)]
    pub skip: Vec<&'static Rewrite>,
    /// Stop after about this long, with the best so far
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = super::args::seconds, allow_negative_numbers = true)]
    pub budget: Duration,
    #[command(flatten)]
    pub running: RunningArgs,
}

impl SearchArgs {
    pub fn settings(&self, budget: Budget) -> Settings {
        Settings {
            selection: Selection { skipped: self.skip.clone(), ..Selection::default() },
            tolerance: self.running.tolerance,
            is_cold: self.running.cold,
            watchdog: self.running.watchdog(),
            budget,
            shows_all: true,
            keeps_layouts: false,
            gpu: None,
            known_problems: None,
            loop_limit: None,
            is_quiet: false,
        }
    }
}

/// `on_start` is called once the kernel has been built.
pub fn search(
    request: TuneRequest,
    args: &SearchArgs,
    mut settings: Settings,
    on_start: impl FnOnce(),
) -> Result<(Original, Tuning)> {
    let found = args.running.device_for(&request, "`tune`")?;
    let timeout = args.running.device.deadline.timeout;
    let mut connection = Connection::open(&found, timeout)?;
    let original = Original::new(request, &mut connection)?;
    if settings.gpu.is_none() && settings.selection.has_cures() {
        settings.gpu = Some(gpu::of_device(&found, timeout)?);
    }
    settings.loop_limit = loop_limit(&mut connection);
    on_start();
    let tuning = tune::search(&original, connection, &settings)?;
    Ok((original, tuning))
}

pub fn plan(request: TuneRequest, args: &SearchArgs, settings: &Settings) -> Result<Tuning> {
    let mut connection =
        Connection::new(&args.running.device_for(&request, "`tune`")?, args.running.device.deadline.timeout);
    tune::plan(&Original::for_dry_run(request, &mut connection)?, settings)
}

pub fn stop_on_interrupt(budget: Budget) {
    // Without the handler, Ctrl-C still ends the search.
    let _ = platform::on_interrupt(move || {
        if budget.interrupt() {
            std::process::exit(INTERRUPTED);
        }
        stderr::say("\nInterrupted: confirming the best so far. Press Ctrl-C again to quit without it.");
    });
}

/// A folder for the result of a search.
pub struct Destination {
    folder: OutFolder,
    /// Whether the launch file in it is the one that is tuned, and so stays as it is.
    has_launch: bool,
}

impl Destination {
    /// Fails, before the search, if the result could not be written.
    pub fn prepare(out: &Path, request: &TuneRequest, launch_file: Option<&Path>) -> Result<Self> {
        fs::create_dir_all(out)
            .with_context(|| format!("cannot make {}; choose another --out", out.display()))?;
        let located = |path: &Path| fs::canonicalize(path).ok();
        let has_launch = launch_file.is_some_and(|file| located(file) == located(&LaunchFile::locate(out)));
        let mut inputs = request.files();
        let mut entries = ENTRIES.to_vec();
        inputs.extend(launch_file.map(Into::into));
        if has_launch {
            inputs.extend(launch::BUNDLE_ENTRIES.iter().flat_map(|entry| files_under(&out.join(entry))));
        } else {
            entries.extend(launch::BUNDLE_ENTRIES);
        }
        let folder = OutFolder::new(out, Author::Tune).with_inputs(inputs);
        folder.check(&entries).map(|()| Self { folder, has_launch })
    }

    /// A captured launch's folder, whose own files are the capture's.
    pub fn beside_launch(folder: &Path) -> Self {
        Self { folder: OutFolder::new(folder, Author::Tune), has_launch: true }
    }

    /// The launch is saved too, if the folder lacks it.
    pub fn save(&self, page: &KernelPage, original: Option<&Original>) -> Result<()> {
        let of_exact = page.exact.map(files).transpose()?.into_iter().flatten();
        let mut files = page.tuning.map(files).transpose()?.unwrap_or_default();
        files.extend(of_exact.map(|(name, bytes)| (format!("{EXACT_FOLDER}/{name}"), bytes)));
        files.push((PAGE_NAME.into(), page.html()?.into()));
        files.extend(original.filter(|_| !self.has_launch).into_iter().flat_map(Original::bundle));
        self.folder.replace(folder::from_bytes(files))
    }
}

fn rewrite(typed: &str) -> Result<&'static Rewrite, String> {
    names::find(
        "rewrite",
        &typed.replace("ise", "ize"),
        tune::rewrites().map(|rewrite| (rewrite.name, rewrite)),
    )
}
