//! From results files to findings, answers and comparisons. Nothing here needs OpenCL.

pub mod answers;
pub mod compare;
pub mod findings;
pub mod fleet;
