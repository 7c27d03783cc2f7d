//! Fills a driver's kernel cache from several processes at once.
//!
//! Building is most of a quick run on a GPU, and drivers compile one program at a time in each
//! process. Nothing depends on this: the measuring worker builds whatever it does not find cached,
//! and reports any fault.

use super::rig::Rig;
use crate::driver::Worker;
use crate::workload::program::Program;
use std::sync::Mutex;
use std::thread;

/// Beside the measuring worker. Each takes a context on the device and a compiler in host memory,
/// about 260 MiB on NVIDIA's driver, and a quick run has to stay under 1 GiB.
const MOST_HELPERS: usize = 2;
/// A helper's start costs about as much as this many builds.
const PROGRAMS_FOR_A_HELPER: usize = 5;

/// Returns once every helper has ended, so that none can disturb a timing.
pub fn warm_cache(rig: &mut Rig, programs: Vec<Program>) {
    let spare_cores = thread::available_parallelism().map_or(0, |cores| cores.get() - 1);
    let helpers = MOST_HELPERS.min(spare_cores).min(programs.len() / PROGRAMS_FOR_A_HELPER);
    // A CPU's driver does most of its compiling at the first launch.
    if helpers == 0 || rig.found.device.is_cpu() {
        return;
    }
    let queue = Mutex::new(programs.into_iter());
    let next = || queue.lock().ok()?.next();
    let (found, timeout) = (rig.found.clone(), rig.timeout);
    thread::scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(|| {
                let mut worker = Worker::open(&found, timeout).ok()?;
                std::iter::from_fn(next).try_for_each(|program| {
                    worker.build(&program.source(), &program.options()).ok().map(drop)
                })
            });
        }
        if std::iter::from_fn(next).try_for_each(|program| rig.store()?.compile(&program).map(drop)).is_err()
        {
            rig.discard_worker();
        }
    });
}
