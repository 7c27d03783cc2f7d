//! `clmembench check`: small kernels that test whether a driver keeps to the specification.

mod checker;
mod checks;
mod judge;
mod specification;

pub use checks::ALL;

use checker::Checker;
use device::driver::DriverError;
use device::engine::{Connection, Failure};
use model::results::Status;
use serde::Serialize;
use specification::Section;

/// One fault that drivers have had. A new check is one of these, named in [`checks::ALL`].
#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub requirement: &'static str,
    pub sections: &'static [Section],
    pub workaround: &'static str,
    /// A mistake in kernels that looks like this fault.
    pub pitfall: Option<&'static str>,
    /// Runs the check. If it passes, the text says what the driver did.
    #[serde(skip)]
    run: fn(&mut Checker) -> Result<String, Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Conformance {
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

/// `CL_MEM_OBJECT_ALLOCATION_FAILURE`, `CL_OUT_OF_RESOURCES` and `CL_OUT_OF_HOST_MEMORY`, which the
/// specification lets a driver return at almost any call.
const SHORTAGES: [i32; 3] = [-4, -5, -6];

impl Conformance {
    /// Classifies the failure of a check. Checks make only requests that the specification allows.
    fn of(failure: &Failure) -> Self {
        match (failure.status, &failure.cause) {
            (_, Some(DriverError::Refused { code, .. })) if !SHORTAGES.contains(code) => Self::Failed,
            (Status::Error, _) | (_, Some(DriverError::Killed { .. })) => Self::Error,
            (Status::Unsupported, _) => Self::Unsupported,
            (Status::Crashed, _) => Self::Crashed,
            (Status::TimedOut, _) => Self::TimedOut,
            _ => Self::Failed,
        }
    }

    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Passed | Self::Unsupported)
    }
}

#[derive(Serialize)]
pub struct Observation {
    #[serde(flatten)]
    pub check: &'static Check,
    pub status: Conformance,
    pub observed: String,
    log: Option<String>,
}

impl Check {
    /// Runs the check, and ends the worker that it used.
    pub fn observe(&'static self, connection: &mut Connection) -> Observation {
        let opened = connection.worker().map(drop);
        let is_open = opened.is_ok();
        let result = opened
            .map_err(|error| Failure::from(error).during("not run, because the device would not open"))
            .and_then(|()| (self.run)(&mut Checker { device: connection.found.device.clone(), connection }));
        connection.restart();
        let (status, log, observed) = match result {
            Ok(observed) => (Conformance::Passed, None, observed),
            Err(failure) if is_open => (Conformance::of(&failure), failure.log(), failure.reason),
            Err(failure) => (Conformance::Error, failure.log(), failure.reason),
        };
        Observation { check: self, status, observed, log }
    }
}

/// How the driver cuts a long loop short, if it does.
pub fn loop_limit(connection: &mut Connection) -> Option<String> {
    let Observation { status, observed, log, .. } = checks::long_loop::CHECK.observe(connection);
    (status == Conformance::Failed && log.is_none()).then_some(observed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_memory_breaks_no_rule() {
        let of = |code| {
            Conformance::of(&DriverError::Refused { call: "call".into(), code, name: "name".into() }.into())
        };
        assert_eq!([of(-4), of(-61)], [Conformance::Error, Conformance::Failed]);
    }
}
