//! Scripted time, so that no test depends on how fast or how busy the machine is.
//!
//! A command lasts a fixed time for each round of each work-item, by its event and by the worker's
//! own clock alike. For the latter this library has to be in `LD_PRELOAD` as well.
//!
//! - `cost=FACTOR`: multiplies that time; all such rules that apply count
//! - `timer=HOW`: events are `zero`, `constant`, `backwards`, `coarse`, `4x-short`, `42x-short`, `42x-long`
//!   or `missing`

use crate::real::{Handle, answer, intercept};
use crate::rules;
use opencl_sys::*;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

const ROUND_NS: f64 = 100.0;
const COARSE_TICK_NS: u64 = 1_000_000;

// Only the thread that enqueues lives in scripted time. The driver's own threads keep the real one.
thread_local! {
    static NOW_NS: Cell<Option<u64>> = const { Cell::new(None) };
    static COMMANDS: Cell<u64> = const { Cell::new(0) };
    static EVENTS_NS: RefCell<BTreeMap<Handle, Option<[u64; 2]>>> = const { RefCell::new(BTreeMap::new()) };
}

/// Lets the time of a command pass.
pub fn spend(event: Handle, rounds: u64, subject: &str) {
    let cost: f64 = rules::values("cost", subject).iter().map(|cost| cost.parse::<f64>().unwrap()).product();
    // Times that were all equal, or all round, would be those of a broken timer.
    let jitter_ns = 1 + COMMANDS.replace(COMMANDS.get() + 1) % 7;
    let start = NOW_NS.get().unwrap_or_else(real_now_ns);
    let ns = (rounds as f64 * ROUND_NS * cost) as u64 + jitter_ns;
    NOW_NS.set(Some(start + ns));
    let stamps = match rules::value("timer", subject) {
        None => Some([start, start + ns]),
        Some("zero") => Some([0, 0]),
        Some("constant") => Some([2, 3]),
        Some("backwards") => Some([start + ns, start]),
        Some("coarse") => Some([start, start + ns].map(|ns| ns - ns % COARSE_TICK_NS)),
        Some("4x-short") => Some([start, start + ns / 4]),
        Some("42x-short") => Some([start, start + ns].map(|ns| ns * 3 / 125)),
        Some("42x-long") => Some([start, start + ns].map(|ns| ns * 125 / 3)),
        Some("missing") => None,
        Some(other) => panic!("there is no timer {other:?}"),
    };
    EVENTS_NS.with_borrow_mut(|events| events.insert(event, stamps));
}

fn real_now_ns() -> u64 {
    let mut time = [0; 2];
    unsafe { clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time[0] * 1_000_000_000 + time[1]
}

intercept!(real in c"libc.so.6", fn clock_gettime(clock: i32, seconds_and_ns: *mut [u64; 2]) -> i32 {
    match NOW_NS.get().filter(|_| clock == libc::CLOCK_MONOTONIC) {
        Some(ns) => {
            *seconds_and_ns = [ns / 1_000_000_000, ns % 1_000_000_000];
            0
        }
        None => real(clock, seconds_and_ns),
    }
});

intercept! { real, fn clGetEventProfilingInfo(event: Handle, name: u32, room: usize, to: *mut u8, size: *mut usize) -> i32 {
    match EVENTS_NS.with_borrow(|events| events.get(&event).copied()) {
        Some(Some(ns)) => {
            answer(&ns[usize::from(name == CL_PROFILING_COMMAND_END)].to_ne_bytes(), room, to, size)
        }
        Some(None) => CL_PROFILING_INFO_NOT_AVAILABLE,
        None => real(event, name, room, to, size),
    }
}}
