//! Where a program's time went.

use base::units::Bytes;
use protocol::transfer::{Direction, Habit};
use std::cmp::Reverse;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Kernels,
    Transfers,
    Builds,
    /// What launching and waiting cost, beyond the kernels' own time.
    Launches,
    Host,
}

pub struct Account {
    /// The parts and the recording add up to this.
    pub wall_ns: u64,
    pub parts: [(Part, u64); 5],
    pub recording_ns: u64,
    /// So much of the host's time came before the program had a queue.
    pub start_up_ns: u64,
    /// The program made this many buffers. Making and releasing them is part of the host's time too.
    pub buffers: u64,
    pub buffer_ns: u64,
    /// The kinds that there were any of.
    pub transfers: Vec<Transfers>,
    pub builds: u64,
    pub rebuilt: Vec<Rebuilt>,
    /// How often the program waited with a new launch under way.
    pub waits: u64,
}

pub struct Transfers {
    pub direction: Direction,
    pub habit: Habit,
    pub count: u64,
    pub bytes: Bytes,
    pub changed: Bytes,
    pub ns: u64,
}

/// A source that was built several times.
pub struct Rebuilt {
    /// The list is empty if the driver did not name them.
    pub kernels: Vec<String>,
    pub count: u64,
    /// This is the time of all the builds but the first.
    pub ns: u64,
    /// The values of these macros changed between the builds, and nothing else did.
    pub macros: Vec<String>,
}

impl Account {
    pub fn ns(&self, part: Part) -> u64 {
        self.parts.iter().filter(|(own, _)| *own == part).map(|(_, ns)| ns).sum()
    }

    /// Gives the wall time less what the recording took.
    pub fn own_ns(&self) -> u64 {
        self.wall_ns - self.recording_ns
    }

    pub fn largest_first(&self) -> [(Part, u64); 5] {
        let mut parts = self.parts;
        parts.sort_by_key(|&(_, ns)| Reverse(ns));
        parts
    }

    pub fn bound_by(&self) -> Part {
        self.largest_first()[0].0
    }

    pub fn transfer_count(&self) -> u64 {
        self.transfers.iter().map(|kind| kind.count).sum()
    }

    pub fn transferred(&self) -> Bytes {
        Bytes(self.transfers.iter().map(|kind| kind.bytes.0).sum())
    }
}
