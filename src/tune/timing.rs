//! Times candidates against the original and its twin.

use super::candidate::Candidate;
use super::reference::original_failed;
use super::runner::Runner;
use crate::base::stats::Estimate;
use crate::driver::Timing;
use crate::engine::Failure;
use crate::engine::clock::TimedDevice;
use crate::engine::rounds::{self, Event, Rounds, Subjects};
use crate::model::results::Pair;
use anyhow::Result;

/// A short kernel is launched up to this often for one sample, which averages out the timer's tick.
/// Each launch is timed alone, since the buffers are restored in between.
const MOST_LAUNCHES: u64 = 64;
/// A shorter launch gets an untimed one first, so that the previous candidate's cache state does not count.
const LONG_LAUNCH_NS: u64 = 50_000_000;
const ORIGINAL: usize = 0;
const TWIN: usize = 1;

#[derive(Clone, Copy, Debug, Default)]
pub struct Measurement {
    /// The time of one launch.
    pub ns: Option<Estimate>,
    /// The speedup over the original.
    pub speedup: Option<Estimate>,
    /// The speedup of the original's twin, in the same rounds.
    pub twins: Option<Estimate>,
}

/// The original's measurement, and each candidate's.
pub fn time(
    runner: &mut Runner,
    others: Vec<&Candidate>,
) -> Result<(Measurement, Vec<Result<Measurement, Failure>>)> {
    let (original, twin) = (Candidate::original(runner.launch), Candidate::twin(runner.launch));
    let candidates = [vec![&original, &twin], others].concat();
    let all = Vec::from_iter(0..candidates.len());
    let pairs: Vec<_> = all.iter().map(|&subject| Pair { subject, control: ORIGINAL }).collect();
    let mut subjects = TimedCandidates { runner, rough_ns: vec![1; candidates.len()], candidates };
    let times = rounds::time(&mut subjects, &all, &pairs, Rounds::THOROUGH, &mut fastrand::Rng::new())?;
    let measurement = |candidate: usize| Measurement {
        ns: times.samples[&candidate].ns(),
        speedup: times.speedup(pairs[candidate]),
        twins: times.speedup(pairs[TWIN]),
    };
    let result = |&at: &usize| times.failures.get(&at).cloned().map_or_else(|| Ok(measurement(at)), Err);
    Ok((measurement(ORIGINAL), all[TWIN + 1..].iter().map(result).collect()))
}

struct TimedCandidates<'a, 'b> {
    runner: &'a mut Runner<'b>,
    candidates: Vec<&'a Candidate>,
    rough_ns: Vec<u64>,
}

impl Subjects for TimedCandidates<'_, '_> {
    fn device(&mut self) -> &mut dyn TimedDevice {
        &mut self.runner.connection
    }

    fn prepare(&mut self, candidate: usize) -> Result<u64, Failure> {
        // The first launch in a worker may include compiling.
        let first = self.runner.launch(self.candidates[candidate])?;
        let second = self.runner.launch(self.candidates[candidate])?;
        let clock = &self.runner.connection.clock;
        self.rough_ns[candidate] = clock.rough_ns(first).min(clock.rough_ns(second));
        Ok(1)
    }

    /// The mean of enough launches for a sample.
    fn launch(&mut self, candidate: usize) -> Result<Timing, Failure> {
        let (rough_ns, candidate) = (self.rough_ns[candidate], self.candidates[candidate]);
        if rough_ns < LONG_LAUNCH_NS {
            self.runner.launch(candidate)?;
        }
        let connection = &self.runner.connection;
        let launches = (connection.clock.launch_target_ns(&connection.found.device, false) / rough_ns)
            .clamp(1, MOST_LAUNCHES);
        let timings = (0..launches).map(|_| self.runner.launch(candidate)).collect::<Result<Vec<_>, _>>()?;
        let event_ns = timings.iter().try_fold(0i64, |sum, timing| sum.checked_add(timing.event_ns?));
        let host_ns: u64 = timings.iter().map(|timing| timing.host_ns).sum();
        Ok(Timing { event_ns: event_ns.map(|ns| ns / launches as i64), host_ns: host_ns / launches })
    }

    fn observe(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Failed(ORIGINAL | TWIN, Failure { cause: Some(error), .. }) => {
                Err(original_failed(error.clone()))
            }
            _ => Ok(()),
        }
    }
}
