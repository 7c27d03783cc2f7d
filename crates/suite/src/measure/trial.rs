//! The commands of one sample: what comes before the timed launch, the launch, and its check.

use crate::workload::walk::Walk;
use crate::workload::{Target, tables};
use base::units::Bytes;
use device::driver::{Argument, Kernel, MemoryId, QueueCommand, Trial};

/// What all of a session's samples share.
#[derive(Clone)]
pub struct Conditions {
    pub target: Target,
    pub seed: u32,
    pub max_memory: Bytes,
}

impl Conditions {
    /// Whether a table should be out of the caches when it is read. Where memory allows none that is safely beyond
    /// them, the largest stand in.
    pub fn is_cold(&self, size: Bytes) -> bool {
        self.target.is_beyond_cache(size)
            || (size >= Bytes::mib(64) && size.0 * 8 > tables::share_of(self.max_memory).0)
    }
}

pub struct CheckedTrial {
    pub trial: Trial,
    /// The timed one.
    pub kernel: Kernel,
    /// Where the trial leaves the words that are checked.
    pub sums: MemoryId,
    pub words: u64,
    pub expected: Expected,
}

pub enum Expected {
    /// The checksums of this walk, once `salt` is added to every word.
    Checksums {
        walk: Walk,
        salt: u32,
    },
    Words(Vec<u32>),
    /// How many words hold the right data, in each part of the output.
    Counts(Vec<u32>),
}

pub fn step(kernel: Kernel, arguments: Vec<Argument>, groups: u64, group_size: u32) -> QueueCommand {
    let group_size = u64::from(group_size);
    QueueCommand::Launch {
        kernel: kernel.id,
        arguments,
        global: vec![groups * group_size],
        offset: None,
        local: Some(vec![group_size]),
    }
}
