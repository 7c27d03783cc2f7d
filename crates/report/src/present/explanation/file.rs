//! The loads of a user's kernels, in sentences and in a table.

use super::list;
use crate::present::document::Block;
use base::text::{self, TextTable};
use base::units::Bytes;
use itertools::Itertools;
use model::results::explanation::{
    ExplainedKernel, FileExplanation, LoadClass, Resources, SourceLine, SourceLoads, gather,
};

/// A sentence counts the lines, and does not name them, if there are more.
const MOST_NAMED_LINES: usize = 6;
const SOURCE_COLUMNS: usize = 60;

pub fn blocks(explanation: &FileExplanation) -> Vec<Block> {
    let mut blocks = explanation.kernels.iter().flat_map(kernel).collect_vec();
    if !blocks.is_empty() && !explanation.notes.is_empty() {
        blocks.push(Block::heading("", "Notes"));
    }
    blocks.extend(list(&explanation.notes));
    blocks
}

fn kernel(kernel: &ExplainedKernel) -> Vec<Block> {
    let title = format!("{} in {} code, {}", kernel.name, kernel.target, kernel.origin);
    let sentences = [loads(&kernel.loads), spills(&kernel.resources), resources(&kernel.resources)];
    let paragraph = sentences.concat().iter().chain(&kernel.notes).join(" ");
    let table = (!kernel.loads.is_empty()).then(|| Block::table(&table(&kernel.loads)));
    [Block::heading("", &title), Block::text(&paragraph)].into_iter().chain(table).collect()
}

fn loads(loads: &[SourceLoads]) -> Vec<String> {
    let (inside, outside): (Vec<_>, Vec<_>) = loads.iter().partition(|loads| loads.in_loop);
    let clauses = |loads: &[&SourceLoads]| {
        let by_class = gather(loads.iter().map(|&loads| (loads.class, loads)));
        by_class.iter().map(|(class, loads)| clause(*class, loads)).join("; ")
    };
    match (&inside[..], &outside[..]) {
        ([], []) => vec!["It loads nothing but its arguments.".into()],
        ([], _) => vec![format!("{}.", text::sentence_case(&clauses(&outside)))],
        (_, []) => vec![format!("Inside loops, {}.", clauses(&inside))],
        _ => vec![
            format!("Inside loops, {}.", clauses(&inside)),
            format!("Outside them, {}.", clauses(&outside)),
        ],
    }
}

/// Such as `lines 4 and 9 load from __local memory`.
fn clause(class: LoadClass, loads: &[&SourceLoads]) -> String {
    let lines = loads.iter().filter_map(|loads| loads.source.as_ref()).map(line).unique().collect_vec();
    let unplaced: u32 = loads.iter().filter(|loads| loads.source.is_none()).map(|loads| loads.count).sum();
    let placed = match lines.len() {
        0 => None,
        1 => Some(format!("line {}", lines[0])),
        2..=MOST_NAMED_LINES => Some(format!("lines {}", text::list(&lines))),
        many => Some(format!("{many} lines")),
    };
    let noun = if lines.is_empty() { "instruction" } else { "other instruction" };
    let others = (unplaced > 0).then(|| text::count(unplaced as usize, noun));
    let verb = if lines.len() + unplaced as usize == 1 { "loads" } else { "load" };
    format!("{} {verb} {}", placed.into_iter().chain(others).join(" and "), class.manner())
}

fn line(source: &SourceLine) -> String {
    source.header.iter().cloned().chain([source.line.to_string()]).join(":")
}

fn size(bytes: u32) -> Bytes {
    Bytes(bytes.into())
}

fn spills(resources: &Resources) -> Vec<String> {
    let Resources { spilled_registers, spilled_scalar_registers, spilled_bytes, scratch_bytes, .. } =
        *resources;
    let some = |number: Option<u32>| number.filter(|number| *number > 0);
    let registers = |number, kind| some(number).map(|number| text::count(number as usize, kind));
    let spilled = [
        registers(spilled_registers, "vector register"),
        registers(spilled_scalar_registers, "scalar register"),
        some(spilled_bytes).map(|bytes| size(bytes).to_string()),
    ];
    let spilled = spilled.into_iter().flatten().collect_vec();
    if !spilled.is_empty() {
        vec![format!("It runs out of registers and spills {}.", text::list(&spilled))]
    } else if let Some(bytes) = some(scratch_bytes) {
        vec![format!("Each sub-group keeps {} of spills or private arrays in scratch memory.", size(bytes))]
    } else {
        Vec::from_iter(
            spilled_registers.or(spilled_bytes).or(scratch_bytes).map(|_| "Nothing is spilled.".into()),
        )
    }
}

fn resources(resources: &Resources) -> Vec<String> {
    let kind = if resources.scalar_registers.is_some() { "vector register" } else { "register" };
    let memory =
        |bytes: Option<u32>, what| Some(format!("{} of {what}", size(bytes.filter(|bytes| *bytes > 0)?)));
    let used = [
        resources.registers.map(|number| text::count(number as usize, kind)),
        resources.scalar_registers.map(|number| text::count(number as usize, "scalar register")),
        memory(resources.private_bytes, "private memory for each work-item"),
        memory(resources.local_bytes, "__local memory"),
    ];
    let used = used.into_iter().flatten().collect_vec();
    let sentences = [
        (!used.is_empty()).then(|| format!("It uses {}.", text::list(&used))),
        resources.lanes.zip(resources.sub_group_registers).map(|(lanes, registers)| {
            format!("It runs in sub-groups of {lanes} work-items, which share {registers} registers.")
        }),
        resources.lanes.zip(resources.waves_per_simd).map(|(lanes, waves)| {
            let waves = text::count(waves as usize, "wavefront");
            format!("Its occupancy is up to {waves} of {lanes} work-items on each SIMD.")
        }),
    ];
    sentences.into_iter().flatten().collect()
}

fn table(loads: &[SourceLoads]) -> TextTable {
    let row = |loads: &SourceLoads| {
        let source = loads.source.as_ref();
        let place =
            |source| [line(source)].into_iter().chain(source.column.map(|at| at.to_string())).join(":");
        let code = source.and_then(|source| source.text.as_deref()).unwrap_or_default();
        vec![
            source.map_or("?".into(), place),
            if loads.in_loop { "yes" } else { "no" }.into(),
            loads.class.to_string(),
            loads.bytes.map_or(loads.count.to_string(), |bytes| format!("{} x {bytes} B", loads.count)),
            loads.instruction.clone(),
            text::shorten(code, SOURCE_COLUMNS),
        ]
    };
    TextTable::new(["line", "in loop", "kind", "loads", "instruction", "source"], loads.iter().map(row))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(line: Option<u32>, in_loop: bool, class: LoadClass) -> SourceLoads {
        let source = line.map(|line| SourceLine { header: None, line, column: None, text: None });
        SourceLoads { source, in_loop, class, instruction: "load".into(), bytes: Some(4), count: 2 }
    }

    #[test]
    fn loops_come_first_and_loads_with_no_line_are_counted() {
        let all = [
            at(Some(2), false, LoadClass::Local),
            at(Some(4), true, LoadClass::Scalar),
            at(Some(4), true, LoadClass::Scalar),
            at(None, true, LoadClass::Private),
            at(None, false, LoadClass::Local),
        ];
        assert_eq!(
            loads(&all),
            [
                "Inside loops, line 4 loads once for the whole wavefront; 2 instructions load from private memory.",
                "Outside them, line 2 and 2 other instructions load from __local memory."
            ]
        );
        let many = (1..=7).map(|line| at(Some(line), false, LoadClass::Sampler)).collect_vec();
        assert_eq!(loads(&many), ["7 lines load through the sampler."]);
    }

    #[test]
    fn spills_are_ruled_out_only_where_the_toolchain_states_them() {
        let with = |spilled_bytes| spills(&Resources { spilled_bytes, ..Resources::default() });
        assert_eq!(with(None), [""; 0]);
        assert_eq!(with(Some(0)), ["Nothing is spilled."]);
        assert_eq!(with(Some(24)), ["It runs out of registers and spills 24 B."]);
    }
}
