//! What `capture` and `apply` share: running the user's program, which keeps standard output unless we print JSON.

use crate::capture::{Ending, WORKS_HERE};
use base::{Usage, platform, stderr};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::process::{self, Command};
use std::time::{Instant, SystemTime};

/// `instead` is what to do on another system.
pub fn require_linux(name: &str, instead: &str) -> Result<(), Usage> {
    let refusal =
        || Usage(format!("`{name}` works only on Linux with glibc, on x86-64 and aarch64. {instead}"));
    WORKS_HERE.then_some(()).ok_or_else(refusal)
}

pub fn command(words: &[OsString], prints_json: bool) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    if prints_json {
        command.stdout(io::stderr());
    }
    command
}

/// Gives `held` back. If the program cannot be started, that is dropped, and we exit as a shell does.
pub fn run<T>(mut command: Command, held: T) -> (Ending, T) {
    let start = SystemTime::now();
    let clock = Instant::now();
    match platform::run_in_foreground(&mut command) {
        Ok(ended) => (Ending { ended, start, wall: clock.elapsed() }, held),
        Err(error) => {
            drop(held);
            stderr::say(&format!(
                "error: cannot run {:?}: {error}. Give the program and its arguments as separate words after --",
                command.get_program()
            ));
            process::exit(if error.kind() == ErrorKind::NotFound { 127 } else { 126 });
        }
    }
}

/// Warns of each of our flags that is not set, and that the program was given.
pub fn warn_of_late_flags(name: &str, flags: &[(&str, bool)], words: &[OsString]) {
    for (flag, _) in flags.iter().filter(|(flag, is_ours)| !is_ours && words.iter().any(|word| word == flag))
    {
        stderr::warn(&format!(
            "{flag} came after the program's name, so it went to the program. Put it right after `{name}`"
        ));
    }
}
