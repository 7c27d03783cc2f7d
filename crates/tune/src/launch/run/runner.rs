//! Launches a user's kernel from its initial data. Restoring and comparing buffers happens on the device, and is not timed.

use super::buffers::{Buffers, GUARD};
use super::difference::Output;
use crate::launch::{Content, Data, Launch};
use base::units::Bytes;
use device::driver::{Argument, DriverError, MemoryId, QueueCommand, Timing, Trial};
use device::engine::{Compiled, Connected, Connection};
use std::collections::{BTreeMap, HashMap};

/// Guards take these values in turn, so that a kernel which reads them changes its output. Both make small, finite floats.
const GUARD_VALUES: [u32; 2] = [0x3d, 0x3b];
/// Each input has these two flags, which the device raises.
const DIFFERS: usize = 0;
const OVERRUN: usize = 1;

pub struct Runner {
    pub connection: Connection,
    /// Whether the caches are emptied before each timed launch.
    pub is_cold: bool,
    /// About how long each launch takes, by its key.
    pub(super) rough_ns: HashMap<u64, u64>,
    pub(super) swept_bytes: Option<Bytes>,
    runs: usize,
}

/// What the device found after the last launch of a run.
pub struct Ran {
    /// The mean of the timed launches.
    pub timing: Timing,
    /// The inputs whose buffers may differ from what was expected.
    pub differing: Vec<usize>,
    /// The inputs whose guards were written.
    pub overrun: Vec<usize>,
}

/// The untimed commands before the first launch, before each later one, and after the last.
struct Around {
    first: Vec<QueueCommand>,
    again: Vec<QueueCommand>,
    last: Vec<QueueCommand>,
    flags: MemoryId,
}

#[derive(Clone, Copy)]
pub struct Launches {
    /// An untimed launch first keeps another candidate's cache state from counting.
    pub warms: bool,
    pub timed: u64,
}

impl Launches {
    pub const ONE: Self = Self { warms: false, timed: 1 };
}

impl Connected for Runner {
    fn connection(&mut self) -> &mut Connection {
        &mut self.connection
    }
}

impl Runner {
    pub fn new(connection: Connection, is_cold: bool) -> Self {
        Self { connection, is_cold, rough_ns: HashMap::new(), swept_bytes: None, runs: 0 }
    }

    pub fn compile(&mut self, launch: &Launch) -> Result<Compiled, DriverError> {
        self.connection.kernel(launch.program_key(), || launch.program())
    }

    pub(super) fn buffers(&mut self) -> Buffers<'_> {
        Buffers { connection: &mut self.connection }
    }

    /// Lets go of all the device's buffers.
    pub fn release_buffers(&mut self) {
        // If that fails the worker ends, which frees them too.
        let _ = self.connection.make_room(Bytes(1), Bytes(0));
    }

    /// Launches from the initial data, and compares the buffers with the `expected` ones.
    pub fn run(
        &mut self,
        launch: &Launch,
        launches: Launches,
        expected: &BTreeMap<usize, Output>,
    ) -> Result<Ran, DriverError> {
        let command = self.launch_command(launch)?;
        let flag_count = 2 * launch.inputs.len() as u64;
        let flags = self.connection.scratch(Bytes(4 * flag_count))?;
        let mut around = Around { first: Vec::new(), again: Vec::new(), last: Vec::new(), flags };
        around.last.push(QueueCommand::Fill { buffer: flags, byte: 0, bytes: Bytes(4 * flag_count) });
        self.runs += 1;
        for (index, data) in launch.memories() {
            self.surround(&mut around, launch, index, data, expected.get(&index))?;
        }
        let Around { mut first, again, last, .. } = around;
        let flush = if self.is_cold { vec![self.sweep()?] } else { Vec::new() };
        if launches.warms && !self.is_cold {
            first.push(command.clone());
            first.extend(again.clone());
        }
        let trial = |number, after| Trial {
            before: [if number == 0 { &first[..] } else { &again }, &flush].concat(),
            timed: vec![command.clone()],
            after,
        };
        let mut timings = Vec::new();
        for number in 0..launches.timed - 1 {
            timings.push(self.connection.ask(|worker| worker.run(trial(number, Vec::new())))?);
        }
        let (timing, raised) = self
            .connection
            .ask(|worker| worker.run_and_read(trial(launches.timed - 1, last), flags, flag_count))?;
        timings.push(timing);
        let raised =
            |flag: usize| (0..launch.inputs.len()).filter(|index| raised[2 * index + flag] != 0).collect();
        Ok(Ran { timing: mean(&timings), differing: raised(DIFFERS), overrun: raised(OVERRUN) })
    }

    fn launch_command(&mut self, launch: &Launch) -> Result<QueueCommand, DriverError> {
        let kernel = self.compile(launch)?.kernel.id;
        let mut held = BTreeMap::new();
        for (index, data) in launch.memories() {
            held.insert(index, self.buffers().hold(launch, index, data)?);
        }
        let mut arguments = Vec::new();
        for (index, input) in launch.inputs.iter().enumerate() {
            arguments.push(match input.content {
                Content::Memory { .. } => Argument::Memory(held[&index].argument),
                Content::Same(first, offset) => Argument::Memory(self.buffers().part_of(
                    held[&first],
                    launch.inputs[first].bytes(),
                    offset,
                )?),
                Content::Argument(ref argument) => argument.clone(),
            });
        }
        let [offset, local] =
            [&launch.offset, &launch.local].map(|extent| extent.clone().map(|extent| extent.0));
        Ok(QueueCommand::Launch { kernel, arguments, global: launch.global.0.clone(), offset, local })
    }

    /// Adds the commands that restore and check one input.
    fn surround(
        &mut self,
        around: &mut Around,
        launch: &Launch,
        index: usize,
        data: &Data,
        expected: Option<&Output>,
    ) -> Result<(), DriverError> {
        let guard_value = GUARD_VALUES[self.runs % 2];
        let mut buffers = self.buffers();
        let held = buffers.hold(launch, index, data)?;
        let bytes = data.size();
        let layout = launch.inputs[index].layout();
        let flags = around.flags;
        let flag = |flag: usize| [Argument::Memory(flags), Argument::uint((2 * index + flag) as u32)];
        if let Some(whole) = held.whole {
            let guards = vec![Argument::Memory(whole), Argument::ulong(bytes.0), Argument::uint(guard_value)];
            around.first.push(buffers.own_kernel("set_guards", guards.clone(), 2 * GUARD.0)?);
            around.last.push(buffers.own_kernel(
                "check_guards",
                [guards, flag(OVERRUN).into()].concat(),
                2 * GUARD.0,
            )?);
        }
        if launch.inputs[index].may_be_written {
            let from = buffers.untouched(data, layout)?;
            let restore = match held.image_size {
                Some(size) => QueueCommand::CopyToImage { from, to: held.argument, size },
                None => QueueCommand::Copy { from, to: held.buffer, bytes },
            };
            // What the kernel only stores to cannot affect the next launch, and restoring it would disturb the caches.
            around.again.extend(launch.inputs[index].may_be_read.then(|| restore.clone()));
            around.first.push(restore);
            around.last.extend(held.image_size.map(|size| QueueCommand::CopyFromImage {
                from: held.argument,
                to: held.buffer,
                size,
            }));
        }
        if let Some(output) = expected {
            let expected = buffers.untouched(&output.data, layout)?;
            // Without floors, each float has only its own size.
            let floors =
                output.floors.as_ref().map_or(Ok(expected), |floors| buffers.untouched(floors, layout))?;
            let both = [expected, held.buffer, floors].map(Argument::Memory);
            let limits = [Argument::Value(output.device_tolerance.to_ne_bytes().into())];
            let arguments = [&both[..], &[Argument::ulong(bytes.0)], &limits, &flag(DIFFERS)].concat();
            around.last.push(buffers.own_kernel("compare", arguments, bytes.0 / 16 + 16)?);
        }
        Ok(())
    }

    /// What one of a launch's buffers or images holds now, in the user's order.
    pub fn read(&mut self, launch: &Launch, input: usize) -> Result<Vec<u8>, DriverError> {
        let Some(data) = launch.inputs[input].data() else { return Ok(Vec::new()) };
        let buffer = self.buffers().hold(launch, input, data)?.buffer;
        let bytes = self.connection.ask(|worker| worker.read(buffer, data.size()))?;
        Ok(launch.inputs[input].layout().map(|layout| layout.rows_of(&bytes)).unwrap_or(bytes))
    }

    /// About how long a launch takes, once it has been timed.
    pub fn rough_ns(&self, launch: &Launch) -> Option<u64> {
        self.rough_ns.get(&launch.key()).copied()
    }
}

fn mean(timings: &[Timing]) -> Timing {
    let event_ns = timings.iter().try_fold(0i64, |sum, timing| sum.checked_add(timing.event_ns?));
    let host_ns: u64 = timings.iter().map(|timing| timing.host_ns).sum();
    Timing { event_ns: event_ns.map(|ns| ns / timings.len() as i64), host_ns: host_ns / timings.len() as u64 }
}
