//! Times the program's calls, and keeps apart the time for which our own work held them up.

use crate::guard::guarded;
use crate::lock::SpinLock;
use crate::shared;
use protocol::counters::*;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

/// A kernel that starts later than this after our copies is taken to have been compiled in between.
const LEAST_COMPILE_NS: u64 = 5_000_000;

/// All of our own work so far, on any thread. Only the part that falls within a call of the program's holds that up.
static OWN_NS: AtomicU64 = AtomicU64::new(0);
/// Whether a launch has been made since the program last waited for a whole queue, and since it last waited at all.
static IS_UNFINISHED: AtomicBool = AtomicBool::new(false);
static IS_UNAWAITED: AtomicBool = AtomicBool::new(false);

/// `apply` keeps no account.
#[inline(always)]
pub fn is_kept() -> bool {
    guarded(|| Some(shared::get().plan.is_none())) == Some(true)
}

#[inline(always)]
pub fn add(word: usize, amount: u64) {
    if amount > 0 {
        shared::get().header()[word].fetch_add(amount, Relaxed);
    }
}

/// Gives the nanoseconds that a call of the program's would have taken without us, or 0 if no account is kept.
#[inline(always)]
pub fn timed<T>(call: impl FnOnce() -> T) -> (T, u64) {
    let start = is_kept().then(|| (Instant::now(), OWN_NS.load(Relaxed)));
    let result = call();
    let Some((start, own_before)) = start else { return (result, 0) };
    let all_ns = start.elapsed().as_nanos() as u64;
    let own_ns = all_ns.min(OWN_NS.load(Relaxed) - own_before);
    add(RECORDING_NS, own_ns);
    (result, all_ns - own_ns)
}

pub fn own<T>(work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    OWN_NS.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
    result
}

/// Makes a call whose time is the host's, except for any of our [`own`] work that it waits for.
pub fn aside<T>(call: impl FnOnce() -> T) -> T {
    timed(call).0
}

/// Does our own work on the program's thread, outside any timed call.
pub fn interrupting<T>(work: impl FnOnce() -> T) -> T {
    aside(|| own(work))
}

/// Takes the device's times for a recorded launch: of our copies, and between those and the kernel's start.
pub fn recorded(copies_ns: u64, delay_ns: u64) {
    OWN_NS.fetch_add(copies_ns, Relaxed);
    if delay_ns >= LEAST_COMPILE_NS {
        add(LATE_BUILD_NS, delay_ns);
    }
}

/// Builds on several threads count once for the time in which they overlap.
pub fn timed_build<T>(call: impl FnOnce() -> T) -> (T, u64) {
    static BUILDS: SpinLock<Vec<Range<Instant>>> = SpinLock::new(Vec::new());
    let (result, ns) = timed(call);
    let end = Instant::now();
    let own = end - Duration::from_nanos(ns)..end;
    let mut earlier = BUILDS.lock();
    let mut start = own.start;
    let mut counted = Duration::ZERO;
    while let Some(last) = earlier.pop_if(|last| last.end > own.start) {
        counted += last.end.min(end).saturating_duration_since(last.start.max(own.start));
        start = start.min(last.start);
    }
    earlier.push(start..end);
    add(BUILD_NS, ns.saturating_sub(counted.as_nanos() as u64));
    (result, ns)
}

pub fn building<T>(call: impl FnOnce() -> T) -> T {
    timed_build(call).0
}

pub fn making_buffer<T>(call: impl FnOnce() -> T) -> T {
    let (result, ns) = timed(call);
    add(BUFFERS, (ns > 0).into());
    add(BUFFER_NS, ns);
    result
}

/// A driver may wait here for the kernels that use the buffer.
pub fn releasing_buffer<T>(call: impl FnOnce() -> T) -> T {
    let (result, ns) = timed(call);
    add(if IS_UNFINISHED.load(Relaxed) { QUEUE_NS } else { BUFFER_NS }, ns);
    result
}

#[inline(always)]
pub fn launching<T>(call: impl FnOnce() -> T) -> T {
    let (result, ns) = timed(call);
    add(QUEUE_NS, ns);
    IS_UNFINISHED.store(true, Relaxed);
    IS_UNAWAITED.store(true, Relaxed);
    result
}

/// Times a call that waits for some commands.
#[inline(always)]
pub fn waiting<T>(call: impl FnOnce() -> T) -> T {
    let (result, ns) = timed(call);
    add(QUEUE_NS, ns);
    count_wait();
    result
}

/// Times a call that waits for a whole queue.
#[inline(always)]
pub fn finishing<T>(call: impl FnOnce() -> T) -> T {
    IS_UNFINISHED.store(false, Relaxed);
    waiting(call)
}

/// Whether a transfer that is made now may have to wait for a kernel.
pub fn is_behind_a_launch(blocks: bool) -> bool {
    if !blocks {
        return IS_UNFINISHED.load(Relaxed);
    }
    count_wait();
    IS_UNFINISHED.swap(false, Relaxed)
}

#[inline(always)]
fn count_wait() {
    if IS_UNAWAITED.load(Relaxed) && is_kept() {
        IS_UNAWAITED.store(false, Relaxed);
        add(WAITS, 1);
    }
}

pub fn queue_made() {
    guarded(|| {
        let now_ns = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_nanos() as u64;
        shared::get().header()[FIRST_QUEUE_NS].compare_exchange(0, now_ns, Relaxed, Relaxed).ok()
    });
}
