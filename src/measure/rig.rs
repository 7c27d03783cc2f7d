//! A device that stays usable through its driver's faults: a broken worker is replaced.

use super::store::{Compiled, Store};
use crate::driver::clock::{Clock, Spinner};
use crate::driver::{Fault, Found, Worker, probe_traits};
use crate::units::Bytes;
use crate::workload::Target;
use crate::workload::program::Program;
use anyhow::{Context, Result};
use std::collections::HashMap;
use std::time::Duration;

/// How often a program may crash or hang the compiler before it is taken to do so always.
const MOST_BUILD_FAULTS: u32 = 2;

/// Larger tables take too long to fill for each round, and are spread over many pages anyway.
const LARGEST_MOVED: Bytes = Bytes::mib(2);

pub struct Rig {
    pub(super) found: Found,
    pub(super) timeout: Duration,
    pub target: Target,
    pub clock: Clock,
    /// What went wrong at the first attempt to start the device, if it took two.
    pub false_start: Option<Fault>,
    store: Option<Store>,
    build_faults: HashMap<Program, (u32, Fault)>,
}

impl Rig {
    /// Starts the device, checks its timer, and learns its traits.
    pub fn open(found: &Found, timeout: Duration) -> Result<Self> {
        let attempt = || -> Result<Self, Fault> {
            let mut worker = Worker::open(found, timeout)?;
            let spinner = Spinner::new(&mut worker, &found.device)?;
            let clock = spinner.check_clock(&mut worker)?;
            let traits = probe_traits(&mut worker, &found.device, &spinner.kernel)?;
            Ok(Self {
                found: found.clone(),
                timeout,
                target: Target { device: found.device.clone(), traits },
                clock,
                false_start: None,
                store: Some(Store::new(worker)),
                build_faults: HashMap::new(),
            })
        };
        attempt().or_else(|fault| attempt().map(|rig| Self { false_start: Some(fault), ..rig })).with_context(|| {
            format!(
                "{} cannot run even the simplest kernel. Try `clmembench check`, another driver, or another --device",
                found.device.label()
            )
        })
    }

    /// The current worker, or a new one.
    pub(super) fn store(&mut self) -> Result<&mut Store, Fault> {
        let store = match self.store.take() {
            Some(store) => store,
            None => Store::new(Worker::open(&self.found, self.timeout)?),
        };
        Ok(self.store.insert(store))
    }

    /// Ends the worker. After any error its context and its tables are suspect.
    pub(super) fn discard_worker(&mut self) {
        self.store = None;
    }

    /// Makes small tables be allocated anew. Near a cache's size, where a buffer lands can change its
    /// speed by a third, which would pass for an effect of its path if it held for every round.
    pub(super) fn move_small_tables(&mut self) {
        if self.store.as_mut().is_some_and(|store| store.release_up_to(LARGEST_MOVED).is_err()) {
            self.discard_worker();
        }
    }

    pub(super) fn compile(&mut self, program: &Program) -> Result<Compiled, Fault> {
        if let Some((MOST_BUILD_FAULTS.., fault)) = self.build_faults.get(program) {
            return Err(fault.clone());
        }
        self.store()?.compile(program).inspect_err(|fault| {
            let earlier = self.build_faults.get(program).map_or(0, |(count, _)| *count);
            let count =
                if matches!(fault, Fault::BuildFailed { .. }) { MOST_BUILD_FAULTS } else { earlier + 1 };
            self.build_faults.insert(program.clone(), (count, fault.clone()));
        })
    }
}
