//! A captured kernel in a few words: what it takes, why, and what was gained.

use super::{kernel_names, launches, percent, refusals};
use crate::present::profile::{answer, words};
use base::text::{self, one_line};
use base::units::{duration, ratio};
use itertools::Itertools;
use model::captured::{Captured, CapturedKernel, LeftOut};
use model::profile::{Place, Profile};
use model::tuning::{Ending, Tuning, Variant};

pub fn lead(captured: &Captured) -> String {
    format!(
        "Kernels ran for {} in {} of {} on {}.",
        duration(captured.total_ns()),
        launches(captured.launches()),
        text::count(captured.kernels.len(), "kernel"),
        text::list(&captured.kernels.iter().map(|kernel| one_line(&kernel.device)).unique().collect_vec()),
    )
}

pub fn share(captured: &Captured, kernel: &CapturedKernel) -> String {
    let share = percent(kernel.total_ns(), captured.total_ns()).replace('<', "under ");
    format!("{} takes {share} of the time of the program's kernels.", one_line(&kernel.name))
}

/// The causes may have been counted for another GPU than the device that ran the kernels.
pub fn cause_heading(captured: &Captured) -> String {
    let profiles = captured.kernels.iter().filter_map(CapturedKernel::profile);
    let other_gpu = |profile: &Profile| (!profile.is_for_this_device()).then(|| one_line(&profile.gpu.name));
    let shared = profiles.map(other_gpu).all_equal_value().ok().flatten();
    shared.map_or("cause".into(), |gpu| format!("cause on {gpu}"))
}

/// The name of its costliest cause, with the line if that has one.
pub fn cause(kernel: &CapturedKernel) -> Option<(String, Option<Place>)> {
    let profile = kernel.profile()?;
    let Some(&first) = profile.causes().first() else { return Some(("none counted".into(), None)) };
    let line = first.place().map(|place| format!(", {}", words::line_at(profile, place))).unwrap_or_default();
    Some((answer::name(first) + &line, first.place()))
}

pub fn best_winner(kernel: &CapturedKernel) -> Option<&Variant> {
    let winners = kernel.tuning().into_iter().flat_map(Tuning::winners).map(|(winner, _)| winner);
    winners.max_by(|a, b| a.overall_speedup().unwrap_or(1.0).total_cmp(&b.overall_speedup().unwrap_or(1.0)))
}

pub fn ran_out_of_time(kernel: &CapturedKernel) -> bool {
    kernel.tuning().is_some_and(|tuning| tuning.findings.ending == Ending::OutOfTime)
}

/// Several builds of one kernel are told apart by their folders.
pub fn name(captured: &Captured, kernel: &CapturedKernel) -> String {
    let has_namesake = captured.kernels.iter().filter(|other| other.name == kernel.name).count() > 1;
    let folder = kernel.main_file().and_then(|file| file.parent()?.file_name()?.to_str());
    one_line(folder.filter(|_| has_namesake).unwrap_or(&kernel.name))
}

pub fn outcome(kernel: &CapturedKernel) -> String {
    match (best_winner(kernel), kernel.tuning()) {
        (Some(winner), _) => {
            let how = match winner.patch {
                None => "with no patch",
                Some(_) if winner.is_drop_in() => "by a patch",
                Some(_) => "by a patch and host changes",
            };
            format!("{}x faster {how}", ratio(winner.overall_speedup().unwrap_or(1.0)))
        }
        (None, Some(tuning)) if let Some((_, speedup)) = tuning.findings.unchecked.first() => {
            let doubt = if tuning.findings.obstacle.is_some() { "unchecked" } else { "with other output" };
            format!("{}x faster, but {doubt}", ratio(speedup.median))
        }
        (None, Some(_)) if ran_out_of_time(kernel) => "no gain within --budget".into(),
        (None, Some(_)) => "no gain found".into(),
        _ if kernel.tuned.is_some() => "cannot be tuned".into(),
        _ if kernel.main_file().is_none() => "not recorded".into(),
        _ => "not tuned".into(),
    }
}

pub fn why_not_tuned(kernel: &CapturedKernel) -> String {
    let failure = kernel.tuned.as_ref().and_then(|tuned| tuned.result.as_ref().err());
    let refusal = kernel
        .launches
        .iter()
        .find_map(|each| each.file.as_ref().err())
        .filter(|_| kernel.main_file().is_none());
    match (failure, refusal, kernel.left_out) {
        (Some(error), ..) => format!("It could not be tuned: {error}."),
        (_, Some(why), _) => format!("It was not recorded: {}.", refusals::not_recorded(why)),
        (.., Some(LeftOut::LittleTime)) => "It was not tuned, since it takes little of the time.".into(),
        (.., Some(LeftOut::OutOfTime)) => "It was not tuned, since --total-budget ran out.".into(),
        (.., Some(LeftOut::Interrupted)) => "It was not tuned, since the command was interrupted.".into(),
        (.., None) => "It was not tuned, since the capture had no --tune.".into(),
    }
}

/// What went wrong for a kernel, in words that follow its name.
fn failures(kernel: &CapturedKernel) -> Vec<String> {
    let of_profile = kernel.profiled.as_ref().and_then(|profiled| profiled.result.as_ref().err());
    let of_tuning = kernel.tuned.as_ref().and_then(|tuned| tuned.result.as_ref().err());
    let unusable = kernel.tuned.as_ref().and_then(|tuned| tuned.applied.as_ref()?.as_ref().err());
    let failed = match of_profile == of_tuning {
        true => vec![("profiled or tuned", of_profile)],
        false => vec![("profiled", of_profile), ("tuned", of_tuning)],
    };
    let failed = failed.into_iter().filter_map(|(done, why)| Some(format!("could not be {done}: {}.", why?)));
    let unusable =
        unusable.map(|why| format!("got a winner that `apply` cannot use: {}.", refusals::unusable(why)));
    failed.chain(unusable).map(|text| one_line(&text)).collect()
}

/// What a reader has to know of kernels, beyond the table. Those that failed alike share a sentence.
pub fn warnings(captured: &Captured) -> Vec<String> {
    let sentence = |failure: String| {
        let alike = captured.kernels.iter().filter(|kernel| failures(kernel).contains(&failure));
        format!("{} {failure}", kernel_names(alike.map(|kernel| name(captured, kernel)).collect()))
    };
    let late = captured.kernels.iter().filter(|kernel| kernel.left_out == Some(LeftOut::OutOfTime)).count();
    let late = (late > 0)
        .then(|| format!("The time ran out before {}. Raise --total-budget.", text::count(late, "kernel")));
    captured.kernels.iter().flat_map(failures).unique().map(sentence).chain(late).collect()
}
