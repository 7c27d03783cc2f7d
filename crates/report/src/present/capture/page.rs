//! The page for a whole capture.

use super::{account, list, percent, savings};
use crate::present::chart::{Dot, Figure, Layout, Row, Series};
use crate::present::document::{Block, Chart, Link};
use crate::present::{html, profile, tuning};
use anyhow::Result;
use base::stats::Estimate;
use base::text::{TextTable, one_line};
use base::units::{duration, ratio, whole};
use model::captured::{Captured, CapturedKernel, PROFILE_FOLDER};
use std::path::Path;

pub const NAME: &str = "index.html";

/// `apply` is what follows that command and its flags, if there are tuned kernels for it.
pub fn html(captured: &Captured, apply: Option<&str>) -> Result<String> {
    let (lead, others) = account::findings(captured);
    let plain = |item: String| (item, Vec::new());
    let mut blocks = vec![Block::text(&lead)];
    blocks.extend(Block::list(others.into_iter().map(plain)));
    blocks.push(Block::Chart(Chart::new("time".into(), &figure(captured))));
    blocks.push(Block::fold(
        "The same in figures",
        false,
        vec![Block::table(&TextTable::new(account::HEADER, account::rows(captured)))],
    ));
    if !captured.kernels.is_empty() {
        blocks.push(Block::heading("kernels", "Kernels"));
        blocks.push(Block::text(&list::lead(captured)));
        blocks.extend(captured.is_tuned().then(|| Block::text(&savings::overall(captured))));
        for (offer, command) in apply.into_iter().flat_map(|words| savings::offers(captured, words)) {
            blocks.extend([Block::text(&offer), Block::code(&command)]);
        }
        let rows = captured.kernels.iter().map(|kernel| (cells(captured, kernel), links(kernel)));
        blocks.push(Block::table_with_links(&["kernel", "share", "time", "launches", "tuned", "see"], rows));
        if captured.kernels.iter().all(|kernel| kernel.profiled.is_none()) {
            blocks.push(Block::text("To see which line of each kernel is slow, capture with `--profile`."));
        }
    }
    blocks.extend(Block::list(
        list::reasons(&captured.kernels).map(|reason| plain(format!("Not recorded: {reason}"))),
    ));
    blocks.extend(list::notes(captured).iter().map(|note| Block::text(note)));
    html::render("Where the program's time goes", &blocks)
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

fn cells(captured: &Captured, kernel: &CapturedKernel) -> Vec<String> {
    let tuned = match kernel
        .tuning()
        .map(|tuning| tuning.winners().last().and_then(|(winner, _)| winner.speedup()))
    {
        Some(Some(speedup)) => format!("{}x faster", ratio(speedup)),
        Some(None) => "no gain found".into(),
        None if kernel.tuned.is_some() => "could not be".into(),
        None => "not tried".into(),
    };
    vec![
        one_line(&kernel.name),
        percent(kernel.total_ns(), captured.total_ns()),
        duration(kernel.total_ns()),
        whole(kernel.count() as f64),
        tuned,
    ]
}

fn links(kernel: &CapturedKernel) -> Vec<Link> {
    // A launch's folder lies beside the page, and has only letters, digits, `_` and `-` in its name.
    let beside = |file: &Path, name: &str, text: &str| {
        let folder = file.parent()?.file_name()?.to_str()?;
        Some(Link { text: text.into(), href: format!("{folder}/{name}") })
    };
    let mut links = Vec::new();
    if let Some(profiled) = kernel.profiled.as_ref().filter(|profiled| profiled.result.is_ok()) {
        links.extend(beside(&profiled.file, &format!("{PROFILE_FOLDER}/{}", profile::ENTRIES[0]), "profile"));
    }
    if let Some(tuned) = kernel.tuned.as_ref().filter(|tuned| tuned.result.is_ok()) {
        links.extend(beside(&tuned.file, tuning::ENTRIES[0], "tuning"));
        links.extend(
            savings::winners(tuned)
                .filter_map(|(_, path)| beside(&tuned.file, path.as_ref()?, path.as_ref()?)),
        );
    }
    links.extend(kernel.files().next().and_then(|file| beside(file, "kernel.cl", "source")));
    links
}
