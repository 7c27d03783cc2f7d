//! Rewrites of one argument, and the candidates that they make of the user's launch.

use super::inputs::element_name;
use super::launch::Launch;
use super::syntax::{self, Edit};
use super::timing::Measurement;
use crate::base::stats::{Estimate, Verdict};
use crate::base::units::Bytes;
use crate::driver::{AddressSpace, Qualifiers};
use crate::engine::Failure;
use crate::model::device::Device;
use crate::model::path::*;
use crate::model::results::Status;

/// The paths that an argument is tried on.
pub const TRIED_PATHS: [&Path; 6] =
    [GLOBAL_INFERRED, GLOBAL_CONST, READ_ONLY, GLOBAL_RESTRICT, CONSTANT, READ_ONLY_COPY];

/// Declares and allocates one input as a path says.
#[derive(Clone, Debug)]
pub struct Rewrite {
    pub input: usize,
    pub path: &'static Path,
    pub qualifiers: Qualifiers,
    /// Empty until the driver has confirmed them, and also if only the buffer changes.
    pub edits: Vec<Edit>,
}

impl Rewrite {
    /// A path that changes how the buffer is made keeps a `restrict` that the author wrote.
    pub fn new(launch: &Launch, input: usize, path: &'static Path) -> Self {
        let written = launch.inputs[input].parameter.qualifiers;
        let qualifiers = Qualifiers {
            space: if path.is_constant() { AddressSpace::Constant } else { AddressSpace::Global },
            is_const: path != GLOBAL_INFERRED,
            is_restrict: path == GLOBAL_RESTRICT || (path.fill != FillMethod::Kernel && written.is_restrict),
            ..written
        };
        Self { input, path, qualifiers, edits: Vec::new() }
    }

    pub fn declaration(&self, launch: &Launch) -> String {
        let parameter = &launch.inputs[self.input].parameter;
        self.qualifiers.declare(element_name(parameter), &parameter.name)
    }

    /// Tells the user how to create the buffer.
    pub fn buffer(&self) -> &'static str {
        if self.path.fill == FillMethod::Kernel { GLOBAL_RESTRICT.buffer } else { self.path.buffer }
    }
}

/// The user's launch with some rewrites applied. The original has none.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub rewrites: Vec<Rewrite>,
    /// The text of the user's file, after the edits.
    pub text: String,
    /// The twin is a copy of the original, with a program and buffers of its own.
    pub is_twin: bool,
    /// The measurement is empty until the candidate is timed.
    pub result: Result<Measurement, Failure>,
}

impl Candidate {
    pub fn new(launch: &Launch, rewrites: Vec<Rewrite>) -> Self {
        let text = syntax::apply(&launch.file.text, rewrites.iter().flat_map(|rewrite| &rewrite.edits));
        Self { rewrites, text, is_twin: false, result: Ok(Measurement::default()) }
    }

    pub fn original(launch: &Launch) -> Self {
        Self::new(launch, Vec::new())
    }

    pub fn twin(launch: &Launch) -> Self {
        Self { is_twin: true, ..Self::original(launch) }
    }

    pub fn status(&self) -> Status {
        self.result.as_ref().map_or_else(|failure| failure.status, |_| Status::Measured)
    }

    pub fn speedup(&self) -> Option<Estimate> {
        self.result.as_ref().ok()?.speedup
    }

    pub fn verdict(&self) -> Verdict {
        self.result.as_ref().map_or(Verdict::NotMeasured, |timed| Verdict::of(timed.speedup, timed.twins))
    }

    /// The speedup, if the candidate is shown to be faster.
    pub fn gain(&self) -> Option<Estimate> {
        self.speedup().filter(|_| self.verdict() == Verdict::Faster)
    }

    /// Sorts the candidate that asks the user for the least work first.
    pub fn effort(&self) -> impl Ord + use<> {
        (self.rewrites.len(), SIMPLEST_FIRST.iter().position(|&path| path == self.rewrites[0].path))
    }
}

impl Launch {
    /// How an input is declared, and how its buffer is filled, after these rewrites.
    pub fn input_after(&self, rewrites: &[Rewrite], input: usize) -> (Qualifiers, FillMethod) {
        let written = (self.inputs[input].parameter.qualifiers, self.inputs[input].fill());
        let rewrite = rewrites.iter().find(|rewrite| rewrite.input == input);
        rewrite.map_or(written, |rewrite| (rewrite.qualifiers, rewrite.path.fill))
    }

    /// Checks all the kernel's constant data, after these rewrites, against the device's stated limits.
    /// Drivers often run a kernel that is past them, and the next driver may not.
    pub fn check_constant_limits(&self, rewrites: &[Rewrite], device: &Device) -> Result<(), String> {
        let is_constant =
            |&input: &usize| self.input_after(rewrites, input).0.space == AddressSpace::Constant;
        let arguments = (0..self.inputs.len()).filter(is_constant).map(|at| self.inputs[at].buffer_bytes());
        check_constants(&Vec::from_iter(arguments.chain(self.constant_arrays.clone())), device)
    }
}

fn check_constants(sizes: &[Bytes], device: &Device) -> Result<(), String> {
    let total = Bytes(sizes.iter().map(|size| size.0).sum());
    let (count, most, limit) = (sizes.len(), device.max_constant_arguments as usize, device.constant_bytes);
    if total > limit {
        Err(format!("{total} of constant data in all is over the device's limit of {limit}"))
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
