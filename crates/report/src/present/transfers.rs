//! The report's section on transfers: each device's advice, its code, and its rates by size.

use super::document::{Block, Chart};
use super::figures;
use crate::analysis::findings::Evidence;
use crate::present::models::Model;

/// The section is empty if no device has the `transfer` experiment.
pub fn section(models: &[Model]) -> Vec<Block> {
    let Some(first) = models.iter().position(|model| evidence(model).is_some()) else { return vec![] };
    let mut blocks = vec![Block::heading("transfers", "How should data get to the device and back?")];
    blocks.extend(evidence(&models[first]).map(|evidence| Block::text(&evidence.outline.background)));
    for (position, model) in models.iter().enumerate() {
        let advice = model.typical.card.transfers.as_ref();
        let said = advice.map(|advice| format!("{} {}", advice.text, advice.advice));
        let mut own = vec![Block::text(&match (said, evidence(model)) {
            (Some(said), _) => format!("{}: {said}", model.name),
            (None, Some(_)) => format!("{}: the routes that were timed are too few for advice.", model.name),
            (None, None) => {
                format!("{}: not measured. Run `clmembench run transfer` to find out.", model.name)
            }
        })];
        if let Some(evidence) = evidence(model) {
            let code = advice.filter(|advice| !advice.code.is_empty()).map(|advice| Block::code(advice.code));
            let figures = evidence
                .outline
                .charts
                .iter()
                .filter_map(|chart| figures::declared(&model.name, evidence, chart));
            let charts = figures.zip(1..).map(|(figure, number)| {
                Block::Chart(Chart::new(format!("transfers--{}-{number}", model.typical.slug), &figure))
            });
            own.push(Block::fold(
                "The rates by size, and the code",
                position == first,
                charts.chain(code).collect(),
            ));
        }
        blocks.push(Block::of_device(&model.typical.slug, own));
    }
    blocks
}

fn evidence<'a>(model: &Model<'a>) -> Option<&'a Evidence<'a>> {
    model.typical.evidence.iter().find(|evidence| evidence.outline.name == "transfer")
}
