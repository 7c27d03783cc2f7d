//! The checks. Their kernels are in `kernels/check/`.

mod constant_arguments;
mod constant_limit;
mod local_argument;
pub mod long_loop;
mod parameters;
mod pointers;
mod read_only;
mod timer;
mod vectors;
mod vertices;

use super::Check;

pub const ALL: &[&Check] = &[
    &constant_arguments::CHECK,
    &read_only::CHECK,
    &vertices::ROUND_TRIP,
    &vertices::BOUNDING_BOX,
    &pointers::UNQUALIFIED,
    &pointers::GENERIC,
    &parameters::ARRAY,
    &parameters::GLOBAL_VALUE,
    &vectors::CAST,
    &vectors::UNALIGNED_VLOAD,
    &constant_limit::CHECK,
    &local_argument::CHECK,
    &long_loop::CHECK,
    &timer::CHECK,
];
