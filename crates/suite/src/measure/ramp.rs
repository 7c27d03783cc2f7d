//! Launches `kernels/ramp.cl`, to store a ramp or to check one.

use super::trial::step;
use crate::workload::data::POISON;
use crate::workload::program::Program;
use crate::workload::ramp;
use base::units::Bytes;
use device::driver::{Argument, DriverError, Kernel, MemoryId, QueueCommand, Ramp};
use device::engine::Connection;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct RampKernel {
    pub kernel: Kernel,
    group_size: u32,
    words_per_item: u32,
}

/// The commands that count the right words of a buffer, where they leave their counts, and what those have to be.
pub struct RampCheck {
    pub commands: Vec<QueueCommand>,
    pub counts_buffer: MemoryId,
    pub counts: Vec<u32>,
}

impl RampKernel {
    pub fn new(connection: &mut Connection) -> Result<Self, DriverError> {
        let (group_size, words_per_item) = ramp::shape(&connection.found.device);
        let kernel = Program::ramp().compile(connection)?.kernel;
        let group_size = connection.found.device.group_size(group_size.min(kernel.max_group_size as u32));
        Ok(Self { kernel, group_size, words_per_item })
    }

    pub fn store(self, buffer: MemoryId, words: Range<u64>, ramp: Ramp) -> QueueCommand {
        self.launch(buffer, None, words, ramp, 0)
    }

    /// Counts the words that are those of the ramp with the bits of `mask` flipped.
    pub fn count(
        self,
        buffer: MemoryId,
        into: MemoryId,
        words: Range<u64>,
        ramp: Ramp,
        mask: u32,
    ) -> QueueCommand {
        self.launch(buffer, Some(into), words, ramp, mask)
    }

    pub fn check(
        self,
        connection: &mut Connection,
        buffer: MemoryId,
        words: Range<u64>,
        ramp: Ramp,
        mask: u32,
    ) -> Result<RampCheck, DriverError> {
        let starts = words.clone().step_by(self.group_words() as usize);
        let counts: Vec<u32> = starts.map(|start| self.group_words().min(words.end - start) as u32).collect();
        let bytes = Bytes(counts.len() as u64 * 4);
        let counts_buffer = connection.scratch(bytes)?;
        let poison = QueueCommand::Fill { buffer: counts_buffer, byte: POISON, bytes };
        let commands = vec![poison, self.count(buffer, counts_buffer, words, ramp, mask)];
        Ok(RampCheck { commands, counts_buffer, counts })
    }

    fn group_words(self) -> u64 {
        u64::from(self.group_size * self.words_per_item)
    }

    fn launch(
        self,
        buffer: MemoryId,
        counts: Option<MemoryId>,
        words: Range<u64>,
        ramp: Ramp,
        mask: u32,
    ) -> QueueCommand {
        let buffers = [buffer, counts.unwrap_or(buffer)].map(Argument::Memory);
        let stores = counts.is_none().into();
        let values =
            [words.start as u32, words.end as u32, self.words_per_item, ramp.first, ramp.step, mask, stores];
        let arguments = buffers.into_iter().chain(values.map(Argument::uint)).collect();
        step(self.kernel, arguments, (words.end - words.start).div_ceil(self.group_words()), self.group_size)
    }
}
