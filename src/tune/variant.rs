//! The ways of declaring and allocating an argument, and the kernels that they make.

use super::launch::Launch;
use super::syntax::{self, Edit, Qualifiers};
use crate::base::units::Bytes;
use crate::driver::AddressSpace;
use crate::model::device::Device;
use crate::model::path::*;

/// The paths that an argument is tried on.
pub const TRIED_PATHS: [&Path; 6] =
    [GLOBAL_INFERRED, GLOBAL_CONST, READ_ONLY, GLOBAL_RESTRICT, CONSTANT, READ_ONLY_COPY];

/// How a path declares an argument. One that is about the buffer keeps a `restrict` that the author wrote.
pub fn qualifiers(path: &Path, written: Qualifiers) -> Qualifiers {
    Qualifiers {
        space: if path.is_constant() { AddressSpace::Constant } else { AddressSpace::Global },
        is_const: path != GLOBAL_INFERRED,
        is_restrict: path == GLOBAL_RESTRICT || (path.fill != FillMethod::Kernel && written.is_restrict),
        ..written
    }
}

/// One input, declared and allocated in one way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewrite {
    pub input: usize,
    pub path: &'static Path,
    /// Empty until the driver has confirmed them, and where only the buffer changes.
    pub edits: Vec<Edit>,
}

/// What is launched: a source, and how each of its buffers is made.
#[derive(Clone, Debug)]
pub struct Variant {
    pub text: String,
    /// For each input.
    pub qualifiers: Vec<Qualifiers>,
    pub allocations: Vec<FillMethod>,
    /// A twin has a program and buffers that nothing else uses.
    pub is_twin: bool,
}

impl Variant {
    /// The user's host code is not known, so their buffers are taken to be read-write where they may be.
    pub fn original(launch: &Launch) -> Self {
        let qualifiers: Vec<_> = launch.inputs.iter().map(|input| Qualifiers::of(&input.parameter)).collect();
        let allocation = |qualifiers: &Qualifiers| match qualifiers.space {
            AddressSpace::Constant => FillMethod::Host,
            _ => FillMethod::Kernel,
        };
        let allocations = qualifiers.iter().map(allocation).collect();
        Self { text: launch.source.text.clone(), qualifiers, allocations, is_twin: false }
    }

    pub fn twin(launch: &Launch) -> Self {
        Self { is_twin: true, ..Self::original(launch) }
    }

    pub fn with(launch: &Launch, changes: &[Rewrite]) -> Self {
        let mut variant = Self::original(launch);
        variant.text = syntax::apply(&variant.text, changes.iter().flat_map(|change| &change.edits));
        for &Rewrite { input, path, .. } in changes {
            variant.qualifiers[input] = qualifiers(path, variant.qualifiers[input]);
            variant.allocations[input] = path.fill;
        }
        variant
    }

    pub fn is_original(&self, launch: &Launch) -> bool {
        let original = Self::original(launch);
        self.qualifiers == original.qualifiers && self.allocations == original.allocations
    }

    /// Holds all the kernel's constant data against the device's stated limits. Drivers often run a
    /// kernel that is past them, and the next driver may not.
    pub fn check_constant_limits(&self, launch: &Launch, device: &Device) -> Result<(), String> {
        let inputs = launch.inputs.iter().zip(&self.qualifiers);
        let arguments = inputs.filter(|(_, qualifiers)| qualifiers.space == AddressSpace::Constant);
        let sizes =
            arguments.map(|(input, _)| input.buffer_bytes()).chain(launch.constant_arrays.iter().copied());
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
