//! Runs a user's program on Linux as if this process were not between it and the shell.

use super::Ended;
use libc::{c_int, c_void, sigaction, siginfo_t};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{self, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, Ordering::SeqCst};
use std::{mem, ptr};

const PASSED_ON: [c_int; 7] =
    [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM];

static CHILD: AtomicI32 = AtomicI32::new(0);
/// A signal that came before there was a child to give it to.
static HELD_BACK: AtomicI32 = AtomicI32::new(0);
static WAS_TERMINATED: AtomicBool = AtomicBool::new(false);

/// Before `main`, Rust ignores SIGPIPE and opens /dev/null for each standard stream that is closed. The program is to
/// get them as we did, so they are noted earlier still. The streams have a bit each.
static WAS_PIPE_IGNORED: AtomicBool = AtomicBool::new(false);
static CLOSED_STREAMS: AtomicU8 = AtomicU8::new(0);

// SAFETY: the section holds the functions that run before `main`, and this one needs nothing of Rust's runtime.
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = note_inheritance;

extern "C" fn note_inheritance() {
    WAS_PIPE_IGNORED.store(is_ignored(libc::SIGPIPE), SeqCst);
    // SAFETY: it takes no pointer.
    let closed = (0..3).filter(|&stream| unsafe { libc::fcntl(stream, libc::F_GETFD) } < 0);
    CLOSED_STREAMS.store(closed.map(|stream| 1 << stream).sum(), SeqCst);
}

fn action_of(signal: c_int) -> sigaction {
    // SAFETY: zeros are a valid `sigaction`, and with a null action nothing is changed.
    unsafe {
        let mut action = mem::zeroed();
        sigaction(signal, ptr::null(), &mut action);
        action
    }
}

fn is_ignored(signal: c_int) -> bool {
    action_of(signal).sa_sigaction == libc::SIG_IGN
}

/// A file on no disk, which other processes can open while this one has it. Its path has no space or colon.
pub struct MemoryFile {
    pub path: PathBuf,
    _file: File,
}

impl MemoryFile {
    pub fn holding(bytes: &[u8]) -> io::Result<Self> {
        // SAFETY: the name ends in a zero. Old glibc has no function for this call.
        let descriptor =
            unsafe { libc::syscall(libc::SYS_memfd_create, c"clmembench".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        let mut file = unsafe { File::from_raw_fd(descriptor as c_int) };
        file.write_all(bytes)?;
        Ok(Self { path: format!("/proc/{}/fd/{descriptor}", process::id()).into(), _file: file })
    }
}

/// Sets a handler, and gives the earlier action. A signal that is ignored stays so, for the child to inherit.
fn handle(signal: c_int, handler: extern "C" fn(c_int, &siginfo_t, *mut c_void)) -> sigaction {
    let earlier = action_of(signal);
    if !is_ignored(signal) {
        // SAFETY: zeros are a valid `sigaction`, and our handlers use only atomics and `kill`.
        unsafe {
            let mut action: sigaction = mem::zeroed();
            action.sa_sigaction = handler as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            sigaction(signal, &action, ptr::null_mut());
        }
    }
    earlier
}

/// Makes a write past `ulimit -f` an error, where it would end this process.
pub fn survive_file_size_limit() {
    extern "C" fn nothing(_: c_int, _: &siginfo_t, _: *mut c_void) {}
    handle(libc::SIGXFSZ, nothing);
}

extern "C" fn pass_on(signal: c_int, info: &siginfo_t, _: *mut c_void) {
    WAS_TERMINATED.fetch_or([libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT].contains(&signal), SeqCst);
    // The terminal's keys signal the whole process group, so the child has those already.
    let is_from_keys = info.si_code == libc::SI_KERNEL && [libc::SIGINT, libc::SIGQUIT].contains(&signal);
    match CHILD.load(SeqCst) {
        0 => HELD_BACK.store(signal, SeqCst),
        _ if is_from_keys => {}
        child => send(child, signal),
    }
}

fn send(process: c_int, signal: c_int) {
    // SAFETY: it takes no pointer.
    unsafe { libc::kill(process, signal) };
}

pub fn run_in_foreground(command: &mut Command) -> io::Result<Ended> {
    let earlier = PASSED_ON.map(|signal| (signal, handle(signal, pass_on)));
    let ignored =
        [(libc::SIGPIPE, WAS_PIPE_IGNORED.load(SeqCst)), (libc::SIGCHLD, is_ignored(libc::SIGCHLD))];
    // SAFETY: these calls take no pointer, and may be made after a fork.
    unsafe {
        // While this is ignored, a child leaves no exit status.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            // SIGKILL cannot be passed on in any other way.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            for (signal, _) in ignored.into_iter().filter(|&(_, was_ignored)| was_ignored) {
                libc::signal(signal, libc::SIG_IGN);
            }
            for stream in (0..3).filter(|stream| CLOSED_STREAMS.load(SeqCst) & 1 << stream != 0) {
                libc::close(stream);
            }
            Ok(())
        })
    };
    let status = command.spawn().and_then(|mut child| {
        CHILD.store(child.id() as c_int, SeqCst);
        send(child.id() as c_int, HELD_BACK.load(SeqCst));
        child.wait()
    });
    for (signal, action) in earlier {
        // SAFETY: this is the action that the signal had before.
        unsafe { sigaction(signal, &action, ptr::null_mut()) };
    }
    Ok(Ended { status: status?, was_terminated: WAS_TERMINATED.load(SeqCst) })
}

/// Ends with the same code, or by the same signal but without a core dump of ours.
pub fn exit_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // SAFETY: the limit outlives the call, and the default action needs no handler.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    process::exit(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}
