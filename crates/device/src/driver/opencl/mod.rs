//! The one module that calls OpenCL. It runs only in a worker, and keeps to OpenCL 1.2 calls but for those
//! of shared virtual memory. Timing buffers needs only those of 1.1.
#![allow(unsafe_code)]

mod describe;
mod host_memory;
mod images;
mod programs;
mod queue;

pub use describe::clean_name;
pub use describe::{count_platforms, describe_devices};
pub use images::image_codes;

use super::DriverError;
use super::protocol::{Access, KernelId, MemoryId, Sampler};
use base::units::Bytes;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::kernel::Kernel;
use opencl3::memory::{self, Buffer, ClMem, Image};
use opencl3::program::Program;
use opencl3::types::cl_mem;
use std::collections::HashMap;
use std::ptr;

fn refused<E: Into<ClError>>(call: &'static str) -> impl Fn(E) -> DriverError {
    move |error| {
        let error: ClError = error.into();
        DriverError::Refused { call: call.into(), code: error.0, name: error.to_string() }
    }
}

fn unknown(what: &str) -> DriverError {
    DriverError::Worker(format!("the worker has no such {what}"))
}

fn host_size(size: u64) -> Result<usize, DriverError> {
    usize::try_from(size).map_err(|_| DriverError::Worker(format!("{size} is too large for this host")))
}

fn flags(access: Access) -> memory::cl_mem_flags {
    match access {
        Access::ReadWrite => memory::CL_MEM_READ_WRITE,
        Access::ReadOnly => memory::CL_MEM_READ_ONLY,
        Access::WriteOnly => memory::CL_MEM_WRITE_ONLY,
    }
}

enum Memory {
    Buffer(Buffer<u8>),
    Image(Image),
    Host(host_memory::HostMemory),
    Released,
}

/// A device with its context and queue, and everything that was made on it.
pub struct OpenDevice {
    context: Context,
    queue: CommandQueue,
    /// `clEnqueueFillBuffer` and `CL_MAP_WRITE_INVALIDATE_REGION` came with that version.
    has_opencl_1_2: bool,
    programs: Vec<Program>,
    kernels: Vec<Kernel>,
    /// NVIDIA's driver refuses a buffer for an argument that has once been shared virtual memory. So a kernel gets a
    /// copy for each list of arguments that are.
    svm_kernels: HashMap<(KernelId, Vec<usize>), Kernel>,
    memories: Vec<Memory>,
    samplers: HashMap<Sampler, memory::Sampler>,
    /// The host memory that [`QueueCommand::CopyViaHost`] uses, and the largest buffer that it was
    /// copied to. It is reused until that buffer is released, so that page faults are not timed.
    host_copy: Option<(MemoryId, Vec<u8>)>,
}

impl OpenDevice {
    pub fn new(platform: usize, position: usize) -> Result<Self, DriverError> {
        let device = *describe::devices(platform)?.1.get(position).ok_or_else(|| unknown("device"))?;
        let context = Context::from_device(&device).map_err(refused("clCreateContext"))?;
        #[allow(deprecated, reason = "its replacement needs OpenCL 2.0")]
        let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)
            .map_err(refused("clCreateCommandQueue"))?;
        let (programs, kernels, svm_kernels, memories, samplers) = Default::default();
        let has_opencl_1_2 =
            describe::describe("", &device).map_err(refused("clGetDeviceInfo"))?.opencl() >= (1, 2);
        Ok(Self {
            context,
            queue,
            has_opencl_1_2,
            programs,
            kernels,
            svm_kernels,
            memories,
            samplers,
            host_copy: None,
        })
    }

    pub fn buffer(&mut self, bytes: Bytes, access: Access) -> Result<MemoryId, DriverError> {
        // SAFETY: no host pointer is given.
        let buffer =
            unsafe { Buffer::create(&self.context, flags(access), host_size(bytes.0)?, ptr::null_mut()) };
        Ok(self.keep(Memory::Buffer(buffer.map_err(refused("clCreateBuffer"))?)))
    }

    pub fn sub_buffer(
        &mut self,
        buffer: MemoryId,
        offset: Bytes,
        bytes: Bytes,
    ) -> Result<MemoryId, DriverError> {
        let whole = buffer_mut(&mut self.memories, buffer)?;
        // SAFETY: the driver checks the range, and flags of zero are those of the whole.
        let part = unsafe { whole.create_sub_buffer(0, host_size(offset.0)?, host_size(bytes.0)?) };
        Ok(self.keep(Memory::Buffer(part.map_err(refused("clCreateSubBuffer"))?)))
    }

    pub fn release(&mut self, id: MemoryId) -> Result<(), DriverError> {
        let memory = self.memories.get_mut(id.0).ok_or_else(|| unknown("buffer"))?;
        self.host_copy.take_if(|(user, _)| *user == id);
        match std::mem::replace(memory, Memory::Released) {
            Memory::Host(memory) => self.free(memory),
            _ => Ok(()),
        }
    }

    fn keep(&mut self, memory: Memory) -> MemoryId {
        self.memories.push(memory);
        MemoryId(self.memories.len() - 1)
    }

    fn memory(&self, id: MemoryId) -> Result<cl_mem, DriverError> {
        match self.memories.get(id.0) {
            Some(Memory::Buffer(buffer)) => Ok(buffer.get()),
            Some(Memory::Image(image)) => Ok(image.get()),
            Some(Memory::Host(memory)) => memory.buffer().ok_or_else(|| unknown("buffer")),
            Some(Memory::Released) | None => Err(unknown("buffer")),
        }
    }
}

/// Takes the list and not the device, so that the caller can use the device's queue meanwhile.
fn buffer_mut(memories: &mut [Memory], id: MemoryId) -> Result<&mut Buffer<u8>, DriverError> {
    let Some(Memory::Buffer(buffer)) = memories.get_mut(id.0) else { return Err(unknown("buffer")) };
    Ok(buffer)
}
