//! The report's last part: devices, drivers, runs and failed cases.

use super::document::Block;
use crate::analysis::fleet::{Fleet, Member, method, unlike_kernels};
use crate::base::text::{self, TextTable};
use crate::model::results::{Run, Status};
use itertools::Itertools;
use std::collections::BTreeMap;

/// With more devices than this, a warning counts them and does not name them.
const MOST_NAMED: usize = 5;

const RULE: &str = "Runs belong to one device if its name, platform, driver and card are the same. They are never \
    pooled: each experiment comes from the device's newest run that finished it, or else from the newest that began it.";

fn names(members: Vec<&Member>) -> String {
    let labels = members.iter().map(|member| &member.label).unique().collect_vec();
    if labels.len() > MOST_NAMED { text::count(labels.len(), "device") } else { text::list(&labels) }
}

/// What a reader should know before believing the answers.
pub fn warnings(fleet: &Fleet) -> Vec<Block> {
    let is_troubled =
        |member: &&Member| member.used_runs().any(|run| !run.log.complete || run.log.has_failure());
    let troubled = fleet.members.iter().filter(is_troubled).collect_vec();
    let mut blocks = Vec::from_iter((!troubled.is_empty()).then(|| {
        Block::warning(&format!(
            "A run is incomplete, or has failures, on {}. The last section says more.",
            names(troubled)
        ))
    }));
    let methods =
        fleet.members.iter().flat_map(|member| member.used_runs().map(move |run| (method(run), member)));
    let groups = methods
        .into_group_map()
        .into_iter()
        .map(|(method, members)| format!("{}: {method}.", names(members)));
    let groups = groups.sorted().collect_vec();
    blocks.extend((groups.len() > 1).then(|| {
        Block::warning(&format!("These runs differ in their settings or timers. {}", groups.join(" ")))
    }));
    blocks.extend(unlike_kernels(&fleet.members).map(|text| Block::warning(&text)));
    blocks
}

pub fn blocks(fleet: &Fleet) -> Vec<Block> {
    let device_row = |member: &Member| {
        let device = member.device;
        let first =
            [&member.label, &device.platform, &device.driver_version, &device.compute_units.to_string()]
                .map(String::clone);
        let sizes =
            [device.memory_bytes, device.constant_bytes, device.local_bytes].map(|bytes| bytes.rounded());
        [&first[..], &sizes, &[member.runs[0].header.traits.wave_lanes.to_string()]].concat()
    };
    let devices = TextTable::new(
        ["device", "platform", "driver", "compute units", "memory", "constant limit", "local memory", "wave"],
        fleet.members.iter().map(device_row),
    );
    let runs = TextTable::new(
        ["device", "run", "version", "method", "memory allowed", "state", "experiments used"],
        fleet.members.iter().flat_map(|member| member.runs.iter().map(move |run| run_row(member, run))),
    );
    let mut blocks = vec![
        Block::heading("devices-and-runs", "Devices and runs"),
        Block::fold("What each driver states", true, vec![Block::table(&devices)]),
        Block::fold("The runs", true, vec![Block::text(RULE), Block::table(&runs)]),
    ];
    blocks.extend(fleet.members.iter().flat_map(troubles));
    blocks
}

fn run_row(member: &Member, run: &Run) -> Vec<String> {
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
        member.label.clone(),
        header.started.clone(),
        header.tool_version.clone(),
        method(run),
        header.settings.max_memory_bytes.rounded(),
        state.into(),
        answers,
    ]
}

fn troubles(member: &Member) -> Vec<Block> {
    let title = &member.label;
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
