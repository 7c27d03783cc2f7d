//! Puts together the trial of any case. Those that walk a table are made here.

use super::transfer::Transfer;
use super::trial::{CheckedTrial, Conditions, Expected, step};
use super::{chase, fill, one_element};
use crate::workload::data::{Data, POISON};
use crate::workload::expected::chase_checksum;
use crate::workload::tables::{self, Tables};
use crate::workload::walk::Walk;
use crate::workload::{Pass, Workload, atomics, tile};
use base::units::Bytes;
use device::driver::{Argument, DriverError, Kernel, MemoryId, QueueCommand, Trial};
use device::engine::Connection;
use model::case::{Case, GroupShape, Operation};
use model::path::Storage;

/// Builds and allocates whatever the worker lacks.
pub fn trial(
    connection: &mut Connection,
    conditions: &Conditions,
    workload: &Workload,
    times: u64,
    random: &mut fastrand::Rng,
) -> Result<CheckedTrial, DriverError> {
    if workload.case.operation.is_transfer() {
        return Transfer::new(connection, conditions, &workload.case)?.trial(connection, random);
    }
    if workload.case.pattern.is_one_element() {
        return one_element::trial(connection, conditions, workload, times, random);
    }
    let (Workload { case, reader, writer, .. }, seed) = (workload, conditions.seed);
    let kernel = workload.timed().program.compile(connection)?.kernel;
    let reading = reader.program.compile(connection)?.kernel;
    let (tables, room) = (Tables::of(case, seed), tables::share_of(conditions.max_memory));
    let source = tables.source.map(|table| fill::buffer(connection, table, room)).transpose()?;
    let (texel, extent) = tables::image_layout(case);
    let image = (case.path.storage == Storage::Image).then(|| connection.image(texel, extent)).transpose()?;
    let destination = tables.destination.map(|table| fill::buffer(connection, table, room)).transpose()?;

    let mut checked = if destination.is_none() { reader.walk.repeated(times) } else { reader.walk };
    // More groups would no longer be the launch that was asked for, so the launch is repeated.
    let launches = if case.work_items.is_some() { checked.groups / reader.walk.groups } else { 1 };
    checked.groups /= launches;
    let sums_bytes = if case.operation.is_atomic() { case.size } else { Bytes(checked.groups * 4) };
    let sums = connection.scratch(sums_bytes)?;
    let mut arguments = Vec::from_iter(destination.or(image).or(source).map(Argument::Memory));
    if case.path.storage == Storage::Local && case.operation == Operation::Read {
        arguments.extend([
            Argument::Local(case.size),
            Argument::uint((case.size.0 / case.element.bytes()) as u32),
        ]);
    }
    arguments.push(Argument::Memory(sums));
    let read = |walk| walk_step(reading, &arguments, reader, walk, &[0]);

    let mut expected = Expected::Checksums { walk: checked, salt: 0 };
    let mut trial = if let Some((to, table)) = destination.zip(tables.destination) {
        let (from, bytes, after) = (source.unwrap_or(sums), table.bytes, vec![read(checked)]);
        let poison = QueueCommand::Fill { buffer: to, byte: POISON, bytes };
        match (writer, case.operation) {
            (Some(_), _) if case.pattern.is_2d() => {
                square(case, kernel, [from, to], image, times, poison, after)
            }
            (Some(writer), _) => {
                let (salt, buffers) = (random.u32(..), [from, to].map(Argument::Memory));
                let write = |walk, salt| walk_step(kernel, &buffers, writer, walk, &[seed, salt]);
                expected = Expected::Checksums { walk: checked, salt };
                // The launch will leave the caches full of stores that it has not waited for, so it has to find them so.
                let (walk, share) = (writer.walk, if conditions.is_cold(case.size) { 8 } else { 1 });
                let lead_in = if workload.window < case.size {
                    one_group(walk)
                } else {
                    walk.last_groups(walk.groups.div_ceil(share))
                };
                Trial {
                    before: vec![write(lead_in, !salt)],
                    timed: vec![write(walk.repeated(times), salt)],
                    after,
                }
            }
            (None, Operation::HostCopy) => {
                connection.make_room(bytes, room)?;
                Trial {
                    before: vec![poison],
                    timed: vec![QueueCommand::CopyViaHost { from, to, bytes }; times as usize],
                    after,
                }
            }
            (None, _) => Trial {
                before: vec![poison],
                timed: vec![QueueCommand::Copy { from, to, bytes }; times as usize],
                after,
            },
        }
    } else if case.operation.is_atomic() {
        expected =
            Expected::Words(atomics::table_after(case, checked.groups * u64::from(checked.group_size), seed));
        let combined =
            Argument::Local(if case.path.storage == Storage::Local { case.size } else { Bytes(4) });
        arguments.extend([combined, Argument::uint(case.units() as u32), Argument::uint(seed)]);
        let update = |groups| step(kernel, arguments.clone(), groups, checked.group_size);
        Trial { before: vec![update(1)], timed: vec![update(checked.groups)], after: vec![] }
    } else if let Data::Chase { slots } = tables::data(case, seed) {
        // A new start each time, or a short chase through a large table would stay in cache.
        let start = random.u32(..slots);
        expected =
            Expected::Words(vec![chase_checksum(slots, start, checked.rounds * u64::from(checked.unroll))]);
        chase::trial(kernel, &arguments, checked, start, slots, conditions)
    } else {
        // Other cases have emptied the caches since this one last ran.
        let lap = match conditions.is_cold(case.size) {
            true => Walk { rounds: 0, ..one_group(reader.walk) },
            false => reader.walk,
        };
        Trial { before: vec![read(lap)], timed: vec![read(checked); launches as usize], after: vec![] }
    };
    let words = if let Expected::Words(words) = &expected { words.len() as u64 } else { checked.groups };
    trial.before.push(QueueCommand::Fill { buffer: sums, byte: POISON, bytes: sums_bytes });
    Ok(CheckedTrial { trial, kernel, sums, words, expected })
}

/// The least that makes a new worker finish compiling before a launch is timed.
fn one_group(walk: Walk) -> Walk {
    Walk { groups: 1, ..walk }
}

/// Times a two-dimensional kernel, or the copy into its image.
fn square(
    case: &Case,
    kernel: Kernel,
    [from, to]: [MemoryId; 2],
    image: Option<MemoryId>,
    times: u64,
    poison: QueueCommand,
    mut after: Vec<QueueCommand>,
) -> Trial {
    let (side, GroupShape { columns, rows }) = (tile::side(case), tile::group(case));
    let launch = |side: u64, times| QueueCommand::Launch {
        kernel: kernel.id,
        arguments: vec![
            Argument::Memory(image.unwrap_or(from)),
            Argument::Memory(to),
            Argument::uint(side as u32),
        ],
        global: vec![side.next_multiple_of(columns.into()), side.next_multiple_of(rows.into()), times],
        offset: None,
        local: Some(vec![columns.into(), rows.into(), 1]),
    };
    let Some(image) = image.filter(|_| case.operation == Operation::DeviceCopy) else {
        return Trial { before: vec![launch(1, 1), poison], timed: vec![launch(side, times)], after };
    };
    let fill_from = |from| QueueCommand::CopyToImage { from, to: image, size: [side, side, 1] };
    after.insert(0, launch(side, 1));
    Trial { before: vec![poison, fill_from(to)], timed: vec![fill_from(from); times as usize], after }
}

/// A launch of a kernel whose arguments are `first`, `WALK_PARAMETERS` and `last`.
fn walk_step(kernel: Kernel, first: &[Argument], pass: &Pass, walk: Walk, last: &[u32]) -> QueueCommand {
    let Walk { origin, pitch, lane_stride, wave_stride, group_stride, step: base_step, limit, gap, .. } =
        walk;
    let index = |value| if pass.long_index { Argument::ulong(value) } else { Argument::uint(value as u32) };
    let indices = [origin, pitch, lane_stride, wave_stride, group_stride, base_step, limit, gap].map(index);
    let counts = [walk.lane_period, walk.group_period as u32, walk.rounds as u32]
        .into_iter()
        .chain(last.iter().copied());
    let arguments = first.iter().cloned().chain(indices).chain(counts.map(Argument::uint));
    step(kernel, arguments.collect(), walk.groups, walk.group_size)
}
