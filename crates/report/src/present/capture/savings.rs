//! What the tuned kernels could save together, and how to have that.

use super::{account, percent};
use crate::present::tuning::{needed_budget, patch_name};
use base::text::{self, bullets, one_line, paragraphs, printable, table, wrap};
use base::units::{duration, ratio};
use itertools::Itertools;
use model::captured::{Captured, CapturedKernel, EXACT_FOLDER, Saving, Tuned};
use model::tuning::{Ending, Tuning, Variant};
use std::path::Path;

const PATCHES: &str = "Each patch is for the kernel.cl beside it. Put it in your own file with `patch YOUR.cl < PATCH`, or by \
                       hand if the source is a string in the program. The index.html there has any host changes, and what \
                       was checked.";

/// `apply` is what follows that command and its flags, if there are tuned kernels for it. It comes last.
pub fn savings(captured: &Captured, apply: Option<&str>) -> String {
    let mut rows = Vec::new();
    for (kernel, tuned) in captured.kernels.iter().filter_map(|kernel| Some((kernel, kernel.tuned.as_ref()?)))
    {
        for (winner, path) in winners(tuned) {
            let kind = if winner.is_drop_in() { "drop-in" } else { "with host changes" };
            rows.push(vec![
                String::new(),
                one_line(&kernel.name),
                format!("{}x", ratio(winner.speedup().unwrap_or(1.0))),
                format!("{kind}{}", if winner.reorders_sums() { ", reorders sums" } else { "" }),
                path.map_or("the source stays as it is".into(), |path| {
                    printable(&tuned.file.with_file_name(path).display().to_string())
                }),
            ]);
        }
    }
    let overall = format!("Overall: {}", overall_clause(captured));
    let patches =
        if rows.is_empty() { String::new() } else { format!("{}\n{}", wrap("", PATCHES), table(&rows)) };
    let unusable = captured.kernels.iter().filter_map(|kernel| {
        let why = kernel.tuned.as_ref()?.applied.as_ref()?.as_ref().err()?;
        Some(format!("{}: {}.", one_line(&kernel.name), super::refusals::unusable(why)))
    });
    paragraphs([
        wrap("", &overall),
        patches,
        bullets("Slower on another launch, which `apply` therefore leaves out:", losses(captured)),
        bullets("`apply` cannot use:", unusable),
        account::reminder(captured).map(|reminder| wrap("", &reminder)).unwrap_or_default(),
        paragraphs(
            apply
                .into_iter()
                .flat_map(|words| offers(captured, words))
                .map(|(offer, command)| format!("{}\n  {}", wrap("", &offer), printable(&command))),
        ),
    ])
}

fn losses(captured: &Captured) -> Vec<String> {
    let mut losses = Vec::new();
    for (winner, _) in captured.kernels.iter().filter_map(CapturedKernel::tuning).flat_map(Tuning::winners) {
        let kind = if winner.is_drop_in() { "the drop-in change" } else { "the host changes" };
        losses.extend(winner.losses().map(|(file, speedup)| {
            let folder = file.parent().and_then(Path::file_name).unwrap_or_default();
            format!("{} takes {}x as long with {kind}.", folder.display(), ratio(1.0 / speedup.median))
        }));
    }
    losses
}

pub fn overall(captured: &Captured) -> String {
    text::sentence_case(&overall_clause(captured))
}

fn overall_clause(captured: &Captured) -> String {
    let of_total = |ns: f64| format!("{} ({})", duration(ns), percent(ns, captured.total_ns()));
    let saving = match captured.saved_ns() {
        [_, 0.0] => return no_saving(captured),
        [0.0, best] => format!("changes to the host code could save {}", of_total(best)),
        [drop_in, best] if drop_in == best => format!("drop-in changes could save {}", of_total(drop_in)),
        [drop_in, best] => {
            format!(
                "drop-in changes could save {}, and with host changes {}",
                of_total(drop_in),
                of_total(best)
            )
        }
    };
    format!(
        "of {} of device time, {saving}. That is if each kernel's other launches gain as much as the one that was tuned.",
        duration(captured.total_ns())
    )
}

/// Gives each way to run `apply`, as a sentence and a command. `words` follow its flags.
pub fn offers(captured: &Captured, words: &str) -> Vec<(String, String)> {
    let Saving { exact_ns, reordered_ns } = captured.applied_saving();
    let exact = format!(
        "To save about {} with no change to the program, run it with the tuned kernels:",
        duration(exact_ns)
    );
    let reordered = format!(
        "To save about {} if floats may be added in another order, which rounds differently:",
        duration(reordered_ns)
    );
    let gains_more = reordered_ns > exact_ns;
    let exact = (exact_ns > 0.0 || !gains_more).then(|| (exact, format!("clmembench apply {words}")));
    exact
        .into_iter()
        .chain(gains_more.then(|| (reordered, format!("clmembench apply --reorder-sums {words}"))))
        .collect()
}

/// The winners of both searches, each with the path of its patch within the launch's folder.
pub fn winners(tuned: &Tuned) -> impl Iterator<Item = (&Variant, Option<String>)> {
    let searches = [(tuned.searched(), String::new()), (tuned.exact.as_ref(), format!("{EXACT_FOLDER}/"))];
    searches.into_iter().flat_map(|(tuning, folder)| {
        let winners = tuning.into_iter().flat_map(Tuning::winners);
        winners.map(move |(winner, _)| {
            (winner, winner.patch.as_ref().map(|_| format!("{folder}{}", patch_name(winner))))
        })
    })
}

fn no_saving(captured: &Captured) -> String {
    let searched = captured.kernels.iter().filter_map(|kernel| Some((kernel, kernel.tuning()?)));
    let (timed, untimed): (Vec<_>, Vec<_>) = searched.partition(|(_, tuning)| tuning.timed_variants() > 0);
    let describe = |kernels: &[(&CapturedKernel, &Tuning)]| {
        let names = kernels.iter().map(|(kernel, _)| one_line(&kernel.name)).unique().collect_vec();
        let share = percent(kernels.iter().map(|(kernel, _)| kernel.total_ns()).sum(), captured.total_ns());
        format!("{} ({share} of the device time)", text::list(&names))
    };
    let mut sentences = Vec::new();
    if !timed.is_empty() {
        sentences.push(format!("no faster variant was found for {}.", describe(&timed)));
    }
    if !untimed.is_empty() {
        sentences.push(format!("no variant was timed for {}.", describe(&untimed)));
    }
    let out_of_time =
        untimed.iter().map(|(_, tuning)| tuning).filter(|tuning| tuning.findings.ending == Ending::OutOfTime);
    if let Some(tuning) = out_of_time.max_by_key(|tuning| needed_budget(tuning)) {
        let build = duration(tuning.build_time.as_nanos() as f64);
        sentences
            .push(format!("one build takes {build} here, so give it --budget {}.", needed_budget(tuning)));
    }
    let Some((first, rest)) = sentences.split_first() else { return "no kernel could be tuned.".into() };
    [first.clone()].into_iter().chain(rest.iter().map(|sentence| text::sentence_case(sentence))).join(" ")
}

pub fn patch_path(tuned: &Tuned, winner: &Variant) -> Option<String> {
    winner
        .patch
        .as_ref()
        .map(|_| printable(&tuned.file.with_file_name(patch_name(winner)).display().to_string()))
}
