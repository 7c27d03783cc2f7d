//! Builds launches side by side in workers of their own, which fills the driver's cache for the one that times them.

use crate::launch::Launch;
use device::driver::DriverError;
use device::engine::builders::{builders, share_out};
use device::engine::{Connected, Connection};
use itertools::Itertools;
use std::collections::HashMap;
use std::thread;
use std::time::Duration;

pub struct Builders(Vec<Connection>);

impl Builders {
    pub fn new(like: &Connection, count: usize) -> Self {
        Self(builders(like, count))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Does some work that is not timed, while the workers start.
    pub fn start_during<T>(&mut self, work: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            for builder in &mut self.0 {
                scope.spawn(|| builder.worker().is_ok());
            }
            work()
        })
    }

    /// Gives the error of each program that has one, by its key. No build starts once `has_time` is false.
    pub fn build<'a>(
        &mut self,
        launches: impl IntoIterator<Item = &'a Launch>,
        deadline: Duration,
        has_time: impl Fn() -> bool + Sync,
    ) -> HashMap<u64, DriverError> {
        let launches = launches.into_iter().unique_by(|launch| launch.program_key());
        let programs = launches.map(|launch| (launch.program_key(), launch.program())).collect_vec();
        let errors = share_out(self.0.iter_mut().take(programs.len()), programs, |_, builder, programs| {
            let errors = programs.take_while(|_| has_time()).filter_map(|(key, text)| {
                // A builder that cannot start says nothing about the program.
                builder.worker().ok()?;
                Some((key, builder.within(deadline, |builder| builder.kernel(key, || text)).err()?))
            });
            errors.collect_vec()
        });
        errors.into_iter().flatten().collect()
    }
}
