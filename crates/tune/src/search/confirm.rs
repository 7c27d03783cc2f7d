//! Holds a finalist to fresh rounds.

use super::candidates::{Candidate, ORIGINAL};
use super::judge::Trials;
use super::ladder::Ladder;
use super::strategy::{Choice, LEAST_GAIN};
use super::{recheck, simpler};
use crate::launch::run::timing;
use anyhow::Result;
use base::stats::{Estimate, Verdict};
use itertools::Itertools;
use model::results::Pair;
use model::tuning::Confirmation;

/// How many finalists get a turn before the gain is taken for noise.
const MOST_TURNS: usize = 3;
const LARGE_GAIN: f64 = 2.0;

/// Confirms the first finalist that is still faster than the original, and than the `rival`, and passes every check.
/// Without a rival, a finalist's drop-in steps are timed beside it, and win in its place if they gain alone.
pub fn confirm(trials: &mut Trials, finalists: &[Choice], rival: Option<usize>) -> Result<Option<usize>> {
    let mut finalists = finalists.to_vec();
    let passed_over = simpler::prefer(trials.candidates, &mut finalists, trials.keeps_layouts);
    let candidates = &trials.candidates;
    // Host changes are not asked for a gain that the rival has only left to a longer drop-in patch.
    let best_of = |rival: &Candidate| {
        let passed_over = rival.confirmation.iter().flat_map(|confirmed| &confirmed.passed_over);
        passed_over.map(|other| other.speedup).fold(candidates.gain(&rival.choice), f64::max)
    };
    let to_beat = rival.map_or(LEAST_GAIN, |rival| best_of(&candidates.all[rival])) * LEAST_GAIN;
    let hopeful =
        finalists.iter().filter(|choice| candidates.gain(choice) > to_beat).take(MOST_TURNS).collect_vec();
    let original_beside_rival = candidates.all[ORIGINAL].result.clone();
    for (turn, choice) in hopeful.into_iter().enumerate() {
        let is_large = trials.candidates.gain(choice) >= LARGE_GAIN && !trials.budget.is_interrupted();
        if trials.fault.is_some() || (turn > 0 && trials.budget.spent() > 0.9 && !is_large) {
            break;
        }
        let rank = if turn == 0 { "best" } else { "next best" };
        let Some((mut winner, mut further)) = time_afresh(trials, choice, rival, rank)? else { continue };
        let mut ladder = Ladder::of(trials, winner)?;
        while let Some(shorter) = ladder.without_idle_step(trials, winner)?
            && let Some(confirmed) = time_afresh(trials, &shorter, rival, rank)?
        {
            (winner, further) = confirmed;
            ladder = Ladder::of(trials, winner)?;
        }
        let Ladder { rungs, launch_steps } = ladder;
        let with_step = |(step, speedup)| (trials.candidates.step(step).clone(), speedup);
        let ladder = rungs.into_iter().map(with_step).collect();
        match recheck::recheck(trials, winner) {
            Ok(passed) => {
                let won = &mut trials.candidates.all[winner];
                let conversion_ns = won.runnable().map(|launch| timing::conversion_ns(trials.runner, launch));
                won.confirmation = Some(Confirmation {
                    further,
                    ladder,
                    launch_steps,
                    conversion_ns: conversion_ns.transpose()?.flatten(),
                    passed_over: passed_over.filter(|_| won.choice == finalists[0]),
                    ..passed
                });
                return Ok(Some(winner));
            }
            Err(failure) => trials.candidates.all[winner].result = Err(failure),
        }
    }
    trials.candidates.all[ORIGINAL].result = original_beside_rival;
    Ok(None)
}

/// The candidate that gains, if one does, with its speedup over the rival.
fn time_afresh(
    trials: &mut Trials,
    choice: &Choice,
    rival: Option<usize>,
    rank: &str,
) -> Result<Option<(usize, Option<Estimate>)>> {
    const OVER_RIVAL: Pair = Pair { subject: 1, control: 2 };
    let part = trials.candidates.drop_in_part(choice);
    let kind = if part == *choice { "drop-in" } else { "with host changes" };
    trials.progress.say(&format!("confirming the {rank} {kind}"));
    let has_part = rival.is_none() && !part.is_empty() && part != *choice;
    let part = has_part.then(|| trials.candidates.position(&part));
    let part =
        part.filter(|&at| trials.prepare(&[at], 1.0) == 1 && trials.candidates.all[at].runnable().is_some());
    let whole = trials.candidates.position(choice);
    let timed = Vec::from_iter([whole].into_iter().chain(rival.or(part)));
    // The rival keeps the figure that confirmed it.
    let kept = rival.map(|rival| (rival, trials.candidates.all[rival].result.clone()));
    // A twin shows what a small gain is worth. For a large one, it is not worth going further past the budget.
    let has_twin = trials.candidates.gain(choice) < LARGE_GAIN || trials.budget.spent() < 1.0;
    let times =
        trials.time(&timed, has_twin, trials.thorough_rounds(), rival.map(|_| OVER_RIVAL).as_slice())?;
    if let Some((rival, kept)) = kept {
        trials.candidates.all[rival].result = kept;
    }
    let further = rival.and_then(|_| times.speedup(OVER_RIVAL)).filter(|further| further.low > LEAST_GAIN);
    if trials.fault.is_some() || further.is_some() != rival.is_some() {
        return Ok(None);
    }
    let is_faster = |&at: &usize| trials.candidates.all[at].measurement().verdict() == Verdict::Faster;
    Ok(part.into_iter().chain([whole]).find(is_faster).map(|winner| (winner, further)))
}
