//! Carries frames between parent and worker: a line of JSON, then raw bytes.
//!
//! On Unix the worker's stdin is one end of a socket pair and carries both directions, so nothing that a
//! driver prints can reach the channel. Elsewhere replies share stdout with the driver, so each
//! frame starts with a mark.

use process_wrap::std::{ChildWrapper, CommandWrap};
use serde::{Serialize, de::DeserializeOwned};
use std::io::{self, BufRead, Read, Write};
use std::process::Command;

const MARK: &str = "clmembench-frame ";

pub type Ends = (Box<dyn Read + Send>, Box<dyn Write + Send>);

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

/// Starts the worker in a process group or job object of its own: Ctrl-C must not look like a
/// driver's crash, and whatever the driver starts must be easy to end.
#[cfg(unix)]
pub fn spawn(mut command: Command, output: io::PipeWriter) -> io::Result<(Box<dyn ChildWrapper>, Ends)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    command.stdin(std::os::fd::OwnedFd::from(theirs)).stdout(output.try_clone()?).stderr(output);
    let child = CommandWrap::from(command).wrap(process_wrap::std::ProcessGroup::leader()).spawn()?;
    Ok((child, (Box::new(ours.try_clone()?), Box::new(ours))))
}

#[cfg(windows)]
pub fn spawn(mut command: Command, output: io::PipeWriter) -> io::Result<(Box<dyn ChildWrapper>, Ends)> {
    let ((replies, their_stdout), (their_stdin, requests)) = (io::pipe()?, io::pipe()?);
    command.stdin(their_stdin).stdout(their_stdout).stderr(output);
    let child = CommandWrap::from(command).wrap(process_wrap::std::JobObject).spawn()?;
    Ok((child, (Box::new(replies), Box::new(requests))))
}

#[cfg(unix)]
pub fn worker_ends(_stdout: Box<dyn Write + Send>) -> io::Result<Ends> {
    use std::{fs::File, os::fd::AsFd};
    let socket = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    Ok((Box::new(socket.try_clone()?), Box::new(socket)))
}

#[cfg(windows)]
pub fn worker_ends(stdout: Box<dyn Write + Send>) -> io::Result<Ends> {
    Ok((Box::new(io::stdin()), stdout))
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
