//! A kernel's winners on its page: each change, what it gains, and what it asks.

use super::{InCapture, KernelPage, list};
use crate::analysis::names::known_name;
use crate::present::capture::{kernels, refusals};
use crate::present::chart::{Dot, Figure, Layout, Row, Series};
use crate::present::document::{Block, Chart};
use crate::present::tuning::answer::{self, faster};
use crate::present::tuning::change::{self, Contribution, launch_name};
use base::platform::shell_word;
use base::stats::Estimate;
use base::text::{TextTable, sentence_case, shorten};
use base::units::ratio;
use itertools::{Itertools, chain};
use model::captured::EXACT_FOLDER;
use model::tuning::{Confirmation, Tuning, Variant};
use std::path::PathBuf;

const LONGEST_LABEL: usize = 60;

pub struct Winner<'a> {
    tuning: &'a Tuning,
    variant: &'a Variant,
    confirmation: &'a Confirmation,
    /// Its files lie here.
    folder: PathBuf,
}

fn id_of_change(position: usize) -> String {
    format!("change-{}", position + 1)
}

/// The winners of both searches. One that both found comes once.
pub fn winners<'a>(page: &'a KernelPage) -> impl Iterator<Item = Winner<'a>> {
    let searches = [(page.tuning, page.folder.into()), (page.exact, page.folder.join(EXACT_FOLDER))];
    let all = searches.into_iter().flat_map(|(tuning, folder): (_, PathBuf)| {
        let winners =
            tuning.into_iter().flat_map(|tuning: &Tuning| tuning.winners().map(move |own| (tuning, own)));
        winners.map(move |(tuning, (variant, confirmation))| Winner {
            tuning,
            variant,
            confirmation,
            folder: folder.clone(),
        })
    });
    all.unique_by(|winner| Vec::from_iter(winner.variant.steps.iter().map(|step| step.words.clone())))
}

pub fn blocks(page: &KernelPage) -> Vec<Block> {
    let all = winners(page).collect_vec();
    let mut blocks = vec![Block::heading("change", "The change")];
    if all.is_empty() {
        return chain(blocks, without_winner(page)).collect();
    }
    if all.len() > 1 {
        blocks.push(Block::text(&format!(
            "These {} are alternatives. Take one, since each starts from the kernel as it is.",
            all.len()
        )));
    }
    blocks.extend(page.in_capture.into_iter().flat_map(by_apply));
    let title = |at: usize| if all.len() > 1 { format!("Alternative {}. ", at + 1) } else { String::new() };
    for (at, winner) in all.iter().enumerate() {
        let sums = if winner.variant.reorders_sums() { ", in another order of sums" } else { "" };
        let text = format!("{}{}{sums}: {}", title(at), change::kind(winner.variant), faster(winner.variant));
        blocks.push(Block::Subheading { id: id_of_change(at), text });
        blocks.extend(winner.change());
    }
    blocks.push(Block::heading("gain", "What it gains"));
    blocks.extend(all.iter().enumerate().map(|(at, winner)| winner.chart(at, &title(at))));
    blocks.extend(on_each_launch(page, &all));
    blocks.push(Block::heading("promises", "What you promise"));
    for (at, winner) in all.iter().enumerate() {
        blocks.extend((all.len() > 1).then(|| Block::text(&format!("With alternative {}:", at + 1))));
        blocks.push(list(change::promises(winner.variant)).unwrap_or_else(|| Block::text("Nothing.")));
    }
    blocks
}

fn by_apply(InCapture { kernel, commands, .. }: InCapture) -> Vec<Block> {
    match kernel.tuned.as_ref().and_then(|tuned| tuned.applied.as_ref()) {
        Some(Ok(saving)) if saving.reordered_ns == 0.0 => vec![Block::text(
            "`apply` will not make the change in a run as short as this one, since checking it would cost too much of \
             what it saves.",
        )],
        Some(Ok(saving)) if commands.can_apply => {
            let text =
                "`apply` makes the change as the program runs, host changes included, and edits no file:";
            let reordered = (saving.reordered_ns > saving.exact_ns).then(|| commands.apply(true));
            let exact = (saving.exact_ns > 0.0).then(|| commands.apply(false));
            chain([Block::text(text)], chain(reordered, exact).map(|it| Block::command(&it))).collect()
        }
        Some(Err(why)) => {
            vec![Block::warning(&format!("`apply` cannot make it for you: {}.", refusals::unusable(why)))]
        }
        _ => Vec::new(),
    }
}

fn without_winner(page: &KernelPage) -> Vec<Block> {
    let command =
        format!("clmembench tune {}", shell_word(&page.folder.join("launch.json").to_string_lossy()));
    match (page.tuning, page.in_capture) {
        (Some(tuning), _) => {
            let unchecked =
                list(answer::unchecked(tuning)).map(|steps| [Block::text(answer::UNCHECKED), steps]);
            let by_hand = page.in_capture.filter(|_| !tuning.variants.is_empty()).map(|_| {
                let text = "To see the diff of each step that applies, whether or not it gains here:";
                [Block::text(text), Block::command(&format!("{command} --dry-run"))]
            });
            let more = chain(unchecked, by_hand).flatten();
            chain([Block::text(&answer::without_gain(tuning))], more).collect()
        }
        (None, Some(it)) => vec![
            Block::text(&format!("{} To tune it:", kernels::why_not_tuned(it.kernel))),
            Block::command(&command),
        ],
        (None, None) => vec![Block::text(
            "To have changes made and timed, run `clmembench tune` with the same arguments.",
        )],
    }
}

/// There is a table only where there are several launches.
fn on_each_launch(page: &KernelPage, all: &[Winner]) -> Option<Block> {
    let others = all
        .iter()
        .flat_map(|winner| &winner.confirmation.elsewhere)
        .map(|(file, _)| file)
        .unique()
        .collect_vec();
    let cell = |speedup: Option<Estimate>| match speedup {
        Some(speedup) if speedup.median < 1.0 => format!("{}x slower", ratio(1.0 / speedup.median)),
        Some(speedup) => format!("{}x faster", ratio(speedup.median)),
        None => "not timed".into(),
    };
    let own = chain(
        [launch_name(&page.folder.join("launch.json"))],
        all.iter().map(|it| cell(it.variant.measurement.speedup)),
    );
    let rows = others.iter().map(|&file| {
        let on = |winner: &Winner| {
            winner.confirmation.elsewhere.iter().find(|(own, _)| own == file).map(|it| it.1)
        };
        chain([launch_name(file)], all.iter().map(|winner| cell(on(winner)))).collect_vec()
    });
    let columns = (1..=all.len())
        .map(|number| if all.len() > 1 { format!("alternative {number}") } else { "gain".into() });
    let header = chain(["captured launch".to_owned()], columns).collect_vec();
    (!others.is_empty()).then(|| Block::table(&TextTable::new(header, chain([own.collect_vec()], rows))))
}

impl Winner<'_> {
    fn change(&self) -> Vec<Block> {
        let variant = self.variant;
        let steps =
            self.confirmation.ladder.iter().map(|(step, _)| format!("{}.", sentence_case(&step.words)));
        let mut blocks =
            Vec::from_iter(list(chain!(steps, change::host_changes(variant), change::only_if(variant))));
        blocks.extend(change::losses(variant).map(|losses| Block::warning(&losses)));
        if let Some(patch) = &variant.patch {
            let name = change::patch_name(variant);
            let path = shell_word(&self.folder.join(&name).to_string_lossy());
            blocks.push(Block::patch(&name, patch));
            blocks.push(Block::text(
                "If the kernel is a string in your program, or is put together from several files, make that edit by hand. Otherwise:",
            ));
            blocks.push(Block::command(&format!("patch YOUR.cl < {path}")));
        }
        blocks.extend(change::passed_over(variant).map(|other| Block::text(&other)));
        blocks
    }

    fn chart(&self, position: usize, title: &str) -> Block {
        let steps: Vec<Contribution> = change::contributions(self.confirmation);
        let mut rows = vec![Row::named("As written")];
        let mut dots = Vec::from_iter(Estimate::of([1.0]).map(|one| Dot::new(0, one)));
        for (step, x) in steps.iter().zip(1..) {
            rows.push(Row::named(format!("+ {}", shorten(&step.label, LONGEST_LABEL))));
            dots.extend(step.speedup.map(|speedup| Dot::new(x, speedup)));
        }
        let total = dots.last_mut().map_or(1.0, |last| {
            last.is_marked = true;
            last.value.median
        });
        let figure = Figure {
            title: format!("{title}The tuned launch runs {}x faster", ratio(total)),
            subtitle: format!("{}: speedup after each step", known_name(&self.tuning.device)),
            unit: "x",
            layout: Layout::Bars(rows),
            series: vec![Series { name: "speedup".into(), dots }],
        };
        Block::Chart(Chart::new(id_of_change(position), &figure))
    }
}
