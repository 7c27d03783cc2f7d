//! The worker's main loop.

use super::protocol::{Digest, Readback, Reply, Request};
use super::{DriverError, channel, opencl};
use base::platform::{end_worker, start_worker};
use base::units::Bytes;
use serde::Serialize;
use std::io::{BufReader, Write};
use std::sync::mpsc;
use std::{env, thread};

pub(super) const WORKER_ARGUMENT: &str = "--internal-worker";

/// The next request of a round usually comes within this many looks.
const REQUEST_LOOKS: u32 = 500;

pub fn is_worker() -> bool {
    env::args_os().nth(1).is_some_and(|argument| argument == WORKER_ARGUMENT)
}

/// Serves requests until the parent goes away.
pub fn serve(stdout: impl Write + Send + 'static) -> ! {
    let Ok((requests, mut replies)) = start_worker(Box::new(stdout)) else { end_worker() };
    // A thread of its own notices the parent's death even while the driver hangs.
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut requests = BufReader::new(requests);
        while channel::receive(&mut requests).is_ok_and(|frame| sender.send(frame).is_ok()) {}
        end_worker()
    });
    let mut open = None;
    while let Some((request, payload)) =
        channel::poll(&receiver, REQUEST_LOOKS).or_else(|| receiver.recv().ok())
    {
        let mut data = Vec::new();
        let reply = answer(&mut open, request, &payload, &mut data);
        if channel::send(&mut replies, &reply, &data).is_err() {
            break;
        }
    }
    end_worker()
}

fn answer(
    open: &mut Option<opencl::OpenDevice>,
    request: Request,
    payload: &[u8],
    data: &mut Vec<u8>,
) -> Reply {
    let device = open.as_mut().ok_or(DriverError::Worker("no device is open".into()));
    match request {
        Request::CountPlatforms => json(opencl::count_platforms()?),
        Request::Devices { platform } => json(opencl::describe_devices(platform)?),
        Request::Open { platform, device } => {
            *open = Some(opencl::OpenDevice::new(platform, device)?);
            json(())
        }
        Request::Build { source, options } => json(device?.build(&source, &options)?),
        Request::Kernel { program, name } => json(device?.kernel(program, &name)?),
        Request::KernelNames { program } => json(device?.kernel_names(program)?),
        Request::Parameters { kernel } => json(device?.parameters(kernel)?),
        Request::Binary { program } => {
            *data = device?.binary(program)?;
            json(())
        }
        Request::Buffer { bytes, access } => json(device?.buffer(bytes, access)?),
        Request::HostMemory { bytes, placement } => json(device?.host_memory(bytes, placement)?),
        Request::SubBuffer { buffer, offset, bytes } => json(device?.sub_buffer(buffer, offset, bytes)?),
        Request::Image { buffer, layout } => json(device?.image(buffer, layout)?),
        Request::Release { memory } => json(device?.release(memory)?),
        Request::Write { buffer, offset } => json(device?.write(buffer, offset, payload)?),
        Request::Read { buffer, offset, bytes } => {
            data.resize(bytes.0 as usize, 0);
            json(device?.read(buffer, offset, data)?)
        }
        Request::Run { trial, then_read } => {
            let device = device?;
            let timing = device.run(&trial)?;
            if let Some(Readback { buffer, bytes, unless }) = then_read {
                data.resize(bytes.0 as usize, 0);
                device.read(buffer, Bytes(0), data)?;
                let words = data.as_chunks().0.iter().map(|word| u32::from_ne_bytes(*word));
                if unless.is_some_and(|digest| Digest::of(words, digest.excess) == digest) {
                    data.clear();
                }
            }
            json(timing)
        }
    }
}

fn json(value: impl Serialize) -> Reply {
    serde_json::to_value(value).map_err(|error| DriverError::Worker(error.to_string()))
}
