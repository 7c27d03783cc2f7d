//! The results file: the only link between measuring and reporting.

mod format;
mod outline;

pub use format::*;
pub use outline::*;
