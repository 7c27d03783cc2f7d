//! From results files to findings, answers and comparisons. Nothing here needs OpenCL.

pub mod card;
mod channels;
pub mod compare;
pub mod contribution;
pub mod details;
pub mod facts;
pub mod findings;
pub mod fleet;
pub mod gpu;
pub mod launches;
pub mod models;
pub mod names;
pub mod transfers;
pub mod words;
