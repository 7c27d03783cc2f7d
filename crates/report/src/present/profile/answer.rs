//! The sentences that come first, and what bounds the kernel.

use super::words::{self, times};
use crate::analysis::names::known_name;
use base::text::{count, list, one_line, sentence_case};
use base::units::{duration, figure, whole};
use itertools::Itertools;
use model::profile::*;

/// Within this factor of a plain read, a kernel is bound by bandwidth. Stores are a little slower than loads.
const NEAR_BANDWIDTH: f64 = 1.35;
/// Within this factor of an empty launch, it is bound by the launch.
const NEAR_EMPTY: f64 = 2.0;

pub fn answer(profile: &Profile) -> String {
    let kernel = one_line(&profile.kernel);
    let mut sentences =
        vec![format!("{kernel} takes {} on {}.", duration(profile.ns), known_name(&profile.device))];
    sentences.push(
        profile
            .serious()
            .next()
            .map_or_else(|| clean(profile), |(diagnosis, access)| problem(profile, diagnosis, access)),
    );
    sentences.extend(few_work_items(profile));
    sentences.join(" ")
}

/// The line, what it costs, and the cure.
pub fn problem(profile: &Profile, diagnosis: &Diagnosis, access: &ProfiledAccess) -> String {
    let fault = format!(
        "{} {}.",
        words::line(profile, &access.whereabouts),
        words::fault(profile, diagnosis, access)
    );
    let fault = match profile.is_for_this_device() {
        true => sentence_case(&fault),
        false => format!("On {} GPUs, by our count, {fault}", one_line(&profile.gpu.name)),
    };
    [fault, gain(profile, diagnosis), words::cure(profile, diagnosis, access)].join(" ")
}

pub fn few_work_items(profile: &Profile) -> Option<String> {
    profile.has_few_work_items.then(|| {
        format!(
            "The launch has only {} work-items, and {} needs over {} to be busy. For that, split each one's work.",
            whole(profile.work_items as f64),
            if profile.is_for_this_device() { "this device" } else { "even a small GPU" },
            whole(profile.gpu.fewest_work_items() as f64)
        )
    })
}

/// What timing says of a problem.
pub fn gain(profile: &Profile, diagnosis: &Diagnosis) -> String {
    let here = if profile.is_for_this_device() { "" } else { " on this device" };
    let cost = match &diagnosis.cost {
        Err(why) => return format!("Its cost is not timed, because {}.", words::why_untimed(profile, why)),
        Ok(_) if diagnosis.is_harmless() && profile.is_for_this_device() => {
            return "It is harmless here.".into();
        }
        Ok(_) if diagnosis.is_harmless() => {
            return "It is harmless on this device, but may not be on such a GPU.".into();
        }
        Ok(cost) => cost,
    };
    let about = if diagnosis.problem == Problem::Repeated { "up to" } else { "about" };
    let others =
        profile.diagnoses.iter().filter(|other| !std::ptr::eq(*other, diagnosis) && other.cost.is_ok());
    let others = others.map(|other| format!("`{}`", other.variable)).unique().collect_vec();
    let others = list(&others);
    match profile.speedup_together.filter(|&together| together >= LEAST_GAIN * cost.speedup) {
        Some(together) if cost.speedup < LEAST_GAIN => {
            format!(
                "Cured together with {others}, the kernel could run {about} {} faster{here}.",
                times(together)
            )
        }
        Some(together) => format!(
            "Cured, the kernel could run {about} {} faster{here}, and {} with {others} cured too.",
            times(cost.speedup),
            times(together)
        ),
        None => format!("Cured, the kernel could run {about} {} faster{here}.", times(cost.speedup)),
    }
}

fn clean(profile: &Profile) -> String {
    let scope = if profile.is_for_this_device() {
        String::new()
    } else {
        format!(" for {}", one_line(&profile.gpu.name))
    };
    match (profile.not_covered.len(), profile.diagnoses.len()) {
        (0, 0) => format!("Its accesses are clean{scope}: none has a problem."),
        (0, found) => format!(
            "Its accesses are clean here: {} found, and timed as harmless.",
            match found {
                1 => "1 pattern was".into(),
                _ => format!("{found} patterns were"),
            }
        ),
        (missed, _) => format!(
            "No access that was followed has a costly problem{scope}, but {} could not be followed.",
            count(missed, "place")
        ),
    }
}

pub fn bound(profile: &Profile) -> String {
    let Traffic { requested, touched, moved, plain_read_ns } = profile.traffic;
    let mut bytes = format!("It requests {} and touches {}", requested.rounded(), touched.rounded());
    if moved.rounded() != touched.rounded() {
        bytes += &format!(", or {} with reads and writes apart", moved.rounded());
    }
    let Some(read_ns) = plain_read_ns else { return format!("{bytes}.") };
    let costly = profile.serious().find(|(diagnosis, _)| diagnosis.cost.is_ok() && !diagnosis.is_harmless());
    let untimed = profile.serious().find(|(diagnosis, _)| diagnosis.cost.is_err());
    let line = |access: &ProfiledAccess| words::line_at(profile, access.whereabouts.place);
    let verdict = match (costly, untimed) {
        (Some((_, access)), _) => format!("So here {} bounds it, and not the bandwidth.", line(access)),
        _ if profile.empty_launch_ns.is_some_and(|empty| profile.ns < NEAR_EMPTY * empty as f64) => {
            "It takes little longer than an empty launch, so launching bounds it: do more in each.".into()
        }
        _ if profile.ns < NEAR_BANDWIDTH * read_ns => {
            "So the bandwidth bounds it, and only fewer bytes can help.".into()
        }
        (_, Some((_, access))) => format!("So the bandwidth does not bound it, and {} may.", line(access)),
        _ if profile.has_few_work_items && profile.is_for_this_device() => {
            "So the lack of work-items bounds it.".into()
        }
        _ => "So the bandwidth does not bound it, which leaves arithmetic, barriers and latency.".into(),
    };
    let rate = figure(moved.0 as f64 / read_ns);
    format!(
        "{bytes}. A plain read of {} takes {} ({rate} GB/s). {verdict}",
        moved.rounded(),
        duration(read_ns)
    )
}
