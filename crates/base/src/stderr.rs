//! Progress and warnings.

use super::text::printable;
use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

/// Tells the user of progress or trouble.
pub fn say(text: &str) {
    // If stderr is closed there is nowhere left to complain.
    let _ = writeln!(io::stderr().lock(), "{}", printable(text));
}

pub fn warn(text: &str) {
    say(&format!("warning: {text}"));
}

/// Reports progress until the result is dropped. It has a thread of its own, since one build or one launch can take minutes.
#[must_use]
pub fn every(period: Duration, report: impl Fn() + Send + 'static) -> Sender<()> {
    let (sender, stop) = mpsc::channel();
    thread::spawn(move || {
        while stop.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
            report();
        }
    });
    sender
}
