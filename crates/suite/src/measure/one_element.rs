//! The commands of one sample of a kernel with one element for each work-item.

use super::fill;
use super::ramp::RampKernel;
use super::trial::{CheckedTrial, Conditions, Expected};
use crate::workload::tables::{self, Tables};
use crate::workload::{Workload, ramp};
use base::units::Bytes;
use device::driver::{Argument, DriverError, Kernel, MemoryId, QueueCommand, Trial};
use device::engine::Connection;
use model::case::{Pattern, Start};

/// The kernel is told where to start in blocks of this size.
const BLOCK_BYTES: u64 = 16;
/// The launch before a timed one has this part of its work-groups.
const LEAD_IN_PARTS: u64 = 8;

#[derive(Clone, Copy)]
struct Launch {
    kernel: Kernel,
    buffers: [MemoryId; 2],
    start_bytes: u64,
    skipped_elements: u32,
    mask: u32,
    groups: u64,
    group_size: u64,
}

impl Launch {
    fn command(self) -> QueueCommand {
        let values =
            [(self.start_bytes / BLOCK_BYTES) as u32, self.skipped_elements, self.mask].map(Argument::uint);
        QueueCommand::Launch {
            kernel: self.kernel.id,
            arguments: self.buffers.map(Argument::Memory).into_iter().chain(values).collect(),
            global: vec![self.groups * self.group_size],
            offset: None,
            local: Some(vec![self.group_size]),
        }
    }
}

pub fn trial(
    connection: &mut Connection,
    conditions: &Conditions,
    workload: &Workload,
    times: u64,
    random: &mut fastrand::Rng,
) -> Result<CheckedTrial, DriverError> {
    let case = &workload.case;
    let walk = workload.timed().walk;
    let kernel = workload.timed().program.compile(connection)?.kernel;
    let group_size = u64::from(walk.group_size);
    let unused = connection.scratch(Bytes(4))?;
    let one_group = Launch {
        kernel,
        buffers: [unused; 2],
        start_bytes: 0,
        skipped_elements: 0,
        mask: 0,
        groups: 1,
        group_size,
    };
    let Tables { source: Some(source), destination: Some(destination), .. } =
        Tables::of(case, conditions.seed)
    else {
        // An empty kernel has no output to check.
        let timed = vec![Launch { groups: walk.groups * times, ..one_group }.command()];
        let trial = Trial { before: vec![one_group.command()], timed, after: vec![] };
        return Ok(CheckedTrial {
            trial,
            kernel,
            sums: unused,
            words: 0,
            expected: Expected::Counts(vec![]),
        });
    };

    let room = tables::share_of(conditions.max_memory);
    let buffers = [fill::buffer(connection, source, room)?, fill::buffer(connection, destination, room)?];
    let timed = Launch {
        buffers,
        start_bytes: walk.origin * u64::from(case.element.unit_bytes),
        skipped_elements: (case.pattern == Pattern::OneElement(Start::Unaligned)).into(),
        mask: u32::from_ne_bytes([random.u8(1..); 4]),
        groups: walk.groups,
        ..one_group
    };
    let group_bytes = group_size * case.element.bytes();
    // A warm table is brought back into the caches. A launch over a cold one will leave the caches full of stores
    // that it has not waited for, so it has to find them so: the lead-in ends where the launch starts.
    let mut lead_in = Launch { mask: !timed.mask, ..timed };
    if conditions.is_cold(case.size) {
        let end_bytes = if timed.start_bytes == 0 { case.size.0 } else { timed.start_bytes };
        lead_in.groups = walk.groups.div_ceil(LEAD_IN_PARTS);
        lead_in.start_bytes = end_bytes - lead_in.groups * group_bytes;
        lead_in.skipped_elements = 0;
    }

    let first_byte = timed.start_bytes + u64::from(timed.skipped_elements) * case.element.bytes();
    let whole_words = first_byte.div_ceil(4)..(first_byte + walk.groups * group_bytes) / 4;
    let ramp = ramp::of(source.data);
    let check = RampKernel::new(connection)?.check(connection, buffers[1], whole_words, ramp, timed.mask)?;
    Ok(CheckedTrial {
        trial: Trial {
            before: vec![lead_in.command()],
            timed: vec![timed.command(); times as usize],
            after: check.commands,
        },
        kernel,
        sums: check.counts_buffer,
        words: check.counts.len() as u64,
        expected: Expected::Counts(check.counts),
    })
}
