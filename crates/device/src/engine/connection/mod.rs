//! A device that stays usable through its driver's errors.
//!
//! A worker starts when it is first needed, and ends after any error but a refused build, since its
//! context may be unusable. Kernels and buffers are asked for by key, so a new worker makes them again.

mod buffers;

use super::Failure;
use super::clock::Clock;
use super::pace::Pace;
use crate::driver::{DriverError, Found, Kernel, ProgramId, Worker};
use buffers::Buffers;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::time::{Duration, Instant};

/// How often a program may crash or hang the compiler before it is taken to do so always.
const MOST_BUILD_ERRORS: u32 = 2;
/// Each hang costs the whole timeout, so after this many in a row the device is given up on.
const MOST_HANGS: u32 = 3;

pub struct ProgramText {
    pub source: String,
    pub options: String,
    pub kernel: String,
}

#[derive(Clone)]
pub struct Compiled {
    pub program: ProgramId,
    pub kernel: Kernel,
    pub build_time: Duration,
}

pub struct Connection {
    pub found: Found,
    pub timeout: Duration,
    pub clock: Clock,
    pub pace: Pace,
    /// Errors that cost no result: what came of each, and its cause. Each outcome is here once.
    pub recovered: Vec<(String, String)>,
    worker: Option<Worker>,
    kernels: HashMap<u64, Compiled>,
    pub(super) buffers: Buffers,
    build_errors: HashMap<u64, (u32, DriverError)>,
    hangs_in_a_row: u32,
    given_up: Option<DriverError>,
}

pub(super) fn hashed(key: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(key)
}

pub trait Connected: Sized {
    fn connection(&mut self) -> &mut Connection;

    /// Does something that may be cut short after `deadline`, without holding that against the device.
    fn within<T>(&mut self, deadline: Duration, work: impl FnOnce(&mut Self) -> T) -> T {
        let connection = self.connection();
        let (timeout, hangs) = (connection.timeout, connection.hangs_in_a_row);
        // Starting the worker is no part of the work.
        let _ = connection.worker();
        connection.timeout = deadline.min(timeout);
        let result = work(self);
        let connection = self.connection();
        connection.timeout = timeout;
        if deadline < timeout && connection.hangs_in_a_row > hangs {
            (connection.hangs_in_a_row, connection.given_up) = (hangs, None);
        }
        result
    }
}

impl Connected for Connection {
    fn connection(&mut self) -> &mut Self {
        self
    }
}

impl Connection {
    /// Nothing is started yet. To time anything, use [`Self::open`].
    pub fn new(found: &Found, timeout: Duration) -> Self {
        Self {
            found: found.clone(),
            timeout,
            clock: Clock::default(),
            pace: Pace::default(),
            recovered: Vec::new(),
            worker: None,
            kernels: HashMap::new(),
            buffers: Buffers::default(),
            build_errors: HashMap::new(),
            hangs_in_a_row: 0,
            given_up: None,
        }
    }

    /// The worker itself, for a caller that gives up or calls [`Self::restart`] after an error.
    pub fn worker(&mut self) -> Result<&mut Worker, DriverError> {
        self.given_up.clone().map_or(Ok(()), Err)?;
        let worker = match self.worker.take() {
            Some(worker) => worker,
            None => self.twice(|this| Worker::open(&this.found, this.timeout))?,
        };
        let worker = self.worker.insert(worker);
        worker.timeout = self.timeout;
        Ok(worker)
    }

    /// Gives a step of starting the device a second chance, and gives up on the device if that fails too.
    pub(super) fn twice<T>(
        &mut self,
        step: impl Fn(&mut Self) -> Result<T, DriverError>,
    ) -> Result<T, DriverError> {
        step(self).or_else(|first| {
            let second = step(self).inspect_err(|error| self.given_up = Some(error.clone()))?;
            self.note("The device started only at the second attempt", first.into());
            Ok(second)
        })
    }

    pub fn ask<T>(
        &mut self,
        request: impl FnOnce(&mut Worker) -> Result<T, DriverError>,
    ) -> Result<T, DriverError> {
        let result = request(self.worker()?);
        let has_hung = matches!(result, Err(DriverError::TimedOut { .. }));
        self.hangs_in_a_row = if has_hung { self.hangs_in_a_row + 1 } else { 0 };
        if !matches!(result, Ok(_) | Err(DriverError::BuildFailed { .. } | DriverError::Unsupported(_))) {
            self.restart();
        }
        result.inspect_err(|error| self.given_up = (self.hangs_in_a_row >= MOST_HANGS).then(|| error.clone()))
    }

    /// Ends the worker, and forgets all that it held.
    pub fn restart(&mut self) {
        (self.worker, self.kernels, self.buffers) = Default::default();
    }

    /// A GPU's worker takes a while to end, so the caller may do something else before it drops the result.
    pub fn close(mut self) -> Option<Worker> {
        self.worker.iter_mut().for_each(Worker::start_ending);
        self.worker
    }

    pub fn note(&mut self, outcome: &str, failure: Failure) {
        if self.recovered.iter().all(|(known, _)| known != outcome) {
            self.recovered.push((outcome.into(), failure.reason));
        }
    }

    /// The kernel with this key. `text` is asked for only if it has to be built.
    pub fn kernel(
        &mut self,
        key: impl Hash,
        text: impl FnOnce() -> ProgramText,
    ) -> Result<Compiled, DriverError> {
        let key = hashed(key);
        if let Some(compiled) = self.kernels.get(&key) {
            return Ok(compiled.clone());
        }
        let errors = match self.build_errors.get(&key) {
            Some((MOST_BUILD_ERRORS.., error) | (_, error @ DriverError::BuildFailed { .. })) => {
                return Err(error.clone());
            }
            earlier => earlier.map_or(0, |&(count, _)| count),
        };
        let text = text();
        let compiled = self.ask(|worker| {
            let start = Instant::now();
            let built = worker.build(&text.source, &text.options)?;
            let kernel = worker.kernel(built.id, &text.kernel)?;
            Ok(Compiled { program: built.id, kernel, build_time: start.elapsed() })
        });
        let compiled =
            compiled.inspect_err(|error| drop(self.build_errors.insert(key, (errors + 1, error.clone()))))?;
        Ok(self.kernels.entry(key).or_insert(compiled).clone())
    }
}
