//! Why a case, a candidate or a check has no result.

use crate::driver::DriverError;
use base::text::{printable, shorten, without_folders};
use model::results::{State, Status};

/// The most of a build log that is kept.
const LOG_CHARACTERS: usize = 8000;

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub status: Status,
    pub reason: String,
    /// The driver's error, where it was one.
    pub cause: Option<DriverError>,
}

impl Failure {
    pub fn unsupported(reason: impl Into<String>) -> Self {
        Self { status: Status::Unsupported, reason: reason.into(), cause: None }
    }

    pub fn wrong_result(reason: impl Into<String>) -> Self {
        Self { status: Status::WrongResult, ..Self::unsupported(reason) }
    }

    pub fn during(self, step: &str) -> Self {
        Self { reason: format!("{step}: {}", self.reason), ..self }
    }

    /// The build log, or the end of a crashed driver's output.
    pub fn log(&self) -> Option<String> {
        Some(without_folders(&shorten(&printable(self.cause.as_ref()?.log()?), LOG_CHARACTERS)))
    }

    pub fn state(&self) -> State {
        State {
            status: self.status,
            reason: self.reason.clone(),
            log: self.log().unwrap_or_default(),
            launch: None,
        }
    }
}

impl From<DriverError> for Failure {
    fn from(error: DriverError) -> Self {
        Self { status: error.status(), reason: without_folders(&error.to_string()), cause: Some(error) }
    }
}
