//! Tells the command what was seen.

use crate::shared;
use protocol::journal::Line;
use std::fs::File;
use std::io::{self, Write};

/// A line that cannot be written is lost, since the program must not hear of that.
pub fn write(line: Line) {
    let _ = append(&line);
}

/// It is one write in append mode, so that the lines of several processes do not mix.
fn append(line: &Line) -> io::Result<()> {
    let text = serde_json::to_string(line)? + "\n";
    let mut file = File::options().append(true).open(&shared::get().journal)?;
    shared::check_file_size(file.metadata()?.len() + text.len() as u64)?;
    file.write_all(text.as_bytes())
}
