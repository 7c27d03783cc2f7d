//! What a kernel means. Rewrites ask here whether a change is safe, and do not judge by names or kinds of node.
//!
//! What is not known is taken for the worst: an unknown function varies and has every effect, and an unknown type matches
//! nothing. Two things are taken for granted: the kernel has no race, and the arithmetic of its indices does not overflow.

mod accesses;
mod built_ins;
mod control;
mod effects;
mod expressions;
mod float_add;
#[cfg(test)]
mod llvm_tests;
mod multiples;
mod numeric;
mod pointers;
mod polynomial;
mod ranges;
mod requirements;
mod roots;
mod swaps;
#[cfg(test)]
mod tests;
mod types;
mod uniformity;
mod values;
mod work_items;

pub use accesses::{AccessSite, Target};
pub use built_ins::Effects;
pub use control::{Comparison, Condition, Counted};
pub use numeric::Numeric;
pub use pointers::Flow;
pub use polynomial::Polynomial;
pub use ranges::Prover;
pub use roots::Roots;
pub use types::{Shape, Type};
pub use uniformity::Dependence;
