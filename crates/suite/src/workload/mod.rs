//! From a case to the kernel, buffers and addresses that time it. Nothing here touches a driver.

pub mod atomics;
pub mod data;
pub mod expected;
pub mod layout;
pub mod one_element;
pub mod program;
pub mod ramp;
pub mod shape;
pub mod tables;
#[cfg(test)]
mod tests;
pub mod tile;
pub mod walk;

use base::units::Bytes;
use model::case::{Case, Load, Operation, Pattern, Sharing};
use model::device::{Device, Measured, Traits};
use model::path::{self, Storage};
use program::{Body, Program};
use shape::Shape;
use walk::{Repeat, Walk};

/// The device that cases are made for.
#[derive(Clone, Debug)]
pub struct Target {
    pub device: Device,
    pub traits: Traits,
    pub measured: Measured,
}

impl Target {
    /// The device's own word is enough for cases that are compiled and never timed.
    pub fn as_stated(device: Device, traits: Traits) -> Self {
        Self { device, traits, measured: Measured::default() }
    }

    pub fn compute_units(&self) -> u32 {
        self.measured.units_in_use(&self.device)
    }

    pub fn wave_lanes(&self) -> u32 {
        self.measured.wave_in_use(&self.device, &self.traits)
    }

    /// The smallest table that is safely larger than every cache.
    pub fn beyond_cache_bytes(&self) -> Bytes {
        self.measured.dram_from_bytes.unwrap_or(self.device.beyond_cache_bytes())
    }

    pub fn is_beyond_cache(&self, size: Bytes) -> bool {
        size >= self.beyond_cache_bytes()
    }

    /// Whether a case's loads go to DRAM. A long stride touches too few of a table's lines for that.
    pub fn is_in_dram(&self, case: &Case) -> bool {
        let touched = case.size.0 / case.lane_step_bytes().max(64) * case.element.bytes().max(64);
        self.is_beyond_cache(case.size) && touched > self.beyond_cache_bytes().0 / 4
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
    /// The part of the table that one launch covers.
    pub window: Bytes,
}

impl Workload {
    /// Fails with the reason why the device cannot run the case.
    pub fn new(case: Case, shape: Shape, target: &Target, seed: u32) -> Result<Self, String> {
        Self::in_window(case, case.size, shape, target, seed)
    }

    /// Lays the pattern over only the first `window` of the table. Random reads are as few as the window would get, but
    /// still go to all of the table.
    pub fn in_window(
        case: Case,
        window: Bytes,
        shape: Shape,
        target: &Target,
        seed: u32,
    ) -> Result<Self, String> {
        tables::check_limits(&case, target)?;
        let mut walk = layout::lay_out(&Case { size: window, ..case }, shape, target)?;
        if walk.random {
            walk.gap = layout::lay_out(&case, shape, target)?.gap;
        }
        let pass = |body, case: &Case, walk| Pass::new(body, case, walk, target, seed);
        let own = |program| Pass { program, walk, long_index: false };
        let reading = Case { path: path::GLOBAL_CONST, twin: false, ..case };
        // One program can check consecutive stores of every width and shape.
        let scalar_reader = |written: Bytes| {
            let written = Case::read(path::GLOBAL_CONST, Pattern::Consecutive, written);
            let walk = layout::lay_out(&written, Shape::fixed(&written, target), target)?;
            Ok::<_, String>(pass(Body::Read, &Case { size: case.size, ..written }, walk))
        };
        let (reader, writer) = match case.operation {
            Operation::AtomicAdd | Operation::BoundingBox => (own(atomics::program(&case)), None),
            Operation::ToDevice | Operation::ToHost => (ramp::pass(walk, target), None),
            Operation::Empty => (own(one_element::program(&case)), None),
            _ if case.pattern.is_one_element() => {
                (ramp::pass(walk, target), Some(own(one_element::program(&case))))
            }
            _ if case.pattern.is_2d() => {
                (scalar_reader(Bytes(case.size.0.next_multiple_of(4)))?, Some(own(tile::program(&case))))
            }
            Operation::Read if case.pattern == Pattern::Chase => (pass(Body::Chase, &case, walk), None),
            Operation::Read => (pass(Body::Read, &case, walk), None),
            Operation::DeviceCopy | Operation::HostCopy => (pass(Body::Read, &reading, walk), None),
            Operation::Write | Operation::KernelCopy => {
                let streams = if walk.group_size == 1 { walk.unroll / walk.run } else { 1 };
                let reader = match case.pattern {
                    Pattern::Consecutive => scalar_reader(Bytes(walk.limit * 4 * u64::from(streams)))?,
                    _ => pass(Body::Read, &reading, walk),
                };
                (reader, Some(pass(Body::Write, &case, walk)))
            }
        };
        Ok(Self { case, reader, writer, window })
    }

    /// Moves the window this far into the table.
    pub fn moved_to(mut self, start: Bytes) -> Self {
        let units = start.0 / u64::from(self.case.element.unit_bytes);
        self.passes().for_each(|pass| pass.walk.origin += units);
        self
    }

    /// Keeps the kernels and work-group sizes, and leaves next to nothing to do. Launching it makes a driver finish
    /// compiling.
    pub fn rehearsal(mut self) -> Self {
        let two_groups = Bytes(2 * u64::from(self.case.group_size.unwrap_or(0)) * self.case.element.bytes());
        self.case.size = self.case.size.min(Bytes::kib(4).max(two_groups));
        self.window = self.case.size;
        self.passes()
            .for_each(|pass| pass.walk = Walk { groups: 1, rounds: 0, repeat: Repeat::Groups, ..pass.walk });
        self
    }

    pub fn passes(&mut self) -> impl Iterator<Item = &mut Pass> {
        [&mut self.reader].into_iter().chain(&mut self.writer)
    }

    /// Takes the likeliest shape, where none has been measured.
    pub fn with_first_shape(case: Case, target: &Target, seed: u32) -> Result<Self, String> {
        Self::new(case, Shape::first(&case, target), target, seed)
    }

    /// The kernel that is timed; for a buffer copy or a transfer, the one that checks it.
    pub fn timed(&self) -> &Pass {
        self.writer.as_ref().unwrap_or(&self.reader)
    }
}

impl Pass {
    fn new(body: Body, case: &Case, walk: Walk, target: &Target, seed: u32) -> Self {
        let long_index = case.units() > 1 << 31;
        let vload = case.load != Load::Pointer && case.element.width > 1;
        let by_word = vload && case.path == path::GLOBAL_VOLATILE;
        let lines = walk.unroll * case.element.width / 16;
        let is_plain = case.element.unit_bytes == 4
            && case.element.width <= 16
            && case.path.storage != Storage::Image
            && !by_word;
        let reads_on_cpu = body == Body::Read && target.device.is_cpu();
        let is_consecutive = matches!(case.pattern, Pattern::Consecutive | Pattern::Sweep);
        let adds_lines = reads_on_cpu && is_consecutive && walk.group_size == 1 && is_plain && lines > 0;
        let (atomic, broadcast) =
            (case.load == Load::Atomic, case.pattern == Pattern::Hot(Sharing::Broadcast));
        let mut program = Program::new(body, case.path, tables::data(case, seed), case.size)
            .in_language(if atomic || broadcast { target.device.newest_language() } else { "" })
            .of(case.element)
            .set("INDEX", if long_index { "ulong" } else { "uint" })
            .set("UNROLL", walk.unroll)
            .set("RUN", walk.run)
            .switch("VLOAD", vload && !by_word)
            .switch("BY_WORD", by_word)
            .switch("ATOMIC", atomic)
            .switch("BROADCAST", broadcast)
            .switch("UNIFORM", walk.uniform)
            .switch("RANDOM", walk.random)
            .switch("ALIAS", case.alias)
            .switch("SCALAR", reads_on_cpu && !is_consecutive)
            .switch("SHARE", case.pattern == Pattern::Hot(Sharing::ThroughLocal))
            .switch("COPY", body == Body::Write && case.operation == Operation::KernelCopy)
            .twin(case.twin);
        if adds_lines {
            program = program.set("LINES", lines);
        }
        if walk.fixed_gap {
            program = program.set("GAP", walk.gap);
        }
        Self { program, walk, long_index }
    }
}

/// A simulated device as its driver states it, with a wave of 32.
#[cfg(test)]
pub fn simulated_target(device: Device) -> Target {
    Target::as_stated(device, Traits { wave_lanes: 32, ..Traits::default() })
}
