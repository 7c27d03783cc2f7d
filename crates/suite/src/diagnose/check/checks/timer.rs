//! Compares the event timer with the host's clock.

use crate::diagnose::check::checker::Checker;
use crate::diagnose::check::specification::PROFILING;
use crate::diagnose::check::{Check, Failure};
use base::units::duration;
use device::driver::DriverError;
use device::engine::clock::{self, COARSEST_TICK_NS};

pub const CHECK: Check = Check {
    name: "event-timer",
    requirement: "An event's start and end count nanoseconds at the stated resolution, so their difference \
        is the time that its command took.",
    sections: &[PROFILING],
    workaround: "Scale event times if they are wrong by one factor, and otherwise time long launches by the host's \
        clock, up to clFinish. `clmembench run` does either by itself.",
    pitfall: None,
    run,
};

/// A busy host can make a good timer look slow, so one agreement is enough.
const ATTEMPTS: u32 = 3;

fn run(checker: &mut Checker) -> Result<String, Failure> {
    judge(checker.device.timer_resolution_ns, || {
        let clock = clock::check(checker.connection)?;
        Ok(clock.scaling().or(clock.complaint))
    })
}

fn judge(
    stated_tick_ns: u64,
    mut attempt: impl FnMut() -> Result<Option<String>, DriverError>,
) -> Result<String, Failure> {
    let mut complaint = String::new();
    for _ in 0..ATTEMPTS {
        match attempt()? {
            None => return Ok("gave event times that agree with the host's clock".into()),
            Some(because) => complaint = because,
        }
    }
    if stated_tick_ns > COARSEST_TICK_NS {
        let tick = duration(stated_tick_ns as f64);
        let observed = format!("states a resolution of {tick}, which is too coarse to judge; {complaint}");
        return Err(Failure::unsupported(observed));
    }
    Err(Failure::wrong_result(complaint))
}

#[cfg(test)]
mod tests {
    use super::*;
    use model::results::Status;

    #[test]
    fn only_a_timer_that_keeps_breaking_its_word_fails() {
        let status = |stated_tick_ns, bad_attempts| {
            let mut clocks = vec!["wrong".to_owned(); bad_attempts];
            let verdict = judge(stated_tick_ns, || Ok(clocks.pop()));
            verdict.map_or_else(|failure| failure.status, |_| Status::Measured)
        };
        assert_eq!(status(1, 2), Status::Measured);
        assert_eq!(status(1, 3), Status::WrongResult);
        assert_eq!(status(1_000_000, 3), Status::Unsupported);
    }
}
