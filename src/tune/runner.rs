//! Runs candidates in a worker. Programs and buffers are made when first needed, so that after a crash
//! a new worker carries on.

use super::candidate::Candidate;
use super::inputs::Content;
use super::launch::Launch;
use crate::base::text;
use crate::base::units::Bytes;
use crate::driver::{Access, Argument, DriverError, MemoryId, Parameter, Step, Timing, Trial};
use crate::engine::{Compiled, Connection, ProgramText};
use crate::model::path::FillMethod;
use std::collections::{BTreeSet, HashMap};

/// Stands in for a kernel of the user's that would compute the table on the device.
const PRODUCER: &str = "
__kernel void produce(__global const uchar *from, __global uchar *to, ulong bytes)
{
    ulong first = (ulong)get_global_id(0) * 16;
    for (ulong index = first; index < min(first + 16, bytes); index++)
        to[index] = from[index];
}";

/// Which of an input's buffers is meant. Candidates that fill theirs alike share it, so that its place in
/// memory makes no difference between them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum BufferRole {
    Shared(FillMethod),
    Twin(FillMethod),
    /// Holds the data that a written buffer is restored to.
    InitialData,
}

pub struct Runner<'a> {
    pub launch: &'a Launch,
    pub connection: Connection,
    /// The inputs that are restored before every launch.
    pub written: BTreeSet<usize>,
    /// How long the copy into each input's `read-only-copy` buffer took.
    pub copy_timings: HashMap<usize, Timing>,
}

impl<'a> Runner<'a> {
    pub fn new(launch: &'a Launch, connection: Connection) -> Self {
        Self { launch, connection, written: BTreeSet::new(), copy_timings: HashMap::new() }
    }

    /// The parameters of a candidate as the driver sees them.
    pub fn parameters(&mut self, candidate: &Candidate) -> Result<Vec<Parameter>, DriverError> {
        let kernel = self.compile(candidate)?.kernel.id;
        self.connection.ask(|worker| worker.parameters(kernel))
    }

    /// The warning, if the build of a candidate gave one, that a `const` was discarded.
    pub fn discarded_const(&mut self, candidate: &Candidate) -> Option<String> {
        let log = self.compile(candidate).ok()?.log;
        log.lines().find(|line| line.contains("discards") && line.contains("const")).map(text::one_line)
    }

    /// One launch from the initial data. Restoring that data is not timed.
    pub fn launch(&mut self, candidate: &Candidate) -> Result<Timing, DriverError> {
        let kernel = self.compile(candidate)?.kernel.id;
        let (mut before, mut arguments) = (Vec::new(), Vec::new());
        for (index, input) in self.launch.inputs.iter().enumerate() {
            if let Content::Argument(argument) = &input.content {
                arguments.push(argument.clone());
                continue;
            }
            let to = self.buffer(index, self.role(candidate, index))?;
            arguments.push(Argument::Memory(to));
            if self.written.contains(&index) {
                let from = self.buffer(index, BufferRole::InitialData)?;
                before.push(Step::Copy { from, to, bytes: input.buffer_bytes() });
            }
        }
        let (global, local) = (self.launch.global.0.clone(), self.launch.local.clone().map(|local| local.0));
        let timed = vec![Step::Launch { kernel, arguments, global, local }];
        self.connection.ask(|worker| worker.run(Trial { before, timed, after: Vec::new() }))
    }

    /// What one of a candidate's buffers holds now.
    pub fn read(&mut self, candidate: &Candidate, input: usize) -> Result<Vec<u8>, DriverError> {
        let buffer = self.buffer(input, self.role(candidate, input))?;
        self.connection.ask(|worker| worker.read(buffer, self.launch.inputs[input].buffer_bytes()))
    }

    fn compile(&mut self, candidate: &Candidate) -> Result<Compiled, DriverError> {
        let Launch { compiler, kernel, .. } = self.launch;
        self.connection.kernel((&candidate.text, candidate.is_twin), || ProgramText {
            source: compiler.source(&candidate.text),
            options: compiler.options.clone(),
            kernel: kernel.clone(),
        })
    }

    fn role(&self, candidate: &Candidate, input: usize) -> BufferRole {
        let (_, fill) = self.launch.input_after(&candidate.rewrites, input);
        if candidate.is_twin { BufferRole::Twin(fill) } else { BufferRole::Shared(fill) }
    }

    fn buffer(&mut self, input: usize, role: BufferRole) -> Result<MemoryId, DriverError> {
        let data = self.launch.inputs[input].data().unwrap_or_default();
        self.connection.buffer((input, role), Bytes(data.len() as u64), |connection| match role {
            BufferRole::Shared(FillMethod::Copy) => {
                let (buffer, timing) = copied(connection, data)?;
                self.copy_timings.insert(input, timing);
                Ok(buffer)
            }
            BufferRole::Shared(FillMethod::Host) | BufferRole::Twin(FillMethod::Host) => {
                connection.ask(|worker| worker.buffer_with(data, Access::ReadOnly))
            }
            _ => connection.ask(|worker| worker.buffer_with(data, Access::ReadWrite)),
        })
    }
}

/// A read-only buffer, copied from a write-only one that a kernel filled, and the time of that copy.
fn copied(connection: &mut Connection, data: &[u8]) -> Result<(MemoryId, Timing), DriverError> {
    let bytes = Bytes(data.len() as u64);
    let text = || ProgramText { source: PRODUCER.into(), options: String::new(), kernel: "produce".into() };
    let kernel = connection.kernel(PRODUCER, text)?.kernel.id;
    connection.ask(|worker| {
        let (source, staging) =
            (worker.buffer_with(data, Access::ReadOnly)?, worker.buffer(bytes, Access::WriteOnly)?);
        worker.run_steps(vec![Step::Launch {
            kernel,
            arguments: vec![Argument::Memory(source), Argument::Memory(staging), Argument::ulong(bytes.0)],
            global: vec![bytes.0.div_ceil(16).next_multiple_of(256)],
            local: None,
        }])?;
        worker.release(source)?;
        let buffer = worker.buffer(bytes, Access::ReadOnly)?;
        // The first copy pays for the allocation as well.
        let copy = vec![Step::Copy { from: staging, to: buffer, bytes }];
        let timing = worker.run(Trial { before: copy.clone(), timed: copy, after: Vec::new() })?;
        worker.release(staging)?;
        Ok((buffer, timing))
    })
}
