//! From a case to the kernel, buffers and addresses that time it. Nothing here touches a driver.

pub mod data;
pub mod expected;
pub mod layout;

pub mod program;
pub mod shape;
pub mod tables;
#[cfg(test)]
mod tests;
pub mod walk;

use crate::base::units::Bytes;
use crate::model::case::{Case, Load, Operation, Pattern, Sharing};
use crate::model::device::{Device, Traits};
use crate::model::path;
use program::{Body, Program};
use shape::{Regime, Shape};
use walk::Walk;

/// The device that cases are made for.
#[derive(Clone, Debug)]
pub struct Target {
    pub device: Device,
    pub traits: Traits,
}

impl Target {
    /// Whether a table is safely larger than every cache.
    pub fn is_beyond_cache(&self, size: Bytes) -> bool {
        size >= self.device.beyond_cache_bytes()
    }

    /// Whether a case's loads go to DRAM. A long stride touches too few of a table's lines for that.
    pub fn is_in_dram(&self, case: &Case) -> bool {
        let step_bytes = match case.pattern {
            Pattern::Stride(elements) | Pattern::WrappingStride(elements) => {
                u64::from(elements) * case.element.bytes()
            }
            _ => 0,
        };
        let touched = case.size.0 / step_bytes.max(64) * case.element.bytes().max(64);
        self.is_beyond_cache(case.size) && touched > self.device.beyond_cache_bytes().0 / 4
    }
}

/// A kernel, and the addresses that it visits.
#[derive(Clone, Debug)]
pub struct Pass {
    pub program: Program,
    pub walk: Walk,
    /// Whether addresses need 64 bits.
    pub long_index: bool,
}

/// A case with a shape: all that is needed to time it and check it.
#[derive(Clone, Debug)]
pub struct Workload {
    pub case: Case,
    /// Stores the checksums. In a read this is what is timed; otherwise it checks the destination.
    pub reader: Pass,
    /// The timed kernel of a case that stores.
    pub writer: Option<Pass>,
}

impl Workload {
    /// Fails with the reason why the device cannot run the case.
    pub fn new(case: Case, shape: Shape, target: &Target, seed: u32) -> Result<Self, String> {
        tables::check_limits(&case, target)?;
        let walk = layout::lay_out(&case, shape, target)?;
        let pass = |body, case: &Case, walk| Pass::new(body, case, walk, seed);
        let reading = Case { path: path::GLOBAL_CONST, twin: false, ..case };
        let (reader, writer) = match case.operation {
            Operation::Read if case.pattern == Pattern::Chase => (pass(Body::Chase, &case, walk), None),
            Operation::Read => (pass(Body::Read, &case, walk), None),
            Operation::DeviceCopy | Operation::HostCopy => (pass(Body::Read, &reading, walk), None),
            Operation::Write | Operation::KernelCopy => {
                let writer = Some(pass(Body::Write, &case, walk));
                // One scalar program can check consecutive stores of every width and shape.
                let written = Case {
                    size: Bytes(
                        walk.limit
                            * 4
                            * u64::from(if walk.group_size == 1 { walk.unroll / walk.run } else { 1 }),
                    ),
                    ..reading.width(1)
                };
                if case.pattern == Pattern::Consecutive {
                    (
                        pass(
                            Body::Read,
                            &written,
                            layout::lay_out(&written, Shape::fixed(&written, target), target)?,
                        ),
                        writer,
                    )
                } else {
                    (pass(Body::Read, &reading, walk), writer)
                }
            }
        };
        Ok(Self { case, reader, writer })
    }

    /// With the likeliest shape, where none has been measured.
    pub fn with_first_shape(case: Case, target: &Target, seed: u32) -> Result<Self, String> {
        let tunable = Regime::of(&case, target).map(|regime| regime.choices(case.element, target, true)[0]);
        Self::new(case, tunable.unwrap_or_else(|| Shape::fixed(&case, target)), target, seed)
    }

    /// The kernel that is timed; for a buffer copy, the one that checks it.
    pub fn timed(&self) -> &Pass {
        self.writer.as_ref().unwrap_or(&self.reader)
    }
}

impl Pass {
    fn new(body: Body, case: &Case, walk: Walk, seed: u32) -> Self {
        let long_index = case.units() > 1 << 31;
        let vload = case.load != Load::Pointer && case.element.width > 1;
        let by_word = vload && case.path == path::GLOBAL_VOLATILE;
        let unit = match case.element.unit_bytes {
            1 => "uchar",
            2 => "ushort",
            _ => "uint",
        };
        let mut program = Program::new(body, case.path, tables::data(case, seed), case.size)
            .set("UNIT", unit)
            .set("WIDTH", case.element.width)
            .set("INDEX", if long_index { "ulong" } else { "uint" })
            .set("UNROLL", walk.unroll)
            .set("RUN", walk.run)
            .switch("VLOAD", vload && !by_word)
            .switch("BY_WORD", by_word)
            .switch("UNIFORM", walk.uniform)
            .switch("RANDOM", walk.random)
            .switch("ALIAS", case.alias)
            .switch("SHARE", case.pattern == Pattern::Hot(Sharing::ThroughLocal))
            .switch("COPY", body == Body::Write && case.operation == Operation::KernelCopy)
            .switch("TWIN", case.twin);
        if walk.fixed_gap {
            program = program.set("GAP", walk.gap);
        }
        Self { program, walk, long_index }
    }
}
