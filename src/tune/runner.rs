//! Runs variants in a worker. Programs and buffers are made when first needed, so that after a crash
//! a new worker carries on.

use super::inputs::Content;
use super::launch::Launch;
use super::variant::Variant;
use crate::base::text;
use crate::base::units::Bytes;
use crate::driver::{Access, Argument, DriverError, MemoryId, Parameter, Step, Timing, Trial, Worker};
use crate::engine::{Compiled, Connection, ProgramText};
use crate::model::path::FillMethod;
use std::collections::{BTreeSet, HashMap};

/// Stands for the user's kernel that computes a table.
const PRODUCER: &str = "
__kernel void produce(__global const uchar *from, __global uchar *to, ulong bytes)
{
    ulong first = (ulong)get_global_id(0) * 16;
    for (ulong index = first; index < min(first + 16, bytes); index++)
        to[index] = from[index];
}";

/// Who uses a buffer. The original and the variants share theirs, so that where a buffer happens to
/// lie makes no difference between them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Variants(FillMethod),
    Twin(FillMethod),
    /// Holds the data that a written buffer is restored to.
    Restorer,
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

    /// The parameters of a variant as the driver sees them.
    pub fn parameters(&mut self, variant: &Variant) -> Result<Vec<Parameter>, DriverError> {
        let kernel = self.compile(variant)?.kernel.id;
        self.connection.ask(|worker| worker.parameters(kernel))
    }

    /// The warning, if the build of a variant gave one, that a `const` was discarded.
    pub fn discarded_const(&mut self, variant: &Variant) -> Option<String> {
        let log = self.compile(variant).ok()?.log;
        log.lines().find(|line| line.contains("discards") && line.contains("const")).map(text::one_line)
    }

    /// One launch from the initial data. Restoring that data is not timed.
    pub fn launch(&mut self, variant: &Variant) -> Result<Timing, DriverError> {
        let kernel = self.compile(variant)?.kernel.id;
        let (mut before, mut arguments) = (Vec::new(), Vec::new());
        for (index, input) in self.launch.inputs.iter().enumerate() {
            arguments.push(match &input.content {
                Content::Buffer { .. } => Argument::Memory(self.buffer(index, owner(variant, index))?),
                Content::Local(bytes) => Argument::Local(*bytes),
                Content::Value(bytes) => Argument::Value(bytes.clone()),
            });
            if self.written.contains(&index) {
                let (from, to) =
                    (self.buffer(index, Owner::Restorer)?, self.buffer(index, owner(variant, index))?);
                before.push(Step::Copy { from, to, bytes: input.buffer_bytes() });
            }
        }
        let (global, local) = (self.launch.global.0.clone(), self.launch.local.clone().map(|local| local.0));
        let timed = vec![Step::Launch { kernel, arguments, global, local }];
        self.connection.ask(|worker| worker.run(Trial { before, timed, after: Vec::new() }))
    }

    /// What one of a variant's buffers holds now.
    pub fn read(&mut self, variant: &Variant, input: usize) -> Result<Vec<u8>, DriverError> {
        let (buffer, bytes) =
            (self.buffer(input, owner(variant, input))?, self.launch.inputs[input].buffer_bytes());
        self.connection.ask(|worker| worker.read(buffer, bytes))
    }

    fn compile(&mut self, variant: &Variant) -> Result<Compiled, DriverError> {
        let Launch { compiler, kernel, .. } = self.launch;
        self.connection.kernel((&variant.text, variant.is_twin), || ProgramText {
            source: compiler.source(&variant.text),
            options: compiler.options.clone(),
            kernel: kernel.clone(),
        })
    }

    fn buffer(&mut self, input: usize, owner: Owner) -> Result<MemoryId, DriverError> {
        let data = self.launch.inputs[input].data().unwrap_or_default();
        self.connection.buffer((input, owner), Bytes(data.len() as u64), |connection| match owner {
            Owner::Variants(FillMethod::Copy) => {
                let (buffer, timing) = copied(connection, data)?;
                self.copy_timings.insert(input, timing);
                Ok(buffer)
            }
            Owner::Variants(FillMethod::Host) | Owner::Twin(FillMethod::Host) => {
                connection.ask(|worker| filled(worker, data, Access::ReadOnly))
            }
            _ => connection.ask(|worker| filled(worker, data, Access::ReadWrite)),
        })
    }
}

fn owner(variant: &Variant, input: usize) -> Owner {
    let allocation = variant.allocations[input];
    if variant.is_twin { Owner::Twin(allocation) } else { Owner::Variants(allocation) }
}

fn filled(worker: &mut Worker, data: &[u8], access: Access) -> Result<MemoryId, DriverError> {
    let buffer = worker.buffer(Bytes(data.len() as u64), access)?;
    worker.write(buffer, Bytes(0), data)?;
    Ok(buffer)
}

/// A read-only buffer, copied from a write-only one that a kernel filled, and the time of that copy.
fn copied(connection: &mut Connection, data: &[u8]) -> Result<(MemoryId, Timing), DriverError> {
    let bytes = Bytes(data.len() as u64);
    let text = || ProgramText { source: PRODUCER.into(), options: String::new(), kernel: "produce".into() };
    let kernel = connection.kernel(PRODUCER, text)?.kernel.id;
    connection.ask(|worker| {
        let (source, staging) =
            (filled(worker, data, Access::ReadOnly)?, worker.buffer(bytes, Access::WriteOnly)?);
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
