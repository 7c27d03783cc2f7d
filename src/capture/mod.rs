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

/// `--profile` and `--tune` take kernels until they have this share of the device time, and none with less than the next.
const COVERED_SHARE: f64 = 0.9;
const LEAST_SHARE: f64 = 0.005;

/// The positions of the kernels that are worth profiling or tuning, or of all that were asked for.
pub fn worth_a_look(captured: &Captured) -> Vec<usize> {
    let mut chosen = Vec::new();
    let mut covered_ns = 0.0;
    for at in captured.kernels.iter().positions(|kernel| kernel.files().next().is_some()) {
        let own_ns = captured.kernels[at].total_ns();
        let is_wanted =
            covered_ns < COVERED_SHARE * captured.total_ns() && own_ns >= LEAST_SHARE * captured.total_ns();
        if chosen.is_empty() || is_wanted || !captured.named.is_empty() {
            chosen.push(at);
            covered_ns += own_ns;
        }
    }
    chosen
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
