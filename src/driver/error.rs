//! The ways in which a request to a driver fails.

use crate::base::text;
use crate::model::results::Status;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DriverError {
    /// An OpenCL call returned an error code.
    Refused {
        call: String,
        code: i32,
        name: String,
    },
    /// The driver says that the device lacks what the request needs.
    Unsupported(String),
    BuildFailed {
        log: String,
    },
    /// The worker died. `output` is the end of what it printed during the request.
    Crashed {
        phase: String,
        how: String,
        output: String,
    },
    /// Something else killed the worker, as a system does when memory runs out.
    Killed {
        phase: String,
    },
    /// The worker missed the deadline and was killed.
    TimedOut {
        phase: String,
        seconds: f64,
    },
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

/// One line.
impl fmt::Display for DriverError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quote = |line: &str| text::shorten(&text::one_line(line), 300);
        let mut lines = self.log().unwrap_or("").lines().filter(|line| !line.trim().is_empty());
        match self {
            Self::Refused { call, code, name } => write!(f, "{call} returned {name} ({code})"),
            Self::BuildFailed { .. } => {
                let line =
                    lines.clone().find(|line| line.to_lowercase().contains("error")).or_else(|| lines.next());
                write!(f, "the build failed: {}", line.map_or("its log is empty".into(), quote))
            }
            Self::Crashed { phase, how, .. } => {
                write!(f, "the driver crashed during {phase} ({how})")?;
                lines.next_back().map_or(Ok(()), |line| write!(f, ": {}", quote(line)))
            }
            Self::Killed { phase } => write!(
                f,
                "the worker process was killed during {phase} (signal 9), probably because the system ran out \
                 of memory; free some, or use smaller buffers (--max-memory in run and advise)"
            ),
            Self::TimedOut { phase, seconds } => {
                write!(
                    f,
                    "the driver did not finish {phase} in {seconds} s; if it is only slow, raise --timeout"
                )
            }
            Self::Unsupported(why) | Self::Worker(why) => f.write_str(why),
        }
    }
}

impl std::error::Error for DriverError {}
