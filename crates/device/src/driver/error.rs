//! The ways in which a request to a driver fails.

use base::text;
use itertools::Itertools;
use model::results::Status;
use serde::{Deserialize, Serialize};

/// Each is displayed on one line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, derive_more::Display)]
pub enum DriverError {
    #[display("{call} returned {name} ({code})")]
    Refused { call: String, code: i32, name: String },
    /// The driver says that the device lacks what the request needs.
    Unsupported(String),
    #[display("the build failed: {}", first_error(log).unwrap_or("its log is empty".into()))]
    BuildFailed { log: String },
    /// The worker died. `output` is the end of what it printed during the request.
    #[display("the driver crashed during {phase} ({how}){}", last_line(output).unwrap_or_default())]
    Crashed { phase: String, how: String, output: String },
    /// Something else killed the worker, as a system does when memory runs out.
    #[display(
        "the worker process was killed during {phase} (signal 9), probably because the system ran out of \
         memory; free some, or use smaller buffers (--max-memory in run and advise)"
    )]
    Killed { phase: String },
    /// The worker missed the deadline and was killed.
    #[display("the driver did not finish {phase} in {seconds} s; if it is only slow, raise --timeout")]
    TimedOut { phase: String, seconds: f64 },
    /// The worker could not be started, or could not follow the request.
    Worker(String),
}

impl DriverError {
    pub fn status(&self) -> Status {
        match self {
            Self::Refused { .. } | Self::Worker(_) => Status::Error,
            Self::Unsupported(_) => Status::Unsupported,
            Self::BuildFailed { .. } => Status::BuildFailed,
            Self::Crashed { .. } | Self::Killed { .. } => Status::Crashed,
            Self::TimedOut { .. } => Status::TimedOut,
        }
    }

    /// The OpenCL error code, if the driver gave one.
    pub fn code(&self) -> Option<i32> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// The build log, or the end of a crashed worker's output.
    pub fn log(&self) -> Option<&str> {
        match self {
            Self::BuildFailed { log } | Self::Crashed { output: log, .. } => Some(log),
            _ => None,
        }
    }
}

impl std::error::Error for DriverError {}

/// The first line of a build log that mentions an error, or else its first line.
fn first_error(log: &str) -> Option<String> {
    let lines = log.lines().filter(|line| !line.trim().is_empty());
    lines.find_or_first(|line| line.to_lowercase().contains("error")).map(quote)
}

/// The last line of a worker's output, after a colon.
fn last_line(output: &str) -> Option<String> {
    output.lines().rfind(|line| !line.trim().is_empty()).map(|line| format!(": {}", quote(line)))
}

fn quote(line: &str) -> String {
    text::shorten(&text::one_line(line), 300)
}
