//! Carries frames between parent and worker: a line of JSON, then raw bytes.
//!
//! On Unix the worker's stdin is one end of a socket pair and serves both ways, so nothing that a
//! driver prints can reach the channel. Elsewhere replies share stdout with the driver, and the
//! mark picks them out.

use serde::{Serialize, de::DeserializeOwned};
use std::io::{self, BufRead, Read, Write};
use std::process::{Child, Command};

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

/// Starts the worker in a process group of its own: Ctrl-C must not look like a driver's crash,
/// and whatever the driver starts must be easy to end.
#[cfg(unix)]
pub fn spawn(mut command: Command, output: io::PipeWriter) -> io::Result<(Child, Ends)> {
    use std::os::{fd::OwnedFd, unix::net::UnixStream, unix::process::CommandExt};
    let (ours, theirs) = UnixStream::pair()?;
    command.stdin(OwnedFd::from(theirs)).stdout(output.try_clone()?).stderr(output).process_group(0);
    Ok((command.spawn()?, (Box::new(ours.try_clone()?), Box::new(ours))))
}

#[cfg(not(unix))]
pub fn spawn(mut command: Command, output: io::PipeWriter) -> io::Result<(Child, Ends)> {
    let ((replies, their_stdout), (their_stdin, requests)) = (io::pipe()?, io::pipe()?);
    command.stdin(their_stdin).stdout(their_stdout).stderr(output);
    Ok((command.spawn()?, (Box::new(replies), Box::new(requests))))
}

#[cfg(unix)]
pub fn worker_ends() -> io::Result<Ends> {
    use std::{fs::File, os::fd::AsFd};
    let socket = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    Ok((Box::new(socket.try_clone()?), Box::new(socket)))
}

#[cfg(not(unix))]
pub fn worker_ends() -> io::Result<Ends> {
    Ok((Box::new(io::stdin()), Box::new(io::stdout())))
}

/// Kills the process group that a worker leads.
#[cfg(unix)]
pub fn kill_group(worker_id: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = Pid::from_raw(worker_id as i32) {
        // It fails only when the group has gone already.
        let _ = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(not(unix))]
pub fn kill_group(_worker_id: u32) {}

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
