//! The kernels of a capture, and what became of its folder.

use super::{SIDE_BY_SIDE, kernel_names, launches, percent, refusals, why_nothing};
use base::platform::shell_word;
use base::text::{self, bullets, one_line, paragraphs, table, wrap};
use base::units::{duration, whole};
use itertools::Itertools;
use model::captured::{Captured, CapturedKernel};

const MOST_LISTED: usize = 20;

pub fn list(captured: &Captured) -> String {
    let kernels = &captured.kernels;
    let notes = notes(captured).iter().map(|note| wrap("", note)).join("\n");
    if kernels.is_empty() {
        return notes;
    }
    let mut rows = vec![["share", "time", "launches", "kernel", "launch file"].map(String::from).into()];
    for kernel in kernels.iter().take(MOST_LISTED) {
        let file = match &kernel.files().collect_vec()[..] {
            [] => "not recorded".into(),
            [only] => only.display().to_string(),
            [first, others @ ..] => format!("{} and {} more", first.display(), others.len()),
        };
        let share = format!("{:>5}", percent(kernel.total_ns(), captured.total_ns()));
        rows.push(vec![
            share,
            duration(kernel.total_ns()),
            whole(kernel.count() as f64),
            one_line(&kernel.name),
            file,
        ]);
    }
    let mut listed = table(&rows);
    if let Some(rest @ 1..) = kernels.len().checked_sub(MOST_LISTED) {
        listed += &format!("\n       and {rest} more, which --json lists");
    }
    paragraphs([wrap("", &lead(captured)), listed, bullets("Not recorded:", reasons(kernels)), notes])
}

pub fn lead(captured: &Captured) -> String {
    format!(
        "Kernels ran for {} in {} of {} on {}.",
        duration(captured.total_ns()),
        launches(captured.launches()),
        text::count(captured.kernels.len(), "kernel"),
        text::list(&captured.kernels.iter().map(|kernel| one_line(&kernel.device)).unique().collect_vec()),
    )
}

pub fn reasons(kernels: &[CapturedKernel]) -> impl Iterator<Item = String> {
    let all = kernels.iter().flat_map(|kernel| {
        let part = if kernel.files().next().is_some() { "some launches of " } else { "" };
        let reasons = kernel.launches.iter().filter_map(|each| each.file.as_ref().err());
        reasons.map(move |why| (refusals::not_recorded(why), format!("{part}{}", one_line(&kernel.name))))
    });
    let line = |(reason, names): (String, Vec<String>)| format!("{}: {reason}.", kernel_names(names));
    all.unique().into_group_map().into_iter().map(line).sorted()
}

pub fn notes(captured: &Captured) -> Vec<String> {
    let mut notes =
        captured.ran.stops.iter().map(|cause| format!("Recording stopped early: {cause}.")).collect_vec();
    let mut folders = Vec::new();
    if captured.replaced > 0 {
        folders
            .push(format!("This replaces {} of the last capture.", text::count(captured.replaced, "folder")));
    }
    if !captured.kept.is_empty() {
        let kept = captured.kept.iter().map(|folder| folder.display().to_string()).collect_vec();
        folders.push(format!("Kept for your edits or patches: {}.", text::list(&kept)));
    }
    notes.extend((!folders.is_empty()).then(|| folders.join(" ")));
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

/// What to type next, after a capture without tuning.
pub fn next_step(captured: &Captured) -> Option<String> {
    let file = captured.kernels.iter().flat_map(CapturedKernel::files).next()?;
    Some(format!(
        "The files hold {} of the program's source and data.\nNext: clmembench tune {file}\n\
         Or, to see which line is slow: clmembench profile {file}",
        captured.used.rounded(),
        file = shell_word(&file.display().to_string())
    ))
}
