//! The answer in words, and what was left untried.

use super::change;
use crate::analysis::names::known_name;
use crate::present::profile::{cause, why};
use base::stats::{Estimate, MARGIN, Verdict};
use base::text;
use base::units::{duration, ratio};
use itertools::Itertools;
use model::profile::{Cause, LEAST_GAIN, Profile};
use model::refusal::Refusal;
use model::results::Status;
use model::tuning::{
    Ending, NotTried, Obstacle, OclgrindMessage, Replay, Role, Severity, Step, Tuning, Variant, Weakness,
};

/// A work-group that cannot be larger than this wastes most of any device.
const TINY_GROUP: u64 = 16;

/// The conclusion, in a sentence or a few.
pub fn answer(tuning: &Tuning) -> String {
    if let Some(obstacle) = &tuning.findings.obstacle {
        let why = tuning.findings.profile.as_ref().map(|profile| format!(" {}", why(profile)));
        return refusal(obstacle) + &why.unwrap_or_default();
    }
    if tuning.findings.ending == Ending::DryRun {
        let count = text::count(
            tuning.variants.iter().filter(|variant| variant.status == Status::Measured).count(),
            "step",
        );
        return format!(
            "{} has {count} to try. None was run, so none is known to be faster, or to give the same output.",
            tuning.kernel
        );
    }
    let mut sentences = gain(tuning).map_or_else(|| no_gain(tuning), |gain| vec![gain]);
    sentences.extend(by_hand(tuning));
    sentences.extend(tiny_groups(tuning));
    if let Replay::Differs(difference) = &tuning.findings.replay {
        sentences.push(format!(
            "The output here is not the one that was captured on another device ({difference}), so either the \
             devices round differently or the capture is incomplete."
        ));
    }
    sentences.join(" ")
}

/// Says why nothing is recommended, and leaves the causes to the profile.
pub fn without_gain(tuning: &Tuning) -> String {
    let sentences = || no_gain(tuning).into_iter().chain(tiny_groups(tuning)).join(" ");
    tuning.findings.obstacle.as_ref().map_or_else(sentences, refusal)
}

pub fn gain(tuning: &Tuning) -> Option<String> {
    let mut winners = tuning.winners();
    let (first, confirmation) = winners.next()?;
    let start = format!("On {}, {} runs", known_name(&tuning.device), tuning.kernel);
    let steps = |ladder: &[(Step, _)]| ladder.iter().map(|(step, _)| &step.words).join("; ");
    let how = match first {
        _ if first.changes_only_launch() => "with no patch",
        _ if first.is_drop_in() => "with a drop-in change",
        _ => "if the host code changes",
    };
    let second = winners.next().map(|(second, _)| match second.is_drop_in() {
        true => format!(" With a drop-in patch in place of that, it runs {}.", faster(second)),
        false => format!(" If the host code changes too, it runs {}.", faster(second)),
    });
    let best =
        format!("{} {how}: {}.{}", faster(first), steps(&confirmation.ladder), second.unwrap_or_default());
    let host = tuning.with_host_changes().filter(|host| host.patch.is_some());
    Some(match host.and_then(change::launch_alone).filter(|(_, speedup)| speedup.median >= LEAST_GAIN) {
        Some((own, speedup)) => {
            format!("{start} {}x faster with no patch: {}. It runs {best}", ratio(speedup.median), steps(own))
        }
        None => format!("{start} {best}"),
    })
}

/// Where a winner gains differently on the kernel's other launches, the figure for all of them comes first.
pub fn faster(winner: &Variant) -> String {
    let [overall, own] = [winner.overall_speedup(), winner.speedup()].map(|speedup| speedup.unwrap_or(1.0));
    match overall.max(own) < LEAST_GAIN * overall.min(own) {
        true => format!("{}x faster", ratio(overall)),
        false => format!(
            "{}x faster over its captured launches ({}x on the tuned one)",
            ratio(overall),
            ratio(own)
        ),
    }
}

pub const UNCHECKED: &str =
    "These were timed, but their output was not shown to be the same, so they are never applied:";

pub fn unchecked(tuning: &Tuning) -> Vec<String> {
    let line = |(step, speedup): &(Step, Estimate)| format!("{}x: {}.", ratio(speedup.median), step.words);
    tuning.findings.unchecked.iter().map(line).collect()
}

/// The costliest cause that is left, where to cure it could gain more than the winners do.
fn by_hand(tuning: &Tuning) -> Option<String> {
    let profile = tuning.findings.profile.as_ref()?;
    let gained = tuning.winners().filter_map(|(winner, _)| winner.speedup()).reduce(f64::max);
    let is_left = |cause: &Cause| {
        gained.is_none_or(|gained| cause.cost().is_some_and(|cost| cost.largest() > gained * LEAST_GAIN))
    };
    let left = profile.causes().into_iter().find(is_left)?;
    let told = cause(profile, left);
    let Some(problem) = left.problem().filter(|_| tuning.findings.ending == Ending::Complete) else {
        return Some(told).filter(|_| left.problem().is_some() || !tuning.findings.is_at_bandwidth);
    };
    let timed = tuning
        .variants
        .iter()
        .filter(|variant| variant.speedup().is_some())
        .flat_map(|variant| &variant.steps);
    let is_cure = |step: &&Step| step.rewrite.role == Role::Cure && step.cures(problem, None);
    let cures = timed.filter(is_cure).map(|step| step.rewrite.name).unique().collect_vec();
    Some(match (&cures[..], gained) {
        ([], None) => format!("It needs a change by hand. {told}"),
        (_, Some(_)) => format!("More is to be had by hand. {told}"),
        _ => format!(
            "{told} That was tried as {}, with no clear gain here; with --dry-run, `tune` prints the diffs.",
            text::list(&cures)
        ),
    })
}

fn refusal(obstacle: &Obstacle) -> String {
    const SIZES: &str = "Check each SIZE (in bytes) against --global, and give indices as random:SIZE:LO..HI";
    match obstacle {
        Obstacle::Race(difference) => format!(
            "The kernel probably has a race, so nothing is recommended. As written, from one run to \
             the next {difference}. Look for work-items that store to the same place, a missing barrier, or \
             a read outside a buffer or of memory that was never set. An order that atomics \
             leave open is no fault, but only appended output can be compared in spite of it. If only the order of a sum of floats \
             changes, raise --tolerance."
        ),
        Obstacle::Overrun(name) => format!(
            "The kernel as written writes outside the buffer `{name}`, so nothing is recommended. {SIZES}."
        ),
        Obstacle::Oclgrind(OclgrindMessage { text, severity: Severity::Race }) => format!(
            "The kernel has a data race, so nothing is recommended. Oclgrind reports: {text}. Look for work-items \
             that store to the same place, or a missing barrier."
        ),
        Obstacle::Oclgrind(OclgrindMessage { text, .. }) => format!(
            "The kernel as written is at fault, so nothing is recommended. Oclgrind reports: {text}. {SIZES}."
        ),
        Obstacle::IncompleteCapture(difference) => format!(
            "The capture is incomplete, so nothing is recommended. Replaying the launch does not give the program's own \
             output: {difference}. The kernel may use data that is in none of its arguments, or another queue changed a \
             buffer meanwhile, or a file has been edited. Capture it again. To tune it as it is, set `checks_output` to \
             false in the launch file."
        ),
        Obstacle::WeakOutput(name, weakness) => format!(
            "Nothing is recommended, since a wrong variant would pass: the output `{name}` is {}, and no other inputs that \
             were tried change that. Give realistic inputs with @FILE or random:SIZE:LO..HI, or tune another launch.",
            match weakness {
                Weakness::NotFinite => "mostly NaN or infinite",
                Weakness::OneValue => "all one value",
                Weakness::MostlyOneValue => "mostly one value",
            }
        ),
        Obstacle::UnknownGroupSize(name) => format!(
            "Nothing is recommended, and nothing was launched. The kernel keeps `{name}` in __local memory, and with no \
             --local the driver chooses the work-group size, so work-items may run past its end. Give the size that \
             your program uses with --local."
        ),
    }
}

/// Explains a global size that leaves the driver no good work-group size.
fn tiny_groups(Tuning { launch, device, .. }: &Tuning) -> Option<String> {
    let most = u64::from(device.max_group_size);
    let largest = |&count: &u64| (1..=most.min(count)).rfind(|size| count % size == 0).unwrap_or(1);
    let group: u64 = launch.global.iter().map(largest).product();
    let is_prime = group == 1 && matches!(launch.global[..], [count] if count < most * most);
    let cause = if is_prime { "is prime" } else { "has no larger divisor" };
    let global = launch.global.iter().join(",");
    (launch.local.is_none() && group < TINY_GROUP && launch.global.iter().product::<u64>() > most)
        .then(|| format!("The global size {global} {cause}, which forces work-groups of {group}."))
}

fn no_gain(tuning: &Tuning) -> Vec<String> {
    let timed = text::count(tuning.timed_variants(), "variant");
    let none_faster = format!("Of {timed} timed, none was shown to be over {}% faster", MARGIN * 100.0);
    let is_clean = tuning.findings.profile.as_ref().is_some_and(Profile::has_nothing_to_gain);
    let mut sentences = vec![match tuning.timed_variants() {
        _ if let Some(differing) = differing(tuning) => differing,
        _ if is_clean && tuning.findings.is_at_bandwidth => {
            "Leave the kernel as it is. It moves its bytes about as fast as this device can read them.".into()
        }
        0 if tuning.findings.ending == Ending::Interrupted => {
            "Not tuned: it was interrupted before any variant was timed.".into()
        }
        0 if tuning.findings.is_at_bandwidth => {
            "No variant was timed, since a plain read of its bytes takes about as long.".into()
        }
        0 => "Not tuned: no variant could be timed.".into(),
        _ if tuning.not_tried.is_empty() && is_clean => format!("Leave the kernel as it is. {none_faster}."),
        _ => format!("{none_faster}.{}", first_not_tried(tuning).unwrap_or_default()),
    }];
    if tuning.findings.ending == Ending::OutOfTime {
        sentences.push(format!("The time ran out, so raise --budget to {}.", needed_budget(tuning)));
        return sentences;
    }
    if let Some((ns, empty_ns)) = tuning.original.ns.zip(tuning.findings.empty_launch_ns)
        && ns.median < 3.0 * empty_ns as f64
    {
        sentences.push(format!(
            "A launch takes {}, and an empty one {}, so give each launch more work.",
            duration(ns.median),
            duration(empty_ns as f64)
        ));
    }
    let looks_faster = |variant: &&Variant| {
        variant.measurement.verdict() == Verdict::Unclear && variant.speedup() > Some(1.0 + MARGIN)
    };
    if let unclear @ 1.. = tuning.variants.iter().filter(looks_faster).count() {
        let size =
            if tuning.findings.replay == Replay::NotCaptured { "--global" } else { "input to the program" };
        sentences.push(format!(
            "{unclear} looked faster, but not beyond the noise; a larger {size} or an idle device may settle that. \
             With --details, `tune` lists every variant."
        ));
    }
    sentences
}

/// Tells of the fastest change of launch that was turned down for its output.
fn differing(tuning: &Tuning) -> Option<String> {
    let (step, speedup) = tuning.findings.unchecked.first()?;
    let is_it = |variant: &&Variant| matches!(&variant.steps[..], [only] if only.words == step.words);
    let reason = &tuning.variants.iter().find(is_it)?.reason;
    Some(format!(
        "Nothing is recommended. {} runs {}x faster if you {}, but {reason}. A larger --tolerance accepts more \
         difference between floats, but none in an integer or a NaN.",
        tuning.kernel,
        ratio(speedup.median),
        step.words
    ))
}

/// Names what the kernel's own code ruled out, if that is anything.
fn first_not_tried(tuning: &Tuning) -> Option<String> {
    let is_of_code = |each: &&NotTried| {
        !matches!(each.reason, Refusal::LeftOut(_) | Refusal::OutOfTime | Refusal::Interrupted)
    };
    let reason = &tuning.not_tried.iter().find(is_of_code)?.reason;
    let alike = tuning.not_tried.iter().filter(|each| each.reason == *reason).map(|each| &each.what).unique();
    Some(format!(" Not tried: {}, because {reason}.", text::list(&alike.collect_vec())))
}

/// Gives the seconds that were spent on the original, plus enough for about a dozen variants.
fn needed_budget(tuning: &Tuning) -> u64 {
    let variant_seconds = tuning.build_time.as_secs_f64() + 8.0 * tuning.findings.first_ns as f64 / 1e9;
    ((3.0 * tuning.elapsed.as_secs_f64() + 12.0 * variant_seconds).ceil() as u64).next_multiple_of(10)
}

/// Steps with the same reason share a line.
pub fn not_tried(tuning: &Tuning) -> Vec<String> {
    let line = |(reason, group): (&Refusal, Vec<&NotTried>)| {
        format!("{}: {reason}", text::list(&group.iter().map(|each| &each.what).unique().collect_vec()))
    };
    tuning.not_tried.iter().into_group_map_by(|each| &each.reason).into_iter().map(line).sorted().collect()
}
