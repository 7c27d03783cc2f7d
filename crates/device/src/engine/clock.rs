//! Decides whether a driver's event timer can be believed.
//!
//! An event that is much shorter than the host's wait means a slow timer or a busy host. Empty launches
//! tell the two apart: a busy host holds them up just as long.

use super::Failure;
use crate::driver::{DriverError, Timing};
use base::units::{duration, ratio};
use itertools::Itertools;
use model::device::Device;
use model::results::Timer;

/// A timer that ticks more slowly than this cannot time a launch of a millisecond.
pub const COARSEST_TICK_NS: u64 = 20_000;
/// What the host's clock may count on top of a launch, on a machine that is not busy.
const QUIET_DELAY_NS: u64 = 300_000;
/// A doubtful time is followed by up to this many series of this many launches.
const SERIES: u32 = 3;
const LAUNCHES: u32 = 6;
/// A wrong timer is scaled if launches of three lengths all find it wrong by one factor, to within this share.
const STEADY: f64 = 0.02;

/// What timing needs of a device. Tests script one.
pub trait TimedDevice {
    fn clock(&mut self) -> &mut Clock;
    /// Launches a kernel that only takes time, in proportion to `work`.
    fn spin(&mut self, work: u64) -> Result<Timing, DriverError>;
    /// Makes small buffers be allocated anew. Near a cache's size, where a buffer lands can change its
    /// speed by a third, which would pass for an effect of its path if it held for every round.
    fn move_small_buffers(&mut self);
    /// Brings back a clock that the device has lowered.
    fn keep_pace(&mut self) {}
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clock {
    /// What is wrong with the event timer. If anything is, the host's clock is used.
    pub complaint: Option<String>,
    /// The nanoseconds in one of the event timer's units, if that is steadily not 1. Apple Silicon's are 125/3 ns.
    pub ns_per_event_unit: Option<f64>,
    /// How long a busy host has lately held launches up.
    busy_delay_ns: u64,
    /// Makes a spin that is long enough to test the timer.
    pub(super) spin_work: u64,
}

impl Clock {
    pub fn timer(&self) -> Timer {
        if self.complaint.is_some() { Timer::Host } else { Timer::Event }
    }

    /// Why and how event times are scaled, if they are.
    pub fn scaling(&self) -> Option<String> {
        let factor = self.ns_per_event_unit.filter(|_| self.timer() == Timer::Event)?;
        Some(format!("event times are steadily {} times those of the host's clock", ratio(1.0 / factor)))
    }

    /// How long a timed launch should last. The host clock also counts the cost of submitting it,
    /// and a CPU device takes a while to wake its threads. A quick launch loses about 2% more to its start and end.
    pub fn launch_target_ns(&self, device: &Device, quick: bool) -> u64 {
        match self.timer() {
            Timer::Event if device.is_cpu() => {
                if quick {
                    1_000_000
                } else {
                    2_000_000
                }
            }
            Timer::Event => {
                (device.timer_resolution_ns * 100).clamp(if quick { 200_000 } else { 500_000 }, 1_000_000)
            }
            Timer::Host => 15_000_000,
        }
    }

    /// The event time if events are trusted and it can be true, and else the host's.
    pub fn device_ns(&self, timing: Timing) -> u64 {
        self.possible_ns(timing).filter(|_| self.timer() == Timer::Event).unwrap_or(timing.host_ns)
    }

    /// A rough time for a launch of any length, to calibrate by. The host's clock sets a floor, or a
    /// timer that has just broken would make launches grow until a watchdog ends them.
    pub fn rough_ns(&self, timing: Timing) -> u64 {
        self.device_ns(timing).max(self.undelayed_ns(timing) / 10).max(1)
    }

    /// The least that a launch can have taken, by the host's clock.
    fn undelayed_ns(&self, timing: Timing) -> u64 {
        timing.host_ns.saturating_sub(QUIET_DELAY_NS + self.busy_delay_ns)
    }

    fn possible_ns(&self, timing: Timing) -> Option<u64> {
        possible_ns(scaled(timing, self.ns_per_event_unit.unwrap_or(1.0)))
    }

    fn agreed_ns(&self, timing: Timing) -> Option<u64> {
        self.possible_ns(timing).filter(|&ns| ns >= self.undelayed_ns(timing) / 2)
    }
}

fn scaled(timing: Timing, factor: f64) -> Timing {
    Timing { event_ns: timing.event_ns.map(|units| (units as f64 * factor).round() as i64), ..timing }
}

/// The event time, if it is positive and fits inside the host's.
fn possible_ns(timing: Timing) -> Option<u64> {
    let ns = u64::try_from(timing.event_ns?).ok()?;
    (ns > 0 && ns <= timing.host_ns + timing.host_ns / 20 + COARSEST_TICK_NS).then_some(ns)
}

/// The longest that the host waits for one of a few empty launches.
fn longest_delay_ns(device: &mut dyn TimedDevice) -> Result<u64, DriverError> {
    (0..LAUNCHES).try_fold(0, |longest, _| Ok(device.spin(1)?.host_ns.max(longest)))
}

/// Times a launch, which is repeated if its event time looks wrong. `None` means that the event timer
/// has broken: the host's clock is now in use, and everything has to be calibrated and timed again.
pub(super) fn time_ns<S>(
    subjects: &mut S,
    device_of: fn(&mut S) -> &mut dyn TimedDevice,
    launch: impl Fn(&mut S) -> Result<Timing, Failure>,
) -> Result<Option<u64>, Failure> {
    let mut timings = vec![launch(subjects)?];
    let clock = device_of(subjects).clock();
    clock.busy_delay_ns = clock.busy_delay_ns * 7 / 8;
    match clock.timer() {
        Timer::Host => return Ok(Some(timings[0].host_ns.max(1))),
        Timer::Event if let Some(ns) = clock.agreed_ns(timings[0]) => return Ok(Some(ns)),
        Timer::Event => {}
    }
    for _ in 0..SERIES {
        for _ in 0..LAUNCHES {
            timings.push(launch(subjects)?);
        }
        // A busy host makes good times look short, but never impossible. One glitch is forgiven.
        let device = device_of(subjects);
        if timings.iter().filter(|&&timing| device.clock().possible_ns(timing).is_none()).count() > 1 {
            break;
        }
        device.clock().busy_delay_ns = 2 * longest_delay_ns(device)?;
        if let Some(ns) = timings.iter().find_map(|&timing| device.clock().agreed_ns(timing)) {
            return Ok(Some(ns));
        }
    }
    device_of(subjects).clock().complaint = Some("event times stopped agreeing with the host's clock".into());
    Ok(None)
}

/// Holds the event timer against the host's clock, with launches of growing length.
pub fn check(device: &mut dyn TimedDevice) -> Result<Clock, DriverError> {
    // The first launch may include compiling.
    device.spin(1)?;
    let mut clock = Clock::default();
    let mut all = Vec::new();
    let mut long = Vec::new();
    let mut quickest = Vec::new();
    for work in (0..19).map(|power| 1 << (2 * power)) {
        let level = (0..4).map(|_| device.spin(work)).collect::<Result<Vec<_>, _>>()?;
        let delay_ns = longest_delay_ns(device)?;
        let busy_ns = level.iter().map(|timing| timing.host_ns.saturating_sub(delay_ns)).min().unwrap_or(0);
        long.extend(level.iter().filter(|_| busy_ns > QUIET_DELAY_NS));
        quickest.extend(level.iter().min_by_key(|timing| timing.host_ns));
        all.extend(level);
        // The longer the launch, the less a busy host counts. So a doubtful timer gets longer ones.
        let is_last = busy_ns > 60_000_000;
        clock.complaint = complaint(&all, &long, if is_last { delay_ns } else { 0 });
        clock.spin_work = work;
        if is_last || (busy_ns > 5_000_000 && clock.complaint.is_none()) {
            break;
        }
    }
    if clock.complaint.is_some()
        && let Some(factor) = steady_factor(&quickest).filter(|factor| (factor - 1.0).abs() > STEADY)
    {
        let corrected = |timings: &[Timing]| timings.iter().map(|&each| scaled(each, factor)).collect_vec();
        clock.complaint =
            coarseness(&all, factor).or_else(|| complaint(&corrected(&all), &corrected(&long), 0));
        clock.ns_per_event_unit = Some(factor);
    }
    Ok(clock)
}

/// How many nanoseconds the host counts for each further unit of event time, if that is the same from each of the
/// longest launches to the next. What a launch costs the host besides cancels in the differences.
fn steady_factor(by_length: &[Timing]) -> Option<f64> {
    let slope = |shorter: Timing, longer: Timing| {
        let units = longer.event_ns? as f64 - shorter.event_ns? as f64;
        Some((longer.host_ns as f64 - shorter.host_ns as f64) / units)
    };
    let &[.., short, middle, long] = by_length else { return None };
    let factor = slope(middle, long)?;
    (factor > 0.0 && (slope(short, middle)? / factor - 1.0).abs() <= STEADY).then_some(factor)
}

/// Says so if the event timer, whose unit is this long, ticks too slowly.
fn coarseness(timings: &[Timing], ns_per_unit: f64) -> Option<String> {
    let events = timings.iter().filter_map(|timing| timing.event_ns);
    let tick_ns =
        events.fold(0, |tick, units| num_integer::gcd(tick, units.unsigned_abs())) as f64 * ns_per_unit;
    (tick_ns > COARSEST_TICK_NS as f64)
        .then(|| format!("the event timer ticks only every {}", duration(tick_ns)))
}

/// What is wrong with the event times of launches of growing length, if anything. Only the `long` ones
/// among them can be held against the host's clock.
fn complaint(all: &[Timing], long: &[Timing], delay_ns: u64) -> Option<String> {
    let events: Option<Vec<i64>> = all.iter().map(|timing| timing.event_ns).collect();
    let Some(events) = events else {
        return Some("the driver gives no event times".into());
    };
    let best_share = |delay_ns: u64| {
        let share = |timing: &Timing| {
            timing.event_ns.unwrap_or(0) as f64 / (timing.host_ns - delay_ns.min(timing.host_ns / 2)) as f64
        };
        long.iter().rev().take(4).map(share).fold(0.0, f64::max)
    };
    Some(if events.iter().any(|&ns| ns < 0) {
        "events end before they start".into()
    } else if events.iter().all(|&ns| ns == events[0]) {
        format!("every event lasts {} ns, however long the launch", events[0])
    } else if let Some(too_coarse) = coarseness(all, 1.0) {
        too_coarse
    } else if best_share(delay_ns) < 0.9 || best_share(0) > 1.05 {
        format!("event times are {} times those of the host's clock", ratio(best_share(0)))
    } else if long.iter().any(|&timing| possible_ns(timing).is_none()) {
        "some events last no time, or longer than the host waited for them".into()
    } else {
        return None;
    })
}
