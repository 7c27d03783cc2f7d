//! Profiles and tunes a capture's kernels, as far as its budget goes, and writes their files.

use super::tuning::{self, Destination, SearchArgs};
use super::{console, profile};
use crate::capture::{self, plan_file};
use anyhow::Result;
use base::stderr;
use base::text::one_line;
use model::captured::{Captured, CapturedKernel, LeftOut, PROFILE_FOLDER, Profiled, Tuned};
use model::gpu::Gpu;
use model::profile::{Cause, Profile};
use model::tuning::Ending;
use protocol::plan::TunedKernel;
use report::present::capture::Commands;
use report::present::kernel_page::{InCapture, KernelPage};
use std::path::Path;
use tune::Budget;
use tune::launch::TuneRequest;
use tune::launch::file::LaunchFile;

/// How many of a kernel's launches are tried before it counts as one that cannot be tuned.
const MOST_ATTEMPTS: usize = 2;
/// Where kernels are tuned too, their profiles take at most this share of the budget.
const PROFILES_SHARE: f64 = 0.5;

pub struct Wanted<'a> {
    pub profile: bool,
    pub tune: bool,
    pub like: Option<Gpu>,
    pub search: &'a SearchArgs,
}

/// Says whether the plan in `out` has gained a tuned kernel.
pub fn kernels(captured: &mut Captured, wanted: &Wanted, out: &Path, budget: &Budget) -> bool {
    if !wanted.profile && !wanted.tune {
        return false;
    }
    let mut chosen = capture::worth_a_look(captured);
    for (at, kernel) in captured.kernels.iter_mut().enumerate() {
        kernel.left_out = (!chosen.contains(&at)).then_some(LeftOut::LittleTime);
    }
    let profiles_end = if wanted.tune { PROFILES_SHARE } else { 1.0 };
    for (done, &at) in chosen.iter().enumerate().filter(|_| wanted.profile) {
        let kernel = &mut captured.kernels[at];
        if done > 0 && budget.spent() > profiles_end {
            kernel.left_out = (!wanted.tune).then_some(LeftOut::OutOfTime);
        } else {
            say("Profiling", kernel, done, chosen.len());
            kernel.profiled = profile(kernel, wanted);
        }
    }
    if !wanted.tune || chosen.is_empty() {
        return false;
    }
    let saving_ns = |&at: &usize| captured.kernels[at].possible_saving_ns();
    chosen.sort_by(|a, b| saving_ns(b).total_cmp(&saving_ns(a)));
    tune_all(captured, &chosen, wanted, out, budget)
}

fn say(doing: &str, kernel: &CapturedKernel, done: usize, all: usize) {
    stderr::say(&format!("{doing} {} ({} of {all})", one_line(&kernel.name), done + 1));
}

fn request(file: &Path) -> Result<TuneRequest> {
    Ok(TuneRequest::new(LaunchFile::read(file)?)?)
}

fn profile(kernel: &CapturedKernel, wanted: &Wanted) -> Option<Profiled> {
    let file = kernel.files().next()?;
    let taken =
        request(file).and_then(|request| profile::take(request, &wanted.search.running, wanted.like.clone()));
    Some(Profiled { file: file.clone(), result: taken.map_err(|error| format!("{error:#}")) })
}

fn tune_all(captured: &mut Captured, chosen: &[usize], wanted: &Wanted, out: &Path, budget: &Budget) -> bool {
    tuning::stop_on_interrupt(budget.clone());
    let launches = captured.launches();
    let mut outcomes = Vec::new();
    for (done, &at) in chosen.iter().enumerate() {
        let kernel = &mut captured.kernels[at];
        if budget.is_interrupted() || (done > 0 && budget.spent() > 1.0) {
            kernel.left_out =
                Some(if budget.is_interrupted() { LeftOut::Interrupted } else { LeftOut::OutOfTime });
            continue;
        }
        say("Tuning", kernel, done, chosen.len());
        let Some((tuned, planned)) = tune(kernel, wanted.search, budget, launches) else { continue };
        outcomes.extend(tuned.result.as_ref().ok().map(|tuning| plan_file::Outcome {
            name: kernel.name.clone(),
            digest: kernel.digest.clone(),
            tuned: planned,
            ending: if budget.is_interrupted() { Ending::Interrupted } else { tuning.findings.ending },
        }));
        if let (Some(Profiled { file, result: Ok(profile) }), Ok(tuning)) =
            (&mut kernel.profiled, &tuned.result)
            && *file == tuned.file
        {
            profile.correct_by(tuning);
        }
        kernel.tuned = Some(tuned);
    }
    let has_any = outcomes.iter().any(|outcome| outcome.tuned.is_some());
    plan_file::update(out, outcomes).inspect_err(console::say_error).is_ok() && has_any
}

/// Also gives the kernel's part of the plan, if `apply` can use a winner.
fn tune(
    kernel: &CapturedKernel,
    args: &SearchArgs,
    budget: &Budget,
    launches: u64,
) -> Option<(Tuned, Option<TunedKernel>)> {
    let mut first = None;
    for file in kernel.files().take(MOST_ATTEMPTS) {
        let failed = |error| Tuned {
            file: file.clone(),
            result: Err(format!("{error:#}")),
            exact: None,
            applied: None,
        };
        let attempt =
            tune_launch(kernel, file, args, budget, launches).unwrap_or_else(|error| (failed(error), None));
        if attempt.0.searched().is_some() {
            return Some(attempt);
        }
        first.get_or_insert(attempt);
        if budget.is_interrupted() {
            break;
        }
    }
    first
}

fn tune_launch(
    kernel: &CapturedKernel,
    file: &Path,
    args: &SearchArgs,
    budget: &Budget,
    launches: u64,
) -> Result<(Tuned, Option<TunedKernel>)> {
    let destination = destination(file)?;
    let profiled = kernel.profiled.as_ref().filter(|profiled| profiled.file == file);
    let profile = profiled.and_then(|profiled| profiled.result.as_ref().ok());
    let known_problems =
        profile.map(|profile| Vec::from_iter(profile.causes().into_iter().filter_map(Cause::problem)));
    let search = |is_exact| {
        let mut settings =
            tune::Settings { keeps_layouts: true, is_quiet: true, ..args.settings(budget.part(args.budget)) };
        settings.selection.is_exact = is_exact;
        settings.known_problems = known_problems.clone();
        tuning::search(request(file)?, args, settings, || {})
    };
    let (original, tuning) = search(false)?;
    let reorders = tuning.winners().any(|(winner, _)| winner.reorders_sums());
    let exact =
        (reorders && !budget.is_interrupted()).then(|| search(true).inspect_err(console::say_error).ok());
    let exact = exact.flatten().map(|(_, tuning)| tuning);
    destination.save(
        &KernelPage { tuning: Some(&tuning), exact: exact.as_ref(), ..KernelPage::empty(folder_of(file)) },
        None,
    )?;
    let planned = capture::tuned_kernel(kernel, &original, &tuning, exact.as_ref(), launches);
    let in_plan = planned.iter().flatten().next().map(|(kernel, _)| kernel.clone());
    let applied = planned.map(|planned| planned.map(|(_, saving)| saving));
    Ok((Tuned { file: file.into(), result: Ok(tuning), exact, applied }, in_plan))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn destination(file: &Path) -> Result<Destination> {
    Destination::prepare(folder_of(file), &request(file)?, Some(file))
}

/// Writes a recorded kernel's page beside its launch file, with all that is known of it by now.
pub fn write_page(captured: &Captured, kernel: &CapturedKernel, commands: &Commands) -> Result<()> {
    let Some(file) = kernel.main_file() else { return Ok(()) };
    if let Some(Profiled { file, result: Ok(profile) }) = &kernel.profiled {
        save_profile(file, profile)?;
    }
    let tuned = kernel.tuned.as_ref();
    let page = KernelPage {
        folder: folder_of(file),
        profile: kernel.profile(),
        tuning: tuned.and_then(|tuned| tuned.result.as_ref().ok()),
        exact: tuned.and_then(|tuned| tuned.exact.as_ref()),
        in_capture: Some(InCapture { captured, kernel, commands }),
    };
    Destination::beside_launch(folder_of(file)).save(&page, None)
}

fn save_profile(file: &Path, taken: &Profile) -> Result<()> {
    profile::save(
        &profile::prepare(&file.with_file_name(PROFILE_FOLDER), &request(file)?, Some(file))?,
        taken,
        None,
    )
}
