//! Kernel parameters with `__global` and no `*`. One NVIDIA compiler refused the legal kind.

use crate::diagnose::check::checker::{Checker, random_floats};
use crate::diagnose::check::specification::{ADDRESS_SPACES, DECLARATIONS, INFERENCE};
use crate::diagnose::check::{Check, Failure, judge};

pub const ARRAY: Check = Check {
    name: "array-parameter",
    requirement: "A kernel's parameter may be declared as a pointer or as an array, so __global float m[9] \
        is legal, and is a pointer.",
    sections: &[DECLARATIONS],
    workaround: "Write __global float *m.",
    pitfall: None,
    run: array,
};

pub const GLOBAL_VALUE: Check = Check {
    name: "global-value-parameter",
    requirement: "A parameter is itself in the private address space, so __global float4 x, which is no \
        pointer, must draw a diagnostic.",
    sections: &[ADDRESS_SPACES, INFERENCE],
    workaround: "Write float4 x to pass a value, or __global float4 *x to pass a buffer.",
    pitfall: None,
    run: global_value,
};

fn array(checker: &mut Checker) -> Result<String, Failure> {
    let program = checker.build(include_str!("../../../../kernels/check/array_parameter.cl"), "")?.id;
    let matrix = random_floats(9);
    let found = checker.copy((program, "copy_matrix"), matrix.len(), &matrix)?;
    judge::same_words(&found, &matrix, |at| format!("m[{at}]"))?;
    Ok("took a buffer for it, and read all 9 elements rightly".into())
}

fn global_value(checker: &mut Checker) -> Result<String, Failure> {
    let source = include_str!("../../../../kernels/check/value_parameter.cl");
    let legal = checker
        .build(source, "-DSPACE=")
        .map_err(|error| Failure::from(error).during("with a plain float4 x"))?;
    judge::diagnosed(checker.build(source, "-DSPACE=__global").map(|built| built.log), &legal.log)
}
