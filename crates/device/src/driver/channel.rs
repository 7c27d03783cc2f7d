//! Carries frames between parent and worker: a line of JSON, then raw bytes.
//!
//! On Windows replies share stdout with whatever the driver prints, so each frame starts with a mark.

use serde::{Serialize, de::DeserializeOwned};
use std::io::{self, BufRead, Write};
use std::sync::mpsc::Receiver;
use std::thread;

const MARK: &str = "clmembench-frame ";

pub fn send(to: &mut impl Write, message: &impl Serialize, payload: &[u8]) -> io::Result<()> {
    let line = format!("\n{MARK}{} {}\n", payload.len(), serde_json::to_string(message)?);
    to.write_all(line.as_bytes())?;
    to.write_all(payload)?;
    to.flush()
}

pub fn receive<T: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<(T, Vec<u8>)> {
    let mut line = Vec::new();
    while !line.starts_with(MARK.as_bytes()) {
        line.clear();
        if from.read_until(b'\n', &mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let frame = String::from_utf8_lossy(&line[MARK.len()..]);
    let (length, json) = frame.split_once(' ').ok_or(io::ErrorKind::InvalidData)?;
    let mut payload = vec![0; length.parse().map_err(io::Error::other)?];
    from.read_exact(&mut payload)?;
    Ok((serde_json::from_str(json)?, payload))
}

/// Looks for a message this often without sleeping. Waking a thread can take as long as a short launch.
pub fn poll<T>(inbox: &Receiver<T>, looks: u32) -> Option<T> {
    (0..looks).find_map(|_| inbox.try_recv().inspect_err(|_| thread::yield_now()).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_found_among_a_drivers_chatter() {
        let mut stream = b"no line end \xff".to_vec();
        send(&mut stream, &"hello", b"\n\0").unwrap();
        assert_eq!(receive(&mut stream.as_slice()).unwrap(), ("hello".to_owned(), b"\n\0".to_vec()));
    }
}
