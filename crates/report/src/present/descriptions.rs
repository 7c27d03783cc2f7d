//! Describes each device: its rates, its caches, and how many work-items it needs.

use super::chart::{Layout, Mark};
use super::document::{Block, Chart};
use super::figures;
use crate::analysis::findings::Evidence;
use crate::present::card::{Filling, Speeds};
use crate::present::details::levels::Level;
use crate::present::models::Model;
use crate::present::words::work_items;
use base::text::count;
use base::units::{duration, figure};
use itertools::Itertools;
use model::case::STOOD_IN_FOR;
use model::device::Device;
use model::results;

const NOT_MEASURED: &str = "not measured";

/// The card's first sentences.
pub fn heading(name: &str, device: &Device, speeds: &Speeds) -> String {
    let dram = speeds.dram_gb_per_s.map(|rate| format!("DRAM at {} GB/s", figure(rate)));
    let cache = speeds.cached_gb_per_s.map(|rate| {
        let holds = speeds.first_cache().map(|size| format!(" (up to {size})")).unwrap_or_default();
        format!("a cached table{holds} at {} GB/s", figure(rate))
    });
    let mut sentences = vec![match dram.into_iter().chain(cache).join(" and ") {
        none if none.is_empty() => format!("Answers for {name}."),
        rates => format!("{name} reads {rates}."),
    }];
    sentences.extend(speeds.filling.map(|filling| match filling.share {
        _ if filling.is_enough() => format!("Reaching 90% of DRAM's rate takes {}.", launch(device, filling)),
        Some(share) => {
            format!(
                "The work-items needed for 90% of DRAM's rate are not known: the best launch had {}.",
                percent(share)
            )
        }
        None => {
            format!("It reads DRAM at {} GB/s with {}.", figure(filling.gb_per_s), launch(device, filling))
        }
    }));
    sentences.extend(device.is_cpu().then(|| "A CPU says nothing about GPUs.".into()));
    sentences.join(" ")
}

/// A CPU runs a work-group on one thread, however large it is.
fn launch(device: &Device, filling: Filling) -> String {
    let in_flight = filling.bytes_in_flight.map(|bytes| format!(" with {bytes} B in flight each"));
    match device.is_cpu() {
        true => count(filling.work_items.div_ceil(STOOD_IN_FOR) as usize, "work-group"),
        false => work_items(filling.work_items) + &in_flight.unwrap_or_default(),
    }
}

fn percent(share: f64) -> String {
    format!("{}%", (100.0 * share).floor())
}

/// The launch that has 90% of DRAM's bandwidth, with the share that it was timed at.
fn needed(device: &Device, speeds: &Speeds) -> Option<String> {
    let filling = speeds.filling?;
    let share = percent(filling.share?);
    Some(match filling.is_enough() {
        true => format!("{} ({share})", launch(device, filling)),
        false => format!("not known: the best launch had {share}"),
    })
}

pub fn table(models: &[Model]) -> Block {
    let row = |model: &Model| {
        let speeds = &model.typical.card.speeds;
        let rate = |rate: Option<f64>| rate.map(|rate| format!("{} GB/s", figure(rate)));
        let latency = |level: &Level| {
            format!("{}{}", if level.is_noisy { "roughly " } else { "" }, duration(level.latency_ns.median))
        };
        let caches =
            speeds.caches.iter().filter_map(|level| Some(format!("{}: {}", level.holds?, latency(level))));
        let cells = [
            Some(model.name.clone()),
            rate(speeds.dram_gb_per_s),
            speeds.dram.as_ref().map(latency),
            rate(speeds.cached_gb_per_s),
            Some(caches.collect_vec().join("; ")).filter(|caches| !caches.is_empty()),
            needed(model.typical.device, speeds),
        ];
        (model.typical.slug.clone(), cells.map(|cell| cell.unwrap_or(NOT_MEASURED.into())).into())
    };
    let header = [
        "device",
        "DRAM bandwidth",
        "DRAM latency",
        "first cache's bandwidth",
        "caches: size and latency",
        "for 90% of DRAM's bandwidth, a launch needs",
    ];
    Block::table_of_devices(&header, models.iter().map(row))
}

/// The section with each device's charts of the `occupancy` experiment. Empty if none has it.
pub fn small_launches(models: &[Model]) -> Vec<Block> {
    let Some(first) = models.iter().position(|model| occupancy(model).is_some()) else { return vec![] };
    let mut blocks = vec![Block::heading("work-items", "How many work-items does it take?")];
    blocks.extend(occupancy(&models[first]).map(|evidence| Block::text(&evidence.outline.background)));
    for (position, model) in models.iter().enumerate() {
        let block = match occupancy(model) {
            Some(evidence) => {
                let needed = needed(model.typical.device, &model.typical.card.speeds);
                let summary = needed.map_or(model.name.clone(), |needed| {
                    format!("{}: for 90% of DRAM's bandwidth, {needed}", model.name)
                });
                Block::fold(&summary, position == first, charts(model, evidence))
            }
            None => Block::text(&format!(
                "{}: not measured, so its answers say nothing of small launches.",
                model.name
            )),
        };
        blocks.push(Block::of_device(&model.typical.slug, vec![block]));
    }
    blocks
}

fn occupancy<'a>(model: &Model<'a>) -> Option<&'a Evidence<'a>> {
    model.typical.evidence.iter().find(|evidence| evidence.outline.name == "occupancy")
}

fn charts(model: &Model, evidence: &Evidence) -> Vec<Block> {
    let member = model.typical;
    let chart = |(chart, number): (&results::Chart, u32)| {
        let mut figure = figures::declared(&model.name, evidence, chart)?;
        let is_in_dram = evidence.outline.cases[chart.series.first()?.points.first()?.case].beyond_cache;
        if let Layout::Lines { marks, .. } = &mut figure.layout
            && let Some(filling) =
                member.card.speeds.filling.filter(|filling| is_in_dram && filling.is_enough())
        {
            marks.push(Mark {
                x: filling.work_items.into(),
                label: "90% of DRAM's bandwidth".into(),
                gap: None,
            });
        }
        Some(Block::Chart(Chart::new(format!("work-items--{}-{number}", member.slug), &figure)))
    };
    evidence.outline.charts.iter().zip(1..).filter_map(chart).collect()
}
