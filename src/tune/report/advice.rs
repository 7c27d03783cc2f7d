//! The answer in words, and what was left untried.

use crate::base::stats::{MARGIN, Verdict};
use crate::base::text;
use crate::base::units::{duration, figure, ratio};
use crate::tune::rewrites::{NotTried, Step};
use crate::tune::search::{Obstacle, Search, Winner};
use itertools::Itertools;

/// From this share of the bandwidth, the memory is what bounds a kernel. Well above it, the bytes cannot all have come from there.
const BANDWIDTH_BOUND: std::ops::RangeInclusive<f64> = 0.8..=1.1;
/// A work-group that cannot be larger than this wastes most of any device.
const TINY_GROUP: u64 = 16;

pub fn answer(search: &Search, device: &str) -> String {
    if let Some(obstacle) = &search.obstacle {
        return refusal(obstacle);
    }
    let caveat = search.replay_difference.as_ref().map(|difference| {
        format!(
            " The output here is not the one that was captured on another device ({difference}), so either the \
             devices round differently or the capture is incomplete."
        )
    });
    outcome(search, device) + &caveat.unwrap_or_default()
}

fn outcome(search: &Search, device: &str) -> String {
    let kernel = &search.original.launch.kernel;
    let times = |winner: &Winner| {
        ratio(search.candidates.all[winner.candidate].speedup().map_or(1.0, |speedup| speedup.median))
    };
    let steps = |winner: &Winner| {
        winner.ladder.iter().map(|&(step, _)| &search.candidates.steps[step].words).join("; ")
    };
    let gain = match (&search.drop_in, &search.with_host_changes) {
        (None, None) => return no_gain(search),
        (Some(drop_in), None) => {
            format!("{}x faster with a drop-in change: {}", times(drop_in), steps(drop_in))
        }
        (Some(drop_in), Some(host)) => format!(
            "{}x faster with a drop-in change, and {}x if the host code changes too",
            times(drop_in),
            times(host)
        ),
        (None, Some(host)) => format!(
            "{}x faster if the host code changes: {}. No drop-in change gained",
            times(host),
            steps(host)
        ),
    };
    format!("On {device}, {kernel} runs {gain}.{}", tiny_groups(search).unwrap_or_default())
}

fn refusal(obstacle: &Obstacle) -> String {
    const SIZES: &str = "Check each SIZE (in bytes) against --global, and give indices as random:SIZE:LO..HI";
    match obstacle {
        Obstacle::Race(difference) => format!(
            "The kernel probably has a race, so nothing is recommended. As written, its output changes from \
             run to run: {difference}. Look for work-items that store to the same place, a missing barrier, or \
             a read outside a buffer or of memory that was never set. Output whose order comes from an atomic \
             counter is no fault, but cannot be compared. If only the order of a sum of floats \
             changes, raise --tolerance."
        ),
        Obstacle::Overrun(name) => format!(
            "The kernel as written writes outside the buffer `{name}`, so nothing is recommended. {SIZES}."
        ),
        Obstacle::Oclgrind(message) if message.contains("race") => format!(
            "The kernel has a data race, so nothing is recommended. Oclgrind reports: {message}. Look for work-items \
             that store to the same place, or a missing barrier."
        ),
        Obstacle::Oclgrind(message) => format!(
            "The kernel as written is at fault, so nothing is recommended. Oclgrind reports: {message}. {SIZES}."
        ),
        Obstacle::IncompleteCapture(difference) => format!(
            "The capture is incomplete, so nothing is recommended. Replaying the launch does not give the program's own \
             output: {difference}. The kernel may use data that is in none of its arguments, or another queue changed a \
             buffer meanwhile, or a file has been edited. Capture it again. To tune it as it is, set `checks_output` to \
             false in the launch file."
        ),
        Obstacle::UnknownGroupSize(name) => format!(
            "Nothing is recommended, and nothing was launched. The kernel keeps `{name}` in __local memory, and with no \
             --local the driver chooses the work-group size, so work-items may run past its end. Give the size that \
             your program uses with --local."
        ),
    }
}

/// Explains a global size that leaves the driver no good work-group size.
fn tiny_groups(search: &Search) -> Option<String> {
    let (launch, most) = (&search.original.launch, u64::from(search.original.device.max_group_size));
    let largest = |&count: &u64| (1..=most.min(count)).rfind(|size| count % size == 0).unwrap_or(1);
    let group: u64 = launch.global.0.iter().map(largest).product();
    let cause = if group == 1 && launch.global.0.len() == 1 && launch.global.0[0] < most * most {
        "is prime"
    } else {
        "has no larger divisor"
    };
    (launch.local.is_none() && group < TINY_GROUP && launch.global.work_items() > most)
        .then(|| format!(" The global size {} {cause}, which forces work-groups of {group}.", launch.global))
}

fn no_gain(search: &Search) -> String {
    let others = &search.candidates.all[1..];
    let timed = others.iter().filter(|each| each.speedup().is_some()).count();
    let unclear = others
        .iter()
        .filter(|each| {
            each.verdict() == Verdict::Unclear
                && each.speedup().is_some_and(|speedup| speedup.median > 1.0 + MARGIN)
        })
        .count();
    let ns = search.original_time().ns.map_or(f64::INFINITY, |ns| ns.median);
    let (mut is_at_limit, mut bound) = (false, String::new());
    if let Some(limits) = &search.limits {
        let share = limits.moved_bytes.0 as f64 / ns / limits.gb_per_s;
        let of_bandwidth = format!(
            "{:.0}% of the {} GB/s that this device's memory gives",
            share * 100.0,
            figure(limits.gb_per_s)
        );
        let device = &search.original.device;
        // Drivers understate the last cache.
        let is_cached = !search.settings.is_cold
            && limits.moved_bytes.0 < device.cache_bytes.0.max(device.beyond_cache_bytes().0 / 16);
        is_at_limit = !is_cached && BANDWIDTH_BOUND.contains(&share);
        bound = match share {
            _ if is_at_limit => {
                format!(
                    "it already moves its bytes, {} in all, at {of_bandwidth}",
                    limits.moved_bytes.rounded()
                )
            }
            _ if ns < 3.0 * limits.empty_launch_ns as f64 => {
                format!(
                    "a launch takes {}, and an empty one {}, so give each launch more work",
                    duration(ns),
                    duration(limits.empty_launch_ns as f64)
                )
            }
            _ if is_cached => format!(
                "the {} that it reads and writes stay in the caches, and move at {} GB/s; --cold times it without them",
                limits.moved_bytes.rounded(),
                figure(limits.moved_bytes.0 as f64 / ns)
            ),
            1.0.. => {
                format!("it touches only a part of its buffers, since all of them would be {of_bandwidth}")
            }
            _ => format!(
                "its buffers move at {of_bandwidth}, so something else bounds it: arithmetic, latency, or reading them many times"
            ),
        };
    }
    let tried = match timed {
        0 => "No variant could be timed".into(),
        _ => format!(
            "Of {} timed, none was shown to be over {}% faster",
            text::count(timed, "variant"),
            MARGIN * 100.0
        ),
    };
    let noise = match (unclear, &search.original.described.capture) {
        (0, _) => String::new(),
        (_, capture) => format!(
            " {unclear} looked faster, but not beyond the noise; a larger {} or an idle device may settle that.",
            if capture.is_some() { "input to the program" } else { "--global" }
        ),
    };
    let (is_complete, groups) =
        (timed > 0 && not_tried(search).is_empty(), tiny_groups(search).unwrap_or_default());
    if is_complete && !bound.is_empty() {
        return format!("Leave the kernel as it is: {bound}. {tried}.{noise}{groups}");
    }
    let bound = if bound.is_empty() { bound } else { format!(" {}.", text::sentence_case(&bound)) };
    let rest =
        if is_at_limit || is_complete || timed == 0 { "" } else { ", but not everything could be tried" };
    let is_out_of_time = search.is_cut_short && !is_at_limit && !search.settings.budget.is_interrupted();
    let budget = if is_out_of_time { " The time ran out, so raise --budget." } else { "" };
    format!("{tried}{rest}.{budget}{bound}{noise}{groups}")
}

/// What could not be tried, and the steps that failed in every combination. Those with one reason share a line.
pub fn not_tried(search: &Search) -> Vec<String> {
    let all = untried(search).into_iter().into_group_map_by(|each| each.reason.clone());
    let line = |(reason, group): (String, Vec<NotTried>)| {
        format!("{}: {reason}", text::list(&group.iter().map(|each| &each.what).unique().collect_vec()))
    };
    all.into_iter().map(line).sorted().collect()
}

pub fn untried(search: &Search) -> Vec<NotTried> {
    let candidates = &search.candidates;
    let timed = candidates
        .all
        .iter()
        .filter(|each| each.speedup().is_some())
        .flat_map(|each| candidates.steps_of(each))
        .collect_vec();
    let mut failed = Vec::new();
    for candidate in candidates.all.iter().sorted_by_key(|each| each.choice.len()) {
        let Err(failure) = &candidate.result else { continue };
        // A setting that fails leaves nothing untried while another of its slot works. Each place of a table counts.
        let is_covered = |step: &&Step| {
            timed
                .iter()
                .any(|other| other.slot == step.slot && (other.label == step.label || step.table().is_none()))
        };
        for step in
            candidates.steps_of(candidate).into_iter().filter(|step| !is_covered(step) && !candidate.is_moot)
        {
            let what =
                step.table().map_or(step.label.clone(), |table| format!("`{table}` as {}", step.label));
            failed.push(NotTried { rewrite: step.rewrite.name, what, reason: failure.reason.clone() });
        }
    }
    let all = search.not_tried.iter().cloned().chain(failed.into_iter().unique_by(|each| each.what.clone()));
    all.filter(|_| search.obstacle.is_none()).collect()
}
