//! Progress and warnings.

use super::text::printable;
use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

const BETWEEN_LINES: Duration = Duration::from_secs(15);

/// Tells the user of progress or trouble.
pub fn say(text: &str) {
    // If stderr is closed there is nowhere left to complain.
    let _ = writeln!(io::stderr().lock(), "{}", printable(text));
}

pub fn warn(text: &str) {
    say(&format!("warning: {text}"));
}

/// Shows that work with no steps to count is still going on.
pub fn while_busy<T>(text: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    thread::scope(|scope| {
        let (_until_done, done) = mpsc::channel::<()>();
        scope.spawn(move || {
            while done.recv_timeout(BETWEEN_LINES) == Err(RecvTimeoutError::Timeout) {
                say(&format!("{:3} s  {text}", start.elapsed().as_secs()));
            }
        });
        work()
    })
}
