//! The event timer against the host's clock.

use crate::check::lab::Lab;
use crate::check::specification::PROFILING;
use crate::check::{Check, Shortfall, Status};
use crate::driver::Fault;
use crate::driver::clock::{Clock, Spinner};
use crate::units::duration;

pub const CHECK: Check = Check {
    name: "event-timer",
    requirement: "An event's start and end count nanoseconds at the stated resolution, so their difference \
        is the time that its command took.",
    sections: &[PROFILING],
    workaround: "Time long launches by the host's clock, up to clFinish. `clmembench run` does so by itself.",
    pitfall: None,
    run,
};

/// A busy host can make a good timer look slow, so one agreement is enough.
const ATTEMPTS: u32 = 3;
/// A driver may state a tick this long, and launches of milliseconds then cannot test it.
const COARSE_TICK_NS: u64 = 20_000;

fn run(lab: &mut Lab) -> Result<String, Shortfall> {
    let spinner = Spinner::new(&mut lab.worker, lab.device)?;
    judge(lab.device.timer_resolution_ns, || spinner.check_clock(&mut lab.worker))
}

fn judge(
    stated_tick_ns: u64,
    mut attempt: impl FnMut() -> Result<Clock, Fault>,
) -> Result<String, Shortfall> {
    let mut complaint = String::new();
    for _ in 0..ATTEMPTS {
        match attempt()? {
            Clock::Event => return Ok("gave event times that agree with the host's clock".into()),
            Clock::Host { because } => complaint = because,
        }
    }
    if stated_tick_ns > COARSE_TICK_NS {
        let tick = duration(stated_tick_ns as f64);
        let observed = format!("states a resolution of {tick}, which is too coarse to judge; {complaint}");
        return Err(Shortfall::new(Status::Unsupported, observed));
    }
    Err(Shortfall::new(Status::Failed, complaint))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_timer_that_keeps_breaking_its_word_fails() {
        let status = |stated_tick_ns, bad_attempts| {
            let mut clocks = vec![Clock::Host { because: "wrong".into() }; bad_attempts];
            let verdict = judge(stated_tick_ns, || Ok(clocks.pop().unwrap_or(Clock::Event)));
            verdict.map_or_else(|shortfall| shortfall.status, |_| Status::Passed)
        };
        assert_eq!(status(1, 2), Status::Passed);
        assert_eq!(status(1, 3), Status::Failed);
        assert_eq!(status(1_000_000, 3), Status::Unsupported);
    }
}
