//! How the figures were come by, and what to doubt.

use super::words;
use base::text::{count, list, one_line, shorten};
use base::units::whole;
use itertools::Itertools;
use model::gpu::{Basis, Gpu, Sharing};
use model::profile::{OutputCheck, Profile, Sampling};

pub fn method(profile: &Profile) -> String {
    let Sampling { groups, counted_groups, group_size, is_group_size_given, .. } = &profile.sampling;
    let model = figures(&profile.gpu);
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

/// Says which figures of a GPU are known, from where, and what is done without the others.
fn figures(gpu: &Gpu) -> String {
    let name = one_line(&gpu.name);
    let known = [
        Some(format!("waves of {}", gpu.wave_lanes)),
        gpu.line.map(|line| format!("lines of {line}")),
        gpu.banks.map(|banks| format!("{} banks", banks.count)),
        gpu.channels.map(|channels| channels.to_string()),
    ];
    let known = list(&known.into_iter().flatten().collect_vec());
    let origin = match gpu.basis {
        Basis::Documents => format!("{name} as it is documented"),
        Basis::ResultsFile => format!("{name} as its results file shows it"),
        Basis::ThisDevice => "this device as it was measured".into(),
    };
    let rest = if gpu.basis == Basis::Documents {
        let has_local = gpu.sharing != Sharing::Cache;
        let unknown = [
            ("lines", gpu.line.is_none()),
            ("banks", gpu.banks.is_none() && has_local),
            ("channels", gpu.channels.is_none()),
        ];
        let unknown =
            unknown.into_iter().filter_map(|(what, is_unknown)| is_unknown.then_some(what)).collect_vec();
        (!unknown.is_empty())
            .then(|| format!(". No source gives its {}, so those are not counted", list(&unknown)))
    } else {
        let line = gpu.line_in_use().filter(|_| gpu.line.is_none()).map(|line| format!("lines of {line}"));
        let banks =
            gpu.banks_in_use().filter(|_| gpu.banks.is_none()).map(|banks| format!("{} banks", banks.count));
        let assumed = line.into_iter().chain(banks).collect_vec();
        (!assumed.is_empty()).then(|| format!(", assuming {}", list(&assumed)))
    };
    format!("{origin}: {known}{}", rest.unwrap_or_default())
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
    let spills = profile.spills_unknown.iter().map(|why| format!("Spills are not counted, because {why}."));
    output.into_iter().chain(replay).chain(loops).chain(spills).collect()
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
