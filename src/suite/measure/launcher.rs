//! Launches a workload and checks its output. No time leaves this file unless the output was right.
//!
//! The table is random, the output is poisoned first, and each work-group stores a checksum that the host also
//! computes. Each lane has its own weight in it, so lanes that swap addresses fail.

use super::trial::{CheckedTrial, Conditions, Expected};
use crate::base::units::{Bytes, duration};
use crate::driver::Timing;
use crate::engine::{Connection, Failure};
use crate::model::case::{Case, LINE, Operation, Pattern, SURELY_CACHED};
use crate::model::device::MOST_LOOP_ROUNDS;
use crate::model::results::{LaunchFacts, Timer};
use crate::suite::workload::data::Data;
use crate::suite::workload::shape::Shape;
use crate::suite::workload::walk::Walk;
use crate::suite::workload::{Workload, expected, tables, tile};
use std::collections::HashMap;

/// The most commands in one timed trial.
const MOST_STEPS: u64 = 1024;
/// A quarter of what Windows allows a launch.
const LONGEST_PASS_NS: u64 = 500_000_000;
const QUOTED_LAUNCH_NS: u64 = 1_000_000;
/// A long pass is first tried as one of this many parts.
const PARTS: u64 = 64;
/// What each core of a CPU gets of a window, in a full run and in a quick one.
const WINDOW_FOR_A_CORE: [Bytes; 2] = [Bytes::mib(64), Bytes::mib(16)];
/// `CL_OUT_OF_RESOURCES` and `CL_INVALID_WORK_GROUP_SIZE`.
const GROUP_TOO_LARGE: [i32; 2] = [-5, -54];

/// A workload that is repeated until it lasts long enough to time.
#[derive(Clone, Debug)]
pub struct Calibrated {
    pub workload: Workload,
    times: u64,
    /// The timer that it was calibrated for.
    timer: Timer,
}

/// What launches are timed for.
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
    /// Paths that are compared share their walk, and so their checksums and their repetitions.
    checksums: HashMap<(Walk, Data, Option<Pattern>), Vec<u32>>,
    round_sums: expected::RoundSums,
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
            checksums: HashMap::new(),
            round_sums: Default::default(),
            times: HashMap::new(),
            windows_end: 0,
        }
    }

    /// Forgets what was worked out for earlier cases.
    pub fn start_batch(&mut self) {
        self.checksums.clear();
        self.times.clear();
    }

    /// A CPU, or a few work-items, take a hundred times longer over a cold table than timing needs. So each launch
    /// reads only a window of it, and the next launch the next window.
    fn first_window(&self, case: &Case, shape: Shape) -> Bytes {
        let target = &self.conditions.target;
        let is_whole =
            case.pattern == Pattern::Chase || case.pattern.is_2d() || case.operation.is_buffer_copy();
        let window = match case.work_items {
            _ if is_whole || !self.conditions.is_cold(case.size) => return case.size,
            Some(items) => u64::from(items) * u64::from(shape.unroll) * case.lane_step_bytes().max(LINE.0),
            None if target.device.is_cpu() && self.purpose == Purpose::Rates => {
                WINDOW_FOR_A_CORE[usize::from(self.quick)].0 * u64::from(target.compute_units())
            }
            None => return case.size,
        };
        case.size.min(Bytes(window.next_power_of_two()))
    }

    /// In the first window from this size up that holds its pattern.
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
        let is_quoted = case.work_items.is_none() && (is_cached || case.pattern == Pattern::Chase);
        if is_quoted && !quick { target_ns.max(QUOTED_LAUNCH_NS) } else { target_ns }
    }

    /// Grows the launch from one pass over its table or window, until it is long enough to time.
    pub fn calibrate(&mut self, case: Case, shape: Shape) -> Result<Calibrated, Failure> {
        let mut workload = self.workload(case, self.first_window(&case, shape), shape)?;
        self.try_a_part(&workload)?;
        let enough_ns = self.target_ns(&case) * 3 / 4;
        let (mut times, mut confirmed) = (1, false);
        loop {
            let timing = self.launch(&workload, times)?;
            let ns = self.connection.clock.rough_ns(timing);
            if ns >= enough_ns {
                // One launch may be long only because it was the first, or the host was busy.
                if std::mem::replace(&mut confirmed, true) {
                    break;
                }
                continue;
            }
            // A GPU's events are not stretched by a busy host, and the next launch is not the first.
            confirmed =
                !self.conditions.target.device.is_cpu() && self.connection.clock.timer() == Timer::Event;
            if workload.window < case.size {
                if workload.timed().walk.rounds * 2 > MOST_LOOP_ROUNDS.into() {
                    break;
                }
                workload = self.workload(case, Bytes(workload.window.0 * 2), shape)?;
                continue;
            }
            let factors = (1..=enough_ns.div_ceil(ns).next_power_of_two().ilog2().clamp(1, 5)).rev();
            match factors.map(|power| times << power).find(|&times| self.can_repeat(&workload, times)) {
                Some(more) => times = more,
                None => break,
            }
        }
        // Equal launches have equal overheads.
        let timer = self.connection.clock.timer();
        let usual =
            *self.times.entry((workload.timed().walk, workload.case.operation, timer)).or_insert(times);
        Ok(Calibrated {
            workload,
            timer,
            times: if (times / 2..=times * 2).contains(&usual) { usual } else { times },
        })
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
            let timing = self.launch(&part, 1)?;
            least_ns = least_ns.min(self.connection.clock.rough_ns(timing) * PARTS);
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
            // The repeats are a third dimension, which some devices limit to 16 bits.
            _ if workload.case.pattern.is_2d() => times <= u16::MAX.into(),
            _ => {
                let max_memory = self.conditions.max_memory;
                let sums_room = max_memory.0 - tables::share_of(max_memory).0;
                walk.groups * 4 <= sums_room && walk.groups * u64::from(walk.group_size) <= 1 << 31
            }
        }
    }

    /// What each sample of the case times.
    pub fn describe(&self, Calibrated { workload, times, timer }: &Calibrated) -> LaunchFacts {
        let (case, walk) = (&workload.case, workload.timed().walk.repeated(*times));
        let accesses = match case.operation {
            Operation::DeviceCopy | Operation::HostCopy => *times,
            _ if case.pattern.is_2d() => tile::side(case).pow(2) * u64::from(walk.unroll) * times,
            Operation::KernelCopy => walk.accesses() * 2,
            _ if case.pattern == Pattern::Chase => walk.accesses() / u64::from(walk.group_size),
            _ => walk.accesses(),
        };
        let is_copy = case.operation.is_buffer_copy();
        let groups = if case.work_items.is_some() { workload.timed().walk.groups } else { walk.groups };
        let [groups, group_size, unroll] =
            if is_copy { [0; 3] } else { [groups, walk.group_size.into(), walk.unroll.into()] };
        LaunchFacts {
            timer: if case.operation == Operation::HostCopy { Timer::Host } else { *timer },
            accesses,
            bytes: Bytes(
                accesses * if is_copy { case.size.0.next_multiple_of(4) } else { case.element.bytes() },
            ),
            groups,
            group_size: group_size as u32,
            unroll: unroll as u32,
        }
    }

    pub fn is_current(&self, calibrated: &Calibrated) -> bool {
        calibrated.timer == self.connection.clock.timer()
    }

    pub fn sample(&mut self, Calibrated { workload, times, .. }: &Calibrated) -> Result<Timing, Failure> {
        if self.purpose == Purpose::FindCaches {
            self.launch(workload, 1)?;
        }
        let timing = self.launch(workload, *times)?;
        if workload.case.operation != Operation::HostCopy {
            return Ok(timing);
        }
        // A copy by way of the host has no event, so the host's time stands in for one.
        let event_units = timing.host_ns as f64 / self.connection.clock.ns_per_event_unit.unwrap_or(1.0);
        Ok(Timing { event_ns: Some(event_units as i64), ..timing })
    }

    /// One checked launch, with `times` the work of the shortest.
    pub fn launch(&mut self, workload: &Workload, times: u64) -> Result<Timing, Failure> {
        let Workload { case, window, .. } = *workload;
        let number = self.windows_end.div_ceil(window.0);
        self.windows_end = if window < case.size { (number + 1) * window.0 } else { self.windows_end };
        let workload = &workload.clone().moved_to(Bytes(number % (case.size.0 / window.0) * window.0));
        let checked =
            CheckedTrial::new(&mut self.connection, &self.conditions, workload, times, &mut self.random)?;
        let (group_size, limit) = (workload.timed().walk.group_size, checked.kernel.max_group_size);
        // A kernel's stated limit counts only once the driver enforces it.
        let groups = checked.words;
        let (timing, sums) = self
            .connection
            .ask(|worker| worker.run_and_read(checked.trial, checked.sums, groups))
            .map_err(|error| match error.code() {
                Some(code) if GROUP_TOO_LARGE.contains(&code) && u64::from(group_size) > limit => {
                    Failure::unsupported(format!(
                        "it needs work-groups of {group_size}, and this kernel's limit is {limit}"
                    ))
                }
                _ => error.into(),
            })?;
        let data = tables::data(&case, self.conditions.seed);
        let (expected, growth) = match &checked.expected {
            Expected::Words(words) => (words, 0),
            Expected::Checksums { walk, salt } => {
                let known =
                    self.checksums.entry((*walk, data, Some(case.pattern).filter(|pattern| pattern.is_2d())));
                let sums = known.or_insert_with(|| match case.pattern.is_2d() {
                    true => expected::checksums_of_words(walk, &tile::output(&case, data)),
                    false => expected::checksums(walk, data, &mut self.round_sums),
                });
                (&*sums, if *salt == 0 { 0 } else { expected::growth_per_salt(walk).wrapping_mul(*salt) })
            }
        };
        // Without an early exit the comparison is vectorised, which matters for a launch of 100,000 groups.
        let is_right = |period: &[u32]| {
            period
                .iter()
                .zip(expected)
                .fold(0, |bits, (sum, right)| bits | (sum ^ right.wrapping_add(growth)))
                == 0
        };
        if sums.chunks(expected.len().max(1)).all(is_right) {
            return Ok(timing);
        }
        let expected = expected.iter().cycle().map(|sum| sum.wrapping_add(growth));
        let mut wrong = sums.into_iter().zip(expected).enumerate().filter(|(_, (sum, right))| sum != right);
        let Some((group, (sum, right))) = wrong.next() else { return Ok(timing) };
        // Its tables may be damaged too.
        self.connection.restart();
        Err(Failure::wrong_result(format!(
            "{} of {groups} checksums are wrong: work-group {group} gave {sum:#010x}, not {right:#010x}. \
             `clmembench check` tests the driver",
            wrong.count() + 1
        )))
    }
}
