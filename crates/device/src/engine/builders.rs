//! Builds programs in several workers at once, since drivers compile one at a time in each process.
//!
//! That fills the driver's cache for the worker that times them, which builds whatever it does not find there. It also
//! keeps a build that never ends from costing that worker its buffers.

use super::Connection;
use std::sync::Mutex;
use std::thread;

/// Connections to the same device, whose workers start when they are first used.
pub fn builders(like: &Connection, count: usize) -> Vec<Connection> {
    (0..count).map(|_| Connection::new(&like.found, like.timeout)).collect()
}

/// Hands out jobs to the builders, and gives what `build` says of them. It returns once every builder is idle, so that
/// none can disturb a timing. `build` is given a builder's position, the builder, and the jobs that nobody has taken.
pub fn share_out<'a, Job: Send, Said: Send>(
    builders: impl IntoIterator<Item = &'a mut Connection>,
    jobs: Vec<Job>,
    build: impl Fn(usize, &mut Connection, &mut dyn Iterator<Item = Job>) -> Said + Sync,
) -> Vec<Said> {
    let jobs = Mutex::new(jobs.into_iter());
    let work = |at, builder| build(at, builder, &mut std::iter::from_fn(|| jobs.lock().ok()?.next()));
    thread::scope(|scope| {
        let threads =
            builders.into_iter().enumerate().map(|(at, builder)| scope.spawn(move || work(at, builder)));
        Vec::from_iter(threads).into_iter().filter_map(|thread| thread.join().ok()).collect()
    })
}
