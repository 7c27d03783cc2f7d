//! The report's first part: the table of devices by questions, and a section for each question.

use super::document::{Block, Chart, DeviceName, OverviewRow, Said};
use super::{descriptions, leading, transfers};
use crate::present::card::{QUESTIONS, YesOrNo};
use crate::present::models::Model;
use base::text::count;
use base::units::figure;
use rayon::prelude::*;

const HOW_TO_READ: &str = "Beside Yes or Depends stands the size of the effect, and beside No the most that it can be, from all \
    like cases together: one case's own interval may be wider. \
    Depends means on unusual paths or in some conditions only. An answer holds for its device and driver, and for a \
    launch that fills the device.";

pub fn device_name(model: &Model) -> DeviceName {
    DeviceName { name: model.name.clone(), slug: model.typical.slug.clone() }
}

pub fn first_screen(models: &[Model]) -> Vec<Block> {
    let mut blocks = vec![overview(models), Block::text(HOW_TO_READ)];
    blocks.push(descriptions::table(models));
    blocks.extend(models.iter().filter(|model| !model.odd_ones.is_empty()).map(|model| {
        let warnings = model.odd_ones.iter().map(|odd| Block::warning(&format!("{}: {odd}", model.name)));
        Block::of_device(&model.typical.slug, warnings.collect())
    }));
    if let [only] = models {
        let card = &only.typical.card;
        let answers =
            card.questions().map(|(question, answer)| (question.text.into(), Said::new(question, answer)));
        blocks.push(Block::Card { answers: answers.collect() });
    }
    blocks
}

fn overview(models: &[Model]) -> Block {
    let row = |model: &Model| {
        let card = &model.typical.card;
        let notes = [
            card.speeds.dram_gb_per_s.map(|rate| format!("DRAM {} GB/s", figure(rate))),
            (model.cards.len() > 1).then(|| count(model.cards.len(), "card")),
        ];
        let note = itertools::join(notes.into_iter().flatten(), ", ");
        OverviewRow {
            device: device_name(model),
            note,
            answers: card.questions().map(|(question, answer)| Said::new(question, answer)).collect(),
        }
    };
    let groups =
        models.chunk_by(|a, b| a.typical.device.is_cpu() == b.typical.device.is_cpu()).map(|group| {
            let name =
                if group[0].typical.device.is_cpu() { "CPUs, which say nothing about GPUs" } else { "GPUs" };
            (name.into(), group.iter().map(row).collect())
        });
    let questions = QUESTIONS.map(|question| (question.text.into(), question.id.into()));
    Block::Overview { questions: questions.into(), groups: groups.collect() }
}

pub fn sections(models: &[Model]) -> Vec<Block> {
    let charts = models.par_iter().map(|model| {
        let facts = model.typical.facts();
        let charts = |question: usize| {
            let name = format!("{}--{}", QUESTIONS[question].id, model.typical.slug);
            let further = leading::further(model, &facts, question).into_iter().zip(2..);
            let further = further.map(|(figure, number)| Chart::new(format!("{name}-{number}"), &figure));
            let first =
                leading::of_device(model, &facts, question).map(|figure| Chart::new(name.clone(), &figure));
            first.into_iter().chain(further).collect()
        };
        (0..QUESTIONS.len()).map(charts).collect()
    });
    let mut charts: Vec<Vec<Vec<Chart>>> = charts.collect();

    let mut blocks = Vec::new();
    for (number, question) in QUESTIONS.iter().enumerate() {
        let mut answers = Vec::new();
        let is_measured = |model: &Model| model.typical.card.answers[number].verdict != YesOrNo::NotMeasured;
        let first = models.iter().position(is_measured).unwrap_or(0);
        for (position, model) in models.iter().enumerate() {
            let answer = &model.typical.card.answers[number];
            answers.push(Block::Answer {
                id: format!("{}--{}", question.id, model.typical.slug),
                device: device_name(model),
                is_first: position == first,
                said: Said::new(question, answer),
                code: answer.code.into(),
                charts: std::mem::take(&mut charts[position][number]),
            });
        }
        let across = leading::across_devices(models, number, question.measured);
        let bars = across.and_then(|figure| Block::device_bars(question.id, &figure));
        answers.extend(bars.map(|bars| Block::fold("All devices, on the same case", true, vec![bars])));
        blocks.push(Block::Section { id: question.id.into(), text: question.text.into(), blocks: answers });
    }
    blocks.extend(transfers::section(models));
    blocks.extend(descriptions::small_launches(models));
    blocks.push(Block::heading("also", "Also worth knowing"));
    blocks.extend(models.iter().filter(|model| !model.typical.card.also.is_empty()).map(|model| {
        let advice = format!("{}: {}", model.name, model.typical.card.also.join(" "));
        Block::of_device(&model.typical.slug, vec![Block::text(&advice)])
    }));
    blocks
}
