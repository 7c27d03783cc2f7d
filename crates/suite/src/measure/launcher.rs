//! Launches a workload and checks its output. No sample leaves this file unless its output was right.
//!
//! The table is random, the output is poisoned first, and each work-group stores a checksum that the host also
//! computes. Each lane has its own weight in it, so lanes that swap addresses fail.

use super::checksums::Checksums;
use super::transfer::Transfer;
use super::trial::{CheckedTrial, Conditions};
use crate::workload::shape::Shape;
use crate::workload::walk::{MOST_WORK_ITEMS, Walk};
use crate::workload::{Workload, tables, tile};
use base::units::{Bytes, duration};
use device::driver::{DriverError, Timing, Trial};
use device::engine::{Connection, Failure};
use model::case::{Case, LINE, Operation, Pattern, SURELY_CACHED};
use model::device::MOST_LOOP_ROUNDS;
use model::path::GLOBAL_CONST;
use model::results::{LaunchFacts, Timer};
use std::collections::HashMap;

/// The most commands in one timed trial.
const MOST_STEPS: u64 = 1024;
/// A quarter of what Windows allows a launch.
const LONGEST_PASS_NS: u64 = 500_000_000;
const QUOTED_LAUNCH_NS: u64 = 1_000_000;
/// A long pass is first tried as one of this many parts.
const PARTS: u64 = 64;
/// A launch that is too short is made at most this many times longer at once.
const MOST_GROWTH: u64 = 32;
/// Being the first does not make a launch on a GPU this many times longer.
const SURELY_LONG: u64 = 3;
/// A kernel with one element for each work-item is first tried with this many work-groups.
const FIRST_GROUPS: u64 = 1024;
/// What each core of a CPU gets of a window, in a full run and in a quick one.
const WINDOW_FOR_A_CORE: [Bytes; 2] = [Bytes::mib(64), Bytes::mib(16)];
/// `CL_OUT_OF_RESOURCES` and `CL_INVALID_WORK_GROUP_SIZE`.
const GROUP_TOO_LARGE: [i32; 2] = [-5, -54];

/// A workload that is repeated until it lasts long enough to time.
#[derive(Clone, Debug)]
pub struct Calibrated {
    pub workload: Workload,
    times: u64,
    timer: Timer,
    mapping_ns: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Only their rates matter.
    Rates,
    /// Each has to stand for one of a user's: of the usual length, and over the whole table.
    Lifelike,
    /// Each follows a pass over all of its table, so that any cache which can hold the table does.
    FindCaches,
}

pub struct Launcher {
    pub connection: Connection,
    pub conditions: Conditions,
    pub quick: bool,
    pub purpose: Purpose,
    /// The smallest program-scope table that the compiler died on.
    pub fatal_embedded: Option<Bytes>,
    pub random: fastrand::Rng,
    checksums: Checksums,
    /// Paths that are compared share their walk, and so their repetitions.
    times: HashMap<(Walk, Operation, Timer), u64>,
    /// How far the windows have moved. No part of a table is read again until a table's worth of others has been.
    windows_end: u64,
}

impl Launcher {
    pub fn new(connection: Connection, conditions: Conditions, quick: bool) -> Self {
        let random = fastrand::Rng::with_seed(conditions.seed.into());
        Self {
            connection,
            conditions,
            quick,
            purpose: Purpose::Rates,
            fatal_embedded: None,
            random,
            checksums: Checksums::default(),
            times: HashMap::new(),
            windows_end: 0,
        }
    }

    /// Forgets what was worked out for earlier cases.
    pub fn start_batch(&mut self) {
        self.checksums.forget();
        self.times.clear();
    }

    /// A CPU, or a few work-items, take a hundred times longer over a cold table than timing needs. So each launch
    /// reads only a window of it, and the next launch the next window.
    fn first_window(&self, case: &Case, shape: Shape) -> Bytes {
        let target = &self.conditions.target;
        let is_whole =
            case.pattern == Pattern::Chase || case.pattern.is_2d() || case.operation.is_buffer_copy();
        let window = match case.work_items {
            _ if let Some(group_size) = case.group_size => {
                FIRST_GROUPS * u64::from(group_size) * case.element.bytes()
            }
            _ if is_whole || !self.conditions.is_cold(case.size) => return case.size,
            Some(items) => u64::from(items) * u64::from(shape.unroll) * case.lane_step_bytes().max(LINE.0),
            None if target.device.is_cpu() && self.purpose == Purpose::Rates => {
                WINDOW_FOR_A_CORE[usize::from(self.quick)].0 * u64::from(target.compute_units())
            }
            None => return case.size,
        };
        case.size.min(Bytes(window.next_power_of_two()))
    }

    /// Takes the first window from this size up that holds the case's pattern.
    fn workload(&self, case: Case, window: Bytes, shape: Shape) -> Result<Workload, Failure> {
        let Conditions { target, seed, .. } = &self.conditions;
        match Workload::in_window(case, window.min(case.size), shape, target, *seed) {
            Err(_) if window < case.size => self.workload(case, Bytes(window.0 * 2), shape),
            workload => workload.map_err(Failure::unsupported),
        }
    }

    fn target_ns(&self, case: &Case) -> u64 {
        let quick = self.quick && self.purpose != Purpose::Lifelike;
        let target_ns = self.connection.clock.launch_target_ns(&self.conditions.target.device, quick);
        // The card quotes these. A shorter read loses 1% to its start and end, and a shorter chase blurs the steps.
        let is_cached = case.pattern == Pattern::Consecutive && case.size <= SURELY_CACHED;
        let finds_levels = case.pattern == Pattern::Chase && case.path == GLOBAL_CONST;
        let is_quoted = case.work_items.is_none() && (is_cached || finds_levels);
        if is_quoted && !quick { target_ns.max(QUOTED_LAUNCH_NS) } else { target_ns }
    }

    /// Grows the launch from one pass over its table or window, until it is long enough to time.
    pub fn calibrate(&mut self, case: Case, shape: Shape) -> Result<Calibrated, Failure> {
        if case.operation.is_transfer() {
            let workload = self.workload(case, case.size, shape)?;
            let transfer = Transfer::new(&mut self.connection, &self.conditions, &case)?;
            let mapping_ns = transfer.rehearse(&mut self.connection)?;
            return Ok(Calibrated { workload, times: 1, timer: self.connection.clock.timer(), mapping_ns });
        }
        let mut workload = self.workload(case, self.first_window(&case, shape), shape)?;
        self.try_a_part(&workload)?;
        let enough_ns = self.target_ns(&case) * 3 / 4;
        // A GPU's events are not stretched by a busy host.
        let is_steady =
            !self.conditions.target.device.is_cpu() && self.connection.clock.timer() == Timer::Event;
        let mut times = 1;
        let mut confirmed = false;
        loop {
            let ns = self.rough_ns(&workload, times)?;
            if ns >= enough_ns {
                // One launch may be long only because it was the first, or the host was busy.
                if std::mem::replace(&mut confirmed, true) || (is_steady && ns >= SURELY_LONG * enough_ns) {
                    break;
                }
                continue;
            }
            confirmed = is_steady;
            let growth = enough_ns.div_ceil(ns).next_power_of_two().clamp(2, MOST_GROWTH);
            // A launch that does none of its work would be grown for ever.
            if growth == MOST_GROWTH {
                self.launch(&workload, times)?;
            }
            let mut factors = (1..=growth.ilog2()).rev().map(|power| 1 << power);
            if workload.window < case.size && case.operation != Operation::Empty {
                let rounds = workload.timed().walk.rounds;
                let items = workload.window.0 / case.element.bytes();
                let fits = |factor: &u64| match case.group_size {
                    Some(_) => items * factor <= MOST_WORK_ITEMS,
                    None => rounds * factor <= MOST_LOOP_ROUNDS.into(),
                };
                let Some(factor) = factors.find(fits) else { break };
                workload = self.workload(case, Bytes(workload.window.0 * factor), shape)?;
            } else {
                let Some(factor) = factors.find(|factor| self.can_repeat(&workload, times * factor)) else {
                    break;
                };
                times *= factor;
            }
        }
        // Equal launches have equal overheads.
        let timer = self.connection.clock.timer();
        let usual =
            *self.times.entry((workload.timed().walk, workload.case.operation, timer)).or_insert(times);
        let times = if (times / 2..=times * 2).contains(&usual) { usual } else { times };
        // The host can work the checksums out while the next case is calibrated, unless that would slow the device.
        if workload.window == case.size
            && timer == Timer::Event
            && !self.conditions.target.device.shares_host_memory
        {
            let expected = self.trial(&workload, times)?.expected;
            self.checksums.work_ahead(&expected, case, self.conditions.seed);
        }
        Ok(Calibrated { workload, timer, times, mapping_ns: None })
    }

    /// Refuses a pass that could run into a display's watchdog, from the time of a small part of it.
    fn try_a_part(&mut self, workload: &Workload) -> Result<(), Failure> {
        let target = &self.conditions.target;
        let mut part = workload.clone();
        part.reader.walk.groups /= PARTS;
        let fills_device = part.reader.walk.groups >= u64::from(target.compute_units());
        if target.device.is_cpu() || workload.case.operation != Operation::Read || !fills_device {
            return Ok(());
        }
        let mut least_ns = u64::MAX;
        // A try may be long only because the host was busy.
        for _ in 0..3 {
            least_ns = least_ns.min(self.rough_ns(&part, 1)? * PARTS);
            if least_ns <= LONGEST_PASS_NS {
                return Ok(());
            }
        }
        Err(Failure::unsupported(format!(
            "one pass would take about {}, and launches are kept under {} because of the display's watchdog. Use a smaller size",
            duration(least_ns as f64),
            duration(LONGEST_PASS_NS as f64)
        )))
    }

    fn can_repeat(&self, workload: &Workload, times: u64) -> bool {
        let walk = workload.timed().walk.repeated(times);
        match workload.case.operation {
            Operation::DeviceCopy | Operation::HostCopy => times <= MOST_STEPS,
            _ if workload.case.pattern == Pattern::Chase => walk.groups <= MOST_STEPS,
            _ if workload.case.work_items.is_some() => {
                walk.groups / workload.timed().walk.groups <= MOST_STEPS
            }
            Operation::Empty => walk.groups * u64::from(walk.group_size) <= MOST_WORK_ITEMS,
            _ if workload.case.pattern.is_one_element() => times <= MOST_STEPS,
            // The repeats are a third dimension, which some devices limit to 16 bits.
            _ if workload.case.pattern.is_2d() => times <= u16::MAX.into(),
            _ => {
                let max_memory = self.conditions.max_memory;
                let sums_room = max_memory.0 - tables::share_of(max_memory).0;
                walk.groups * 4 <= sums_room && walk.groups * u64::from(walk.group_size) <= MOST_WORK_ITEMS
            }
        }
    }

    pub fn describe(&self, Calibrated { workload, times, timer, mapping_ns }: &Calibrated) -> LaunchFacts {
        let (case, walk) = (&workload.case, workload.timed().walk.repeated(*times));
        let is_copy = case.operation.is_buffer_copy() || case.operation.is_transfer();
        let accesses = match case.operation {
            _ if is_copy => *times,
            Operation::Empty => walk.groups,
            _ if case.pattern.is_2d() => tile::side(case).pow(2) * u64::from(walk.unroll) * times,
            Operation::KernelCopy => walk.accesses() * 2,
            _ if case.pattern == Pattern::Chase => walk.accesses() / u64::from(walk.group_size),
            _ => walk.accesses(),
        };
        let is_relaunched = case.work_items.is_some()
            || (case.pattern.is_one_element() && case.operation != Operation::Empty);
        let groups = if is_relaunched { workload.timed().walk.groups } else { walk.groups };
        let (access_bytes, groups, group_size, unroll) = match case.operation {
            _ if is_copy => (case.size.0.next_multiple_of(4), 0, 0, 0),
            Operation::Empty => (0, groups, walk.group_size, 0),
            _ => (case.element.bytes(), groups, walk.group_size, walk.unroll),
        };
        LaunchFacts {
            timer: if case.operation.is_host_timed() { Timer::Host } else { *timer },
            accesses,
            bytes: Bytes(accesses * access_bytes),
            groups,
            group_size,
            unroll,
            mapping_ns: *mapping_ns,
        }
    }

    pub fn is_current(&self, calibrated: &Calibrated) -> bool {
        calibrated.timer == self.connection.clock.timer()
    }

    pub fn sample(&mut self, Calibrated { workload, times, .. }: &Calibrated) -> Result<Timing, Failure> {
        if self.purpose == Purpose::FindCaches {
            self.rough_ns(workload, 1)?;
        }
        let timing = self.launch(workload, *times)?;
        if !workload.case.operation.is_host_timed() {
            return Ok(timing);
        }
        // The host's time stands in for an event's.
        let event_units = timing.host_ns as f64 / self.connection.clock.ns_per_event_unit.unwrap_or(1.0);
        Ok(Timing { event_ns: Some(event_units as i64), ..timing })
    }

    /// One checked launch, with `times` the work of the shortest.
    pub fn launch(&mut self, workload: &Workload, times: u64) -> Result<Timing, Failure> {
        let CheckedTrial { trial, kernel, sums, words, expected } = self.trial(workload, times)?;
        let seed = self.conditions.seed;
        let digest = self.checksums.digest(&expected, workload.case, seed);
        let checked = self.connection.ask(|worker| worker.run_and_check(trial, sums, words, digest));
        let (timing, wrong) = checked.map_err(|error| refusal(error, workload, kernel.max_group_size))?;
        let Some(wrong) = wrong else { return Ok(timing) };
        // Its tables may be damaged too.
        self.connection.restart();
        let difference = self.checksums.difference(&expected, workload.case, seed, &wrong);
        Err(Failure::wrong_result(format!("{difference}. `clmembench check` tests the driver")))
    }

    /// The length of a launch that is not checked. It may decide how long samples are, and is never one itself.
    fn rough_ns(&mut self, workload: &Workload, times: u64) -> Result<u64, Failure> {
        let CheckedTrial { trial, kernel, .. } = self.trial(workload, times)?;
        let timing = self.connection.ask(|worker| worker.run(Trial { after: vec![], ..trial }));
        let timing = timing.map_err(|error| refusal(error, workload, kernel.max_group_size))?;
        Ok(self.connection.clock.rough_ns(timing))
    }

    /// The commands of the workload's next launch, which has the next window of its table.
    fn trial(&mut self, workload: &Workload, times: u64) -> Result<CheckedTrial, DriverError> {
        let Workload { case, window, .. } = *workload;
        let number = self.windows_end.div_ceil(window.0);
        self.windows_end = if window < case.size { (number + 1) * window.0 } else { self.windows_end };
        let moved = workload.clone().moved_to(Bytes(number % (case.size.0 / window.0) * window.0));
        super::assemble::trial(&mut self.connection, &self.conditions, &moved, times, &mut self.random)
    }
}

/// A kernel's stated limit on its work-groups counts only once the driver enforces it.
fn refusal(error: DriverError, workload: &Workload, limit: u64) -> Failure {
    let group_size = workload.timed().walk.group_size;
    match error.code() {
        Some(code) if GROUP_TOO_LARGE.contains(&code) && u64::from(group_size) > limit => {
            Failure::unsupported(format!(
                "it needs work-groups of {group_size}, and this kernel's limit is {limit}"
            ))
        }
        _ => error.into(),
    }
}
