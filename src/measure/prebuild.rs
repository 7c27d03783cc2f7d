//! Fills a driver's kernel cache from several processes at once.
//!
//! Building is most of a quick run on a GPU, and drivers compile one program at a time in each
//! process. Nothing depends on this: the measuring worker builds whatever it does not find cached,
//! and reports any fault.

use crate::driver::{Found, Worker};
use crate::workload::program::Program;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

/// Each takes a context on the device and a compiler in host memory.
const MOST_BUILDERS: usize = 4;
/// A builder's start costs about as much as this many builds.
const PROGRAMS_FOR_A_BUILDER: usize = 5;

/// Returns once every builder has ended, so that none can disturb a timing.
pub fn warm_cache(found: &Found, timeout: Duration, programs: Vec<Program>) {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let builders = MOST_BUILDERS.min(cores).min(programs.len() / PROGRAMS_FOR_A_BUILDER);
    // A CPU's driver does most of its compiling at the first launch.
    if builders < 3 || found.device.is_cpu() {
        return;
    }
    let queue = Mutex::new(programs.into_iter());
    let next = || queue.lock().ok()?.next();
    thread::scope(|scope| {
        for _ in 0..builders {
            scope.spawn(|| {
                let mut worker = Worker::open(found, timeout).ok()?;
                std::iter::from_fn(next).try_for_each(|program| {
                    worker.build(&program.source(), &program.options()).ok().map(drop)
                })
            });
        }
    });
}
