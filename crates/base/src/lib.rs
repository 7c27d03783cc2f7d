//! Units, text, names, statistics and the operating system. Nothing here knows OpenCL.

pub mod folder;
pub mod log_ratio;
pub mod names;
pub mod platform;
pub mod samples;
pub mod stats;
pub mod stderr;
pub mod text;
pub mod units;

/// An error in what the user asked for. It ends the program with exit code 2.
#[derive(Debug, derive_more::Display)]
pub struct Usage(pub String);

impl std::error::Error for Usage {}
