//! The parent's handle on a worker process.

use super::protocol::*;
use super::{DriverError, channel, serve::WORKER_ARGUMENT};
use base::platform::{self, WorkerProcess};
use base::units::Bytes;
use model::device::Device;
use serde::de::DeserializeOwned;
use std::io::{self, BufReader, Read, Write};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, thread};
use tempfile::TempDir;

/// A device, and how a worker gets to it.
#[derive(Clone, Debug)]
pub struct Found {
    /// Its number in `clmembench devices`.
    pub index: usize,
    pub device: Device,
    pub(super) only_driver: Option<String>,
    pub(super) platform: usize,
    pub(super) position: usize,
}

/// How much of the end of a worker's output is kept.
const OUTPUT_TAIL_BYTES: usize = 2000;
/// Transfers go in pieces of this size, so that neither process holds a second copy of a table.
const TRANSFER_BYTES: usize = 4 << 20;
/// Every system's pipes take this much without waiting for the reader.
const PIPE_BYTES: usize = 4096;
/// How long a dying worker is given to finish.
const GRACE: Duration = Duration::from_secs(2);
/// How often a worker that has not replied is checked, to see whether it has died.
const LIFE_CHECK: Duration = Duration::from_millis(100);

/// A launch on a GPU usually ends within this many looks for its reply.
const REPLY_LOOKS: u32 = 5000;

/// Whether the user asked to see all that the driver prints.
pub fn tracing() -> bool {
    env::var_os("CLMEMBENCH_TRACE").is_some_and(|value| !value.is_empty() && value != "0")
}

/// A process with a driver loaded. Each request has a deadline. After a crash or a time-out every
/// request fails: start another. Dropping it kills the process.
pub struct Worker {
    process: WorkerProcess,
    requests: Arc<Mutex<Box<dyn Write + Send>>>,
    replies: Receiver<(Reply, Vec<u8>)>,
    output: Arc<Mutex<Vec<u8>>>,
    /// Tells when all of the output has been read. It is taken when the worker is stopped.
    output_closed: Option<Receiver<()>>,
    pub timeout: Duration,
    /// There are none if looking would take a core or power from the device.
    reply_looks: u32,
    _vendors: Option<TempDir>,
}

impl Worker {
    /// Starts a worker with a context and a profiling queue on the device.
    pub fn open(found: &Found, timeout: Duration) -> Result<Self, DriverError> {
        let mut worker = Self::start(found.only_driver.as_deref(), timeout)?;
        worker.ask::<()>(Request::Open { platform: found.platform, device: found.position })?;
        worker.reply_looks = if found.device.shares_host_memory { 0 } else { REPLY_LOOKS };
        Ok(worker)
    }

    /// Starts a worker through another program, such as a simulator, on the first device that this gives it.
    pub fn open_under(mut wrapper: Command, timeout: Duration) -> Result<Self, DriverError> {
        let started = env::current_exe().and_then(|this| {
            wrapper.arg(this);
            Self::spawn(wrapper, None, timeout)
        });
        let mut worker = started.map_err(not_started)?;
        worker.ask::<()>(Request::Open { platform: 0, device: 0 })?;
        Ok(worker)
    }

    /// With `only_driver`, the loader is shown that one driver library and no other.
    pub(super) fn start(only_driver: Option<&str>, timeout: Duration) -> Result<Self, DriverError> {
        env::current_exe()
            .and_then(|this| Self::spawn(Command::new(this), only_driver, timeout))
            .map_err(not_started)
    }

    fn spawn(mut command: Command, only_driver: Option<&str>, timeout: Duration) -> io::Result<Self> {
        command.arg(WORKER_ARGUMENT);
        // opencl3 would treat an empty library name as the name of this executable.
        let is_inherited = command.get_envs().all(|(name, _)| name != "OPENCL_DYLIB_PATH");
        if is_inherited && env::var_os("OPENCL_DYLIB_PATH").is_some_and(|libraries| libraries.is_empty()) {
            command.env_remove("OPENCL_DYLIB_PATH");
        }
        let mut vendors = None;
        if let Some(library) = only_driver {
            let folder = vendors.insert(TempDir::new()?).path();
            fs::write(folder.join("only.icd"), format!("{library}\n"))?;
            command.env("OCL_ICD_VENDORS", folder.join("")).env_remove("OCL_ICD_FILENAMES");
        }
        let (printed, their_output) = io::pipe()?;
        let (process, (from_worker, to_worker)) = WorkerProcess::spawn(command, their_output)?;

        let requests = Arc::new(Mutex::new(to_worker));
        let (inbox, replies) = mpsc::channel();
        thread::spawn(move || {
            let mut from_worker = BufReader::new(from_worker);
            while channel::receive(&mut from_worker).is_ok_and(|frame| inbox.send(frame).is_ok()) {}
        });
        let output = Arc::default();
        let tail = Arc::clone(&output);
        let (closed, output_closed) = mpsc::channel();
        thread::spawn(move || {
            keep_tail(printed, &tail);
            closed.send(())
        });
        Ok(Self {
            process,
            requests,
            replies,
            output,
            output_closed: Some(output_closed),
            timeout,
            reply_looks: 0,
            _vendors: vendors,
        })
    }

    pub fn build(&mut self, source: &str, options: &str) -> Result<Built, DriverError> {
        self.ask(Request::Build { source: source.into(), options: options.into() })
    }

    pub fn kernel(&mut self, program: ProgramId, name: &str) -> Result<Kernel, DriverError> {
        self.ask(Request::Kernel { program, name: name.into() })
    }

    pub fn kernel_names(&mut self, program: ProgramId) -> Result<Vec<String>, DriverError> {
        self.ask(Request::KernelNames { program })
    }

    pub fn parameters(&mut self, kernel: KernelId) -> Result<Vec<Parameter>, DriverError> {
        self.ask(Request::Parameters { kernel })
    }

    /// The program in whatever form the driver keeps it.
    pub fn binary(&mut self, program: ProgramId) -> Result<Vec<u8>, DriverError> {
        Ok(self.exchange::<()>(Request::Binary { program }, Vec::new())?.1)
    }

    pub fn buffer(&mut self, bytes: Bytes, access: Access) -> Result<MemoryId, DriverError> {
        self.ask(Request::Buffer { bytes, access })
    }

    pub fn host_memory(&mut self, bytes: Bytes, placement: Placement) -> Result<MemoryId, DriverError> {
        self.ask(Request::HostMemory { bytes, placement })
    }

    /// A new buffer that holds `data`.
    pub fn buffer_with(&mut self, data: &[u8], access: Access) -> Result<MemoryId, DriverError> {
        let buffer = self.buffer(Bytes(data.len() as u64), access)?;
        self.write(buffer, Bytes(0), data)?;
        Ok(buffer)
    }

    /// A part of a buffer, which kernels take for a buffer of its own.
    pub fn sub_buffer(
        &mut self,
        buffer: MemoryId,
        offset: Bytes,
        bytes: Bytes,
    ) -> Result<MemoryId, DriverError> {
        self.ask(Request::SubBuffer { buffer, offset, bytes })
    }

    /// An image of a buffer's data.
    pub fn image(&mut self, buffer: MemoryId, layout: ImageLayout) -> Result<MemoryId, DriverError> {
        self.ask(Request::Image { buffer, layout })
    }

    /// The device fills it, so no data is sent.
    pub fn zeroed_buffer(&mut self, bytes: Bytes) -> Result<MemoryId, DriverError> {
        let buffer = self.buffer(bytes, Access::ReadWrite)?;
        self.run_steps(vec![QueueCommand::Fill { buffer, byte: 0, bytes }]).map(|_| buffer)
    }

    pub fn release(&mut self, memory: MemoryId) -> Result<(), DriverError> {
        self.ask(Request::Release { memory })
    }

    pub fn write(&mut self, buffer: MemoryId, offset: Bytes, data: &[u8]) -> Result<(), DriverError> {
        for (start, piece) in (offset.0..).step_by(TRANSFER_BYTES).zip(data.chunks(TRANSFER_BYTES)) {
            self.exchange::<()>(Request::Write { buffer, offset: Bytes(start) }, piece.into())?;
        }
        Ok(())
    }

    pub fn read(&mut self, buffer: MemoryId, bytes: Bytes) -> Result<Vec<u8>, DriverError> {
        let mut data = Vec::with_capacity(bytes.0 as usize);
        for start in (0..bytes.0).step_by(TRANSFER_BYTES) {
            let bytes = Bytes((bytes.0 - start).min(TRANSFER_BYTES as u64));
            let request = Request::Read { buffer, offset: Bytes(start), bytes };
            data.extend(self.exchange::<()>(request, Vec::new())?.1);
        }
        Ok(data)
    }

    pub fn read_words(&mut self, buffer: MemoryId, count: u64) -> Result<Vec<u32>, DriverError> {
        Ok(words(&self.read(buffer, Bytes(count * 4))?))
    }

    pub fn run(&mut self, trial: Trial) -> Result<Timing, DriverError> {
        self.ask(Request::Run { trial, then_read: None })
    }

    /// Runs a trial and reads the first `count` words of a buffer, in one exchange.
    pub fn run_and_read(
        &mut self,
        trial: Trial,
        buffer: MemoryId,
        count: u64,
    ) -> Result<(Timing, Vec<u32>), DriverError> {
        let then_read = Some(Readback { buffer, bytes: Bytes(count * 4), unless: None });
        let (timing, data) = self.exchange(Request::Run { trial, then_read }, Vec::new())?;
        Ok((timing, words(&data)))
    }

    /// Runs a trial and compares the first `count` words of a buffer with a digest. It gives the words if they differ.
    pub fn run_and_check(
        &mut self,
        trial: Trial,
        buffer: MemoryId,
        count: u64,
        digest: Digest,
    ) -> Result<(Timing, Option<Vec<u32>>), DriverError> {
        let then_read =
            Some(Readback { buffer, bytes: Bytes(count * 4), unless: Some(digest) }).filter(|_| count > 0);
        let (timing, data) = self.exchange(Request::Run { trial, then_read }, Vec::new())?;
        Ok((timing, (!data.is_empty()).then(|| words(&data))))
    }

    /// Runs and times steps that need nothing before or after them.
    pub fn run_steps(&mut self, timed: Vec<QueueCommand>) -> Result<Timing, DriverError> {
        self.run(Trial { timed, ..Trial::default() })
    }

    pub(super) fn ask<T: DeserializeOwned>(&mut self, request: Request) -> Result<T, DriverError> {
        Ok(self.exchange(request, Vec::new())?.0)
    }

    fn exchange<T: DeserializeOwned>(
        &mut self,
        request: Request,
        payload: Vec<u8>,
    ) -> Result<(T, Vec<u8>), DriverError> {
        if self.output_closed.is_none() {
            return Err(DriverError::Worker("the worker process has stopped".into()));
        }
        let phase = request.phase().to_owned();
        // Output from earlier requests must not be quoted as the cause of a crash in this one.
        drop(self.output.lock().map(|mut tail| tail.clear()));
        self.send(&request, &payload);
        match self.await_reply() {
            Ok((reply, data)) => {
                let value =
                    serde_json::from_value(reply?).map_err(|error| DriverError::Worker(error.to_string()))?;
                Ok((value, data))
            }
            Err(RecvTimeoutError::Timeout) => {
                self.stop();
                Err(DriverError::TimedOut { phase, seconds: self.timeout.as_secs_f64() })
            }
            Err(RecvTimeoutError::Disconnected) => {
                let status = self.stop();
                if status.is_some_and(platform::was_killed) {
                    return Err(DriverError::Killed { phase });
                }
                let how = status.map_or("it has not exited".into(), |status| status.to_string());
                let output = self.output.lock().map(|tail| String::from_utf8_lossy(&tail).into());
                Err(DriverError::Crashed { phase, how, output: output.unwrap_or_default() })
            }
        }
    }

    /// If this fails the worker is dead, which the reply will show.
    fn send(&self, request: &Request, payload: &[u8]) {
        let (mut frame, to_worker) = (Vec::new(), Arc::clone(&self.requests));
        let _ = channel::send(&mut frame, request, payload);
        let is_short = frame.len() <= PIPE_BYTES;
        let write = move || drop(to_worker.lock().map(|mut to_worker| to_worker.write_all(&frame)));
        // A stopped worker must never block the parent.
        if is_short { write() } else { drop(thread::spawn(write)) }
    }

    /// A process that the driver started can hold the channel open after the worker has died.
    fn await_reply(&mut self) -> Result<(Reply, Vec<u8>), RecvTimeoutError> {
        if let Some(reply) = channel::poll(&self.replies, self.reply_looks) {
            return Ok(reply);
        }
        let deadline = Instant::now() + self.timeout;
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            match self.replies.recv_timeout(left.min(LIFE_CHECK)) {
                Err(_) if matches!(self.process.child.try_wait(), Ok(Some(_))) => {
                    return Err(RecvTimeoutError::Disconnected);
                }
                Err(RecvTimeoutError::Timeout) if left > LIFE_CHECK => {}
                reply => return reply,
            }
        }
    }

    /// Kills the worker, and leaves the wait for its end until it is dropped.
    pub fn start_ending(&mut self) {
        self.process.kill();
    }

    /// Kills the worker and all that it started, and says how it ended. It does not wait for ever:
    /// a process that is stuck inside a kernel driver cannot die.
    fn stop(&mut self) -> Option<ExitStatus> {
        let output_closed = self.output_closed.take()?;
        self.process.kill();
        // The output closes once all of them have gone.
        let is_gone = output_closed.recv_timeout(GRACE).is_ok();
        if is_gone { self.process.child.wait().ok() } else { self.process.child.try_wait().ok()? }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

fn not_started(error: io::Error) -> DriverError {
    DriverError::Worker(format!("cannot start a worker process: {error}"))
}

fn words(data: &[u8]) -> Vec<u32> {
    data.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word)).collect()
}

fn keep_tail(mut printed: io::PipeReader, tail: &Mutex<Vec<u8>>) {
    let echo = tracing();
    let mut piece = [0; 4096];
    while let Ok(length @ 1..) = printed.read(&mut piece) {
        if echo {
            let _ = io::stderr().write_all(&piece[..length]);
        }
        if let Ok(mut tail) = tail.lock() {
            tail.extend(&piece[..length]);
            let excess = tail.len().saturating_sub(OUTPUT_TAIL_BYTES);
            tail.drain(..excess);
        }
    }
}
