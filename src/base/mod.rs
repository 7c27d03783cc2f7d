//! Units, text, names and statistics. Nothing here knows OpenCL.

pub mod names;
pub mod samples;
pub mod stats;
pub mod stderr;
pub mod text;
pub mod units;

use std::fmt;

/// An error in what the user asked for. It ends the program with exit code 2.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}
