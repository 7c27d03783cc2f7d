//! Runs a program with the recorder in it: for `capture` to make launch files of what that saw, or for `apply` to replace
//! its launches.

mod accounting;
mod applying;
mod folder;
mod gains;
mod headers;
mod launch_files;
mod needs;
pub mod plan_file;
mod planning;
mod preload;
mod recording;

pub use applying::Applying;
pub use planning::tuned_kernel;
pub use preload::WORKS_HERE;
pub use recording::{Recording, Request};

use base::platform::Ended;
use itertools::Itertools;
use model::captured::{Captured, Ran};
use protocol::counters;
use std::time::{Duration, SystemTime};

/// `--profile` and `--tune` take so many kernels at most. After the first, each needs this share of the device time.
const MOST_KERNELS: usize = 5;
const LEAST_SHARE: f64 = 0.05;

/// The positions of the kernels that are worth profiling or tuning, or of all that were asked for.
pub fn worth_a_look(captured: &Captured) -> Vec<usize> {
    let recorded = captured.kernels.iter().positions(|kernel| kernel.files().next().is_some());
    let is_worth = |&(rank, at): &(usize, usize)| {
        let is_large =
            rank < MOST_KERNELS && captured.kernels[at].total_ns() >= LEAST_SHARE * captured.total_ns();
        rank == 0 || is_large || !captured.named.is_empty()
    };
    recorded.enumerate().filter(is_worth).map(|(_, at)| at).collect()
}

pub struct Ending {
    pub ended: Ended,
    pub start: SystemTime,
    pub wall: Duration,
}

impl Ending {
    fn ran(&self, left: &preload::Left) -> Ran {
        Ran {
            processes: left.header(counters::PROCESSES),
            programs: left.header(counters::PROGRAMS),
            // One may be no more than the step from a queue for setting up to another.
            has_queues_side_by_side: left.header(counters::BESIDE_OTHERS) > 1,
            status: self.ended.status,
            stops: left.stops(),
        }
    }
}
