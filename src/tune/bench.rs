//! Runs variants in a worker. Programs and buffers are made when first needed, so that after a crash
//! a new worker carries on.

use super::inputs::Content;
use super::job::Job;
use super::variant::{Allocation, Variant};
use crate::driver::{
    Access, Argument, Built, Fault, Found, KernelId, MemoryId, Parameter, Step, Timing, Trial, Worker,
};
use crate::text;
use crate::units::Bytes;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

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
    Variants(Allocation),
    Twin(Allocation),
    /// Holds the data that a written buffer is restored to.
    Restorer,
}

pub struct Bench<'a> {
    pub job: &'a Job,
    pub found: &'a Found,
    /// The inputs that are restored before every launch.
    pub written: BTreeSet<usize>,
    /// How long the copy into each input's `read-only-copy` buffer took.
    pub copy_timings: HashMap<usize, Timing>,
    timeout: Duration,
    worker: Option<Worker>,
    /// By source text, and whether it is the twin's.
    kernels: HashMap<(String, bool), KernelId>,
    /// The build log of each source text.
    logs: HashMap<String, String>,
    buffers: HashMap<(usize, Owner), MemoryId>,
}

impl<'a> Bench<'a> {
    pub fn new(job: &'a Job, found: &'a Found, worker: Worker, timeout: Duration) -> Self {
        Self {
            job,
            found,
            written: BTreeSet::new(),
            copy_timings: HashMap::new(),
            timeout,
            worker: Some(worker),
            kernels: HashMap::new(),
            logs: HashMap::new(),
            buffers: HashMap::new(),
        }
    }

    /// The parameters of a variant as the driver sees them.
    pub fn parameters(&mut self, variant: &Variant) -> Result<Vec<Parameter>, Fault> {
        let kernel = self.kernel(variant)?;
        self.ask(|worker| worker.parameters(kernel))
    }

    /// The warning, if the build of a variant gave one, that a `const` was discarded.
    pub fn discarded_const(&self, variant: &Variant) -> Option<String> {
        let warning = self
            .logs
            .get(&variant.text)?
            .lines()
            .find(|line| line.contains("discards") && line.contains("const"));
        warning.map(text::one_line)
    }

    /// One launch from the initial data. Restoring that data is not timed.
    pub fn launch(&mut self, variant: &Variant) -> Result<Timing, Fault> {
        let kernel = self.kernel(variant)?;
        let (mut before, mut arguments) = (Vec::new(), Vec::new());
        for (index, input) in self.job.inputs.iter().enumerate() {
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
        let (global, local) = (self.job.global.0.clone(), self.job.local.clone().map(|local| local.0));
        let timed = vec![Step::Launch { kernel, arguments, global, local }];
        self.ask(|worker| worker.run(Trial { before, timed, after: Vec::new() }))
    }

    /// What one of a variant's buffers holds now.
    pub fn read(&mut self, variant: &Variant, input: usize) -> Result<Vec<u8>, Fault> {
        let (buffer, bytes) =
            (self.buffer(input, owner(variant, input))?, self.job.inputs[input].buffer_bytes());
        self.ask(|worker| worker.read(buffer, bytes))
    }

    /// Drops the worker, whose memory a kernel may have damaged.
    pub fn reset(&mut self) {
        self.worker = None;
        self.kernels.clear();
        self.buffers.clear();
    }

    /// A failed launch can leave a context unusable, so only a failed build keeps the worker.
    fn ask<T>(&mut self, request: impl FnOnce(&mut Worker) -> Result<T, Fault>) -> Result<T, Fault> {
        let worker = match &mut self.worker {
            Some(worker) => worker,
            none => none.insert(Worker::open(self.found, self.timeout)?),
        };
        let result = request(worker);
        if result.as_ref().is_err_and(|fault| !matches!(fault, Fault::BuildFailed { .. })) {
            self.reset();
        }
        result
    }

    fn kernel(&mut self, variant: &Variant) -> Result<KernelId, Fault> {
        let (key, job) = ((variant.text.clone(), variant.is_twin), self.job);
        if let Some(&kernel) = self.kernels.get(&key) {
            return Ok(kernel);
        }
        let Built { id: program, log } = self.ask(|worker| job.compiler.build(worker, &variant.text))?;
        self.logs.insert(variant.text.clone(), log);
        let kernel = self.ask(|worker| worker.kernel(program, &job.kernel))?.id;
        self.kernels.insert(key, kernel);
        Ok(kernel)
    }

    fn buffer(&mut self, input: usize, owner: Owner) -> Result<MemoryId, Fault> {
        if let Some(&buffer) = self.buffers.get(&(input, owner)) {
            return Ok(buffer);
        }
        let allocation = match owner {
            Owner::Variants(allocation) | Owner::Twin(allocation) => allocation,
            Owner::Restorer => Allocation::ReadWrite,
        };
        let data = self.job.inputs[input].data().unwrap_or_default();
        let buffer = match allocation {
            Allocation::ReadWrite => self.ask(|worker| filled(worker, data, Access::ReadWrite))?,
            Allocation::ReadOnly => self.ask(|worker| filled(worker, data, Access::ReadOnly))?,
            Allocation::ReadOnlyCopy => {
                let (buffer, timing) = self.ask(|worker| copied(worker, data))?;
                self.copy_timings.insert(input, timing);
                buffer
            }
        };
        self.buffers.insert((input, owner), buffer);
        Ok(buffer)
    }
}

fn owner(variant: &Variant, input: usize) -> Owner {
    let allocation = variant.allocations[input];
    if variant.is_twin { Owner::Twin(allocation) } else { Owner::Variants(allocation) }
}

fn filled(worker: &mut Worker, data: &[u8], access: Access) -> Result<MemoryId, Fault> {
    let buffer = worker.buffer(Bytes(data.len() as u64), access)?;
    worker.write(buffer, Bytes(0), data)?;
    Ok(buffer)
}

/// A read-only buffer, copied from a write-only one that a kernel filled, and the time of that copy.
fn copied(worker: &mut Worker, data: &[u8]) -> Result<(MemoryId, Timing), Fault> {
    let bytes = Bytes(data.len() as u64);
    let program = worker.build(PRODUCER, "")?.id;
    let kernel = worker.kernel(program, "produce")?.id;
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
}
