//! The report's last part: devices, drivers, runs and failed cases.

use super::document::Block;
use crate::present::details::banks;
use crate::present::fleet::{Fleet, Member, method, unlike_kernels};
use crate::present::models::Model;
use base::text::{self, TextTable};
use itertools::Itertools;
use model::results::{Run, Status};
use std::collections::BTreeMap;

/// With more devices than this, a warning counts them and does not name them.
const MOST_NAMED: usize = 5;

const RULE: &str = "Runs belong to one device if its name, platform, driver and card are the same. They are never \
    pooled: each experiment comes from the device's newest run that finished it, or else from the newest that began it.";

/// What a reader should know before believing the answers.
pub fn warnings(fleet: &Fleet, models: &[Model]) -> Vec<Block> {
    let trouble = |model: &Model| {
        let runs = || model.cards.iter().flat_map(|card| card.used_runs());
        match runs().all(|run| run.log.complete) {
            true => runs().any(|run| run.log.has_failure()).then_some("The driver failed during a run"),
            false => Some("A run is incomplete"),
        }
    };
    let warning = |trouble: &str, devices: &str| {
        Block::warning(&format!("{trouble} on {devices}. The last section, Devices and runs, says more."))
    };
    let troubled = models.iter().filter_map(|model| Some((model, trouble(model)?))).collect_vec();
    let mut blocks = match troubled.len() > MOST_NAMED {
        true => {
            vec![warning("A run is incomplete, or has failures,", &text::count(troubled.len(), "device"))]
        }
        false => troubled
            .iter()
            .map(|(model, trouble)| {
                Block::of_device(&model.typical.slug, vec![warning(trouble, &model.name)])
            })
            .collect(),
    };
    if !fleet.members.iter().flat_map(Member::used_runs).map(method).all_equal() {
        blocks.push(Block::warning(
            "These runs differ in their settings or timers. The last section lists them.",
        ));
    }
    blocks.extend(unlike_kernels(&fleet.members).map(|text| {
        Block::warning(&format!("{text} Each answer holds, but small differences between devices may come from that. The last section has each run's kernel hash."))
    }));
    blocks
}

pub fn blocks(models: &[Model]) -> Vec<Block> {
    let cards = || models.iter().flat_map(|model| model.cards.iter().map(move |&card| (model, card)));
    let slug = |model: &Model| model.typical.slug.clone();
    let devices = Block::table_of_devices(
        &[
            "device",
            "platform",
            "driver",
            "compute units",
            "wave",
            "last cache",
            "__local",
            "memory",
            "constant limit",
        ],
        cards().map(|(model, card)| (slug(model), device_row(model.name_of(card), card))),
    );
    let runs = Block::table_of_devices(
        &["device", "run", "version", "kernel hash", "method", "memory allowed", "state", "experiments used"],
        cards().flat_map(|(model, card)| {
            card.runs.iter().map(move |run| (slug(model), run_row(model.name_of(card), card, run)))
        }),
    );
    let mut blocks = vec![
        Block::heading("devices-and-runs", "Devices and runs"),
        Block::fold("What each driver states, and what was measured", true, vec![devices]),
        Block::fold("The runs", true, vec![Block::text(RULE), runs]),
    ];
    blocks.extend(
        cards().map(|(model, card)| Block::of_device(&slug(model), troubles(&model.name_of(card), card))),
    );
    blocks
}

fn device_row(name: String, member: &Member) -> Vec<String> {
    let device = member.device;
    let header = &member.runs[member.runs.len() - 1].header;
    let measured = header.measured.unwrap_or_default();
    let both = |stated: String, measured: Option<String>| match measured {
        Some(measured) => format!("{stated} stated, {measured} measured"),
        None => format!("{stated} stated"),
    };
    let counts = |stated: u32, measured: Option<u32>| {
        both(stated.to_string(), measured.map(|count| count.to_string()))
    };
    let last_cache = member.card.speeds.caches.last().and_then(|level| level.holds);
    let local = format!(
        "{}{}",
        device.local_bytes.rounded(),
        if device.local_is_global { " of main memory" } else { "" }
    );
    vec![
        name,
        device.platform.clone(),
        device.driver_version.clone(),
        counts(device.compute_units, measured.compute_units),
        counts(header.traits.wave_lanes, measured.wave_lanes),
        both(device.cache_bytes.rounded(), last_cache.map(|size| size.to_string())),
        both(local, banks::count(&member.facts()).map(|banks| format!("{banks} banks"))),
        device.memory_bytes.rounded(),
        device.constant_bytes.rounded(),
    ]
}

fn run_row(name: String, member: &Member, run: &Run) -> Vec<String> {
    let used: Vec<_> = member.evidence.iter().filter(|evidence| std::ptr::eq(evidence.run, run)).collect();
    let answers = match used.len() {
        0 => "none: not used".into(),
        count if count == member.evidence.len() => "all".into(),
        _ => used.iter().map(|evidence| evidence.outline.name.as_str()).collect::<Vec<_>>().join(", "),
    };
    let state = match (run.log.complete, run.log.filtered) {
        (false, _) => "incomplete",
        (true, true) => "filtered",
        (true, false) => "complete",
    };
    let header = &run.header;
    vec![
        name,
        header.started.clone(),
        header.tool_version.clone(),
        header.kernel_hash.clone(),
        method(run),
        header.settings.max_memory_bytes.rounded(),
        state.into(),
        answers,
    ]
}

fn troubles(title: &str, member: &Member) -> Vec<Block> {
    let runs = if member.evidence.is_empty() { member.runs.clone() } else { member.used_runs().collect() };
    let notes = runs.iter().flat_map(|run| &run.log.notes);
    let mut blocks = notes.map(|note| Block::warning(&format!("{title}: {}", note.text))).collect_vec();

    let (mut failed, mut logs, mut unsupported) = (Vec::new(), BTreeMap::new(), BTreeMap::<_, usize>::new());
    for (facts, log) in member.evidence.iter().flat_map(|evidence| evidence.cases()) {
        let state = &log.state;
        if state.status == Status::Unsupported {
            *unsupported.entry((&facts.path, &state.reason)).or_default() += 1;
        } else if state.status.is_failure() {
            failed.push(vec![facts.id.clone(), state.status.name().into(), state.reason.clone()]);
            logs.entry(state.log.trim()).or_insert(&facts.id);
        }
    }
    if !failed.is_empty() {
        blocks.push(Block::warning(&format!("{title}: {} failed.", text::count(failed.len(), "case"))));
        blocks.push(Block::table(&TextTable::new(["case", "status", "reason"], failed)));
        let logs = logs.into_iter().filter(|(log, _)| !log.is_empty());
        blocks.extend(logs.map(|(log, case)| {
            Block::fold(&format!("What the driver said of {case}"), true, vec![Block::code(log)])
        }));
    }
    if !unsupported.is_empty() {
        let summary = format!("{title}: {} unsupported", text::count(unsupported.values().sum(), "case"));
        let rows = unsupported
            .into_iter()
            .map(|((path, reason), count)| vec![path.clone(), count.to_string(), reason.clone()]);
        blocks.push(Block::fold(
            &summary,
            false,
            vec![Block::table(&TextTable::new(["path", "cases", "reason"], rows))],
        ));
    }
    blocks
}
