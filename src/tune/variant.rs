//! The ways of declaring and allocating an argument, and the kernels that they make.

use super::job::Job;
use super::syntax::{self, Edit, Qualifiers};
use crate::device::Device;
use crate::driver::AddressSpace;
use crate::units::Bytes;
use crate::workload::path::{self, Path};

/// A buffer's flag, and how the data gets in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(clippy::enum_variant_names, reason = "these are the names of the flags and paths")]
pub enum Allocation {
    ReadWrite,
    ReadOnly,
    ReadOnlyCopy,
}

/// The simplest comes first: it is the one to pick among ties.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Plain,
    Const,
    ReadOnly,
    Restrict,
    Constant,
    ReadOnlyCopy,
}

impl Way {
    pub const ALL: [Self; 6] =
        [Self::Plain, Self::Const, Self::ReadOnly, Self::Restrict, Self::Constant, Self::ReadOnlyCopy];

    pub fn path(self) -> &'static Path {
        match self {
            Self::Plain => path::GLOBAL_INFERRED,
            Self::Const => path::GLOBAL_CONST,
            Self::ReadOnly => path::READ_ONLY,
            Self::Restrict => path::GLOBAL_RESTRICT,
            Self::Constant => path::CONSTANT,
            Self::ReadOnlyCopy => path::READ_ONLY_COPY,
        }
    }

    /// A way that is not about `restrict` keeps the one that the author wrote.
    pub fn qualifiers(self, written: Qualifiers) -> Qualifiers {
        let (space, is_const, is_restrict) = match self {
            Self::Plain => (AddressSpace::Global, false, false),
            Self::Const => (AddressSpace::Global, true, false),
            Self::Restrict => (AddressSpace::Global, true, true),
            Self::ReadOnly | Self::ReadOnlyCopy => (AddressSpace::Global, true, written.is_restrict),
            Self::Constant => (AddressSpace::Constant, true, written.is_restrict),
        };
        Qualifiers { space, is_const, is_restrict, ..written }
    }

    pub fn allocation(self) -> Allocation {
        match self {
            Self::Plain | Self::Const | Self::Restrict => Allocation::ReadWrite,
            Self::ReadOnly | Self::Constant => Allocation::ReadOnly,
            Self::ReadOnlyCopy => Allocation::ReadOnlyCopy,
        }
    }
}

/// One input, declared and allocated in one way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub input: usize,
    pub way: Way,
    /// Empty until the driver has confirmed them, and where only the buffer changes.
    pub edits: Vec<Edit>,
}

/// What is launched: a source, and how each of its buffers is made.
#[derive(Clone, Debug)]
pub struct Variant {
    pub text: String,
    /// For each input.
    pub qualifiers: Vec<Qualifiers>,
    pub allocations: Vec<Allocation>,
    /// A twin has a program and buffers that nothing else uses.
    pub is_twin: bool,
}

impl Variant {
    /// The user's host code is not known, so their buffers are taken to be read-write where they may be.
    pub fn original(job: &Job) -> Self {
        let qualifiers: Vec<_> = job.inputs.iter().map(|input| Qualifiers::of(&input.parameter)).collect();
        let allocation = |qualifiers: &Qualifiers| match qualifiers.space {
            AddressSpace::Constant => Allocation::ReadOnly,
            _ => Allocation::ReadWrite,
        };
        let allocations = qualifiers.iter().map(allocation).collect();
        Self { text: job.source.text.clone(), qualifiers, allocations, is_twin: false }
    }

    pub fn twin(job: &Job) -> Self {
        Self { is_twin: true, ..Self::original(job) }
    }

    pub fn with(job: &Job, changes: &[Change]) -> Self {
        let mut variant = Self::original(job);
        variant.text = syntax::apply(&variant.text, changes.iter().flat_map(|change| &change.edits));
        for &Change { input, way, .. } in changes {
            variant.qualifiers[input] = way.qualifiers(variant.qualifiers[input]);
            variant.allocations[input] = way.allocation();
        }
        variant
    }

    pub fn is_original(&self, job: &Job) -> bool {
        let original = Self::original(job);
        self.qualifiers == original.qualifiers && self.allocations == original.allocations
    }

    /// Holds all the kernel's constant data against the device's stated limits. Drivers often run a
    /// kernel that is past them, and the next driver may not.
    pub fn check_constant_limits(&self, job: &Job, device: &Device) -> Result<(), String> {
        let inputs = job.inputs.iter().zip(&self.qualifiers);
        let arguments = inputs.filter(|(_, qualifiers)| qualifiers.space == AddressSpace::Constant);
        let sizes =
            arguments.map(|(input, _)| input.buffer_bytes()).chain(job.constant_arrays.iter().copied());
        check_constants(&sizes.collect::<Vec<_>>(), device)
    }
}

fn check_constants(sizes: &[Bytes], device: &Device) -> Result<(), String> {
    let total = Bytes(sizes.iter().map(|size| size.0).sum());
    let (count, most) = (sizes.len(), device.max_constant_arguments as usize);
    if total > device.constant_bytes {
        Err(format!(
            "{total} of constant data in all is over the device's limit of {}",
            device.constant_bytes
        ))
    } else if count > most {
        Err(format!("{count} __constant arguments and arrays are over the device's limit of {most}"))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constant_limits_hold_over_the_whole_kernel() {
        let check = |sizes: &[Bytes]| check_constants(sizes, &crate::testing::simulated_gpu());
        assert_eq!(check(&[Bytes::kib(8); 8]), Ok(()));
        assert!(check(&[Bytes::kib(40); 2]).unwrap_err().contains("80 KiB"));
        assert!(check(&[Bytes(4); 9]).unwrap_err().contains("limit of 8"));
    }
}
