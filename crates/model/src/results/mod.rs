//! The results file: the only link between measuring and reporting.

pub mod explanation;
mod format;
mod outline;
pub mod reader;
mod run;
mod writer;

pub use format::*;
pub use outline::*;
pub use reader::{find_files, read, resume_command};
pub use run::{CaseLog, Run, RunLog};
pub use writer::Writer;
