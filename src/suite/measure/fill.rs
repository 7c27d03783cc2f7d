//! Makes and fills the buffer of a table.

use crate::base::units::Bytes;
use crate::driver::{Access, Argument, DriverError, MemoryId, Step};
use crate::engine::Connection;
use crate::model::path::FillMethod;
use crate::suite::workload::data::Data;
use crate::suite::workload::program::Program;
use crate::suite::workload::tables::Table;
use rayon::prelude::*;

/// The host fills a table in pieces of this many words.
const PIECE_WORDS: u64 = 1 << 20;
/// The fill kernel's launch is a multiple of this, so that drivers choose a good work-group size.
const FILL_MULTIPLE: u64 = 256;

/// The table's buffer. Others are released until all fit in `room`.
pub fn buffer(connection: &mut Connection, table: Table, room: Bytes) -> Result<MemoryId, DriverError> {
    connection.buffer(table, table.bytes, |connection| {
        connection.make_room(Bytes(table.bytes.0 + table.passing_bytes().0), room)?;
        create(connection, table)
    })
}

fn create(connection: &mut Connection, table: Table) -> Result<MemoryId, DriverError> {
    let access = match table.fill {
        FillMethod::Kernel | FillMethod::StoreTarget => Access::ReadWrite,
        FillMethod::Host | FillMethod::Copy | FillMethod::CopyTarget => Access::ReadOnly,
        FillMethod::Staging => Access::WriteOnly,
    };
    let buffer = connection.ask(|worker| worker.buffer(table.bytes, access))?;
    match table.fill {
        FillMethod::Kernel | FillMethod::Staging => fill_by_kernel(connection, buffer, table)?,
        FillMethod::Host => fill_from_host(connection, buffer, table)?,
        FillMethod::Copy => {
            let staging = create(connection, Table { fill: FillMethod::Staging, ..table })?;
            connection.ask(|worker| {
                worker.run_steps(vec![Step::Copy { from: staging, to: buffer, bytes: table.bytes }])
            })?;
            connection.ask(|worker| worker.release(staging))?;
        }
        FillMethod::StoreTarget | FillMethod::CopyTarget => {}
    }
    Ok(buffer)
}

fn fill_by_kernel(connection: &mut Connection, buffer: MemoryId, table: Table) -> Result<(), DriverError> {
    let (seed, slots) = match table.data {
        Data::Random { seed } => (seed, 0),
        Data::Chase { slots } => (0, slots),
        Data::Ramp { .. } => unreachable!("only timed kernels write a ramp"),
    };
    let words = table.bytes.0 / 4;
    let launch = Step::Launch {
        kernel: Program::fill().compile(connection)?.kernel.id,
        arguments: vec![
            Argument::Memory(buffer),
            Argument::ulong(words),
            Argument::uint(seed),
            Argument::uint(slots),
        ],
        global: vec![words.div_ceil(4).next_multiple_of(FILL_MULTIPLE)],
        local: None,
    };
    connection.ask(|worker| worker.run_steps(vec![launch])).map(drop)
}

fn fill_from_host(connection: &mut Connection, buffer: MemoryId, table: Table) -> Result<(), DriverError> {
    let words = table.bytes.0 / 4;
    for first in (0..words).step_by(PIECE_WORDS as usize) {
        let indices = (0..(words - first).min(PIECE_WORDS) as usize).into_par_iter().with_min_len(1 << 16);
        let piece: Vec<[u8; 4]> =
            indices.map(|index| table.data.word(first + index as u64).to_ne_bytes()).collect();
        connection.ask(|worker| worker.write(buffer, Bytes(first * 4), piece.as_flattened()))?;
    }
    Ok(())
}
