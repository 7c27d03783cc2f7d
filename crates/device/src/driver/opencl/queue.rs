//! Puts commands on the device's queue, and times them.

use super::{DriverError, OpenDevice, buffer_mut, host_size, refused};
use crate::driver::protocol::{Argument, KernelId, MemoryId, QueueCommand, Timing, Trial};
use base::units::Bytes;
use itertools::Itertools;
use opencl3::command_queue::{
    enqueue_copy_buffer, enqueue_copy_buffer_to_image, enqueue_copy_image_to_buffer,
};
use opencl3::event::Event;
use opencl3::kernel::{set_kernel_arg, set_kernel_arg_svm_pointer};
use opencl3::types::CL_BLOCKING;
use std::ptr;
use std::time::Instant;

static ORIGIN: [usize; 3] = [0; 3];

fn host_sizes(sizes: &[u64]) -> Result<Vec<usize>, DriverError> {
    sizes.iter().map(|&size| host_size(size)).collect()
}

impl OpenDevice {
    pub fn write(&mut self, buffer: MemoryId, offset: Bytes, data: &[u8]) -> Result<(), DriverError> {
        let (buffer, offset) = (buffer_mut(&mut self.memories, buffer)?, host_size(offset.0)?);
        // SAFETY: the write blocks, so `data` outlives it.
        let event = unsafe { self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, offset, data, &[]) };
        event.map(drop).map_err(refused("clEnqueueWriteBuffer"))
    }

    pub fn read(&mut self, buffer: MemoryId, offset: Bytes, data: &mut [u8]) -> Result<(), DriverError> {
        let (buffer, offset) = (buffer_mut(&mut self.memories, buffer)?, host_size(offset.0)?);
        // SAFETY: the read blocks, so `data` outlives it.
        let event = unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, offset, data, &[]) };
        event.map(drop).map_err(refused("clEnqueueReadBuffer"))
    }

    pub fn run(&mut self, trial: &Trial) -> Result<Timing, DriverError> {
        self.finish(&trial.before)?;
        let start = Instant::now();
        let events = self.finish(&trial.timed)?;
        let host_ns = start.elapsed().as_nanos() as u64;
        let event_ns = events.first().zip(events.last()).and_then(|(first, last)| {
            let (start, end) = (first.profiling_command_start().ok()?, last.profiling_command_end().ok()?);
            Some(end.wrapping_sub(start) as i64)
        });
        self.finish(&trial.after)?;
        Ok(Timing { event_ns, host_ns })
    }

    /// Enqueues the steps, and waits until all have succeeded.
    pub(super) fn finish(&mut self, steps: &[QueueCommand]) -> Result<Vec<Event>, DriverError> {
        let mut events = Vec::new();
        for step in steps {
            events.extend(self.enqueue(step)?);
        }
        if !events.is_empty() {
            self.queue.finish().map_err(refused("clFinish"))?;
        }
        for event in &events {
            let status = event.command_execution_status().map_err(refused("clGetEventInfo"))?.0;
            if status < 0 {
                return Err(refused("a queued command")(status));
            }
        }
        Ok(events)
    }

    fn enqueue(&mut self, step: &QueueCommand) -> Result<Option<Event>, DriverError> {
        let queue = self.queue.get();
        let event = match *step {
            QueueCommand::Launch { kernel, ref arguments, ref global, ref offset, ref local } => {
                self.launch(kernel, arguments, global, offset.as_deref(), local.as_deref())?
            }
            QueueCommand::Fill { buffer, byte, bytes } if !self.has_opencl_1_2 => {
                return self.write(buffer, Bytes(0), &vec![byte; host_size(bytes.0)?]).map(|()| None);
            }
            QueueCommand::Fill { buffer, byte, bytes } => {
                let (buffer, bytes) = (buffer_mut(&mut self.memories, buffer)?, host_size(bytes.0)?);
                // Some drivers copy the pattern once for each repeat, so the longest is fastest.
                let pattern = &[byte; 128][..1 << bytes.trailing_zeros().min(7)];
                // SAFETY: the pattern is copied before the call returns.
                let event = unsafe { self.queue.enqueue_fill_buffer(buffer, pattern, 0, bytes, &[]) };
                event.map_err(refused("clEnqueueFillBuffer"))?
            }
            QueueCommand::Copy { from, to, bytes } => {
                let (from, to, bytes) = (self.memory(from)?, self.memory(to)?, host_size(bytes.0)?);
                // SAFETY: both are live buffers, and the driver checks the range.
                let event = unsafe { enqueue_copy_buffer(queue, from, to, 0, 0, bytes, 0, ptr::null()) };
                Event::new(event.map_err(refused("clEnqueueCopyBuffer"))?)
            }
            QueueCommand::CopyToImage { from, to, size } => {
                let (from, to, region) = (self.memory(from)?, self.memory(to)?, host_sizes(&size)?);
                let (origin, region) = (ORIGIN.as_ptr(), region.as_ptr());
                // SAFETY: both are live, both arrays have three sizes, and the driver checks the range.
                let event = unsafe {
                    enqueue_copy_buffer_to_image(queue, from, to, 0, origin, region, 0, ptr::null())
                };
                Event::new(event.map_err(refused("clEnqueueCopyBufferToImage"))?)
            }
            QueueCommand::CopyFromImage { from, to, size } => {
                let (from, to, region) = (self.memory(from)?, self.memory(to)?, host_sizes(&size)?);
                let (origin, region) = (ORIGIN.as_ptr(), region.as_ptr());
                // SAFETY: both are live, both arrays have three sizes, and the driver checks the range.
                let event = unsafe {
                    enqueue_copy_image_to_buffer(queue, from, to, origin, region, 0, 0, ptr::null())
                };
                Event::new(event.map_err(refused("clEnqueueCopyImageToBuffer"))?)
            }
            QueueCommand::CopyViaHost { from, to, bytes } => {
                return self.copy_via_host(from, to, bytes).map(|()| None);
            }
            QueueCommand::CopyViaPinned { from, to, bytes } => {
                return self.copy_via_pinned(from, to, bytes).map(|()| None);
            }
            QueueCommand::ToDevice { from, to } => return self.copy_to_device(from, to).map(|()| None),
            QueueCommand::ToHost { from, to } => return self.copy_to_host(from, to).map(|()| None),
            QueueCommand::Map { words, access } => return self.with_words(words, access, |_| Ok(None)),
            QueueCommand::WriteRamp { to, ramp } => return self.write_ramp(to, ramp).map(|()| None),
            QueueCommand::CountRamp { of, ramp, into } => {
                let count = self.count_ramp(of, ramp)?;
                return self.write(into, Bytes(0), &count.to_ne_bytes()).map(|()| None);
            }
        };
        Ok(Some(event))
    }

    fn copy_via_host(&mut self, from: MemoryId, to: MemoryId, bytes: Bytes) -> Result<(), DriverError> {
        let bytes = host_size(bytes.0)?;
        let kept = self.host_copy.take().filter(|(_, data)| data.len() >= bytes);
        let (owner, mut data) = kept.unwrap_or_else(|| (to, vec![0; bytes]));
        self.read(from, Bytes(0), &mut data[..bytes])?;
        self.write(to, Bytes(0), &data[..bytes])?;
        self.host_copy = Some((owner, data));
        // A blocking write may return as soon as the driver holds a copy of the data.
        self.queue.finish().map_err(refused("clFinish"))
    }

    fn launch(
        &mut self,
        kernel: KernelId,
        arguments: &[Argument],
        global: &[u64],
        offset: Option<&[u64]>,
        local: Option<&[u64]>,
    ) -> Result<Event, DriverError> {
        let svm_positions =
            arguments.iter().positions(|argument| self.svm_pointer(argument).is_some()).collect();
        let kernel = self.kernel_for(kernel, svm_positions)?;
        for (index, argument) in (0..).zip(arguments) {
            if let Some(pointer) = self.svm_pointer(argument) {
                // SAFETY: the pointer is the start of a live allocation of shared virtual memory.
                let set = unsafe { set_kernel_arg_svm_pointer(kernel, index, pointer) };
                set.map_err(refused("clSetKernelArgSVMPointer"))?;
                continue;
            }
            let (memory, sampler);
            let (size, value) = match argument {
                Argument::Memory(id) => {
                    memory = self.memory(*id)?;
                    (size_of_val(&memory), ptr::from_ref(&memory).cast())
                }
                Argument::Null => (size_of::<usize>(), ptr::null()),
                Argument::Sampler(wanted) => {
                    sampler = self.sampler(*wanted)?;
                    (size_of_val(&sampler), ptr::from_ref(&sampler).cast())
                }
                Argument::Local(bytes) => (host_size(bytes.0)?, ptr::null()),
                Argument::Value(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            };
            // SAFETY: `value` is null or points to `size` bytes, which the call copies.
            unsafe { set_kernel_arg(kernel, index, size, value) }.map_err(refused("clSetKernelArg"))?;
        }
        if offset.into_iter().chain(local).any(|sizes| sizes.len() != global.len()) {
            return Err(DriverError::Worker("the sizes of a launch differ in their dimensions".into()));
        }
        let (global, offset, local) =
            (host_sizes(global)?, offset.map(host_sizes).transpose()?, local.map(host_sizes).transpose()?);
        let [offset, local] = [&offset, &local].map(|sizes| sizes.as_ref().map_or(ptr::null(), Vec::as_ptr));
        // SAFETY: the arrays hold one size for each dimension. What the kernel itself does cannot
        // be vouched for, which is why this runs in a process of its own.
        let event = unsafe {
            self.queue.enqueue_nd_range_kernel(
                kernel,
                global.len() as u32,
                offset,
                global.as_ptr(),
                local,
                &[],
            )
        };
        event.map_err(refused("clEnqueueNDRangeKernel"))
    }
}
