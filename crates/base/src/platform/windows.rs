//! Processes, files and the shell on Windows.

use super::Ends;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{self, Child, Command, ExitStatus};
use std::ptr::null;
use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ};
use windows_sys::Win32::System::Diagnostics::Debug::{
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, GetCurrentProcess, TerminateProcess,
};

/// Unlike `start`, it takes a path in quotes alike in cmd and in PowerShell.
pub const OPEN_COMMAND: &str = "explorer";
/// The loader finds its drivers in the registry.
pub const HAS_ICD_FILES: bool = false;
/// The default of `TdrDelay`.
pub fn watchdog_seconds() -> &'static str {
    "2"
}

/// A folder takes its parent's permissions here.
pub fn keep_to_owner(_: &Path) {}

pub fn make_new_files_private() {}

/// A worker with a hidden console of its own, which Ctrl-C does not reach, in a job that ends when this process does.
pub struct WorkerProcess {
    pub child: Child,
    job: OwnedHandle,
}

impl WorkerProcess {
    /// Replies share its stdout with whatever the driver prints.
    pub fn spawn(mut command: Command, output: io::PipeWriter) -> io::Result<(Self, Ends)> {
        let ((replies, their_stdout), (their_stdin, requests)) = (io::pipe()?, io::pipe()?);
        command.stdin(their_stdin).stdout(their_stdout).stderr(output);
        // SAFETY: the handle is new or null.
        let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())) };
        let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
        let child = command.creation_flags(CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP).spawn()?;
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        // SAFETY: both handles are open, and the limits outlive the call. The worker starts nothing before its first
        // request, and without a job it still ends when its stdin closes.
        unsafe {
            let (job, bytes) = (job.as_raw_handle(), size_of_val(&limits) as u32);
            SetInformationJobObject(
                job,
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                bytes,
            );
            AssignProcessToJobObject(job, child.as_raw_handle());
        }
        Ok((Self { child, job }, (Box::new(replies), Box::new(requests))))
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.job.as_raw_handle(), 1) };
    }
}

/// A driver's crash must end the worker, and not wait for a click in a dialog.
pub fn start_worker(stdout: Box<dyn Write + Send>) -> io::Result<Ends> {
    // SAFETY: it takes no pointer.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
    Ok((Box::new(io::stdin()), stdout))
}

pub fn end_worker() -> ! {
    // SAFETY: it takes no pointer.
    unsafe { TerminateProcess(GetCurrentProcess(), 0) };
    process::exit(0)
}

/// Windows refuses memory, and ends no process for it.
pub fn was_killed(_: ExitStatus) -> bool {
    false
}

pub fn on_interrupt(handler: impl Fn() + Send + 'static) -> io::Result<()> {
    ctrlc::set_handler(handler).map_err(io::Error::other)
}

/// A lock would keep readers out too.
pub fn open_as_only_writer(options: &mut OpenOptions, path: &Path) -> io::Result<File> {
    options.share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).open(path).map_err(|error| {
        let is_taken = error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32);
        if is_taken { io::ErrorKind::WouldBlock.into() } else { error }
    })
}

pub fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}

/// A symbolic link needs privileges, so this fails for a folder.
pub fn link(original: &Path, link: &Path) -> io::Result<()> {
    fs::hard_link(original, link)
}

/// No path has a `"` in it.
pub fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "_-./:+\\".contains(c));
    if is_plain { text.into() } else { format!("\"{text}\"") }
}
