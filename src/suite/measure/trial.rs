//! The commands of one sample: what comes before the timed launch, the launch, and its check.

use super::fill;
use crate::base::units::Bytes;
use crate::driver::{Argument, DriverError, Kernel, MemoryId, Step, Texel, Trial};
use crate::engine::Connection;
use crate::model::case::Operation;
use crate::model::device::MOST_LOOP_ROUNDS;
use crate::model::path::Storage;
use crate::suite::workload::data::{Data, SLOT_WORDS};
use crate::suite::workload::expected::chase_checksum;
use crate::suite::workload::shape::LARGEST_CIRCLED;
use crate::suite::workload::tables::{self, Tables};
use crate::suite::workload::walk::Walk;
use crate::suite::workload::{Pass, Target, Workload};

/// Outputs are filled with this before a launch, so that one that stores nothing cannot pass.
const POISON: u8 = 0xA5;

pub struct CheckedTrial {
    pub trial: Trial,
    /// The timed one.
    pub kernel: Kernel,
    /// Where the trial leaves its checksums.
    pub sums: MemoryId,
    pub expected: Expected,
}

pub enum Expected {
    /// The checksums of this walk.
    Walk(Walk),
    Chase(u32),
}

impl CheckedTrial {
    /// Builds and allocates whatever the worker lacks, within `room` for tables.
    pub fn new(
        connection: &mut Connection,
        target: &Target,
        workload: &Workload,
        times: u64,
        seed: u32,
        room: Bytes,
        random: &mut fastrand::Rng,
    ) -> Result<Self, DriverError> {
        let Workload { case, reader, writer } = workload;
        let kernel = workload.timed().program.compile(connection)?.kernel;
        let reading = reader.program.compile(connection)?.kernel;
        let beyond_cache = target.is_beyond_cache(case.size);
        let tables = Tables::of(case, seed);

        let source = tables.source.map(|table| fill::buffer(connection, table, room)).transpose()?;
        let destination =
            tables.destination.map(|table| fill::buffer(connection, table, room)).transpose()?;
        let mut arguments = match destination.or(source) {
            None => vec![],
            Some(_) if case.path.storage == Storage::Image => {
                let (channels, texels) = tables::image_layout(case);
                vec![Argument::Memory(
                    connection.image(Texel { channels, channel_bytes: case.element.unit_bytes }, texels)?,
                )]
            }
            Some(buffer) if case.path.storage == Storage::Local => {
                let vectors = Argument::uint((case.size.0 / case.element.bytes()) as u32);
                vec![Argument::Memory(buffer), Argument::Local(case.size), vectors]
            }
            Some(buffer) => vec![Argument::Memory(buffer)],
        };
        let checked =
            if case.operation == Operation::Read { reader.walk.repeated(times) } else { reader.walk };
        let sums = connection.scratch(Bytes(checked.groups * 4))?;
        arguments.push(Argument::Memory(sums));
        let read = |walk| walk_step(reading, &arguments, reader, walk, 0);

        let mut expected = Expected::Walk(checked);
        let mut trial = if let Some((to, table)) = destination.zip(tables.destination) {
            let (from, bytes) = (source.unwrap_or(sums), table.bytes);
            let mut before = Vec::new();
            let timed = match writer {
                Some(writer) => {
                    let write =
                        |walk| walk_step(kernel, &[from, to].map(Argument::Memory), writer, walk, seed);
                    before.push(write(one_group(writer.walk)));
                    vec![write(writer.walk.repeated(times))]
                }
                None if case.operation == Operation::HostCopy => {
                    connection.make_room(bytes, room)?;
                    vec![Step::CopyViaHost { from, to, bytes }; times as usize]
                }
                None => vec![Step::Copy { from, to, bytes }; times as usize],
            };
            before.push(Step::Fill { buffer: to, byte: POISON, bytes });
            Trial { before, timed, after: vec![read(checked)] }
        } else if let Data::Chase { slots } = tables::data(case, seed) {
            // A new start each time, or a short chase through a large table would stay in cache.
            let start = random.u32(..slots);
            expected =
                Expected::Chase(chase_checksum(slots, start, checked.rounds * u64::from(checked.unroll)));
            chase(kernel, &arguments, checked, start, slots, target)
        } else {
            // Other cases have emptied the caches since this one last ran.
            let lap = if beyond_cache { one_group(reader.walk) } else { reader.walk };
            Trial { before: vec![read(lap)], timed: vec![read(checked)], after: vec![] }
        };
        trial.before.push(Step::Fill { buffer: sums, byte: POISON, bytes: Bytes(checked.groups * 4) });
        Ok(Self { trial, kernel, sums, expected })
    }
}

/// The least that makes a new worker finish compiling before a launch is timed.
fn one_group(walk: Walk) -> Walk {
    Walk { groups: 1, ..walk }
}

/// Reads all the slots, which fills the caches and those of the page tables as a long chase would,
/// and then chases once for each of the walk's groups.
fn chase(
    kernel: Kernel,
    first: &[Argument],
    walk: Walk,
    start_slot: u32,
    slots: u32,
    target: &Target,
) -> Trial {
    let launch = |groups: u32, warm_slots: u32, warm_parts: u32, chasers: u32| {
        let values = [warm_slots, warm_parts, chasers, start_slot * SLOT_WORDS as u32, walk.rounds as u32, 0];
        step(kernel, [first, &values.map(Argument::uint)].concat(), groups.into(), walk.group_size)
    };
    let (size, units) = (Bytes(u64::from(slots) * SLOT_WORDS * 4), target.device.compute_units);
    // A line may stay in the part of a cache that is near its reader. So on a GPU as few groups warm
    // as can, and on a CPU, where any core may get the chase, every core reads all of the table.
    let parts = slots.div_ceil(walk.group_size * MOST_LOOP_ROUNDS);
    let (parts, readers) = match target.is_beyond_cache(size) {
        true => (parts.max(units * 8), 1),
        false => (parts, if target.device.is_cpu() { units } else { 1 }),
    };
    let chasing = launch(1, if size <= LARGEST_CIRCLED { slots } else { 0 }, 1, 1);
    Trial {
        before: vec![launch(parts * readers, slots, parts, 0)],
        timed: vec![chasing; walk.groups as usize],
        after: vec![],
    }
}

/// A launch of a kernel whose arguments are `first`, `WALK_PARAMETERS` and `last`.
fn walk_step(kernel: Kernel, first: &[Argument], pass: &Pass, walk: Walk, last: u32) -> Step {
    let Walk { origin, pitch, lane_stride, wave_stride, group_stride, step: base_step, limit, gap, .. } =
        walk;
    let index = |value| if pass.long_index { Argument::ulong(value) } else { Argument::uint(value as u32) };
    let indices = [origin, pitch, lane_stride, wave_stride, group_stride, base_step, limit, gap].map(index);
    let counts = [walk.lane_period, walk.group_period as u32, walk.rounds as u32, last].map(Argument::uint);
    step(kernel, [first, &indices, &counts].concat(), walk.groups, walk.group_size)
}

fn step(kernel: Kernel, arguments: Vec<Argument>, groups: u64, group_size: u32) -> Step {
    let group_size = u64::from(group_size);
    Step::Launch {
        kernel: kernel.id,
        arguments,
        global: vec![groups * group_size],
        local: Some(vec![group_size]),
    }
}
