//! The results file: the only link between measuring and reporting.

mod encoding;
pub mod explanation;
mod format;
mod outline;
mod reader;
mod run;
#[cfg(test)]
mod tests;
mod writer;

pub use format::*;
pub use outline::*;
pub use reader::{find_files, read, resume_command};
pub use run::{CaseLog, Run, Samples};
pub use writer::Writer;
