//! Builds the kernels of a run ahead, since building is most of a quick one.

use super::launcher::Launcher;
use super::trial::Conditions;
use crate::workload::Workload;
use base::units::Bytes;
use device::driver::DriverError;
use device::engine::builders::{builders, share_out};
use device::engine::host::build_helpers;
use device::engine::{Connection, Failure};
use itertools::Itertools;
use model::path::Storage;
use std::sync::OnceLock;
use std::thread::{self, JoinHandle};

/// A helper's start costs about as much as this many builds.
const PROGRAMS_FOR_A_HELPER: usize = 6;

/// OpenCL promises this much constant memory. Some compilers die on a larger table in the source.
const SURE_TO_EMBED: Bytes = Bytes::kib(64);

/// The workloads whose programs are built ahead, and the helpers that will build them.
pub struct Prebuild {
    workloads: Vec<Workload>,
    /// These may kill the compiler.
    risky: Vec<Workload>,
    /// Each thread starts a worker, which takes about a second on a GPU.
    helpers: Vec<JoinHandle<Connection>>,
}

impl Prebuild {
    /// Starts the helpers, and does not wait for them.
    pub fn start(like: &Connection, workloads: Vec<Workload>) -> Self {
        let is_cpu = like.found.device.is_cpu();
        let compiled_as = |workload: &Workload| {
            let passes = workload
                .clone()
                .passes()
                .map(|pass| (pass.program.as_compiled(), is_cpu.then_some(pass.walk.group_size)))
                .collect_vec();
            (passes, workload.case.group.filter(|_| is_cpu))
        };
        let is_risky = |Workload { case, .. }: &Workload| {
            case.path.storage == Storage::Program && case.size > SURE_TO_EMBED
        };
        let (risky, workloads): (Vec<_>, Vec<_>) =
            workloads.into_iter().unique_by(compiled_as).partition(is_risky);
        let start = |mut helper: Connection| {
            thread::spawn(move || {
                // Its first build reports any error.
                let _ = helper.worker();
                helper
            })
        };
        let helpers = builders(like, build_helpers().min(workloads.len() / PROGRAMS_FOR_A_HELPER));
        Self { workloads, risky, helpers: helpers.into_iter().map(start).collect() }
    }
}

pub fn warm_cache(launcher: &mut Launcher, Prebuild { workloads, risky, helpers }: Prebuild) {
    let Launcher { connection, conditions, fatal_embedded, .. } = launcher;
    let is_cpu = conditions.target.device.is_cpu();
    let mut helpers = helpers.into_iter().filter_map(|helper| helper.join().ok()).collect_vec();
    let shared = if helpers.is_empty() { Vec::new() } else { workloads };
    // A GPU's measuring worker leaves the last quarter to the helpers. While they build that and end, it loads
    // every program from the driver's cache, which it would otherwise do between cases.
    let to_load = if is_cpu { Vec::new() } else { shared.clone() };
    let own_end = shared.len() - to_load.len() / 4;
    let fatal = OnceLock::new();
    let all = [&mut *connection].into_iter().chain(&mut helpers);
    let breakdowns = share_out(all, shared.into_iter().enumerate().collect(), |at, builder, jobs| {
        let workloads: Box<dyn Iterator<Item = Workload>> = if at == 0 {
            fatal.get_or_init(|| smallest_fatal(builder, conditions, risky.clone()));
            let own = jobs.take_while_inclusive(|&(number, _)| number < own_end);
            Box::new(own.map(|(_, workload)| workload).chain(to_load.iter().cloned()))
        } else {
            Box::new(jobs.map(|(_, workload)| workload))
        };
        // The cases report their own errors later. But a crash or a hang may not come again.
        let breakdown =
            workloads.filter_map(|workload| build(builder, conditions, workload).err()).find(is_breakdown);
        if at > 0 {
            // Workers are slow to end, so each does in its own thread.
            builder.restart();
        }
        breakdown
    });
    *fatal_embedded = fatal.into_inner().flatten();
    if let Some(error) = breakdowns.into_iter().flatten().next() {
        connection.note(BROKE_DOWN, error.into());
    }
}

const BROKE_DOWN: &str = "The driver broke down while kernels were built ahead";

fn is_breakdown(error: &DriverError) -> bool {
    !matches!(
        error,
        DriverError::BuildFailed { .. } | DriverError::Unsupported(_) | DriverError::Refused { .. }
    )
}

/// Builds program-scope tables from the smallest up, and gives the size of the first that kills the driver twice.
fn smallest_fatal(
    connection: &mut Connection,
    conditions: &Conditions,
    workloads: Vec<Workload>,
) -> Option<Bytes> {
    for workload in workloads.into_iter().sorted_by_key(|workload| workload.case.size) {
        let size = workload.case.size;
        let mut breakdown = || build(connection, conditions, workload.clone()).err().filter(is_breakdown);
        let Some(first) = breakdown() else { continue };
        // A dying compiler's last words are a dump of its own code, which would tell a reader nothing.
        let how = match breakdown() {
            None => {
                connection.note(BROKE_DOWN, first.into());
                continue;
            }
            Some(DriverError::TimedOut { .. }) => "hangs",
            Some(_) => "dies",
        };
        let cause = Failure::unsupported(format!("the compiler {how} on one"));
        connection.note(&format!("No program-scope __constant table of {size} or more was timed"), cause);
        return Some(size);
    }
    None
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
    let checked = super::assemble::trial(
        connection,
        conditions,
        &workload.rehearsal(),
        1,
        &mut fastrand::Rng::with_seed(0),
    )?;
    connection.ask(|worker| worker.run(checked.trial)).map(drop)
}
