//! `clmembench tune`: tries other ways of declaring and allocating what a user's kernel reads.

mod advice;

mod candidate;
mod compare;
mod compiler;
mod runner;

mod inputs;
mod launch;
mod probe;
mod reference;
mod report;

mod search;
mod source;
mod spec;
mod syntax;
mod timing;
mod variant;

pub use compiler::Compiler;
pub use launch::{Extent, Launch, TuneRequest};
pub use report::Report;
pub use search::Search;
pub use source::Source;
