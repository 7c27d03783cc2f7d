//! Builds, launches, checks and times launches.

mod buffers;
mod builders;
mod difference;
pub mod oclgrind;
mod reference;
mod runner;
mod sweep;
pub mod timing;

pub use builders::Builders;
pub use reference::{Fault, Reference, original_failed};
pub use runner::Runner;
