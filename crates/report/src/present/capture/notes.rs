//! What was not recorded, and what became of the capture's folder.

use super::{SIDE_BY_SIDE, kernel_names, refusals, why_nothing};
use base::text::{self, one_line};
use itertools::Itertools;
use model::captured::{Captured, CapturedKernel};

pub fn reasons<'a>(kernels: impl Iterator<Item = &'a CapturedKernel>) -> impl Iterator<Item = String> {
    let all = kernels.flat_map(|kernel| {
        let reasons = kernel.launches.iter().filter_map(|each| each.file.as_ref().err());
        reasons.map(move |why| (refusals::not_recorded(why), one_line(&kernel.name)))
    });
    let line = |(reason, names): (String, Vec<String>)| format!("{}: {reason}.", kernel_names(names));
    all.unique().into_group_map().into_iter().map(line).sorted()
}

pub fn all(captured: &Captured) -> impl Iterator<Item = String> {
    last_capture(captured).into_iter().chain(warnings(captured))
}

fn last_capture(captured: &Captured) -> Option<String> {
    let mut folders = Vec::new();
    if captured.replaced > 0 {
        folders
            .push(format!("This replaces {} of the last capture.", text::count(captured.replaced, "folder")));
    }
    if !captured.kept.is_empty() {
        let kept = captured.kept.iter().map(|folder| folder.display().to_string()).collect_vec();
        folders.push(format!("Kept as they were, for a patch or an edit in them: {}.", text::list(&kept)));
    }
    (!folders.is_empty()).then(|| folders.join(" "))
}

pub fn warnings(captured: &Captured) -> Vec<String> {
    let mut notes =
        captured.ran.stops.iter().map(|cause| format!("Recording stopped early: {cause}.")).collect_vec();
    if captured.kernels.is_empty() {
        notes.push(why_nothing(&captured.ran, "capture"));
        return notes;
    }
    for name in
        captured.named.iter().filter(|name| captured.kernels.iter().all(|kernel| kernel.name != **name))
    {
        notes.push(format!("No kernel called {name} was launched. Give --kernel a name from the list."));
    }
    if captured.total_ns() == 0.0 {
        notes.push("The driver timed no launch, so the order says nothing.".into());
    } else if captured.ran.has_queues_side_by_side {
        notes.push(SIDE_BY_SIDE.into());
    }
    notes
}
