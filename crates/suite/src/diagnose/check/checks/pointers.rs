//! A `__global` pointer passed to a helper whose parameter names no address space. One AMD compiler
//! crashed on it.

use crate::diagnose::check::checker::{Checker, random_words, version};
use crate::diagnose::check::specification::{CONVERSIONS, GENERIC_SPACE, INFERENCE};
use crate::diagnose::check::{Check, Failure, judge};
use model::device::Device;

pub const UNQUALIFIED: Check = Check {
    name: "unqualified-pointer",
    requirement: "In OpenCL C 1.2 a pointer with no address space points to __private, and a __global \
        pointer does not convert to it. Passing one to such a parameter must draw a diagnostic.",
    sections: &[INFERENCE, CONVERSIONS],
    workaround: "Write __global on the helper's parameter, with one helper for each address space.",
    pitfall: None,
    run: unqualified,
};

pub const GENERIC: Check = Check {
    name: "generic-pointer",
    requirement: "In OpenCL C 2.0, and in 3.0 with __opencl_c_generic_address_space, a pointer with no \
        address space is generic, and a __global pointer converts to it.",
    sections: &[GENERIC_SPACE, CONVERSIONS],
    workaround: "Write __global on the helper's parameter.",
    pitfall: None,
    run: generic,
};

const SOURCE: &str = include_str!("../../../../kernels/check/helper_pointer.cl");
const KERNEL: &str = "through_helper";
const WORDS: usize = 256;

fn unqualified(checker: &mut Checker) -> Result<String, Failure> {
    let legal = checker.build(SOURCE, "-DSPACE=__global");
    let legal = legal.map_err(|error| Failure::from(error).during("with __global on the parameter"))?;
    judge::diagnosed(checker.build(SOURCE, "-DSPACE=").map(|built| built.log), &legal.log)
}

/// The version of OpenCL C in which the device may have the generic address space. A 3.0 device may
/// state 1.2 as its language, and takes 3.0 all the same.
fn generic_standard(device: &Device) -> Option<&'static str> {
    let major = |text| version(text).map_or(0, |(major, _)| major);
    match [major(&device.opencl_c_version), major(&device.opencl_version)] {
        [2, _] => Some("2.0"),
        [_, (3..)] => Some("3.0"),
        _ => None,
    }
}

fn generic(checker: &mut Checker) -> Result<String, Failure> {
    let absent = |language| Failure::unsupported(format!("has no generic address space in {language}"));
    let standard =
        generic_standard(&checker.device).ok_or_else(|| absent(checker.device.opencl_c_version.clone()))?;
    let program = checker.worker()?.build(SOURCE, &format!("-cl-std=CL{standard} -DIF_GENERIC -DSPACE="))?.id;
    if !checker.worker()?.kernel_names(program)?.iter().any(|name| name == KERNEL) {
        return Err(absent(format!("OpenCL C {standard}")));
    }
    let table = random_words(WORDS);
    judge::same_words(&checker.copy((program, KERNEL), WORDS, &table)?, &table, |at| format!("word {at}"))?;
    Ok(format!("read {WORDS} words rightly through the helper, as OpenCL C {standard}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use fixtures::simulated_gpu;

    #[test]
    fn the_language_follows_the_stated_versions() {
        let standard = |api: &str, language: &str| {
            generic_standard(&Device {
                opencl_version: api.into(),
                opencl_c_version: language.into(),
                ..simulated_gpu()
            })
        };
        assert_eq!(standard("OpenCL 1.2", "OpenCL C 1.2"), None);
        assert_eq!(standard("OpenCL 2.1", "OpenCL C 2.0"), Some("2.0"));
        assert_eq!(standard("OpenCL 3.0", "OpenCL C 1.2"), Some("3.0"));
    }
}
