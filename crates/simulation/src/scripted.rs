//! A simulated device for the engine, whose launches last as long as a script says.

use device::driver::{DriverError, Timing};
use device::engine::Failure;
use device::engine::capacity::Spin;
use device::engine::clock::{self, Clock, TimedDevice};
use device::engine::rounds::{Event, Subjects};

/// The script gets the subject, or `None` for a spin, and the launch's true length in nanoseconds.
pub struct Scripted<F> {
    script: F,
    pub clock: Clock,
    pub rounds: Vec<Vec<(usize, u64)>>,
    pub moves: usize,
}

pub const LAUNCH_NS: u64 = 1_000_000;

/// What a sound timer on a quiet host says of a launch.
pub fn sound(ns: f64) -> Timing {
    Timing { event_ns: Some(ns as i64), host_ns: ns as u64 + 30_000 }
}

impl<F: FnMut(Option<usize>, f64) -> Timing> Scripted<F> {
    pub fn new(script: F) -> Self {
        let mut device = Self { script, clock: Clock::default(), rounds: Vec::new(), moves: 0 };
        device.clock = clock::check(&mut device).unwrap();
        device
    }
}

impl<F: FnMut(Option<usize>, f64) -> Timing> TimedDevice for Scripted<F> {
    fn clock(&mut self) -> &mut Clock {
        &mut self.clock
    }

    fn spin(&mut self, work: u64) -> Result<Timing, DriverError> {
        Ok((self.script)(None, 3_001.0 + work as f64 * 101.0))
    }

    fn move_small_buffers(&mut self) {
        self.moves += 1;
    }
}

impl<F: FnMut(Option<usize>, f64) -> Timing> Subjects for Scripted<F> {
    fn device(&mut self) -> &mut dyn TimedDevice {
        self
    }

    fn prepare(&mut self, _: usize) -> Result<u64, Failure> {
        Ok(1)
    }

    fn launch(&mut self, subject: usize) -> Result<Timing, Failure> {
        Ok((self.script)(Some(subject), LAUNCH_NS as f64))
    }

    fn observe(&mut self, event: Event) -> anyhow::Result<()> {
        if let Event::Round(round) = event {
            self.rounds.push(round.into());
        }
        Ok(())
    }
}

/// How long a spin takes on a device with this many compute units, and this many lanes in a wave.
pub fn spin_ns(spin: Spin, units: u32, wave_lanes: u32) -> f64 {
    let loops = if (1..wave_lanes).contains(&spin.fork) { 2 } else { 1 };
    5_000.0 + 30.0 * f64::from(spin.groups.div_ceil(units) * loops) * f64::from(spin.rounds)
}
