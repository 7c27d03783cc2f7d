//! The report's second part, which is folded away: every finding of every experiment, device by device.

use super::document::{Block, Chart};
use super::figures;
use crate::analysis::findings::Evidence;
use crate::present::details::statements;
use crate::present::models::Model;
use base::stats::MARGIN;
use rayon::prelude::*;

/// The charts of these experiments have sections of their own.
const CHARTED_ABOVE: [&str; 2] = ["occupancy", "transfer"];

pub fn blocks(models: &[Model]) -> Vec<Block> {
    let mut about = format!(
        "Each finding compares two cases that were timed in the same shuffled rounds. \"As fast as\" means within {}%. \
         A rate counts the bytes delivered to work-items, so a cached table can far exceed the memory bus. \
         The HTML page has every finding in words, and findings.csv has each with its 95% interval.",
        MARGIN * 100.0
    );
    // With every device's charts, the page would be too large to post.
    if models.len() > 1 {
        about += " Only the first device has all its charts here: run `clmembench report` on another's file for its own.";
    }
    let devices = models.par_iter().enumerate().map(|(position, model)| {
        let experiments = model.typical.evidence.iter().zip(1..).map(|(evidence, number)| {
            let name = format!("{}--{number}", model.typical.slug);
            Block::fold(&evidence.outline.question, true, experiment(model, evidence, &name, position == 0))
        });
        // One device's run may have left out every question on the card.
        let in_markdown =
            models.len() == 1 && model.typical.card.answers.iter().all(|answer| answer.marked.is_none());
        Block::of_device(
            &model.typical.slug,
            vec![Block::fold(&model.name, in_markdown, experiments.collect())],
        )
    });
    [vec![Block::heading("every-finding", "Every finding"), Block::text(&about)], devices.collect()].concat()
}

fn experiment(model: &Model, evidence: &Evidence, name: &str, in_full: bool) -> Vec<Block> {
    let mut blocks = vec![Block::text(&evidence.outline.background)];
    let mut sentences = Vec::new();
    for (_, statement) in statements(evidence) {
        sentences.push((statement.text, statement.others));
        for detail in
            statement.code.map(Block::code).into_iter().chain(statement.table.as_ref().map(Block::table))
        {
            blocks.extend(Block::list(sentences.drain(..)));
            blocks.push(detail);
        }
    }
    blocks.extend(Block::list(sentences));
    if in_full && !CHARTED_ABOVE.contains(&evidence.outline.name.as_str()) {
        let figures = evidence
            .outline
            .charts
            .iter()
            .filter_map(|chart| figures::declared(&model.name, evidence, chart));
        blocks.extend(
            figures
                .zip(1..)
                .map(|(figure, number)| Block::Chart(Chart::new(format!("{name}-{number}"), &figure))),
        );
        if let Some(explanation) = evidence.run.log.explanations.get(&evidence.outline.name) {
            for (title, table) in explanation.tables() {
                blocks.push(Block::fold(
                    &format!("Load instructions: {title}"),
                    false,
                    vec![Block::table(&table)],
                ));
            }
            blocks.extend(Block::list(explanation.notes().into_iter().map(|note| (note, vec![]))));
        }
    }
    blocks.extend(
        (!evidence.is_finished()).then(|| Block::warning("The run did not time all of this experiment.")),
    );
    blocks.extend(evidence.noise_warnings().iter().map(|warning| Block::warning(warning)));
    blocks
}
