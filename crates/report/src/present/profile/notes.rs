//! How the figures were come by, and what to doubt.

use super::words;
use base::text::{count, one_line, shorten};
use base::units::whole;
use itertools::Itertools;
use model::gpu::{Basis, Gpu};
use model::profile::{OutputCheck, Profile, Sampling};

pub fn method(profile: &Profile) -> String {
    let Gpu { name, wave_lanes, banks, channels, basis, .. } = &profile.gpu;
    let Sampling { groups, counted_groups, group_size, is_group_size_given, .. } = &profile.sampling;
    let name = one_line(name);
    let channels = channels.map(|channels| format!(", {channels}")).unwrap_or_default();
    let model = match basis {
        Basis::Documents => {
            format!("{name} as its vendor documents it: waves of {wave_lanes}, {banks} banks{channels}")
        }
        Basis::ResultsFile => {
            format!("{name} as its results file shows it: waves of {wave_lanes}, {banks} banks{channels}")
        }
        Basis::ThisDevice => format!("this device's waves of {wave_lanes}, assuming {banks} banks{channels}"),
    };
    let chosen = if *is_group_size_given { "" } else { " (give --local for another size)" };
    let checked =
        if profile.output == OutputCheck::Same { " Traced, the kernel gave the same output." } else { "" };
    let timed = if profile.is_for_this_device() {
        "are measured"
    } else {
        "are this device's, and say nothing of that GPU"
    };
    format!(
        "Counted in {counted_groups} of {} work-groups of {}{chosen}, for {model}. Times and gains {timed}.{checked}",
        whole(*groups as f64),
        group_size.iter().join("x")
    )
}

pub fn warnings(profile: &Profile) -> Vec<String> {
    let output = match &profile.output {
        OutputCheck::Same => None,
        OutputCheck::NoOutput => {
            Some("The kernel changed no buffer. Check --global and the values of its arguments.".into())
        }
        OutputCheck::Unrepeatable(why) => {
            Some(format!("The traced kernel's output could not be held to the original's, because {why}."))
        }
    };
    let replay = profile.replay_difference.iter().map(|difference| {
        format!("This replay gives another output than the captured program did, so it may do other work: {difference}.")
    });
    let loops = profile.loop_limit.iter().map(|limit| {
        format!("This driver cuts long loops short ({limit}), so the counts of one may be too low.")
    });
    output.into_iter().chain(replay).chain(loops).collect()
}

pub fn not_covered(profile: &Profile, most: usize) -> Vec<String> {
    let item = |(whereabouts, why): &(_, _)| {
        let line = words::line(profile, whereabouts);
        format!("{line}, {}: {}.", shorten(&whereabouts.code, 40), words::why_unfollowed(*why))
    };
    let mut items = profile.not_covered.iter().map(item).unique().collect_vec();
    if items.len() > most {
        let more = items.split_off(most - 1).len();
        items.push(format!("{} more, which --json lists.", count(more, "place")));
    }
    items
}
