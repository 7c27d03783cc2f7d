//! A device that stays usable through its driver's faults: a broken worker is replaced.

use super::store::{Compiled, Store};
use crate::driver::clock::{Clock, Spinner};
use crate::driver::{Fault, Found, Worker, plain_traits, probe_traits};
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
    /// Faults that cost no case, each with what came of it. The session records them.
    pub(super) mishaps: Vec<(&'static str, Fault)>,
    store: Option<Store>,
    build_faults: HashMap<Program, (u32, Fault)>,
}

impl Rig {
    /// Starts the device, checks its timer, and learns its traits.
    pub fn open(found: &Found, timeout: Duration) -> Result<Self> {
        let mut rig = Self::start(found, timeout);
        if let Err(fault) = rig {
            rig = Self::start(found, timeout).map(|mut rig| {
                rig.mishaps.insert(0, ("The device started only at the second attempt", fault));
                rig
            });
        }
        rig.with_context(|| {
            format!(
                "{} cannot run even the simplest kernel. Try `clmembench check`, another driver, or another --device",
                found.device.label()
            )
        })
    }

    fn start(found: &Found, timeout: Duration) -> Result<Self, Fault> {
        let mut worker = Worker::open(found, timeout)?;
        let spinner = Spinner::new(&mut worker, &found.device)?;
        let clock = spinner.check_clock(&mut worker)?;
        let probed = probe_traits(&mut worker, &found.device, &spinner.kernel);
        let traits = plain_traits(&found.device, &spinner.kernel);
        let mut rig = Self {
            found: found.clone(),
            timeout,
            target: Target { device: found.device.clone(), traits },
            clock,
            mishaps: Vec::new(),
            store: Some(Store::new(worker)),
            build_faults: HashMap::new(),
        };
        match probed {
            Ok(traits) => rig.target.traits = traits,
            Err(fault) => rig.recover("The attribute max_constant_size is not used", fault),
        }
        Ok(rig)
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

    /// Carries on after a fault that is no case's.
    pub(super) fn recover(&mut self, outcome: &'static str, fault: Fault) {
        self.mishaps.push((outcome, fault));
        self.discard_worker();
    }

    /// Makes small tables be allocated anew. Near a cache's size, where a buffer lands can change its
    /// speed by a third, which would pass for an effect of its path if it held for every round.
    pub(super) fn move_small_tables(&mut self) {
        if let Some(Err(fault)) = self.store.as_mut().map(|store| store.release_up_to(LARGEST_MOVED)) {
            self.recover("A table could not be released", fault);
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
