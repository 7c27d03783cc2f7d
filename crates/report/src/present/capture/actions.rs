//! What to do about a captured program, with the action that saves most first.

use super::habits::diagnoses;
use super::{Commands, kernels, percent};
use base::platform::shell_word;
use base::text::one_line;
use base::units::duration;
use itertools::{Itertools, chain};
use model::account::Part;
use model::captured::{Captured, CapturedKernel, Saving};
use model::profile::{CLEAR_GAIN, LEAST_GAIN};
use std::cmp::Reverse;
use std::path::PathBuf;

/// Where nothing else saves this share of the run, the reader is also told what to do about its largest part.
const NOTABLE_SHARE: f64 = 0.05;

#[derive(Clone, Default)]
pub struct Action {
    pub text: String,
    pub command: Option<String>,
    /// It is 0 where nothing was timed that says.
    pub saving_ns: u64,
    /// If it is about one kernel, that has its page beside this launch file.
    pub launch_file: Option<PathBuf>,
}

pub fn actions(captured: &Captured, commands: &Commands) -> Vec<Action> {
    let habits = diagnoses(captured).into_iter().map(|habit| Action {
        text: habit.text,
        saving_ns: habit.ns,
        ..Action::default()
    });
    let by_hand = captured
        .kernels
        .iter()
        .filter_map(|kernel| by_patch(kernel).or_else(|| by_trust(kernel)).or_else(|| by_tuning(kernel)));
    let all = chain!(by_apply(captured, commands), habits, by_hand);
    let mut all = all.sorted_by_key(|action| Reverse(action.saving_ns)).collect_vec();
    let most_ns = all.first().map_or(0, |action| action.saving_ns);
    let is_examined =
        captured.kernels.iter().any(|kernel| kernel.tuned.is_some() || kernel.profiled.is_some());
    let can_tune = !is_examined && captured.kernels.iter().any(|kernel| kernel.files().next().is_some());
    let part = largest_part(captured);
    if can_tune {
        let place = if part == Part::Kernels {
            all.partition_point(|it| 2.0 * it.saving_ns as f64 > captured.total_ns())
        } else {
            all.len()
        };
        all.insert(place, start_tuning(captured, commands));
    }
    if (most_ns as f64) < NOTABLE_SHARE * captured.account.own_ns() as f64
        && !(can_tune && part == Part::Kernels)
    {
        let place = all.partition_point(|action| action.saving_ns > 0);
        let text = chain(without_winners(captured), [usual_advice(captured, part)]).join(" ");
        all.insert(place, Action { text, ..Action::default() });
    }
    all
}

/// Starting up is left out while the kernels take most of the rest, since a real run is longer than a captured one.
fn largest_part(captured: &Captured) -> Part {
    let account = &captured.account;
    let rest_ns = account.own_ns().saturating_sub(account.start_up_ns + account.ns(Part::Builds));
    let kernel_ns = account.ns(Part::Kernels);
    if 2 * kernel_ns > rest_ns && 10 * kernel_ns > account.own_ns() {
        Part::Kernels
    } else {
        account.bound_by()
    }
}

fn by_apply(captured: &Captured, commands: &Commands) -> Vec<Action> {
    let Saving { exact_ns, reordered_ns } = captured.applied_saving();
    let save = |ns: f64| {
        format!("save about {}, or {} of its kernels' time", duration(ns), percent(ns, captured.total_ns()))
    };
    let exact = Action {
        text: format!(
            "Run the program under `apply` to {}. That makes the changes for you, host changes included, and checks them as it runs. It edits no file.",
            save(exact_ns)
        ),
        command: Some(commands.apply(false)),
        saving_ns: exact_ns as u64,
        launch_file: None,
    };
    let reordered = Action {
        text: format!(
            "Run the program under `apply --reorder-sums` to {}. That makes the changes for you, host changes included, and edits no file. \
             It adds floats in another order, which rounds differently.",
            save(reordered_ns)
        ),
        command: Some(commands.apply(true)),
        saving_ns: reordered_ns as u64,
        launch_file: None,
    };
    let gains_more = reordered_ns > LEAST_GAIN * exact_ns;
    let in_order = Action {
        text: format!(
            "To keep every sum in its order, run it under `apply` without --reorder-sums, and {}.",
            save(exact_ns)
        ),
        ..exact.clone()
    };
    let offered = match gains_more {
        _ if !commands.can_apply => Vec::new(),
        true => vec![reordered, in_order],
        false => vec![exact],
    };
    offered.into_iter().filter(|action| action.saving_ns > 0).collect()
}

/// A winner that `apply` cannot use, or cannot afford to check, has to be put in by hand.
fn by_patch(kernel: &CapturedKernel) -> Option<Action> {
    let tuned = kernel.tuned.as_ref()?;
    let instead = match tuned.applied.as_ref()? {
        Ok(saving) if saving.reordered_ns > 0.0 => return None,
        Ok(_) => "`apply` does that only in a longer run, which repays its check.",
        Err(_) => "`apply` cannot do that for you.",
    };
    let winner = tuned.searched().and(kernels::best_winner(kernel))?;
    let speedup = winner.overall_speedup().filter(|&speedup| speedup > LEAST_GAIN)?;
    let saving_ns = kernel.total_ns() * (1.0 - 1.0 / speedup);
    let how = match winner.changes_only_launch() {
        true => format!(
            "For {}, {}",
            one_line(&kernel.name),
            winner.steps.iter().map(|step| &step.words).join(" and ")
        ),
        false => format!("Change {} as its page says", one_line(&kernel.name)),
    };
    Some(Action {
        text: format!("{how}, to save about {}. {instead}", duration(saving_ns)),
        command: None,
        saving_ns: saving_ns as u64,
        launch_file: kernel.main_file().cloned(),
    })
}

/// A change of launch whose output could not be held to the original's.
fn by_trust(kernel: &CapturedKernel) -> Option<Action> {
    let findings = &kernel.tuned.as_ref()?.result.as_ref().ok()?.findings;
    let (step, speedup) = findings.unchecked.first()?;
    let saving_ns = kernel.total_ns() * (1.0 - 1.0 / speedup.median);
    let doubt = match findings.obstacle {
        Some(_) => "its output cannot be compared. See for yourself whether it stays right",
        None => "that changes its output. Its page shows by how much",
    };
    Some(Action {
        text: format!(
            "{} would save about {} if you {}, but {doubt}. `apply` will not do it.",
            one_line(&kernel.name),
            duration(saving_ns),
            step.words
        ),
        command: None,
        saving_ns: saving_ns as u64,
        launch_file: kernel.main_file().cloned(),
    })
}

/// What a profile on the kernel's own device shows to be had, if it has not been tuned.
fn by_tuning(kernel: &CapturedKernel) -> Option<Action> {
    let profile = kernel
        .profile()
        .filter(|profile| profile.is_for_this_device() && profile.largest_gain() >= CLEAR_GAIN)?;
    let saving_ns = kernel.total_ns() * (1.0 - 1.0 / profile.largest_gain());
    let file = kernel.main_file().filter(|_| kernel.tuned.is_none())?;
    Some(Action {
        text: format!(
            "Tune {}, which by its profile could save about {}.",
            one_line(&kernel.name),
            duration(saving_ns)
        ),
        command: Some(format!("clmembench tune {}", shell_word(&file.to_string_lossy()))),
        saving_ns: saving_ns as u64,
        launch_file: kernel.main_file().cloned(),
    })
}

fn start_tuning(captured: &Captured, commands: &Commands) -> Action {
    let share = percent(captured.account.ns(Part::Kernels) as f64, captured.account.own_ns() as f64)
        .replace('<', "under ");
    Action {
        text: format!(
            "Profile and tune the kernels, which take {share} of the time. Start with {}.",
            one_line(&captured.kernels[0].name)
        ),
        command: Some(commands.capture("--profile --tune")),
        ..Action::default()
    }
}

/// Says that tuning gained nothing, if so, and whether that is for want of time.
fn without_winners(captured: &Captured) -> Option<String> {
    let has_winner = captured.kernels.iter().any(|kernel| kernels::best_winner(kernel).is_some());
    let text = if captured.kernels.iter().all(|kernel| kernel.tuning().is_none()) {
        "No kernel could be tuned."
    } else if captured.kernels.iter().any(kernels::ran_out_of_time) {
        "Tuning found no faster kernel before its time ran out, so a larger --budget may find one."
    } else {
        "Tuning found no faster kernel."
    };
    (captured.is_tuned() && !has_winner).then(|| text.into())
}

fn usual_advice(captured: &Captured, part: Part) -> String {
    let account = &captured.account;
    match part {
        Part::Kernels if captured.is_tuned() => format!(
            "The page of {}, which takes the longest, says what bounds it and what was not tried.",
            one_line(&captured.kernels[0].name)
        ),
        Part::Kernels => format!(
            "Start with {}, which takes the longest. Its page says why, and what to change.",
            one_line(&captured.kernels[0].name)
        ),
        Part::Transfers => format!(
            "Keep data on the device between kernels, since transfers take the largest part of the time. They moved {}. For the rest, \
             `clmembench run transfer` times pinned and mapped memory on this device, and says what to write.",
            account.transferred().rounded()
        ),
        Part::Builds => "Keep the built binaries from one run to the next, since builds take the largest part of the time. Your driver may do so \
                         by itself, and OpenCV and pyopencl do outside `capture`, so see first whether a second run is faster."
            .into(),
        Part::Launches => "Make fewer and larger launches, and wait less often.".into(),
        Part::Host if 2 * account.start_up_ns > account.ns(Part::Host) => format!(
            "Capture a longer run, since this one spent {} on starting up, before it had an OpenCL queue.",
            duration(account.start_up_ns as f64)
        ),
        Part::Host => "Look at the host with a profiler such as perf. Most of the time goes to its own code and the driver's, which \
                       no faster kernel shortens."
            .into(),
    }
}
