//! Times launches in the same rounds, and checks the output of every sample.

use super::runner::Launches;
use super::{Reference, Runner};
use crate::launch::Launch;
use anyhow::Result;
use base::units::Bytes;
use device::driver::{DriverError, QueueCommand, Timing, Trial};
use device::engine::Failure;
use device::engine::clock::TimedDevice;
use device::engine::rounds::{self, Event, Rounds, Subjects, Times};
use model::results::Pair;

/// A short kernel is launched up to this often for one sample, which averages out the timer's tick.
const MOST_LAUNCHES: u64 = 16;
/// What a longer launch finds in the caches does not matter, and neither does a driver's work at its first launch.
const LONG_LAUNCH_NS: u64 = 10_000_000;
const VERY_LONG_LAUNCH_NS: u64 = 1_000_000_000;

/// Subjects are numbered by their positions in `launches`.
pub fn time(
    runner: &mut Runner,
    reference: &Reference,
    launches: &[&Launch],
    pairs: &[Pair],
    rounds: Rounds,
) -> Result<Times> {
    let all = Vec::from_iter(0..launches.len());
    rounds::time(&mut Timed { runner, reference, launches }, &all, pairs, rounds, &mut fastrand::Rng::new())
}

/// Checks a launch's output, and learns about how long it takes.
pub fn calibrate(runner: &mut Runner, reference: &Reference, launch: &Launch) -> Result<u64, Failure> {
    if let Some(known) = runner.rough_ns(launch) {
        return Ok(known);
    }
    let mut rough_ns = || {
        let timing = reference.check(runner, launch, Launches::ONE)?;
        Ok::<_, Failure>(runner.connection.clock.rough_ns(timing))
    };
    // The first launch may include compiling, which is little of a very long one.
    let first = rough_ns()?;
    let second = if first < VERY_LONG_LAUNCH_NS { rough_ns()? } else { first };
    Ok(*runner.rough_ns.entry(launch.key()).or_insert(first.min(second)))
}

/// Times one launch, which has to be so long that nothing else counts.
pub fn once_ns(runner: &mut Runner, reference: &Reference, launch: &Launch) -> Result<u64, Failure> {
    let timing = reference.check(runner, launch, Launches::ONE)?;
    Ok(runner.connection.clock.device_ns(timing))
}

struct Timed<'a> {
    runner: &'a mut Runner,
    reference: &'a Reference,
    launches: &'a [&'a Launch],
}

impl Subjects for Timed<'_> {
    fn device(&mut self) -> &mut dyn TimedDevice {
        &mut self.runner.connection
    }

    fn prepare(&mut self, subject: usize) -> Result<u64, Failure> {
        calibrate(self.runner, self.reference, self.launches[subject]).map(|_| 1)
    }

    fn launch(&mut self, subject: usize) -> Result<Timing, Failure> {
        let launch = self.launches[subject];
        let connection = &self.runner.connection;
        let rough_ns = self.runner.rough_ns(launch).unwrap_or(1);
        let wanted = connection.clock.launch_target_ns(&connection.found.device, true) / rough_ns;
        let timed = if self.runner.is_cold { 1 } else { wanted.clamp(1, MOST_LAUNCHES) };
        self.reference.check(self.runner, launch, Launches { warms: rough_ns < LONG_LAUNCH_NS, timed })
    }

    fn observe(&mut self, _: Event) -> Result<()> {
        Ok(())
    }
}

/// How long the device takes to read so many bytes and do nothing else, with the caches as a launch finds them.
pub fn plain_read_ns(runner: &mut Runner, wanted: Bytes) -> Result<Option<f64>> {
    let mut bytes = wanted;
    let ns = own_commands_ns(runner, &mut |runner| {
        let read;
        (read, bytes) = runner.plain_read(wanted)?;
        Ok(vec![read])
    })?;
    Ok(ns.filter(|_| wanted.0 > 0).map(|ns| ns * wanted.0 as f64 / bytes.0 as f64))
}

/// How long the device takes to put a launch's rearranged buffers in their new order, if it has any.
pub fn conversion_ns(runner: &mut Runner, launch: &Launch) -> Result<Option<f64>> {
    let mut total = None;
    for (index, data) in launch.memories() {
        let Some(layout) = launch.inputs[index].layout() else { continue };
        let Some(ns) = own_commands_ns(runner, &mut |runner| runner.buffers().conversion(data, layout))?
        else {
            return Ok(None);
        };
        *total.get_or_insert(0.0) += ns;
    }
    Ok(total)
}

type Commands<'a> = &'a mut dyn FnMut(&mut Runner) -> Result<Vec<QueueCommand>, DriverError>;

fn own_commands_ns(runner: &mut Runner, commands: Commands) -> Result<Option<f64>> {
    let rounds = Rounds { most: None, ..Rounds::QUICK };
    let times = rounds::time(&mut Own { runner, commands }, &[0], &[], rounds, &mut fastrand::Rng::new())?;
    Ok(times.samples.get(&0).and_then(|samples| samples.ns()).map(|ns| ns.median))
}

/// Launches of our own kernels.
struct Own<'a, 'c> {
    runner: &'a mut Runner,
    commands: Commands<'c>,
}

impl Subjects for Own<'_, '_> {
    fn device(&mut self) -> &mut dyn TimedDevice {
        &mut self.runner.connection
    }

    fn prepare(&mut self, _: usize) -> Result<u64, Failure> {
        Ok(1)
    }

    fn launch(&mut self, _: usize) -> Result<Timing, Failure> {
        let timed = (self.commands)(self.runner)?;
        let before = if self.runner.is_cold { vec![self.runner.sweep()?] } else { timed.clone() };
        Ok(self.runner.connection.ask(|worker| worker.run(Trial { before, timed, after: Vec::new() }))?)
    }

    fn observe(&mut self, _: Event) -> Result<()> {
        Ok(())
    }
}
