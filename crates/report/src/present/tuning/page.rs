//! The page that `tune --out` writes.

use super::change::{self, Contribution};
use super::{answer, notes, text};
use crate::analysis::names::known_name;
use crate::present::chart::{Dot, Figure, Layout, Row, Series};
use crate::present::document::{Block, Chart};
use crate::present::html;
use anyhow::Result;
use base::stats::Estimate;
use base::text::{TextTable, shorten};
use base::units::ratio;
use model::tuning::Tuning;

pub fn html(tuning: &Tuning) -> Result<String> {
    let mut blocks = vec![Block::text(&plain(&answer::answer(tuning)))];
    for (winner, confirmation) in tuning.winners() {
        let steps = change::contributions(confirmation);
        let item = |step: &Contribution| {
            let gain = step.gain.map(|gain| format!("{}x: ", ratio(gain))).unwrap_or_default();
            (gain + &plain(&step.words), vec![step.why.into()])
        };
        blocks.push(Block::heading(change::name(winner), &change::heading(winner, confirmation)));
        blocks.push(Block::Chart(Chart::new(change::name(winner).into(), &figure(tuning, &steps))));
        blocks.extend(Block::list(steps.iter().map(item)));
        blocks.extend(titled("In the host code:", &change::host_changes(winner)));
        blocks.extend(titled("You promise that:", &change::promises(winner)));
        blocks.extend(change::passed_over(winner).map(|other| Block::text(&plain(&other))));
        blocks.extend(winner.patch.iter().map(|patch| Block::code(&patch.text)));
    }
    blocks.push(Block::heading("checks", "What was checked"));
    blocks.extend(list(&notes::notes(tuning)));
    blocks.extend(titled("Not tried:", &answer::not_tried(tuning)));
    if let [header, rows @ ..] = &text::variant_rows(tuning)[..]
        && !rows.is_empty()
    {
        blocks.push(Block::fold(
            "All variants",
            false,
            vec![Block::table(&TextTable::new(header, rows.to_vec()))],
        ));
    }
    html::render(&format!("Tuning {}", tuning.kernel), &blocks)
}

fn plain(words: &str) -> String {
    words.replace('`', "")
}

fn list(items: &[String]) -> Option<Block> {
    Block::list(items.iter().map(|item| (plain(item), Vec::new())))
}

fn titled(title: &str, items: &[String]) -> Vec<Block> {
    list(items).map(|list| vec![Block::text(title), list]).unwrap_or_default()
}

fn figure(tuning: &Tuning, steps: &[Contribution]) -> Figure {
    let mut rows = vec![Row::named("As written")];
    let mut dots = Vec::from_iter(Estimate::of([1.0]).map(|one| Dot::new(0, one)));
    for (step, x) in steps.iter().zip(1..) {
        rows.push(Row::named(format!("+ {}", shorten(&plain(&step.words), 60))));
        dots.extend(step.speedup.map(|speedup| Dot::new(x, speedup)));
    }
    let total = dots.last_mut().map_or(1.0, |last| {
        last.is_marked = true;
        last.value.median
    });
    Figure {
        title: format!("{} runs {}x faster", tuning.kernel, ratio(total)),
        subtitle: format!("{}: speedup after each step", known_name(&tuning.device)),
        unit: "x",
        layout: Layout::Bars(rows),
        series: vec![Series { name: "speedup".into(), dots }],
    }
}
