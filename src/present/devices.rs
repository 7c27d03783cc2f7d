//! The report's last part: devices, drivers, runs, failed cases and noise.

use super::document::{Block, Cell};
use crate::analysis::fleet::{Fleet, Member, RULE, method};
use crate::base::text::{self, TextTable};
use crate::model::results::{Run, Status};
use std::collections::BTreeMap;

pub fn blocks(fleet: &Fleet) -> Vec<Block> {
    let mut blocks = vec![Block::heading("devices-and-drivers", "Devices and drivers")];
    blocks.push(by_device(
        fleet,
        &["platform", "driver", "compute units", "memory", "constant limit", "local memory", "wave"],
        |member| {
            let device = member.device;
            let wave = member.runs[0].header.traits.wave_lanes;
            let sizes =
                [device.memory_bytes, device.constant_bytes, device.local_bytes].map(|bytes| bytes.rounded());
            let first =
                [device.platform.clone(), device.driver_version.clone(), device.compute_units.to_string()];
            vec![[&first[..], &sizes, &[wave.to_string()]].concat()]
        },
    ));
    blocks.push(Block::text(RULE));
    blocks.push(by_device(
        fleet,
        &["run", "version", "method", "memory allowed", "state", "answers"],
        |member| member.runs.iter().map(|run| run_row(member, run)).collect(),
    ));

    blocks.push(Block::heading("failures-and-noise", "Failed cases and noise"));
    let troubles: Vec<Block> = fleet.members.iter().flat_map(troubles).collect();
    if !troubles.iter().any(|block| matches!(block, Block::Warning { .. })) {
        blocks.push(Block::text("No case failed, and no case differed from its identical twin."));
    }
    [blocks, troubles].concat()
}

fn by_device(fleet: &Fleet, header: &[&str], rows: impl Fn(&Member) -> Vec<Vec<String>>) -> Block {
    let with_device = |member: &Member| {
        let cells = |row: Vec<String>| {
            [Cell::device(member)].into_iter().chain(row.iter().map(|text| Cell::new(text))).collect()
        };
        rows(member).into_iter().map(cells).collect::<Vec<_>>()
    };
    let header = ["device"].iter().chain(header).map(|text| Cell::new(text)).collect();
    Block::Table { header, rows: fleet.members.iter().flat_map(with_device).collect(), is_prose: false }
}

fn run_row(member: &Member, run: &Run) -> Vec<String> {
    let used: Vec<_> =
        member.answers.iter().filter(|answer| std::ptr::eq(answer.evidence.run, run)).collect();
    let answers = match used.len() {
        0 => "none: not used".into(),
        count if count == member.answers.len() => "all".into(),
        _ => used.iter().map(|answer| answer.evidence.outline.name.as_str()).collect::<Vec<_>>().join(", "),
    };
    let state = match (run.log.complete, run.log.filtered) {
        (false, _) => "incomplete",
        (true, true) => "filtered",
        (true, false) => "complete",
    };
    let header = &run.header;
    vec![
        header.started.clone(),
        header.tool_version.clone(),
        method(run),
        header.settings.max_memory_bytes.rounded(),
        state.into(),
        answers,
    ]
}

fn troubles(member: &Member) -> Vec<Block> {
    let title = member.title();
    let is_used = |run: &&&Run| {
        member.answers.is_empty()
            || member.answers.iter().any(|answer| std::ptr::eq(answer.evidence.run, **run))
    };
    let notes =
        member.runs.iter().filter(is_used).flat_map(|run| &run.log.notes).map(|note| note.text.clone());
    let noise = member.answers.iter().flat_map(|answer| answer.evidence.noise_warnings());
    let mut blocks: Vec<Block> =
        notes.chain(noise).map(|text| Block::warning(&format!("{title}: {text}"))).collect();

    let (mut failed, mut logs, mut unsupported) = (Vec::new(), BTreeMap::new(), BTreeMap::<_, usize>::new());
    for (facts, log) in member.answers.iter().flat_map(|answer| answer.evidence.cases()) {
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
            Block::fold(&format!("What the driver said of {case}"), vec![Block::code(log)])
        }));
    }
    if !unsupported.is_empty() {
        let summary = format!("{title}: {} unsupported", text::count(unsupported.values().sum(), "case"));
        let rows = unsupported
            .into_iter()
            .map(|((path, reason), count)| vec![path.clone(), count.to_string(), reason.clone()]);
        blocks.push(Block::fold(
            &summary,
            vec![Block::table(&TextTable::new(["path", "cases", "reason"], rows))],
        ));
    }
    blocks
}
