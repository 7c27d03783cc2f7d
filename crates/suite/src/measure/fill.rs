//! Makes and fills the buffer of a table.

use super::ramp::RampKernel;
use crate::workload::data::{Data, POISON};
use crate::workload::program::{Program, SMALLEST_READ_ONLY};
use crate::workload::ramp;
use crate::workload::tables::{HostTable, Table};
use base::units::Bytes;
use device::driver::{Access, Argument, DriverError, HostWords, MemoryId, Placement, QueueCommand, Ramp};
use device::engine::Connection;
use device::engine::host::free_host_bytes;
use model::path::{FillMethod, Route};

/// For a larger table, pinned memory repays what it takes to allocate.
const LARGEST_UNPINNED: Bytes = Bytes::mib(8);
/// Mapped memory may be there twice, and the rest of the machine needs some too.
const FREE_FOR_HOST_MEMORY: u64 = 3;
/// What a work-item of the fill kernel writes.
const LINE_WORDS: u64 = 16;

/// The table's buffer. Others are released until all fit in `room`.
pub fn buffer(connection: &mut Connection, table: Table, room: Bytes) -> Result<MemoryId, DriverError> {
    connection.buffer(table, table.bytes, |connection| {
        connection.make_room(Bytes(table.bytes.0 + table.passing_bytes().0), room)?;
        create(connection, table)
    })
}

/// The host's end of a transfer. Others are released until all fit in `room`.
pub fn host_memory(
    connection: &mut Connection,
    table: HostTable,
    room: Bytes,
) -> Result<MemoryId, DriverError> {
    connection.buffer(table, table.bytes, |connection| {
        connection.make_room(table.bytes, room)?;
        create_on_host(connection, table.bytes, table.placement, ramp::of(table.data))
    })
}

/// It is written at once, so that no transfer pays for its pages' first use.
fn create_on_host(
    connection: &mut Connection,
    bytes: Bytes,
    placement: Placement,
    ramp: Ramp,
) -> Result<MemoryId, DriverError> {
    let free = free_host_bytes();
    if bytes.0 * FREE_FOR_HOST_MEMORY > free.0 {
        let free = free.rounded();
        return Err(DriverError::Unsupported(format!("the host has only {free} of free memory")));
    }
    let memory = connection.ask(|worker| worker.host_memory(bytes, placement))?;
    let write = QueueCommand::WriteRamp { to: HostWords { memory, first: 0, count: bytes.0 / 4 }, ramp };
    connection.ask(|worker| worker.run_steps(vec![write])).map(|_| memory)
}

fn create(connection: &mut Connection, table: Table) -> Result<MemoryId, DriverError> {
    let access = match table.fill {
        FillMethod::Routed(route) => {
            let placement = match route {
                Route::UseHostPtr => Placement::UseHostPtr,
                Route::Svm => Placement::Svm,
                _ => Placement::AllocHostPtr,
            };
            return create_on_host(connection, table.bytes, placement, ramp::of(table.data));
        }
        FillMethod::Kernel | FillMethod::StoreTarget => Access::ReadWrite,
        FillMethod::Host | FillMethod::Copy | FillMethod::CopyTarget => Access::ReadOnly,
        FillMethod::Staging => Access::WriteOnly,
    };
    let least = if access == Access::ReadOnly {
        SMALLEST_READ_ONLY.min(connection.found.device.constant_bytes)
    } else {
        Bytes(0)
    };
    let buffer = connection.ask(|worker| worker.buffer(table.bytes.max(least), access))?;
    match table.fill {
        FillMethod::Kernel | FillMethod::Staging => fill_by_kernel(connection, buffer, table)?,
        // The device makes the data far faster than the host would.
        FillMethod::Host | FillMethod::Copy => {
            let staging = create(connection, Table { fill: FillMethod::Staging, ..table })?;
            let (from, to, bytes) = (staging, buffer, table.bytes);
            let copy = match table.fill {
                FillMethod::Host if bytes > LARGEST_UNPINNED => {
                    QueueCommand::CopyViaPinned { from, to, bytes }
                }
                FillMethod::Host => QueueCommand::CopyViaHost { from, to, bytes },
                _ => QueueCommand::Copy { from, to, bytes },
            };
            connection.ask(|worker| worker.run_steps(vec![copy]))?;
            connection.ask(|worker| worker.release(staging))?;
        }
        // A launch may store to only a window of the table, and must not be the first to touch its pages.
        FillMethod::StoreTarget => {
            let poison = QueueCommand::Fill { buffer, byte: POISON, bytes: table.bytes };
            connection.ask(|worker| worker.run_steps(vec![poison]))?;
        }
        FillMethod::CopyTarget | FillMethod::Routed(_) => {}
    }
    Ok(buffer)
}

fn fill_by_kernel(connection: &mut Connection, buffer: MemoryId, table: Table) -> Result<(), DriverError> {
    let (seed, slots) = match table.data {
        Data::Random { seed } => (seed, 0),
        Data::Chase { slots } => (0, slots),
        Data::Ramp { .. } => {
            let kernel = RampKernel::new(connection)?;
            let store = kernel.store(buffer, 0..table.bytes.0 / 4, ramp::of(table.data));
            return connection.ask(|worker| worker.run_steps(vec![store])).map(drop);
        }
    };
    let (last_word, group_size) = (table.bytes.0 / 4 - 1, connection.found.device.group_size(64).into());
    let values = [(last_word / LINE_WORDS) as u32, (last_word % LINE_WORDS + 1) as u32, seed, slots]
        .map(Argument::uint);
    let launch = QueueCommand::Launch {
        kernel: Program::fill().compile(connection)?.kernel.id,
        arguments: [Argument::Memory(buffer)].into_iter().chain(values).collect(),
        global: vec![(last_word / LINE_WORDS + 1).next_multiple_of(group_size)],
        offset: None,
        local: Some(vec![group_size]),
    };
    connection.ask(|worker| worker.run_steps(vec![launch])).map(drop)
}
