//! Processes, files and the shell on Linux and macOS.

use super::Ends;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, Child, Command, ExitStatus};
use std::{env, fs, thread};

/// The command that shows a page in the browser.
pub const OPEN_COMMAND: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
/// Whether the loader finds its drivers through files, so that it can be shown one alone.
pub const HAS_ICD_FILES: bool = !cfg!(target_os = "macos");

/// The system may reset a GPU whose launch lasts this many seconds, or never if it is 0. On Linux a long launch resets or
/// freezes only a GPU that drives a display.
pub fn watchdog_seconds() -> &'static str {
    let has_session = env::var_os("WAYLAND_DISPLAY").is_some()
        || env::var("DISPLAY").is_ok_and(|name| name.starts_with(':'));
    if cfg!(target_os = "macos") || has_session || has_monitor("/sys/class/drm".as_ref()) { "2" } else { "0" }
}

/// The chip that drives a server's console runs no OpenCL, so it does not count.
fn has_monitor(connectors: &Path) -> bool {
    // These are the PCI ids of AMD, NVIDIA and Intel. A GPU that is not on PCI has none.
    const GPU_VENDORS: [&str; 3] = ["0x1002", "0x10de", "0x8086"];
    fs::read_dir(connectors).into_iter().flatten().flatten().any(|connector| {
        let read = |name| fs::read_to_string(connector.path().join(name));
        read("status").is_ok_and(|status| status.trim() == "connected")
            && read("device/device/vendor").map_or(true, |vendor| GPU_VENDORS.contains(&vendor.trim()))
    })
}

/// Some disks have no permissions, and nothing more can be done there.
pub fn keep_to_owner(folder: &Path) {
    drop(fs::set_permissions(folder, fs::Permissions::from_mode(0o700)));
}

/// From now on, only their owner can read the files and folders that this process makes.
pub fn make_new_files_private() {
    // SAFETY: it only sets a number of the process.
    unsafe { libc::umask(0o077) };
}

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

#[cfg(test)]
mod display_tests {
    use super::*;

    #[test]
    fn only_a_monitor_on_a_gpu_counts() {
        let has = |status, vendor| {
            let connectors = tempfile::tempdir().unwrap();
            let connector = connectors.path().join("card0-DP-1");
            fs::create_dir_all(connector.join("device/device")).unwrap();
            fs::write(connector.join("status"), status).unwrap();
            fs::write(connector.join("device/device/vendor"), vendor).unwrap();
            has_monitor(connectors.path())
        };
        assert!(
            has("connected\n", "0x1002\n")
                && !has("disconnected\n", "0x1002\n")
                && !has("connected\n", "0x1a03\n")
        );
    }
}
