//! Decides whether our own work runs, and keeps a fault in it from reaching the program.

use crate::journal;
use protocol::journal::Line;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_RECORDING: AtomicBool = AtomicBool::new(false);

/// Whose calls a thread makes.
#[derive(Clone, Copy, PartialEq)]
enum Caller {
    Program,
    /// It is within a call of this loader.
    Loader(u8),
    Recorder,
}

thread_local! {
    static CALLER: Cell<Caller> = const { Cell::new(Caller::Program) };
}

pub fn start() {
    // This library has a `std` of its own, so a Rust program's hook stays.
    panic::set_hook(Box::new(|fault| stop(&format!("a fault in clmembench ({fault})"))));
    IS_RECORDING.store(true, Relaxed);
}

/// From now on, every call passes straight to the driver.
pub fn stop(cause: &str) {
    if IS_RECORDING.swap(false, Relaxed) {
        journal::write(Line::Stopped(cause.into()));
    }
}

pub fn stop_quietly() {
    IS_RECORDING.store(false, Relaxed);
}

/// Runs our own work, unless recording has stopped.
#[inline(always)]
pub fn guarded<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    if IS_RECORDING.load(Relaxed) { contained(work) } else { None }
}

/// Runs work that has to be finished even if recording has stopped.
#[inline(always)]
pub fn contained<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()?
}

/// Runs `watch` for a call of the program's, and `forward` for any other.
///
/// A call that comes within another is the program's if it is for the same loader: the driver has run a callback. If it
/// is for another loader, the first is a wrapper that passes the call on, and we have seen it already.
#[inline(always)]
pub fn enter<T>(loader: usize, forward: impl FnOnce() -> T, watch: impl FnOnce() -> T) -> T {
    let inner = Caller::Loader(loader as u8);
    CALLER.with(|caller| match caller.get() {
        outer if outer == Caller::Program || outer == inner => with_caller(caller, inner, watch),
        _ => forward(),
    })
}

/// Runs work none of whose calls is the program's.
pub fn unwatched<T>(work: impl FnOnce() -> T) -> T {
    CALLER.with(|caller| with_caller(caller, Caller::Recorder, work))
}

#[inline(always)]
fn with_caller<T>(caller: &Cell<Caller>, inner: Caller, work: impl FnOnce() -> T) -> T {
    let outer = caller.replace(inner);
    let result = work();
    caller.set(outer);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_callbacks_calls_are_watched_and_a_wrappers_are_not() {
        let is_watched = |loader| enter(loader, || false, || true);
        assert!(enter(1, || false, || is_watched(1)));
        assert!(enter(1, || false, || !is_watched(2)));
        assert!(enter(1, || false, || enter(2, || is_watched(1), || false)), "a callback under a wrapper");
        assert!(!unwatched(|| is_watched(1)));
        assert!(is_watched(2));
    }
}
