//! The sentences that come first: what each cause is, what it costs, and its cure.

use super::words::{self, percent, times};
use super::{cures, launch};
use crate::analysis::names::known_name;
use base::text::{count, list, one_line, sentence_case};
use base::units::{duration, figure};
use itertools::Itertools;
use model::profile::*;

pub fn answer(profile: &Profile) -> String {
    format!("{} {}", time(profile), why(profile))
}

pub fn time(profile: &Profile) -> String {
    format!(
        "{} takes {} on {}.",
        one_line(&profile.kernel),
        duration(profile.times.launch_ns),
        known_name(&profile.device)
    )
}

/// Tells of the costliest cause.
pub fn why(profile: &Profile) -> String {
    profile.causes().first().map_or_else(|| nothing_counted(profile), |&first| cause(profile, first))
}

pub fn name(cause: Cause) -> String {
    match cause {
        Cause::Access(diagnosis, _) => diagnosis.problem.to_string(),
        Cause::Launch(diagnosis) => diagnosis.sign.problem().to_string(),
        Cause::Bound(bound) => bound.to_string(),
    }
}

pub fn cause(profile: &Profile, cause: Cause) -> String {
    tell(profile, cause, true)
}

/// Tells of the causes after the first. For another GPU, this device's times are left to the table.
pub fn other_causes(profile: &Profile) -> Vec<String> {
    profile
        .causes()
        .into_iter()
        .skip(1)
        .map(|cause| tell(profile, cause, profile.is_for_this_device()))
        .collect()
}

fn tell(profile: &Profile, cause: Cause, in_full: bool) -> String {
    let (fault, gain, advice) = match cause {
        Cause::Bound(bound) => return what_is_left(profile, bound),
        Cause::Access(diagnosis, access) => (
            format!(
                "{} {}.",
                words::line(profile, &access.whereabouts),
                words::fault(profile, diagnosis, access)
            ),
            gain(profile, diagnosis),
            cures::of_access(profile, diagnosis, access),
        ),
        Cause::Launch(diagnosis) => (
            launch::fault(profile, diagnosis),
            diagnosis.cost.as_ref().map_or_else(|why| untimed(profile, why), gained),
            cures::of_launch(profile, diagnosis),
        ),
    };
    let fault = match profile.is_for_this_device() || !in_full {
        true => sentence_case(&fault),
        false => format!("On {} GPUs, by our count, {fault}", one_line(&profile.gpu.name)),
    };
    let is_cured = cause.cost().is_some_and(|cost| cost.basis != Experiment::StandIn);
    let parts = [Some(fault), in_full.then_some(gain), (!is_cured).then_some(advice)];
    parts.into_iter().flatten().filter(|part| !part.is_empty()).join(" ")
}

fn untimed(profile: &Profile, why: &Untimed) -> String {
    match why {
        Untimed::OtherDevice => String::new(),
        why => format!("Its cost is not timed, because {}.", words::why_untimed(profile, why)),
    }
}

fn gained(cost: &Cost) -> String {
    let speedup = times(cost.speedup);
    match (&cost.basis, cost.is_remainder) {
        (Experiment::StandIn, false) => format!("Cured, the kernel could run about {speedup} faster."),
        (Experiment::StandIn, true) => format!("Its cure could add about {speedup} to the others'."),
        (Experiment::Cure(steps), false) => format!("It runs {speedup} faster if you {}.", one_line(steps)),
        (Experiment::Cure(steps), true) => {
            format!("It adds {speedup} to the other cures if you {}.", one_line(steps))
        }
    }
}

/// What timing says of a problem of an access.
pub fn gain(profile: &Profile, diagnosis: &Diagnosis) -> String {
    let here = if profile.is_for_this_device() { "" } else { " on this device" };
    let cost = match &diagnosis.cost {
        Err(why) => return untimed(profile, why),
        Ok(_) if diagnosis.is_harmless() && profile.is_for_this_device() => {
            return "It is harmless here.".into();
        }
        Ok(_) if diagnosis.is_harmless() => {
            return "It is harmless on this device, but may not be on such a GPU.".into();
        }
        Ok(cost) if cost.basis != Experiment::StandIn => return gained(cost),
        Ok(cost) => cost,
    };
    let others =
        profile.diagnoses.iter().filter(|other| !std::ptr::eq(*other, diagnosis) && other.cost.is_ok());
    let others = list(&others.map(|other| format!("`{}`", other.variable)).unique().collect_vec());
    let alone = times(cost.speedup);
    match profile.speedup_together.filter(|&together| together >= LEAST_GAIN * cost.speedup).map(times) {
        Some(together) if cost.speedup < LEAST_GAIN => {
            format!("Cured together with {others}, the kernel could run about {together} faster{here}.")
        }
        Some(together) => {
            format!(
                "Cured, the kernel could run about {alone} faster{here}, and {together} with {others} cured too."
            )
        }
        None => format!("Cured, the kernel could run about {alone} faster{here}."),
    }
}

fn nothing_counted(profile: &Profile) -> String {
    let gpu = one_line(&profile.gpu.name);
    let missed = match profile.not_covered.len() {
        0 => String::new(),
        missed => format!(", though {} could not be followed", count(missed, "place")),
    };
    format!(
        "Counting finds no problem for {gpu}{missed}. Only a profile on such a GPU can tell what bounds it there."
    )
}

fn what_is_left(profile: &Profile, bound: Bound) -> String {
    let all = &profile.times;
    let share = |part_ns| percent(all.share(part_ns).unwrap_or(0.0));
    let finding = match bound {
        Bound::Launch if all.share(all.empty_ns) > Some(0.5) => {
            format!("An empty launch takes {} of that, so do more in each launch.", share(all.empty_ns))
        }
        Bound::Launch => {
            format!(
                "Starting its work-groups takes {} of that, so give each more to do.",
                share(all.starts_ns)
            )
        }
        Bound::Bandwidth => {
            format!(
                "A plain read of its bytes takes {} of that, so only moving fewer can help.",
                share(all.plain_read_ns)
            )
        }
        Bound::Arithmetic => {
            let has_local = profile.accesses.iter().any(|access| access.space == Space::Local);
            let part =
                if has_local { "arithmetic and __local memory alone take" } else { "arithmetic alone takes" };
            format!("The {part} {} of that.", share(all.arithmetic_ns))
        }
        Bound::Latency if all.arithmetic_ns.is_some() => format!(
            "No known problem explains that. With its loads made free it takes {} of that, and the rest goes to waiting \
             for them. More loads in flight may help.",
            share(all.arithmetic_ns)
        ),
        Bound::Latency => {
            "No known problem explains that, and it is not at the bandwidth. Whether it waits for memory \
                           or for arithmetic cannot be told, since its accesses cannot all be made free."
                .into()
        }
    };
    match profile.other_gain.as_ref().filter(|gain| gain.is_worth_a_change()) {
        Some(gain) => format!("{finding} {}", gained(gain)),
        None if profile.has_nothing_to_gain() => format!("{finding} There is nothing to gain in memory."),
        None => finding,
    }
}

/// Gives the bytes, and the times of the experiments that bound the launch.
pub fn bound(profile: &Profile) -> String {
    let Traffic { requested, touched, moved, is_counted } = profile.traffic;
    let Times { plain_read_ns, starts_ns, arithmetic_ns, .. } = profile.times;
    let at_most = if is_counted { "" } else { "at most " };
    let mut bytes = format!("It requests {} and touches {at_most}{}", requested.rounded(), touched.rounded());
    if moved.rounded() != touched.rounded() {
        bytes += &format!(", or {} if what it both reads and writes counts twice", moved.rounded());
    }
    let read = plain_read_ns.map(|ns| {
        format!(
            " A plain read of {} takes {} ({} GB/s).",
            moved.rounded(),
            duration(ns),
            figure(moved.0 as f64 / ns)
        )
    });
    let starts = starts_ns.map(|ns| format!(" An empty kernel in its shape takes {}.", duration(ns)));
    let arithmetic = arithmetic_ns.map(|ns| format!(" With its loads made free, it takes {}.", duration(ns)));
    format!("{bytes}.{}", [read, starts, arithmetic].into_iter().flatten().join(""))
}
