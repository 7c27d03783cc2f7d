//! Helpers that the checks share, to build kernels, make buffers and launch.

use crate::workload::data::Data;
use base::units::Bytes;
use device::driver::{
    Access, Argument, Built, DriverError, KernelId, MemoryId, ProgramId, QueueCommand, Worker,
};
use device::engine::Connection;
use model::device::Device;

/// Every word of an output before the kernel runs, so that a missing store shows.
pub const POISON: u32 = 0xA5A5_A5A5;

/// A connection whose worker was started for one check alone.
pub struct Checker<'a> {
    pub connection: &'a mut Connection,
    pub device: Device,
}

impl Checker<'_> {
    pub fn worker(&mut self) -> Result<&mut Worker, DriverError> {
        self.connection.worker()
    }

    /// Builds as OpenCL C 1.2, which some compilers have to be told.
    pub fn build(&mut self, source: &str, defines: &str) -> Result<Built, DriverError> {
        let is_older = version(&self.device.opencl_c_version).is_some_and(|version| version < (1, 2));
        let standard = if is_older { "" } else { "-cl-std=CL1.2" };
        self.worker()?.build(source, format!("{standard} {defines}").trim())
    }

    /// A read-only buffer that the host fills.
    pub fn input(&mut self, words: &[u32]) -> Result<MemoryId, DriverError> {
        self.worker()?.buffer_with(&as_bytes(words), Access::ReadOnly)
    }

    /// A buffer in which every word is [`POISON`].
    pub fn poisoned(&mut self, words: usize, access: Access) -> Result<MemoryId, DriverError> {
        self.worker()?.buffer_with(&as_bytes(&vec![POISON; words]), access)
    }

    /// Launches a kernel and reads its output. `arguments` is given the output buffer, and makes the list.
    pub fn output_of(
        &mut self,
        (program, name): (ProgramId, &str),
        work_items: usize,
        out_words: usize,
        arguments: impl FnOnce(Argument) -> Vec<Argument>,
    ) -> Result<Vec<u32>, DriverError> {
        let kernel = self.worker()?.kernel(program, name)?.id;
        let out = self.poisoned(out_words, Access::WriteOnly)?;
        self.worker()?.run_steps(vec![launch(kernel, work_items, arguments(Argument::Memory(out)))])?;
        self.worker()?.read_words(out, out_words as u64)
    }

    /// What a kernel with the parameters `(table, out)` stores, where both are equally long.
    pub fn copy(
        &mut self,
        kernel: (ProgramId, &str),
        work_items: usize,
        table: &[u32],
    ) -> Result<Vec<u32>, DriverError> {
        let input = self.input(table)?;
        self.output_of(kernel, work_items, table.len(), |out| vec![Argument::Memory(input), out])
    }
}

/// A launch in one dimension, with a work-group size that the driver chooses.
pub fn launch(kernel: KernelId, work_items: usize, arguments: Vec<Argument>) -> QueueCommand {
    QueueCommand::Launch { kernel, arguments, global: vec![work_items as u64], offset: None, local: None }
}

pub fn word_bytes(words: usize) -> Bytes {
    Bytes(words as u64 * 4)
}

pub fn as_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

/// A random word that is the same in every run.
pub fn random_word(index: u64) -> u32 {
    Data::Random { seed: 0x5EED }.word(index)
}

pub fn random_words(count: usize) -> Vec<u32> {
    (0..count as u64).map(random_word).collect()
}

/// The bits of normal numbers of either sign. Devices may flush denormals and rewrite NaNs.
pub fn random_floats(count: usize) -> Vec<u32> {
    random_words(count).into_iter().map(|word| ((word | 1) as i32 as f32 / 4096.0).to_bits()).collect()
}

/// The major and minor number in `OpenCL C 1.2 PoCL` or `OpenCL 3.0 CUDA`.
pub fn version(text: &str) -> Option<(u32, u32)> {
    text.split(' ').find_map(|word| {
        let mut numbers = word.split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_found_among_the_words() {
        assert_eq!(version("OpenCL C 1.2 (Oclgrind 21.10)"), Some((1, 2)));
        assert_eq!(version("OpenCL 3.0 CUDA"), Some((3, 0)));
        assert_eq!(version("OpenCL"), None);
    }
}
