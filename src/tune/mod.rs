//! `clmembench tune`: tries other ways of declaring and allocating what a user's kernel reads.
//!
//! A *candidate* is the user's launch with some *rewrites* applied. The output calls it a variant.

mod advice;
mod candidate;
mod compiler;
mod difference;
mod inputs;
mod inspector;
mod kernel_file;
mod launch;
mod reference;
mod report;
mod runner;
mod search;
mod spec;
mod syntax;
mod timing;

pub use compiler::Compiler;
pub use kernel_file::KernelFile;
pub use launch::{Extent, Launch, TuneRequest};
pub use report::TuneReport;
pub use search::Search;
