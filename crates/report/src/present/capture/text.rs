//! A capture on one screen of a terminal. The rest is on its page.

use super::actions::{Action, actions};
use super::{Commands, account, kernels, notes, percent};
use base::text::{bullets, paragraphs, printable, table, wrap};
use base::units::{duration, whole};
use itertools::{Itertools, chain};
use model::captured::{Captured, CapturedKernel};
use std::path::Path;

const MOST_ACTIONS: usize = 3;
const MOST_KERNELS: usize = 8;
const MOST_WARNINGS: usize = 3;

pub fn text(captured: &Captured, commands: &Commands, page: Option<&Path>) -> String {
    let notes = notes::all(captured).map(|note| wrap("", &note)).join("\n");
    if !captured.has_account() {
        return notes;
    }
    let told = |Action { text, command, .. }: Action| {
        chain([wrap("", &text)], command.map(|command| format!("  {}", printable(&command)))).join("\n")
    };
    let kernels = (!captured.kernels.is_empty()).then(|| kernels::lead(captured));
    let unrecorded = captured.kernels.iter().filter(|kernel| kernel.main_file().is_none());
    let page =
        page.map(|page| format!("The rest is on the page: {}", printable(&page.display().to_string())));
    let files = (captured.used.0 > 0)
        .then(|| format!("The folder holds {} of the program's source and data.", captured.used.rounded()));
    paragraphs([
        actions(captured, commands).into_iter().take(MOST_ACTIONS).map(told).join("\n"),
        wrap("", &chain([account::summary(captured)], kernels).join(" ")),
        listing(captured),
        bullets("Not recorded:", notes::reasons(unrecorded)),
        kernels::warnings(captured).iter().take(MOST_WARNINGS).map(|warning| wrap("", warning)).join("\n"),
        notes,
        chain(files, page).join("\n"),
    ])
}

fn listing(captured: &Captured) -> String {
    let has_causes = captured.kernels.iter().any(|kernel| kernel.profile().is_some());
    let last = |kernel: &CapturedKernel| match kernel.main_file() {
        Some(file) if !captured.is_tuned() => file.display().to_string(),
        _ => kernels::outcome(kernel),
    };
    let row = |kernel: &CapturedKernel| {
        let share = format!("{:>5}", percent(kernel.total_ns(), captured.total_ns()));
        let cause = has_causes.then(|| kernels::cause(kernel).map(|(words, _)| words).unwrap_or_default());
        chain!(
            [
                share,
                duration(kernel.total_ns()),
                whole(kernel.count() as f64),
                kernels::name(captured, kernel)
            ],
            cause,
            [last(kernel)]
        )
        .collect()
    };
    let last_column = if captured.is_tuned() { "tuned" } else { "launch file" };
    let cause = has_causes.then(|| kernels::cause_heading(captured));
    let header = chain!(["share", "time", "launches", "kernel"], cause.as_deref(), [last_column]);
    let rows =
        chain([header.map(String::from).collect()], captured.kernels.iter().take(MOST_KERNELS).map(row));
    match captured.kernels.len() {
        0 => String::new(),
        1..=MOST_KERNELS => table(&rows.collect_vec()),
        all => format!("{}\n       and {} more", table(&rows.collect_vec()), all - MOST_KERNELS),
    }
}
