//! Fills a driver's kernel cache from several processes at once.
//!
//! Building is most of a quick run, and drivers compile one program at a time in each process. Nothing depends on
//! this: the measuring worker builds whatever it does not find cached.

use super::launcher::Launcher;
use super::trial::{CheckedTrial, Conditions};
use crate::driver::DriverError;
use crate::engine::Connection;
use crate::engine::host::build_helpers;
use crate::suite::workload::Workload;
use itertools::Itertools;
use std::sync::Mutex;
use std::thread;

/// A helper's start costs about as much as this many builds.
const PROGRAMS_FOR_A_HELPER: usize = 6;

/// Returns once every helper has ended, so that none can disturb a timing.
pub fn warm_cache(Launcher { connection, conditions, .. }: &mut Launcher, workloads: Vec<Workload>) {
    let is_cpu = conditions.target.device.is_cpu();
    let compiled_as = |workload: &Workload| {
        let passes = workload
            .clone()
            .passes()
            .map(|pass| (pass.program.clone(), is_cpu.then_some(pass.walk.group_size)))
            .collect_vec();
        (passes, workload.case.group.filter(|_| is_cpu))
    };
    let workloads = workloads.into_iter().unique_by(compiled_as).collect_vec();
    let helpers = build_helpers().min(workloads.len() / PROGRAMS_FOR_A_HELPER);
    if helpers == 0 {
        return;
    }
    let queue = Mutex::new(workloads.into_iter());
    // The cases report their own errors later. But a crash or a hang may not come again.
    let build_all = |connection: &mut Connection| {
        let mut errors = std::iter::from_fn(|| queue.lock().ok()?.next())
            .filter_map(|workload| build(connection, conditions, workload).err());
        errors.find(|error| {
            !matches!(
                error,
                DriverError::BuildFailed { .. } | DriverError::Unsupported(_) | DriverError::Refused { .. }
            )
        })
    };
    let (found, timeout) = (connection.found.clone(), connection.timeout);
    let breakdown = thread::scope(|scope| {
        let helpers = (0..helpers)
            .map(|_| scope.spawn(|| build_all(&mut Connection::new(&found, timeout))))
            .collect_vec();
        let own = build_all(connection);
        own.into_iter().chain(helpers.into_iter().filter_map(|helper| helper.join().ok()?)).next()
    });
    breakdown.into_iter().for_each(|error| {
        connection.note("The driver broke down while kernels were built ahead", error.into())
    });
}

fn build(
    connection: &mut Connection,
    conditions: &Conditions,
    mut workload: Workload,
) -> Result<(), DriverError> {
    if !conditions.target.device.is_cpu() {
        return workload.passes().try_for_each(|pass| pass.program.compile(connection).map(drop));
    }
    // A CPU's driver does most of its compiling at the first launch.
    let checked = CheckedTrial::new(
        connection,
        conditions,
        &workload.rehearsal(),
        1,
        &mut fastrand::Rng::with_seed(0),
    )?;
    connection.ask(|worker| worker.run(checked.trial)).map(drop)
}
