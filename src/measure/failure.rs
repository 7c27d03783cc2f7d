//! Why a case has no figures.

use crate::driver::Fault;
use crate::results::{State, Status};
use crate::text::{printable, shorten, without_folders};

/// The most of a build log that is kept.
const LOG_CHARACTERS: usize = 8000;

#[derive(Clone, Debug)]
pub struct Failure {
    pub status: Status,
    pub reason: String,
    pub log: String,
}

impl Failure {
    pub fn new(status: Status, reason: String) -> Self {
        Self { status, reason, log: String::new() }
    }

    pub fn unsupported(reason: String) -> Self {
        Self::new(Status::Unsupported, reason)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        let log = without_folders(&shorten(&printable(fault.log().unwrap_or("")), LOG_CHARACTERS));
        Self { status: fault.status(), reason: without_folders(&fault.to_string()), log }
    }
}

impl From<Failure> for State {
    fn from(Failure { status, reason, log }: Failure) -> Self {
        Self { status, reason, log, launch: None }
    }
}
