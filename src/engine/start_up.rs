//! Gets a connection ready for timing.

use super::clock::{self, Clock, TimedDevice};
use super::{Connection, ProgramText};
use crate::base::units::Bytes;
use crate::driver::{Access, Argument, DriverError, Found, Kernel, Step, Timing};
use crate::model::device::MOST_LOOP_ROUNDS;
use anyhow::{Context, Result};
use std::time::Duration;

/// Larger buffers take too long to fill for each round, and are spread over many pages anyway.
const LARGEST_MOVED: Bytes = Bytes::mib(2);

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
        Ok(connection)
    }

    pub(super) fn spin_kernel(&mut self) -> Result<Kernel, DriverError> {
        let source = include_str!("../../kernels/spin.cl");
        let text = || ProgramText { source: source.into(), options: String::new(), kernel: "spin".into() };
        Ok(self.kernel(source, text)?.kernel)
    }
}

impl TimedDevice for Connection {
    fn clock(&mut self) -> &mut Clock {
        &mut self.clock
    }

    fn spin(&mut self, work: u64) -> Result<Timing, DriverError> {
        let kernel = self.spin_kernel()?;
        let out = self
            .buffers
            .spin_out
            .map_or_else(|| self.ask(|worker| worker.buffer(Bytes(4), Access::ReadWrite)), Ok)?;
        self.buffers.spin_out = Some(out);
        let (device, rounds) = (&self.found.device, work.min(MOST_LOOP_ROUNDS.into()));
        let group_size = u64::from(device.group_size(kernel.max_group_size.min(64) as u32));
        let launch = Step::Launch {
            kernel: kernel.id,
            arguments: vec![Argument::Memory(out), Argument::uint(rounds as u32), Argument::uint(0)],
            global: vec![work.div_ceil(rounds) * u64::from(device.compute_units) * group_size],
            offset: None,
            local: Some(vec![group_size]),
        };
        self.ask(|worker| worker.run_steps(vec![launch]))
    }

    fn move_small_buffers(&mut self) {
        if let Err(error) = self.release_up_to(LARGEST_MOVED) {
            self.note("A table could not be released", error.into());
        }
    }
}
