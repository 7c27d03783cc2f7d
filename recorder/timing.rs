//! Times a sample of the launches. An event costs the host about as much as a short launch does.

use crate::api::*;
use crate::counters::{KEY, LAUNCHES, WEIGHT, WEIGHTED_NS};
use crate::lock::SpinLock;
use crate::shared::Row;
use crate::{mix, query};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

const ALWAYS_TIMED: u64 = 4;
/// After those, one launch is timed in about this much of the device's time.
const SAMPLE_EVERY_NS: u64 = 10_000_000;
const RAREST: u64 = 4096;
/// On NVIDIA's driver a callback slows the launches around it by milliseconds in all, so short ones are polled.
const LONG_ENOUGH_FOR_A_CALLBACK_NS: u64 = 20_000_000;
const COMPLETE: i32 = 0;

/// The samples that may not have ended yet.
static POLLED: SpinLock<VecDeque<Sample>> = SpinLock::new(VecDeque::new());

/// If the next launch is to be timed, how many launches it stands for.
pub fn weight(row: &Row) -> Option<u64> {
    let [key, launches, weight, weighted_ns] =
        [KEY, LAUNCHES, WEIGHT, WEIGHTED_NS].map(|word| row[word].load(Relaxed));
    if launches < ALWAYS_TIMED {
        return Some(1);
    }
    let by_time = (SAMPLE_EVERY_NS as f32 * weight as f32 / weighted_ns as f32) as u64;
    // The first launches are cold, so the gaps widen only as fast as the count grows.
    let gap =
        if weighted_ns == 0 { RAREST } else { by_time.clamp(1, RAREST) }.min(launches).next_power_of_two();
    // At random, so as not to fall in with a cycle of the program's.
    (mix(key, launches) & (gap - 1) == 0).then_some(gap)
}

/// A launch to time. It owns a reference to the event.
pub struct Sample {
    pub api: &'static Api,
    pub event: Handle,
    pub row: &'static Row,
    pub weight: u64,
}

impl Sample {
    /// For a launch that has ended.
    pub unsafe fn add(self) {
        let Self { api, event, row, weight } = self;
        let [start, end] = [PROFILING_COMMAND_START, PROFILING_COMMAND_END]
            .map(|name| value::<u64>(query!(api.clGetEventProfilingInfo(event, name))));
        if let Some(ns) = end.zip(start).and_then(|(end, start)| end.checked_sub(start)) {
            row[WEIGHTED_NS].fetch_add(ns.saturating_mul(weight), Relaxed);
            row[WEIGHT].fetch_add(weight, Relaxed);
        }
        api.clReleaseEvent(event);
    }

    /// What is still polled when the program ends is lost, so a launch that has no time yet gets a callback.
    pub unsafe fn add_when_done(self) {
        let [weight, weighted_ns] = [WEIGHT, WEIGHTED_NS].map(|word| self.row[word].load(Relaxed));
        poll();
        match weighted_ns.checked_div(weight) {
            Some(..LONG_ENOUGH_FOR_A_CALLBACK_NS) => POLLED.lock().push_back(self),
            _ => self.add_by_callback(),
        }
    }

    unsafe fn add_by_callback(self) {
        unsafe extern "C" fn done(_: Handle, _: i32, sample: Opaque) {
            Box::from_raw(sample.cast::<Sample>()).add();
        }
        let (api, event, sample) = (self.api, self.event, Box::into_raw(Box::new(self)));
        if api.clSetEventCallback(event, COMPLETE, done, sample.cast()) != SUCCESS {
            Box::from_raw(sample).add();
        }
    }
}

/// Adds the samples that have ended, up to the first that has not.
unsafe fn poll() -> Option<()> {
    loop {
        let sample = POLLED.lock().pop_front()?;
        let Sample { api, event, .. } = sample;
        if value::<i32>(query!(api.clGetEventInfo(event, EVENT_COMMAND_EXECUTION_STATUS))) > Some(COMPLETE) {
            // Its queue may be held up for long, so the others get their turn.
            POLLED.lock().push_back(sample);
            return None;
        }
        sample.add();
    }
}

pub unsafe fn finish(api: &Api, queue: Handle) -> i32 {
    let result = api.clFinish(queue);
    poll();
    result
}
