//! Knows when the program's callbacks run. A build or a wait may never end within one, or while one waits for a lock.

use crate::cl::{Ended, OwnEvent};
use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

/// A callback that takes longer is taken to be waiting for the thread that waits here.
const LONGEST_CALLBACK: Duration = Duration::from_millis(250);
const POLL_INTERVAL: Duration = Duration::from_micros(100);

static ANY_IS_SET: AtomicBool = AtomicBool::new(false);
static RUNNING: AtomicUsize = AtomicUsize::new(0);
static HAS_STALLED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub fn note_set() {
    ANY_IS_SET.store(true, SeqCst);
}

pub fn run(callback: impl FnOnce()) {
    let outer = IS_IN_CALLBACK.replace(true);
    RUNNING.fetch_add(1, SeqCst);
    callback();
    RUNNING.fetch_sub(1, SeqCst);
    IS_IN_CALLBACK.set(outer);
}

pub fn is_within_one() -> bool {
    IS_IN_CALLBACK.get()
}

pub fn has_stalled_a_wait() -> bool {
    HAS_STALLED.load(SeqCst)
}

/// Waits for a command that has been flushed, and gives `None` if a callback holds it up. The program may have a lock during
/// its launch that the callback needs.
pub fn wait_for(event: &OwnEvent) -> Option<Ended> {
    let mut last_idle = Instant::now();
    while ANY_IS_SET.load(SeqCst) && event.is_pending() {
        if RUNNING.load(SeqCst) == 0 {
            last_idle = Instant::now();
        } else if last_idle.elapsed() > LONGEST_CALLBACK {
            HAS_STALLED.store(true, SeqCst);
            return None;
        }
        thread::sleep(POLL_INTERVAL);
    }
    Some(event.wait())
}
