//! Our work that waits for a command to end. The program is not held up for it, and gets no thread of ours.
//!
//! The work is done by whichever comes first: the driver's callback, a call in which the program waits, or its exit.

use crate::account;
use crate::api::Handle;
use crate::cl::{Ended, OnEnd, OwnEvent};
use crate::guard::{guarded, unwatched};
use crate::lock::SpinLock;
use opencl_sys::*;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{mem, thread};

/// The longest that the program waits for us, which only a very slow disk or kernel reaches.
const PATIENCE: Duration = Duration::from_secs(10);

pub type Work = Box<dyn FnOnce(Ended) + Send>;

/// When some work is due.
pub struct Due {
    pub event: OwnEvent,
    /// Once this has ended, `event` waits only for commands of ours.
    pub cause: Option<OwnEvent>,
}

struct Job {
    due: Arc<Due>,
    has_callback: bool,
    work: Work,
}

static JOBS: SpinLock<VecDeque<Job>> = SpinLock::new(VecDeque::new());
/// How many jobs are listed or being done, and how many are being done.
static UNFINISHED: AtomicUsize = AtomicUsize::new(0);
static RUNNING: AtomicUsize = AtomicUsize::new(0);
/// Whether the program has callbacks. A driver may hold an event's lock during one, so a launch then polls nothing.
static HAS_CALLBACKS: AtomicBool = AtomicBool::new(false);
static ARE_CALLBACKS_COSTLY: AtomicBool = AtomicBool::new(false);
/// How many of the program's user events have no status yet, and how many are being given an error.
static OPEN_GATES: AtomicUsize = AtomicUsize::new(0);
static FAILING_GATES: AtomicUsize = AtomicUsize::new(0);

impl Due {
    /// A driver may tell the program that a later command has ended before it says so of ours.
    fn ended(&self) -> Option<Ended> {
        let is_imminent = || !is_any_gate_open() && self.cause.as_ref().and_then(OwnEvent::ended).is_some();
        self.event.ended().or_else(|| is_imminent().then(|| self.event.wait()))
    }
}

struct Callback;

impl OnEnd for Callback {
    fn ended(ended: Ended) {
        unwatched(|| guarded(|| run(ended)));
    }
}

pub fn note_costly_callbacks() {
    ARE_CALLBACKS_COSTLY.store(true, SeqCst);
}

pub fn are_callbacks_costly() -> bool {
    ARE_CALLBACKS_COSTLY.load(SeqCst)
}

/// Work that is not urgent is spared a callback, and is lost if the program is killed.
pub fn add(due: Due, is_urgent: bool, work: Work) {
    static IS_EXIT_WATCHED: AtomicBool = AtomicBool::new(false);
    extern "C" fn at_exit() {
        unwatched(|| account::aside(settle));
    }
    // By now the driver has its own handlers, and this one runs before them.
    if !IS_EXIT_WATCHED.swap(true, SeqCst) {
        // SAFETY: this library is never unloaded.
        unsafe { libc::atexit(at_exit) };
    }
    if !HAS_CALLBACKS.load(SeqCst) {
        while oldest().and_then(|due| run(due.event.ended()?)).is_some() {}
    }
    let due = Arc::new(due);
    let mut jobs = JOBS.lock();
    let has_callback = is_urgent || HAS_CALLBACKS.load(SeqCst);
    jobs.push_back(Job { due: due.clone(), has_callback, work });
    UNFINISHED.fetch_add(1, SeqCst);
    drop(jobs);
    if has_callback {
        due.event.call_when_ended::<Callback>();
    }
}

/// Only the jobs that have no callback count.
fn oldest() -> Option<Arc<Due>> {
    JOBS.lock().iter().find(|job| !job.has_callback).map(|job| job.due.clone())
}

/// Does the job for this event, unless another thread has taken it.
fn run(ended: Ended) -> Option<()> {
    // PoCL aborts if an event is freed while an error is passed on from it.
    if ended.result().is_err() && FAILING_GATES.load(SeqCst) > 0 {
        return None;
    }
    let mut jobs = JOBS.lock();
    let at = jobs.iter().position(|job| ended.is_of(&job.due.event))?;
    let job = jobs.remove(at)?;
    RUNNING.fetch_add(1, SeqCst);
    drop(jobs);
    (job.work)(ended);
    drop(job.due);
    RUNNING.fetch_sub(1, SeqCst);
    UNFINISHED.fetch_sub(1, SeqCst);
    Some(())
}

/// The program has waited for some command, and may be about to end. So all that has ended is dealt with now.
#[inline(always)]
pub fn settle() {
    if UNFINISHED.load(SeqCst) > 0 {
        guarded(|| {
            let all: Vec<_> = JOBS.lock().iter().map(|job| job.due.clone()).collect();
            for ended in all.iter().filter_map(|due| due.ended()) {
                run(ended);
            }
            wait_until(|| RUNNING.load(SeqCst) == 0).then_some(())
        });
    }
}

pub fn wait_until(is_true: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !is_true() && start.elapsed() < PATIENCE {
        thread::sleep(Duration::from_micros(50));
    }
    is_true()
}

pub fn callback_set() -> Option<()> {
    if !HAS_CALLBACKS.swap(true, SeqCst) {
        let without = |job: &mut Job| (!mem::replace(&mut job.has_callback, true)).then(|| job.due.clone());
        let all: Vec<_> = JOBS.lock().iter_mut().filter_map(without).collect();
        all.iter().for_each(|due| due.event.call_when_ended::<Callback>());
    }
    Some(())
}

/// Whether a command may be waiting for the program itself, so that we must not wait for one.
pub fn is_any_gate_open() -> bool {
    OPEN_GATES.load(SeqCst) > 0
}

pub fn user_event_made(_: Handle) -> Option<()> {
    OPEN_GATES.fetch_add(1, SeqCst);
    Some(())
}

/// `set` is the program's call that gives a user event its status.
pub fn set_user_event(is_error: bool, set: impl FnOnce() -> i32) -> i32 {
    FAILING_GATES.fetch_add(is_error.into(), SeqCst);
    let result = set();
    FAILING_GATES.fetch_sub(is_error.into(), SeqCst);
    if result == CL_SUCCESS {
        let _ = OPEN_GATES.fetch_update(SeqCst, SeqCst, |open| open.checked_sub(1));
    }
    result
}

/// Drops the jobs in a forked child, whose driver has none of the threads that they wait for. It gives false if their lock
/// is held.
pub fn leave_to_parent() -> bool {
    let is_free = !JOBS.is_locked();
    if is_free {
        mem::forget(mem::take(&mut *JOBS.lock()));
    }
    UNFINISHED.store(0, SeqCst);
    RUNNING.store(0, SeqCst);
    is_free
}
