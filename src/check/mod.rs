//! `clmembench check`: small kernels that test whether a driver keeps to the specification.

mod checks;
mod command;
mod judge;
mod lab;
mod specification;

pub use command::{Args, run};

use crate::driver::{Fault, Found, Worker};
use crate::text;
use lab::Lab;
use serde::Serialize;
use specification::Section;
use std::time::Duration;

/// One fault that drivers have had. A new check is one of these, named in [`checks::ALL`].
#[derive(Debug, Serialize)]
struct Check {
    name: &'static str,
    /// What the specification requires.
    requirement: &'static str,
    sections: &'static [Section],
    workaround: &'static str,
    /// A mistake in kernels that looks like this fault.
    pitfall: Option<&'static str>,
    /// Says what the driver did right.
    #[serde(skip)]
    run: fn(&mut Lab) -> Result<String, Shortfall>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Passed,
    /// The driver breaks the specification.
    Failed,
    Crashed,
    TimedOut,
    /// The check does not apply to the device.
    Unsupported,
    /// The check could not be made, which says nothing about the driver's conformance.
    Error,
}

impl Status {
    const ALL: [Self; 6] =
        [Self::Passed, Self::Failed, Self::Crashed, Self::TimedOut, Self::Unsupported, Self::Error];

    fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Crashed => "crashed",
            Self::TimedOut => "timed-out",
            Self::Unsupported => "unsupported",
            Self::Error => "error",
        }
    }

    fn is_failure(self) -> bool {
        !matches!(self, Self::Passed | Self::Unsupported)
    }
}

impl Serialize for Status {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// How the driver cuts a long loop short, if it does.
pub fn loop_limit(found: &Found, timeout: Duration) -> Option<String> {
    let mut lab = Lab { worker: Worker::open(found, timeout).ok()?, device: &found.device };
    let shortfall = (checks::long_loop::CHECK.run)(&mut lab).err()?;
    (shortfall.status == Status::Failed && shortfall.log.is_none()).then_some(shortfall.observed)
}

/// Why a check did not pass.
#[derive(Clone, Debug, PartialEq)]
struct Shortfall {
    status: Status,
    observed: String,
    /// The build log, or the end of a crashed driver's output.
    log: Option<String>,
}

impl Shortfall {
    fn new(status: Status, observed: impl Into<String>) -> Self {
        Self { status, observed: observed.into(), log: None }
    }

    /// Names the part of a check in which it happened.
    fn during(self, part: &str) -> Self {
        Self { observed: format!("{part}: {}", self.observed), ..self }
    }
}

/// `CL_MEM_OBJECT_ALLOCATION_FAILURE`, `CL_OUT_OF_RESOURCES` and `CL_OUT_OF_HOST_MEMORY`, which the
/// specification lets a driver return at almost any call.
const SHORTAGES: [i32; 3] = [-4, -5, -6];

/// For a request that the specification allows.
impl From<Fault> for Shortfall {
    fn from(fault: Fault) -> Self {
        let status = match fault {
            Fault::Refused { code, .. } if SHORTAGES.contains(&code) => Status::Error,
            Fault::Refused { .. } | Fault::BuildFailed { .. } => Status::Failed,
            Fault::Crashed { .. } => Status::Crashed,
            Fault::TimedOut { .. } => Status::TimedOut,
            Fault::Unsupported(_) => Status::Unsupported,
            Fault::Worker(_) => Status::Error,
        };
        Self {
            status,
            observed: text::without_folders(&fault.to_string()),
            log: fault.log().map(text::without_folders),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_memory_breaks_no_rule() {
        let status =
            |code| Shortfall::from(Fault::Refused { call: "call".into(), code, name: "name".into() }).status;
        assert_eq!([status(-4), status(-61)], [Status::Error, Status::Failed]);
    }
}
