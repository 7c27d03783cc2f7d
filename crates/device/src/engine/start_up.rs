//! Gets a connection ready for timing.

use super::capacity::{self, Spin};
use super::clock::{self, Clock, TimedDevice};
use super::pace::Paced;
use super::{Connection, ProgramText};
use crate::driver::{Access, Argument, DriverError, Found, Kernel, QueueCommand, Timing};
use anyhow::{Context, Result};
use base::units::Bytes;
use model::device::{MOST_LOOP_ROUNDS, Measured};
use model::results::Timer;
use std::time::Duration;

/// Larger buffers take too long to fill for each round, and are spread over many pages anyway.
pub const LARGEST_MOVED: Bytes = Bytes::mib(2);
const TIMER_GROUP_SIZE: u64 = 64;

impl Connection {
    /// Starts the device, and checks its timer.
    pub fn open(found: &Found, timeout: Duration) -> Result<Self> {
        found.device.require((1, 1), "timing").map_err(anyhow::Error::msg)?;
        let mut connection = Self::new(found, timeout);
        connection.clock = connection.twice(|this| clock::check(this)).with_context(|| {
            format!(
                "{} cannot run even the simplest kernel. Try `clmembench check`, another driver, or another --device",
                found.device.label()
            )
        })?;
        // That check has just kept the device busy, so now it shows its best.
        connection.keep_pace();
        Ok(connection)
    }

    /// What timing shows of the compute units and the wave. A driver's error here costs only that knowledge.
    /// It plays no part in choosing the default device, since timing them all would start every driver.
    pub fn capacity(&mut self) -> Measured {
        let target_ns = self.clock.launch_target_ns(&self.found.device, true);
        let measured = self.spin_group_size(1024).and_then(|group_size| {
            capacity::measure(group_size, target_ns, |spin| {
                let timing = self.launch_spin(spin, group_size)?;
                Ok(self.clock.rough_ns(timing))
            })
        });
        measured.unwrap_or_else(|error| {
            self.note("The stated compute units and wave are used unchecked", error.into());
            Measured::default()
        })
    }

    /// The shortest of a few launches that do nothing.
    pub fn empty_launch_ns(&mut self) -> Option<u64> {
        let timings: Vec<_> = (0..4).filter_map(|_| self.spin(1).ok()).collect();
        timings.into_iter().map(|timing| self.clock.rough_ns(timing)).min()
    }

    pub(super) fn spin_kernel(&mut self) -> Result<Kernel, DriverError> {
        let source = include_str!("../../kernels/spin.cl");
        let text = || ProgramText { source: source.into(), options: String::new(), kernel: "spin".into() };
        Ok(self.kernel(source, text)?.kernel)
    }

    fn spin_group_size(&mut self, wanted: u64) -> Result<u32, DriverError> {
        let most = self.spin_kernel()?.max_group_size.min(wanted);
        // A CPU's driver compiles the kernel again for each size.
        let most = if self.found.device.is_cpu() { most.min(TIMER_GROUP_SIZE) } else { most };
        Ok(self.found.device.group_size(most as u32))
    }

    fn launch_spin(&mut self, spin: Spin, group_size: u32) -> Result<Timing, DriverError> {
        let kernel = self.spin_kernel()?;
        let out = self
            .buffers
            .spin_out
            .map_or_else(|| self.ask(|worker| worker.buffer(Bytes(4), Access::ReadWrite)), Ok)?;
        self.buffers.spin_out = Some(out);
        let values = [spin.rounds, spin.fork, 0].map(Argument::uint);
        let launch = QueueCommand::Launch {
            kernel: kernel.id,
            arguments: [Argument::Memory(out)].into_iter().chain(values).collect(),
            global: vec![u64::from(spin.groups) * u64::from(group_size)],
            offset: None,
            local: Some(vec![group_size.into()]),
        };
        self.ask(|worker| worker.run_steps(vec![launch]))
    }
}

impl TimedDevice for Connection {
    fn clock(&mut self) -> &mut Clock {
        &mut self.clock
    }

    fn spin(&mut self, work: u64) -> Result<Timing, DriverError> {
        let rounds = work.min(MOST_LOOP_ROUNDS.into());
        let spin = Spin { groups: work.div_ceil(rounds) as u32, rounds: rounds as u32, fork: 0 };
        let group_size = self.spin_group_size(TIMER_GROUP_SIZE)?;
        self.launch_spin(spin, group_size)
    }

    fn keep_pace(&mut self) {
        // The host's clock, and a CPU's times, vary too much for it.
        let mut pace = self.pace;
        if self.found.device.is_cpu() || self.clock.timer() == Timer::Host || !pace.is_due() {
            return;
        }
        if let Err(error) = pace.restore(self) {
            self.note("The device's speed could not be checked", error.into());
        }
        self.pace = pace;
    }

    fn move_small_buffers(&mut self) {
        self.release_tables(LARGEST_MOVED);
    }
}

impl Paced for Connection {
    fn gauge(&mut self) -> Result<u64, DriverError> {
        let timing = self.spin(MOST_LOOP_ROUNDS.into())?;
        Ok(self.clock.device_ns(timing))
    }

    fn keep_busy(&mut self) -> Result<u64, DriverError> {
        Ok(self.spin(self.clock.spin_work)?.host_ns)
    }
}
