//! The built replacements of a kernel on one device, and the kernel objects that launch them.

use crate::arguments::Value;
use crate::cl::{self, Query};
use crate::lock::SpinLock;
use crate::owned::{OwnKernel, OwnMemory, OwnProgram};
use crate::schedule::Schedule;
use opencl_sys::*;
use protocol::plan::{Given, Replacement, TunedKernel};
use protocol::refusal::Refusal;
use std::ffi::CString;
use std::sync::{Arc, OnceLock};

const FOR_CHECKS: &str =
    concat!(include_str!("apply/compare.cl"), include_str!("apply/nudge.cl"), "#line 1\n");

pub struct Twins {
    pub tuned: &'static TunedKernel,
    pub device: cl::Device,
    /// The driver's limit for the program's own kernel.
    pub most_in_group: usize,
    pub schedule: SpinLock<Schedule>,
    /// Each replacement has an entry, which is `None` if it does not build.
    built: Vec<OnceLock<Option<Built>>>,
}

struct Built {
    /// Threads may launch one kernel at the same time, so each launch borrows a twin for itself.
    idle: SpinLock<Vec<Twin>>,
    tables: Vec<(usize, OwnMemory)>,
    program: OwnProgram,
}

#[derive(Default)]
struct Twin {
    kernel: Option<OwnKernel>,
    /// The program's arguments, and the positions of those that the driver has yet to be given.
    values: Vec<Value>,
    stale: Vec<usize>,
}

/// A twin that one launch has to itself. It is released unless it is given back.
pub struct Loan {
    twin: Twin,
    pub twins: Arc<Twins>,
    pub replacement: usize,
}

impl Twins {
    /// `None` unless the device and its driver are those that the kernel was tuned on.
    pub fn new(tuned: &'static TunedKernel, device: cl::Device, original: cl::Kernel) -> Option<Self> {
        let says = |name, words: &str| {
            device.info(name).text().is_some_and(|own| own.split_whitespace().eq(words.split_whitespace()))
        };
        (says(CL_DEVICE_NAME, &tuned.device) && says(CL_DRIVER_VERSION, &tuned.driver)).then_some(())?;
        let most_in_group = original.group_info(device.handle, CL_KERNEL_WORK_GROUP_SIZE).value()?;
        let built = tuned.replacements.iter().map(|_| OnceLock::new()).collect();
        Some(Self { tuned, device, most_in_group, schedule: SpinLock::new(Schedule::default()), built })
    }

    /// `None` if that has not been tried.
    pub fn is_built(&self, replacement: usize) -> Option<bool> {
        self.built[replacement].get().map(Option::is_some)
    }

    /// Two threads may both build it, since neither may wait for the other.
    pub fn build(&self, replacement: usize, context: cl::Context) {
        let Replacement { source, given, .. } = &self.tuned.replacements[replacement];
        let built = || {
            // Warnings would show on the program's standard error.
            let options = CString::new(format!("-w {}", self.tuned.options)).ok()?;
            let source = [FOR_CHECKS, source.trim_start_matches('\u{feff}')].concat();
            let program = context.build(Some(self.device), source.as_bytes(), &options)?;
            let mut tables = Vec::new();
            for given in given {
                if let Given::Table { argument, data } = given {
                    tables.push((*argument, context.new_table(data)?));
                }
            }
            Some(Built { idle: SpinLock::new(Vec::new()), tables, program })
        };
        drop(self.built[replacement].set(built()));
    }

    fn built(&self, replacement: usize) -> &Built {
        self.built[replacement].get().and_then(Option::as_ref).expect("only one that is built is lent")
    }

    /// It calls no driver, so it may run under the lock.
    pub fn lend(self: &Arc<Self>, replacement: usize, values: &[Value]) -> Loan {
        let mut twin = self.built(replacement).idle.lock().pop().unwrap_or_default();
        twin.values.resize(values.len(), Value::Unknown(Refusal::NotSet));
        for (at, (held, value)) in twin.values.iter_mut().zip(values).enumerate() {
            if !is_held(held, value) {
                *held = value.clone();
                twin.stale.push(at);
            }
        }
        Loan { twin, twins: self.clone(), replacement }
    }
}

/// A sampler never is, since nothing tells it from an earlier one with its handle.
fn is_held(held: &Value, value: &Value) -> bool {
    match (held, value) {
        (Value::Bytes(held), Value::Bytes(value)) => held == value,
        (Value::Memory(held), Value::Memory(value)) => held.serial == value.serial,
        (Value::Local(held), Value::Local(value)) => held == value,
        (Value::Null, Value::Null) => true,
        _ => false,
    }
}

impl Loan {
    /// `global` is the program's own size.
    pub fn set_arguments(&mut self, global: &[usize]) -> Option<()> {
        let Twin { kernel, values, stale } = &mut self.twin;
        let tuned = self.twins.tuned;
        let Replacement { given, range, .. } = &tuned.replacements[self.replacement];
        let built = self.twins.built(self.replacement);
        let is_new = kernel.is_none();
        let kernel = match kernel {
            Some(kernel) => kernel,
            None => kernel.insert(built.program.0.new_kernel(&tuned.name)?),
        };
        if is_new {
            built.tables.iter().try_for_each(|(argument, table)| kernel.set_memory(*argument, table))?;
        }
        stale.drain(..).try_for_each(|at| kernel.set(at, &values[at]))?;
        for given in given {
            if let Given::Local { argument, bytes } = *given {
                kernel.set(argument, &Value::Local(bytes))?;
            }
        }
        for axis in range.iter().flat_map(|range| &range.axes) {
            if let Some(guard) = axis.guard {
                kernel.set_bytes(guard, &(global[axis.from] as u64).to_ne_bytes())?;
            }
        }
        Some(())
    }

    /// A twin that is given other arguments through this must not be given back.
    pub fn kernel(&self) -> &OwnKernel {
        self.twin.kernel.as_ref().expect("its arguments have been set")
    }

    pub fn new_comparing_kernel(&self) -> Option<OwnKernel> {
        self.twins.built(self.replacement).program.0.new_kernel("clmembench_compare")
    }

    pub fn new_nudging_kernel(&self) -> Option<OwnKernel> {
        self.twins.built(self.replacement).program.0.new_kernel("clmembench_nudge")
    }

    pub fn values(&self) -> &[Value] {
        &self.twin.values
    }

    pub fn give_back(self) {
        self.twins.built(self.replacement).idle.lock().push(self.twin);
    }
}
