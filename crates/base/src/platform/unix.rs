//! Processes, files and the shell on Linux and macOS.

use super::Ends;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, Child, Command, ExitStatus};
use std::thread;

/// The command that shows a page in the browser.
pub const OPEN_COMMAND: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
/// Whether the loader finds its drivers through files, so that it can be shown one alone.
pub const HAS_ICD_FILES: bool = !cfg!(target_os = "macos");
/// The system may reset a GPU whose launch lasts this many seconds, or never if it is 0. Linux does that only with some
/// drivers, or to a GPU that drives a display.
pub const WATCHDOG_SECONDS: &str = if cfg!(target_os = "macos") { "2" } else { "0" };

/// A worker in a process group of its own: Ctrl-C must not look like a driver's crash, and whatever the driver starts
/// must be easy to end.
pub struct WorkerProcess {
    pub child: Child,
}

impl WorkerProcess {
    /// Its stdin is one end of a socket pair and carries both directions, so nothing that a driver prints gets in.
    pub fn spawn(mut command: Command, output: io::PipeWriter) -> io::Result<(Self, Ends)> {
        let (ours, theirs) = UnixStream::pair()?;
        command.stdin(OwnedFd::from(theirs)).stdout(output.try_clone()?).stderr(output).process_group(0);
        Ok((Self { child: command.spawn()? }, (Box::new(ours.try_clone()?), Box::new(ours))))
    }

    /// Kills it and all that it started.
    pub fn kill(&mut self) {
        kill_group(self.child.id());
    }
}

fn kill_group(leader: u32) {
    // SAFETY: it takes no pointer.
    unsafe { libc::killpg(leader as libc::pid_t, libc::SIGKILL) };
}

/// Sets up the worker's own side, and gives its ends of the channel.
pub fn start_worker(_stdout: Box<dyn Write + Send>) -> io::Result<Ends> {
    let socket = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    Ok((Box::new(socket.try_clone()?), Box::new(socket)))
}

/// Ends a worker and what it started, without the exit handlers in which a driver may crash or hang.
pub fn end_worker() -> ! {
    kill_group(process::id());
    process::exit(0)
}

/// Whether something else ended the process, as the system does when memory runs out.
pub fn was_killed(status: ExitStatus) -> bool {
    status.signal() == Some(libc::SIGKILL)
}

/// Calls `handler` in a thread of its own at each Ctrl-C.
pub fn on_interrupt(handler: impl Fn() + Send + 'static) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([libc::SIGINT])?;
    thread::Builder::new().spawn(move || signals.forever().for_each(|_| handler())).map(drop)
}

/// Fails with `WouldBlock` while another process has the file open in this way. Anyone may read it meanwhile.
pub fn open_as_only_writer(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    let file = options.open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::ErrorKind::WouldBlock.into()),
        // Some shared file systems have no locks, which is no reason to stop.
        _ => Ok(file),
    }
}

pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: it writes no more than the length that it is given.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
    String::from_utf8_lossy(&name).trim_end_matches('\0').into()
}

pub fn link(original: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

pub fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "_-./:+".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
