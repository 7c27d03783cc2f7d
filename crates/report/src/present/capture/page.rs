//! The page for a whole capture.

use super::actions::{Action, actions};
use super::{Commands, account, kernels, notes, percent};
use crate::present::chart::{Dot, Figure, Layout, Row, Series};
use crate::present::document::{Block, Chart, Link};
use crate::present::line_links::{self, LineLinks};
use crate::present::{PAGE_NAME, html};
use anyhow::Result;
use base::platform::shell_word;
use base::stats::Estimate;
use base::text::{TextTable, one_line};
use base::units::{duration, whole};
use itertools::{Itertools, chain};
use model::captured::{Captured, CapturedKernel};
use std::path::Path;

/// Any more are folded away.
const MOST_ACTIONS: usize = 3;
const MOST_KERNELS: usize = 12;

pub fn page(captured: &Captured, commands: &Commands) -> Result<String> {
    let told = |Action { text, command, launch_file, .. }: &Action| {
        let link = launch_file.as_deref().and_then(|file| page_beside(file, "#change"));
        let link = link.map(|href| Block::Links { links: vec![Link { text: "Open its page".into(), href }] });
        chain!([Block::text(text)], command.as_deref().map(Block::command), link).collect_vec()
    };
    let actions = actions(captured, commands);
    let (first, others) = actions.split_at(actions.len().min(MOST_ACTIONS));
    let mut blocks = first.iter().flat_map(told).collect_vec();
    blocks.extend(
        (!others.is_empty())
            .then(|| Block::fold("What else saves time", false, others.iter().flat_map(told).collect())),
    );
    if !captured.kernels.is_empty() {
        blocks.extend(kernel_blocks(captured, commands));
    }
    blocks.extend(notes::warnings(captured).iter().map(|note| Block::warning(note)));
    blocks.extend([
        Block::heading("time", "Where the time goes"),
        Block::text(&account::summary(captured)),
        Block::Chart(Chart::new("time".into(), &figure(captured))),
        Block::table(&TextTable::new(account::HEADER, account::rows(captured))),
    ]);
    html::render_with(
        &one_line(&captured.program),
        "What would make it faster, as clmembench measured it",
        &blocks,
        LineLinks::default(),
    )
}

fn kernel_blocks(captured: &Captured, commands: &Commands) -> Vec<Block> {
    let header = ["kernel", "share", "time", "launches", &kernels::cause_heading(captured), "tuned"];
    let table = |kernels: &[CapturedKernel]| {
        Block::table_with_links(&header, kernels.iter().map(|kernel| cells(captured, kernel)))
    };
    let (first, others) = captured.kernels.split_at(captured.kernels.len().min(MOST_KERNELS));
    let mut blocks =
        vec![Block::heading("kernels", "Kernels"), Block::text(&kernels::lead(captured)), table(first)];
    blocks.extend(
        (!others.is_empty())
            .then(|| Block::fold(&format!("{} more kernels", others.len()), false, vec![table(others)])),
    );
    blocks.extend(kernels::warnings(captured).iter().map(|warning| Block::warning(warning)));
    let mut unrecorded = captured.kernels.iter().filter(|kernel| kernel.main_file().is_none());
    blocks.extend(Block::list(
        notes::reasons(unrecorded.clone()).map(|reason| (format!("Not recorded: {reason}"), Vec::new())),
    ));
    if let Some(kernel) = unrecorded.next() {
        let flags = format!("--tune --kernel {}", shell_word(&kernel.name));
        blocks.extend([
            Block::text("To record and tune one kernel alone:"),
            Block::command(&commands.capture(&flags)),
        ]);
    }
    blocks
}

fn figure(captured: &Captured) -> Figure {
    let own_ns = captured.account.own_ns() as f64;
    let parts = Vec::from_iter(captured.account.largest_first().into_iter().filter(|&(_, ns)| ns > 0));
    let (unit, unit_ns) = if own_ns < 1e10 { (" ms", 1e6) } else { (" s", 1e9) };
    let dot = |(&(_, ns), x): (&(_, u64), u64)| {
        Some(Dot { is_marked: x == 0, ..Dot::new(x, Estimate::of([ns as f64 / unit_ns])?) })
    };
    Figure {
        title: format!(
            "{} of the time goes to {}",
            percent(parts[0].1 as f64, own_ns),
            account::name(parts[0].0)
        ),
        subtitle: format!("One run of {}, without the recording", duration(own_ns)),
        unit,
        layout: Layout::Bars(parts.iter().map(|&(part, _)| Row::named(account::name(part))).collect()),
        series: vec![Series { name: "time".into(), dots: parts.iter().zip(0..).filter_map(dot).collect() }],
    }
}

/// A launch's folder lies beside this page, and has only letters, digits, `_` and `-` in its name.
fn page_beside(launch_file: &Path, fragment: &str) -> Option<String> {
    Some(format!("{}/{PAGE_NAME}{fragment}", launch_file.parent()?.file_name()?.to_str()?))
}

fn cells(captured: &Captured, kernel: &CapturedKernel) -> Vec<(String, Option<String>)> {
    let link = |fragment: &str| page_beside(kernel.main_file()?, fragment);
    let cause = match kernels::cause(kernel) {
        Some((words, place)) => (words, link(&format!("#{}", place.map_or("why".into(), line_links::id)))),
        None => ("not profiled".into(), None),
    };
    vec![
        (kernels::name(captured, kernel), link("")),
        (percent(kernel.total_ns(), captured.total_ns()), None),
        (duration(kernel.total_ns()), None),
        (whole(kernel.count() as f64), None),
        cause,
        (kernels::outcome(kernel), link("#change")),
    ]
}
