//! The one module that calls OpenCL. It runs only in a worker, and keeps to OpenCL 1.2 calls.
//! Timing buffers needs only those of 1.1.
#![allow(unsafe_code)]

mod describe;
mod programs;
mod queue;

pub use describe::{count_platforms, describe_devices};

use super::DriverError;
use super::protocol::{Access, Extent, MemoryId, Step, Texel};
use crate::base::units::Bytes;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::kernel::Kernel;
use opencl3::memory::{self, Buffer, ClMem, Image, cl_image_desc, cl_image_format};
use opencl3::program::Program;
use opencl3::types::cl_mem;
use std::ptr;

/// Names the call in an OpenCL error.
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

enum Memory {
    Buffer(Buffer<u8>),
    Image(Image),
    Released,
}

/// A device with its context and queue, and everything that was made on it.
pub struct OpenDevice {
    context: Context,
    queue: CommandQueue,
    /// `clEnqueueFillBuffer` came with OpenCL 1.2.
    can_fill: bool,
    programs: Vec<Program>,
    kernels: Vec<Kernel>,
    memories: Vec<Memory>,
    /// The host memory that [`Step::CopyViaHost`] uses, and the largest buffer that it was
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
        let (programs, kernels, memories) = Default::default();
        let can_fill =
            describe::describe("", &device).map_err(refused("clGetDeviceInfo"))?.opencl() >= (1, 2);
        Ok(Self { context, queue, can_fill, programs, kernels, memories, host_copy: None })
    }

    pub fn buffer(&mut self, bytes: Bytes, access: Access) -> Result<MemoryId, DriverError> {
        let flags = match access {
            Access::ReadWrite => memory::CL_MEM_READ_WRITE,
            Access::ReadOnly => memory::CL_MEM_READ_ONLY,
            Access::WriteOnly => memory::CL_MEM_WRITE_ONLY,
        };
        // SAFETY: no host pointer is given.
        let buffer = unsafe { Buffer::create(&self.context, flags, host_size(bytes.0)?, ptr::null_mut()) };
        Ok(self.keep(Memory::Buffer(buffer.map_err(refused("clCreateBuffer"))?)))
    }

    pub fn image(&mut self, buffer: MemoryId, texel: Texel, extent: Extent) -> Result<MemoryId, DriverError> {
        let (image_type, width, height, over) = match extent {
            Extent::Row(texels) => (memory::CL_MEM_OBJECT_IMAGE1D_BUFFER, texels, 0, self.memory(buffer)?),
            Extent::Square(side) => (memory::CL_MEM_OBJECT_IMAGE2D, side, side, ptr::null_mut()),
        };
        let format = cl_image_format {
            image_channel_order: match texel.channels {
                1 => memory::CL_R,
                2 => memory::CL_RG,
                _ => memory::CL_RGBA,
            },
            image_channel_data_type: match texel.channel_bytes {
                1 => memory::CL_UNSIGNED_INT8,
                2 => memory::CL_UNSIGNED_INT16,
                _ => memory::CL_UNSIGNED_INT32,
            },
        };
        // Only four channels are required of a device.
        let formats = self.context.get_supported_image_formats(memory::CL_MEM_READ_ONLY, image_type);
        let parts = |format: &cl_image_format| (format.image_channel_order, format.image_channel_data_type);
        if formats.is_ok_and(|formats| formats.iter().all(|each| parts(each) != parts(&format))) {
            let Texel { channels, channel_bytes } = texel;
            return Err(DriverError::Unsupported(format!(
                "the device has no image format of {channels} x {} bits",
                channel_bytes * 8
            )));
        }
        let description = cl_image_desc {
            image_type,
            image_width: host_size(width)?,
            image_height: host_size(height)?,
            buffer: over,
            // SAFETY: it is a C struct of integers and a pointer, and OpenCL wants zero in unused fields.
            ..unsafe { std::mem::zeroed() }
        };
        // SAFETY: both structures outlive the call, and no host pointer is given.
        let image = unsafe {
            Image::create(&self.context, memory::CL_MEM_READ_ONLY, &format, &description, ptr::null_mut())
        };
        let image = self.keep(Memory::Image(image.map_err(refused("clCreateImage"))?));
        if let Extent::Square(side) = extent {
            self.finish(&[Step::CopyToImage { from: buffer, to: image, side }])?;
        }
        Ok(image)
    }

    pub fn release(&mut self, id: MemoryId) -> Result<(), DriverError> {
        *self.memories.get_mut(id.0).ok_or_else(|| unknown("buffer"))? = Memory::Released;
        self.host_copy.take_if(|(user, _)| *user == id);
        Ok(())
    }

    fn keep(&mut self, memory: Memory) -> MemoryId {
        self.memories.push(memory);
        MemoryId(self.memories.len() - 1)
    }

    fn memory(&self, id: MemoryId) -> Result<cl_mem, DriverError> {
        match self.memories.get(id.0) {
            Some(Memory::Buffer(buffer)) => Ok(buffer.get()),
            Some(Memory::Image(image)) => Ok(image.get()),
            Some(Memory::Released) | None => Err(unknown("buffer")),
        }
    }
}

/// Takes the list and not the device, so that the caller can use the device's queue meanwhile.
fn buffer_mut(memories: &mut [Memory], id: MemoryId) -> Result<&mut Buffer<u8>, DriverError> {
    let Some(Memory::Buffer(buffer)) = memories.get_mut(id.0) else { return Err(unknown("buffer")) };
    Ok(buffer)
}
