//! What one worker holds: programs, tables and the buffer for checksums. All are made on first use.

use crate::driver::{Access, Argument, Fault, Kernel, MemoryId, ProgramId, Step, Texel, Worker};
use crate::units::Bytes;
use crate::workload::data::Data;
use crate::workload::path::Route;
use crate::workload::program::Program;
use crate::workload::tables::Table;
use rayon::prelude::*;
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// The host fills a table in pieces of this many words.
const PIECE_WORDS: u64 = 1 << 20;
/// The fill kernel's launch is a multiple of this, so that drivers choose a good work-group size.
const FILL_MULTIPLE: u64 = 256;

#[derive(Clone, Copy)]
pub struct Compiled {
    pub program: ProgramId,
    pub kernel: Kernel,
    pub build_time: Duration,
}

struct Held {
    table: Table,
    buffer: MemoryId,
    images: HashMap<Texel, MemoryId>,
}

pub struct Store {
    pub worker: Worker,
    programs: HashMap<Program, Compiled>,
    /// The one that was used longest ago is first.
    tables: Vec<Held>,
    sums: Option<(MemoryId, Bytes)>,
}

impl Store {
    pub fn new(worker: Worker) -> Self {
        Self { worker, programs: HashMap::new(), tables: Vec::new(), sums: None }
    }

    pub fn compile(&mut self, program: &Program) -> Result<Compiled, Fault> {
        if let Some(&compiled) = self.programs.get(program) {
            return Ok(compiled);
        }
        let (source, start) = (program.source(), Instant::now());
        let built = self.worker.build(&source, &program.options())?;
        let kernel = self.worker.kernel(built.id, program.kernel_name())?;
        let compiled = Compiled { program: built.id, kernel, build_time: start.elapsed() };
        self.programs.insert(program.clone(), compiled);
        Ok(compiled)
    }

    /// A buffer of at least this size for checksums.
    pub fn sums(&mut self, bytes: Bytes) -> Result<MemoryId, Fault> {
        match self.sums {
            Some((buffer, held)) if held >= bytes => return Ok(buffer),
            Some((buffer, _)) => self.worker.release(buffer)?,
            None => {}
        }
        // Kernels hold a store that never runs to `sums[lane]`, which should be in bounds all the same.
        let bytes = bytes.max(Bytes::kib(4));
        Ok(self.sums.insert((self.worker.buffer(bytes, Access::ReadWrite)?, bytes)).0)
    }

    /// The table's buffer. Others are released until all fit in `room`.
    pub fn table(&mut self, table: Table, room: Bytes) -> Result<MemoryId, Fault> {
        let held = match self.tables.iter().position(|held| held.table == table) {
            Some(position) => self.tables.remove(position),
            None => {
                self.make_room(Bytes(table.bytes.0 + table.passing_bytes().0), room)?;
                Held { table, buffer: self.create(table)?, images: HashMap::new() }
            }
        };
        self.tables.push(held);
        Ok(self.tables[self.tables.len() - 1].buffer)
    }

    /// An image of the table that was asked for last.
    pub fn image(&mut self, texel: Texel, texels: u64) -> Result<MemoryId, Fault> {
        let held = self.tables.last_mut().expect("a table comes before its image");
        if let Some(&image) = held.images.get(&texel) {
            return Ok(image);
        }
        let image = self.worker.image(held.buffer, texel, texels)?;
        held.images.insert(texel, image);
        Ok(image)
    }

    /// Releases tables until `bytes` more fit in `room`.
    pub fn make_room(&mut self, bytes: Bytes, room: Bytes) -> Result<(), Fault> {
        while !self.tables.is_empty()
            && self.tables.iter().map(|held| held.table.bytes.0).sum::<u64>() + bytes.0 > room.0
        {
            self.release(0)?;
        }
        Ok(())
    }

    /// Releases every table of at most this size.
    pub fn release_up_to(&mut self, largest: Bytes) -> Result<(), Fault> {
        while let Some(position) = self.tables.iter().position(|held| held.table.bytes <= largest) {
            self.release(position)?;
        }
        Ok(())
    }

    fn release(&mut self, position: usize) -> Result<(), Fault> {
        let Held { buffer, images, .. } = self.tables.remove(position);
        images.into_values().chain([buffer]).try_for_each(|memory| self.worker.release(memory))
    }

    fn create(&mut self, table: Table) -> Result<MemoryId, Fault> {
        let access = match table.route {
            Route::Kernel | Route::StoreTarget => Access::ReadWrite,
            Route::Host | Route::Copy | Route::CopyTarget => Access::ReadOnly,
            Route::Staging => Access::WriteOnly,
        };
        let buffer = self.worker.buffer(table.bytes, access)?;
        match table.route {
            Route::Kernel | Route::Staging => self.fill_by_kernel(buffer, table)?,
            Route::Host => self.fill_from_host(buffer, table)?,
            Route::Copy => {
                let staging = self.create(Table { route: Route::Staging, ..table })?;
                self.worker.run_steps(vec![Step::Copy { from: staging, to: buffer, bytes: table.bytes }])?;
                self.worker.release(staging)?;
            }
            Route::StoreTarget | Route::CopyTarget => {}
        }
        Ok(buffer)
    }

    fn fill_by_kernel(&mut self, buffer: MemoryId, table: Table) -> Result<(), Fault> {
        let (seed, slots) = match table.data {
            Data::Random { seed } => (seed, 0),
            Data::Chase { slots } => (0, slots),
            Data::Ramp { .. } => unreachable!("only timed kernels write a ramp"),
        };
        let words = table.bytes.0 / 4;
        let launch = Step::Launch {
            kernel: self.compile(&Program::fill())?.kernel.id,
            arguments: vec![
                Argument::Memory(buffer),
                Argument::ulong(words),
                Argument::uint(seed),
                Argument::uint(slots),
            ],
            global: vec![words.div_ceil(4).next_multiple_of(FILL_MULTIPLE)],
            local: None,
        };
        self.worker.run_steps(vec![launch]).map(drop)
    }

    fn fill_from_host(&mut self, buffer: MemoryId, table: Table) -> Result<(), Fault> {
        let words = table.bytes.0 / 4;
        for first in (0..words).step_by(PIECE_WORDS as usize) {
            let indices =
                (0..(words - first).min(PIECE_WORDS) as usize).into_par_iter().with_min_len(1 << 16);
            let piece: Vec<[u8; 4]> =
                indices.map(|index| table.data.word(first + index as u64).to_ne_bytes()).collect();
            self.worker.write(buffer, Bytes(first * 4), piece.as_flattened())?;
        }
        Ok(())
    }
}
