//! Measures which way of reading memory is fastest on an OpenCL device.
//!
//! The product is the `clmembench` command and `cargo bench`. This library holds only what those
//! two need to start; see the README.

mod advise;
mod answers;
pub mod bench;
mod catalog;
mod check;
mod cli;
mod compare;
mod console;
mod device;
mod driver;
mod explain;
mod findings;
mod fleet;
mod markdown;
mod measure;
mod names;
mod plan;
mod report;
mod results;
mod stats;
#[cfg(test)]
mod testing;
mod text;
mod tune;
mod units;
mod workload;

use std::process::ExitCode;

/// Runs the `clmembench` command with this process's arguments.
pub fn main() -> ExitCode {
    if driver::is_worker() {
        driver::serve();
    }
    console::exit_code(cli::run())
}
