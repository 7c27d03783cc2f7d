//! Times variants against the original and its twin.

use super::reference::original_failed;
use super::runner::Runner;
use super::variant::Variant;
use crate::base::stats::{Estimate, Verdict};
use crate::driver::Timing;
use crate::engine::Failure;
use crate::engine::clock::TimedDevice;
use crate::engine::rounds::{self, Event, Rounds, Subjects};
use crate::model::results::Pair;
use anyhow::Result;

/// A short kernel is launched up to this often for one sample, which averages out the timer's tick.
/// Each launch is timed alone, since the buffers are restored in between.
const MOST_LAUNCHES: u64 = 64;
/// In a launch this long, what the variant before it left in the caches does not count.
const LONG_LAUNCH_NS: u64 = 50_000_000;
const ORIGINAL: usize = 0;
const TWIN: usize = 1;

#[derive(Clone, Copy, Debug, Default)]
pub struct Measurement {
    /// The time of one launch.
    pub ns: Option<Estimate>,
    /// Over the original.
    pub speedup: Option<Estimate>,
    /// The speedup of the original's twin, in the same rounds.
    pub twins: Option<Estimate>,
}

impl Measurement {
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.speedup, self.twins)
    }
}

/// The original's measurement, and each variant's.
pub fn time(
    runner: &mut Runner,
    variants: Vec<Variant>,
) -> Result<(Measurement, Vec<Result<Measurement, Failure>>)> {
    let variants = [vec![Variant::original(runner.launch), Variant::twin(runner.launch)], variants].concat();
    let all = Vec::from_iter(0..variants.len());
    let pairs: Vec<_> = all.iter().map(|&subject| Pair { subject, control: ORIGINAL }).collect();
    let mut subjects = Variants { runner, rough_ns: vec![1; variants.len()], variants };
    let times = rounds::time(&mut subjects, &all, &pairs, Rounds::THOROUGH, &mut fastrand::Rng::new())?;
    let measurement = |variant: usize| Measurement {
        ns: times.samples[&variant].ns(),
        speedup: times.speedup(pairs[variant]),
        twins: times.speedup(pairs[TWIN]),
    };
    let result = |&variant: &usize| {
        times.failures.get(&variant).cloned().map_or_else(|| Ok(measurement(variant)), Err)
    };
    Ok((measurement(ORIGINAL), all[TWIN + 1..].iter().map(result).collect()))
}

struct Variants<'a, 'b> {
    runner: &'a mut Runner<'b>,
    variants: Vec<Variant>,
    rough_ns: Vec<u64>,
}

impl Subjects for Variants<'_, '_> {
    fn device(&mut self) -> &mut dyn TimedDevice {
        &mut self.runner.connection
    }

    fn prepare(&mut self, variant: usize) -> Result<u64, Failure> {
        // The first launch in a worker may include compiling.
        let [first, second] =
            [self.runner.launch(&self.variants[variant])?, self.runner.launch(&self.variants[variant])?];
        let clock = &self.runner.connection.clock;
        self.rough_ns[variant] = clock.rough_ns(first).min(clock.rough_ns(second));
        Ok(1)
    }

    /// The mean of enough launches for a sample.
    fn launch(&mut self, variant: usize) -> Result<Timing, Failure> {
        let (rough_ns, variant) = (self.rough_ns[variant], &self.variants[variant]);
        if rough_ns < LONG_LAUNCH_NS {
            self.runner.launch(variant)?;
        }
        let connection = &self.runner.connection;
        let launches =
            (connection.clock.launch_target_ns(&connection.found.device) / rough_ns).clamp(1, MOST_LAUNCHES);
        let timings = (0..launches).map(|_| self.runner.launch(variant)).collect::<Result<Vec<_>, _>>()?;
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
