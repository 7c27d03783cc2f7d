//! The whole of a search: checks the original, explores the steps, and confirms the winners.

mod budget;
mod candidates;
mod confirm;
mod evidence;
mod judge;
mod ladder;
mod leads;
mod outcome;
mod progress;
mod recheck;
mod simpler;
mod strategy;
#[cfg(test)]
mod tests;
mod unchecked;

pub use budget::Budget;

use super::rewrites::{self, Offer, Offers, Selection};
use crate::launch::Original;
use crate::launch::run::{Fault, Reference, Runner, original_failed, timing};
use anyhow::{Result, bail};
use base::{Usage, text};
use candidates::{Candidates, ORIGINAL};
use confirm::confirm;
use device::engine::Connection;
use itertools::Itertools;
use judge::Trials;
use leads::Leads;
use model::gpu::Gpu;
use model::profile::{CLEAR_GAIN, Problem};
use model::refusal::Refusal;
use model::results::Timer;
use model::tuning::{Doubts, Ending, Findings, NotTried, Obstacle, OclgrindRun, Replay, Role, Tuning};
use source::syntax::Lines;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};
use strategy::{Judge, Move};

/// How often the original and its twin are run in all, before the search and after it, to see a race. A slow kernel is
/// run as often as fits in the share of the budget, and its timed samples are compared as well.
const RACE_LAUNCHES: RangeInclusive<usize> = 1..=6;
const RACE_SHARE: f64 = 0.05;
/// A bad variant can be this many times slower than the original.
const WORST_SLOWDOWN: u32 = 10;
/// Making the losers' patches fit for other builds may take this share of the budget.
const OTHER_BUILDS_SHARE: f64 = 0.02;

pub struct Settings {
    pub selection: Selection,
    pub tolerance: f64,
    pub is_cold: bool,
    pub budget: Budget,
    /// A launch that lasts this long gets the GPU reset.
    pub watchdog: Option<Duration>,
    /// Whether the patches of all candidates are shown, and not only the winners'.
    pub shows_all: bool,
    /// Whether a winner is for a program that stays as it is, and so cannot store its data in another order.
    pub keeps_layouts: bool,
    /// The GPU whose problems lead the search. Without one, every step is tried.
    pub gpu: Option<Gpu>,
    /// The costly problems, if the launch has been profiled before.
    pub known_problems: Option<Vec<Problem>>,
    /// How the driver cut a long loop short, if it did.
    pub loop_limit: Option<String>,
    /// Whether progress is shown only as a bar, on a terminal.
    pub is_quiet: bool,
}

pub fn search(original: &Original, connection: Connection, settings: &Settings) -> Result<Tuning> {
    let Offers { offers, mut not_tried, .. } = rewrites::offers(original, &settings.selection)?;
    let mut candidates = Candidates::new(original, offers);
    let mut runner = Runner::new(connection, settings.is_cold);
    let mut findings = first_findings(original);
    findings.obstacle =
        original.local_memory_of_unknown_size().map(|name| Obstacle::UnknownGroupSize(name.into()));
    let mut reference = None;
    if findings.obstacle.is_none() {
        match Reference::take(&mut runner, &original.launch, settings.tolerance) {
            Err(fault) => findings.obstacle = Some(obstacle(fault)?),
            Ok(taken) if let Some(index) = taken.unforeseen_change() => {
                let why = Refusal::UnforeseenWrite(original.launch.inputs[index].name().to_string());
                runner.release_buffers();
                return search(&original.without_syntax(why), runner.connection, settings);
            }
            Ok(taken) => {
                findings.first_ns = taken.first_ns;
                refuse_unfit(original, &mut runner, &taken, settings, &mut findings)?;
                let mut trials =
                    Trials::new(original, &mut candidates, &mut runner, reference.insert(taken), settings);
                explore(&mut trials, settings, &mut findings, &mut not_tried)?;
            }
        }
    }
    let mut tuning = conclude(original, settings, candidates, reference.as_ref(), findings, not_tried);
    let Connection { clock, recovered, .. } = runner.connection;
    tuning.timer = clock.timer();
    tuning.doubts =
        Doubts { recovered, scaling: clock.scaling(), timer_complaint: clock.complaint, ..tuning.doubts };
    if let Some(mut profile) = tuning.findings.profile.take() {
        profile.correct_by(&tuning);
        tuning.findings.profile = Some(profile);
    }
    Ok(tuning)
}

/// Each step alone, with nothing launched.
pub fn plan(original: &Original, settings: &Settings) -> Result<Tuning> {
    let Offers { offers, mut not_tried, .. } = rewrites::offers(original, &settings.selection)?;
    let mut candidates = Candidates::new(original, offers);
    let mut steps = 0..candidates.offers.len();
    while settings.budget.spent() < 1.0
        && let Some(step) = steps.next()
    {
        candidates.position(&[step].into());
    }
    not_tried.extend(untried(&candidates, steps, Ending::OutOfTime));
    not_tried.extend(outcome::failed_steps(&candidates, Ending::DryRun));
    let findings = Findings { ending: Ending::DryRun, ..first_findings(original) };
    Ok(conclude(original, settings, candidates, None, findings, not_tried))
}

fn first_findings(original: &Original) -> Findings {
    Findings {
        obstacle: None,
        replay: if original.described.capture.is_some() { Replay::NotCompared } else { Replay::NotCaptured },
        oclgrind: None,
        ending: Ending::Complete,
        empty_launch_ns: None,
        first_ns: 0,
        is_at_bandwidth: false,
        profile: None,
        unchecked: Vec::new(),
        leeways: Vec::new(),
    }
}

fn conclude(
    original: &Original,
    settings: &Settings,
    mut candidates: Candidates,
    reference: Option<&Reference>,
    findings: Findings,
    mut not_tried: Vec<NotTried>,
) -> Tuning {
    if findings.obstacle.is_some() {
        candidates.all.truncate(1);
        not_tried.clear();
    }
    let Original { launch, device, tables, .. } = original;
    let changed = reference.into_iter().flat_map(Reference::changed).map(|(index, _)| index).collect_vec();
    let is_written =
        launch.inputs.iter().enumerate().map(|(index, input)| input.is_out() || changed.contains(&index));
    let spare_time = match findings.ending {
        Ending::DryRun => settings.budget.length.saturating_sub(settings.budget.elapsed()),
        _ if settings.shows_all => settings.budget.length.mul_f64(OTHER_BUILDS_SHARE),
        _ => Duration::ZERO,
    };
    Tuning {
        device: device.clone(),
        file: launch.source.name().into(),
        files: original.syntax().map(|syntax| Lines::of(syntax).files()).unwrap_or_default(),
        kernel: launch.kernel.clone(),
        launch: launch.outline(),
        arguments: launch.arguments().zip(is_written).collect(),
        tolerance: settings.tolerance,
        is_cold: settings.is_cold,
        timer: Timer::Event,
        original: candidates.all[ORIGINAL].measurement(),
        variants: outcome::variants(launch, &mut candidates, findings.ending, Instant::now() + spare_time),
        not_tried,
        findings,
        doubts: Doubts {
            constant_excess: launch.check_constant_limits(tables, device).err(),
            loop_limit: settings.loop_limit.clone(),
            recovered: Vec::new(),
            is_noisy: reference.is_some_and(|reference| reference.is_noisy),
            scaling: None,
            timer_complaint: None,
        },
        elapsed: settings.budget.elapsed(),
        build_time: original.build_time,
    }
}

/// Fails for a launch that is too long or has no output, and compares a replay with its capture.
fn refuse_unfit(
    original: &Original,
    runner: &mut Runner,
    reference: &Reference,
    settings: &Settings,
    findings: &mut Findings,
) -> Result<()> {
    let longest = Duration::from_nanos(reference.first_ns) * WORST_SLOWDOWN;
    reference.require_time(&original.device, settings.watchdog, longest, "a slow variant")?;
    if let Some(recorded) = &original.recorded_outputs {
        findings.replay =
            reference.difference_from(runner, recorded).map_or(Replay::Matches, Replay::Differs);
    }
    let advice = match findings.replay {
        _ if reference.changed().next().is_some() => return Ok(()),
        Replay::Differs(_) => return Ok(()),
        Replay::Matches => {
            "Tune another launch of the kernel, or add --arg NAME=out:SIZE to `clmembench tune` on this one"
        }
        _ => "Give its output as out:SIZE, and check --global and the values of its arguments",
    };
    bail!(Usage(format!(
        "the kernel changed no buffer, so there is no output to check variants by. {advice}"
    )))
}

fn explore(
    trials: &mut Trials,
    settings: &Settings,
    findings: &mut Findings,
    not_tried: &mut Vec<NotTried>,
) -> Result<()> {
    let original = trials.original;
    trials.progress.say("checking the kernel as written");
    look_for_race(trials);
    if let Some(recorded) = original.recorded_outputs.as_ref().filter(|_| trials.reference.is_noisy) {
        // The original's own runs have shown how far they stray.
        findings.replay = trials
            .reference
            .difference_from(trials.runner, recorded)
            .map_or(Replay::Matches, Replay::Differs);
    }
    findings.oclgrind = recheck::simulate(trials, &original.launch);
    findings.obstacle =
        findings.oclgrind.as_ref().and_then(OclgrindRun::fault).cloned().map(Obstacle::Oclgrind);
    match &findings.replay {
        // A race explains a difference better, and another device may round differently.
        _ if trials.fault.is_some() || findings.obstacle.is_some() => {}
        Replay::Differs(difference) if original.is_on_captured_device() => {
            findings.obstacle = Some(Obstacle::IncompleteCapture(difference.clone()));
        }
        _ => match evidence::telling_inputs(trials) {
            Ok(inputs) => {
                trials.telling_inputs = inputs;
                follow_profile(trials, settings, findings, not_tried)?;
            }
            Err(obstacle) => findings.obstacle = Some(obstacle),
        },
    }
    if let Some(fault) = trials.fault.take() {
        findings.obstacle.get_or_insert(obstacle(fault)?);
    }
    findings.leeways = trials.reference.leeways.clone();
    if matches!(
        findings.obstacle,
        Some(Obstacle::Race(_) | Obstacle::WeakOutput(..) | Obstacle::IncompleteCapture(_))
    ) {
        unchecked::examine(trials, settings, findings);
    }
    Ok(())
}

/// With every cure skipped there is no profile, and without a profile every step is tried.
fn follow_profile(
    trials: &mut Trials,
    settings: &Settings,
    findings: &mut Findings,
    not_tried: &mut Vec<NotTried>,
) -> Result<()> {
    let original = trials.original;
    // If the original fails here it will again, where that is dealt with.
    let launch_ns = timing::calibrate(trials.runner, trials.reference, &original.launch).unwrap_or(0);
    let watchdog = settings.watchdog.filter(|_| !original.device.is_cpu());
    let launch = leads::traced_launch(original, launch_ns, trials.budget, watchdog);
    let mut leads = None;
    if settings.selection.has_cures()
        && let Some(gpu) = settings.gpu.clone()
        && original.syntax.is_ok()
        && !trials.budget.is_interrupted()
    {
        trials.progress.say("looking for the lines that cost most");
        let deadline = trials.deadline();
        let Trials { builders, runner, reference, .. } = trials;
        match builders.start_during(|| Leads::of(original, &launch, runner, reference, gpu, deadline)) {
            Ok(found) => leads = Some(found),
            Err(why) => not_tried.push(NotTried {
                rewrite: "profile",
                what: "a profile".into(),
                reason: Refusal::Failed(text::one_line(&why.to_string())),
            }),
        }
    }
    if let Some(leads) = leads.as_ref().filter(|_| settings.selection.tables.is_empty()) {
        trials.candidates.offers.retain(|offer| leads.can_pay(&offer.step));
    }
    let most_gain =
        leads.as_ref().map(|leads| leads.most_gain(original, trials.runner)).transpose()?.flatten();
    let moves = moves(trials.candidates, leads.as_ref());
    let left = find_winners(trials, &moves, most_gain, findings)?;
    not_tried.extend(outcome::failed_steps(trials.candidates, findings.ending));
    if let Some(leads) = leads.filter(|_| trials.fault.is_none() && findings.ending != Ending::Interrupted) {
        findings.profile = leads.conclude(
            trials.candidates,
            trials.runner,
            &mut trials.builders,
            trials.reference,
            settings.known_problems.as_deref(),
            not_tried,
        );
    }
    not_tried.extend(untried(trials.candidates, left, findings.ending));
    Ok(())
}

fn untried(candidates: &Candidates, steps: impl IntoIterator<Item = usize>, ending: Ending) -> Vec<NotTried> {
    let reason = match ending {
        Ending::Interrupted => Refusal::Interrupted,
        _ => Refusal::OutOfTime,
    };
    let counts = steps.into_iter().map(|step| candidates.step(step).rewrite.name).dedup_with_count();
    let untried = counts.map(|(count, rewrite)| NotTried {
        rewrite,
        what: format!("{} of {rewrite}", text::count(count, "variant")),
        reason: reason.clone(),
    });
    untried.collect()
}

/// Gives the steps that there was no time for.
fn find_winners(
    trials: &mut Trials,
    moves: &[Move],
    most_gain: Option<f64>,
    findings: &mut Findings,
) -> Result<Vec<usize>> {
    let finalists = strategy::explore(moves, most_gain, trials)?;
    findings.is_at_bandwidth = finalists.is_at_limit;
    if !finalists.untried.is_empty() || trials.spent() > strategy::CLIMB_END {
        findings.ending = Ending::OutOfTime;
    }
    let drop_in = confirm(trials, &finalists.drop_in, None)?;
    let second = confirm(trials, &finalists.with_host_changes, drop_in)?;
    if drop_in.is_some() && second.is_none() {
        // A change that needs no patch is worth knowing of, even where a patch gains more.
        let mut others = finalists.with_host_changes.clone();
        others.retain(|choice| {
            trials.candidates.changes_only_launch(choice) && trials.candidates.gain(choice) > CLEAR_GAIN
        });
        confirm(trials, &others, None)?;
    }
    if let Some(part) = second
        && trials.candidates.steps_of(&trials.candidates.all[part]).iter().all(|step| step.rewrite.is_drop_in)
    {
        confirm(trials, &finalists.with_host_changes, second)?;
    }
    if drop_in.or(second).is_none() && trials.fault.is_none() {
        trials.time(&[], true, trials.affordable_rounds(&[ORIGINAL]), &[])?;
        findings.empty_launch_ns = trials.runner.connection.empty_launch_ns();
        findings.unchecked = unchecked::time_differing(trials);
    }
    // A rare race would make a correct candidate look wrong, so look for one a second time.
    if trials.fault.is_none() {
        look_for_race(trials);
    }
    if trials.budget.is_interrupted() {
        findings.ending = Ending::Interrupted;
    }
    Ok(finalists.untried)
}

fn look_for_race(trials: &mut Trials) {
    let launch = Duration::from_nanos(trials.reference.first_ns);
    let affordable = trials.budget.length.mul_f64(RACE_SHARE).div_duration_f64(launch) as usize;
    let launches = affordable.clamp(*RACE_LAUNCHES.start(), *RACE_LAUNCHES.end());
    trials.fault = trials.reference.require_repeatable(trials.runner, launches).err();
}

fn obstacle(fault: Fault) -> Result<Obstacle> {
    match fault {
        Fault::Race(difference) => Ok(Obstacle::Race(difference)),
        Fault::Overrun(name) => Ok(Obstacle::Overrun(name)),
        Fault::Driver(error) => Err(original_failed(error)),
    }
}

fn moves(candidates: &Candidates, leads: Option<&Leads>) -> Vec<Move> {
    let moves = candidates.offers.iter().map(|Offer { step, .. }| Move {
        slot: step.slot.clone(),
        is_drop_in: step.rewrite.is_drop_in,
        role: step.rewrite.role,
        coordinates: step.coordinates.clone(),
        goes_further: step.goes_further,
        lead: leads.map_or((step.rewrite.role == Role::Cure).then_some(0), |leads| leads.rank(step)),
    });
    moves.collect()
}
