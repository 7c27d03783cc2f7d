//! Progress and warnings.

use super::text::printable;
use std::io::{self, Write};

/// Tells the user of progress or trouble.
pub fn say(text: &str) {
    // If stderr is closed there is nowhere left to complain.
    let _ = writeln!(io::stderr().lock(), "{}", printable(text));
}

pub fn warn(text: &str) {
    say(&format!("warning: {text}"));
}
