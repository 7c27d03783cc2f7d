//! Decides whether a driver's event timer can be believed.

use super::{Access, Argument, Fault, Kernel, MemoryId, Step, Timing, Worker};
use crate::device::Device;
use crate::results::Timer;
use crate::units::{Bytes, duration, greatest_divisor, ratio};

/// Some drivers end a loop silently at 65,535 iterations, counted over a whole work-item. No
/// kernel of ours loops more than this, which leaves room for a second loop.
pub const MOST_LOOP_ROUNDS: u32 = 30_000;

/// A timer that ticks more slowly than this cannot time a launch of a millisecond.
const COARSEST_TICK_NS: u64 = 20_000;

/// What the host's clock may count on top of a launch, on a machine that is not busy.
const SLOWEST_SUBMISSION_NS: u64 = 300_000;

/// How many launches judge a timer that has given a wrong time.
const ATTEMPTS: u32 = 6;

/// The timer to use, and what is wrong with the event timer if that is the host's.
#[derive(Clone, Debug, PartialEq)]
pub enum Clock {
    Event,
    Host { because: String },
}

impl Clock {
    pub fn timer(&self) -> Timer {
        match self {
            Self::Event => Timer::Event,
            Self::Host { .. } => Timer::Host,
        }
    }

    /// How long a timed launch should last. The host clock also counts the cost of submitting it,
    /// and a CPU device takes a while to wake its threads.
    pub fn launch_target_ns(&self, device: &Device) -> u64 {
        match self {
            Self::Event if device.is_cpu() => 2_000_000,
            Self::Event => 1_000_000,
            Self::Host { .. } => 15_000_000,
        }
    }

    /// A rough time for a launch of any length, to calibrate by. The host's clock sets a floor, or a
    /// timer that has just broken would make launches grow until a watchdog ends them.
    pub fn rough_ns(&self, timing: Timing) -> u64 {
        let event_ns = believable_ns(timing).filter(|_| *self == Self::Event);
        event_ns.unwrap_or(timing.host_ns).max(least_event_ns(timing)).max(1)
    }

    /// Times a calibrated launch, which is repeated if its event time looks wrong. `None` means that
    /// the event timer has broken: this is now the host's clock, and whatever was to be compared with
    /// the launch must be calibrated and timed again.
    pub fn time_ns<E>(&mut self, mut launch: impl FnMut() -> Result<Timing, E>) -> Result<Option<u64>, E> {
        let agreed_ns = |&timing: &Timing| believable_ns(timing).filter(|&ns| ns >= least_event_ns(timing));
        let mut timings = vec![launch()?];
        if *self != Self::Event {
            return Ok(Some(timings[0].host_ns.max(1)));
        }
        if agreed_ns(&timings[0]).is_none() {
            for _ in 1..ATTEMPTS {
                timings.push(launch()?);
            }
        }
        // A busy host makes good times look short, but never impossible. One glitch is forgiven.
        let impossible = timings.iter().filter(|&&timing| believable_ns(timing).is_none()).count();
        let ns = timings.iter().find_map(agreed_ns).filter(|_| impossible <= 1);
        if ns.is_none() {
            *self = Self::Host { because: "event times stopped agreeing with the host's clock".into() };
        }
        Ok(ns)
    }
}

/// Below this an event time is wrong, unless the host was held up.
fn least_event_ns(timing: Timing) -> u64 {
    timing.host_ns.saturating_sub(SLOWEST_SUBMISSION_NS) / 10
}

/// The event time, if it is positive and fits inside the host's.
fn believable_ns(timing: Timing) -> Option<u64> {
    let ns = u64::try_from(timing.event_ns?).ok()?;
    (ns > 0 && ns <= timing.host_ns + timing.host_ns / 20 + COARSEST_TICK_NS).then_some(ns)
}

/// A kernel that only takes time.
pub struct Spinner {
    pub kernel: Kernel,
    out: MemoryId,
    group_size: u64,
    compute_units: u64,
}

impl Spinner {
    pub fn new(worker: &mut Worker, device: &Device) -> Result<Self, Fault> {
        let program = worker.build(include_str!("../../kernels/spin.cl"), "")?;
        let kernel = worker.kernel(program.id, "spin")?;
        let out = worker.buffer(Bytes(4), Access::ReadWrite)?;
        let group_size = device.group_size(kernel.max_group_size.min(64) as u32).into();
        Ok(Self { kernel, out, group_size, compute_units: device.compute_units.into() })
    }

    fn spin(&self, worker: &mut Worker, work: u64) -> Result<Timing, Fault> {
        let rounds = work.min(MOST_LOOP_ROUNDS.into());
        worker.run_steps(vec![Step::Launch {
            kernel: self.kernel.id,
            arguments: vec![Argument::Memory(self.out), Argument::uint(rounds as u32), Argument::uint(0)],
            global: vec![work.div_ceil(rounds) * self.compute_units * self.group_size],
            local: Some(vec![self.group_size]),
        }])
    }

    /// Holds the event timer against the host's clock, with launches of growing length.
    pub fn check_clock(&self, worker: &mut Worker) -> Result<Clock, Fault> {
        // The first launch may include compiling.
        self.spin(worker, 1)?;
        let mut timings = Vec::new();
        for work in (0..16).map(|power| 1 << (2 * power)) {
            let level = (0..4).map(|_| self.spin(worker, work)).collect::<Result<Vec<_>, _>>()?;
            let shortest_ns = level.iter().map(|timing| timing.host_ns).min().unwrap_or(0);
            timings.extend(level.into_iter().filter(|_| shortest_ns > 300_000));
            // A busy host makes a good timer look slow, so longer launches get a second chance.
            if shortest_ns > 60_000_000 || (shortest_ns > 5_000_000 && complaint(&timings).is_none()) {
                break;
            }
        }
        Ok(complaint(&timings).map_or(Clock::Event, |because| Clock::Host { because }))
    }
}

/// What is wrong with the event times of launches of growing length, if anything.
fn complaint(timings: &[Timing]) -> Option<String> {
    let events: Option<Vec<i64>> = timings.iter().map(|timing| timing.event_ns).collect();
    let Some(events) = events.filter(|events| !events.is_empty()) else {
        return Some("the driver gives no event times".into());
    };
    let tick_ns = events.iter().fold(0, |tick, ns| greatest_divisor(tick, ns.unsigned_abs()));
    let share = |timing: &Timing| timing.event_ns.unwrap_or(0) as f64 / timing.host_ns as f64;
    let best_share = timings.iter().rev().take(4).map(share).fold(0.0, f64::max);
    Some(if events.iter().any(|&ns| ns < 0) {
        "events end before they start".into()
    } else if events.iter().all(|&ns| ns == events[0]) {
        format!("every event lasts {} ns, however long the launch", events[0])
    } else if tick_ns > COARSEST_TICK_NS {
        format!("the event timer ticks only every {}", duration(tick_ns as f64))
    } else if !(0.9..=1.05).contains(&best_share) {
        format!("event times are {} times those of the host's clock", ratio(best_share))
    } else if timings.iter().any(|&timing| believable_ns(timing).is_none()) {
        "some events last no time, or longer than the host waited for them".into()
    } else {
        return None;
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Simulated launches, with event times that `distort` makes from the true ones.
    fn judge(distort: fn(i64) -> i64) -> Option<String> {
        let true_ns = [503_123, 2_000_457, 8_000_789, 8_100_001];
        complaint(&true_ns.map(|ns| Timing { event_ns: Some(distort(ns)), host_ns: ns as u64 + 30_000 }))
    }

    #[test]
    fn a_busy_host_or_one_glitch_does_not_condemn_a_timer() {
        let time_ns = |events_ns: [i64; 6]| {
            let mut timings =
                events_ns.map(|ns| Timing { event_ns: Some(ns), host_ns: 2_000_000 }).into_iter();
            Clock::Event.time_ns(|| timings.next().ok_or(())).unwrap()
        };
        assert_eq!(time_ns([9, 9, 9, 9, 9, 1_900_000]), Some(1_900_000));
        assert_eq!(time_ns([0, 1_900_000, 9, 9, 9, 9]), Some(1_900_000));
        assert_eq!(time_ns([3_000_000, 1_900_000, 9, 9, 9, 3_000_000]), None);
        assert_eq!(time_ns([9; 6]), None);
    }

    #[test]
    fn each_broken_timer_is_named() {
        assert_eq!(judge(|ns| ns), None);
        assert_eq!(judge(|ns| ns / 1000 * 1000), None);
        assert!(judge(|_| 0).unwrap().contains("lasts 0 ns"));
        assert!(judge(|_| 8_000_000).unwrap().contains("lasts 8000000 ns"));
        assert!(judge(|ns| -ns).unwrap().contains("before they start"));
        assert!(judge(|ns| ns / 100_000 * 100_000).unwrap().contains("every 100 µs"));
        assert!(judge(|ns| ns / 42).unwrap().contains("0.0237 times"));
        assert!(judge(|ns| ns * 42).unwrap().contains("41.8 times"));
    }
}
