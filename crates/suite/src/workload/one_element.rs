//! The host's side of `kernels/element.cl`.

use super::Target;
use super::data::Data;
use super::program::{Body, Program};
use model::case::{Case, Operation};
use model::path::*;

/// The other paths need a kernel of another shape.
pub const ONE_ELEMENT_PATHS: &[&Path] = &[GLOBAL_CONST, GLOBAL_RESTRICT, READ_ONLY, READ_ONLY_COPY, CONSTANT];

pub const WIDEST_BYTES: u64 = 16;

pub fn check_limits(case: &Case, target: &Target) -> Result<(), String> {
    let group_size = case.group_size.expect("a one-element case has a group size");
    let limit = target.device.max_group_size;
    Err(if !ONE_ELEMENT_PATHS.contains(&case.path) {
        format!("a kernel with one element for each work-item is not measured on the path {}", case.path.name)
    } else if case.element.bytes() > WIDEST_BYTES {
        format!("a kernel with one element for each work-item takes elements of up to {WIDEST_BYTES} B")
    } else if group_size > limit {
        format!("it needs work-groups of {group_size}, and the device's limit is {limit}")
    } else {
        return Ok(());
    })
}

pub fn program(case: &Case) -> Program {
    Program::new(Body::Element, case.path, Data::Ramp { seed: 0 }, case.size)
        .of(case.element)
        .switch("EMPTY", case.operation == Operation::Empty)
        .twin(case.twin)
}
