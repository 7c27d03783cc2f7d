//! Fills a driver's kernel cache from several processes at once.
//!
//! Building is most of a quick run on a GPU, and drivers compile one program at a time in each
//! process. Nothing depends on this: the measuring worker builds whatever it does not find cached,
//! and reports any fault.

use crate::engine::Connection;
use crate::suite::workload::program::Program;
use std::sync::Mutex;
use std::thread;

/// Beside the measuring worker. Each takes a context on the device and a compiler in host memory,
/// about 260 MiB on NVIDIA's driver, and a quick run has to stay under 1 GiB.
const MOST_HELPERS: usize = 2;
/// A helper's start costs about as much as this many builds.
const PROGRAMS_FOR_A_HELPER: usize = 5;

/// Returns once every helper has ended, so that none can disturb a timing.
pub fn warm_cache(connection: &mut Connection, programs: Vec<Program>) {
    let spare_cores = thread::available_parallelism().map_or(0, |cores| cores.get() - 1);
    let helpers = MOST_HELPERS.min(spare_cores).min(programs.len() / PROGRAMS_FOR_A_HELPER);
    // A CPU's driver does most of its compiling at the first launch.
    if helpers == 0 || connection.found.device.is_cpu() {
        return;
    }
    let queue = Mutex::new(programs.into_iter());
    let next = || queue.lock().ok()?.next();
    let (found, timeout) = (connection.found.clone(), connection.timeout);
    let build_all = |connection: &mut Connection| {
        std::iter::from_fn(next).all(|program| program.compile(connection).is_ok())
    };
    thread::scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(|| build_all(&mut Connection::new(&found, timeout)));
        }
        build_all(connection);
    });
}
