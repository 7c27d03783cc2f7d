//! The OpenCL objects that we make for ourselves. A driver keeps each until the commands that use it have ended.

use crate::api::*;
use crate::arguments::{Image, Value};
use crate::cl::{Context, Device, Kernel, Memory, Program, Query, Queue};
use crate::sizes::Sizes;
use std::ffi::CString;
use std::ptr::{null, null_mut};

const IMAGE1D_BUFFER: u32 = 0x10f6;

macro_rules! owned {
    ($($own:ident($object:ident) = $release:ident;)*) => {$(
        pub struct $own(pub $object);

        impl $own {
            /// # Safety
            /// The handle is null, or a reference to such an object that nothing else gives up.
            unsafe fn new(api: &'static Api, handle: Handle) -> Option<Self> {
                // SAFETY: our reference keeps the object alive.
                (handle != 0).then(|| Self(unsafe { $object::new(api, handle) }))
            }
        }

        impl Drop for $own {
            fn drop(&mut self) {
                // SAFETY: this gives up the one reference that the value holds.
                unsafe { self.0.api.$release(self.0.handle) };
            }
        }
    )*};
}

owned! {
    OwnMemory(Memory) = clReleaseMemObject;
    OwnProgram(Program) = clReleaseProgram;
    OwnKernel(Kernel) = clReleaseKernel;
}

impl Queue {
    pub fn new_buffer(self, bytes: usize) -> Option<OwnMemory> {
        let context = self.info(QUEUE_CONTEXT).value()?;
        // SAFETY: the queue keeps its context alive.
        unsafe {
            OwnMemory::new(self.api, self.api.clCreateBuffer(context, 0, bytes, null_mut(), null_mut()))
        }
    }

    /// An image of the same type, format and size.
    pub fn new_image(self, like: Memory, image: Image) -> Option<OwnMemory> {
        let context = self.info(QUEUE_CONTEXT).value()?;
        let kind = like.info(MEM_TYPE).value()?;
        let side = |name| like.image_info(name).value();
        let sides = [side(IMAGE_WIDTH)?, side(IMAGE_HEIGHT)?, side(IMAGE_DEPTH)?, side(IMAGE_ARRAY_SIZE)?];
        let buffer = match kind {
            IMAGE1D_BUFFER => Some(self.new_buffer(like.bytes_of(sides[0])?)?),
            _ => None,
        };
        let shape = ImageShape {
            kind,
            sides,
            buffer: buffer.as_ref().map_or(0, |own| own.0.handle),
            ..ImageShape::default()
        };
        // SAFETY: the queue keeps its context alive, and an image keeps its buffer.
        unsafe {
            OwnMemory::new(
                self.api,
                self.api.clCreateImage(context, 0, &image.format, &shape, null_mut(), null_mut()),
            )
        }
    }

    /// A launch that lacks its last three arguments. The kernel's arguments have to be alive.
    pub fn launch_of(self, kernel: Kernel, sizes: Sizes) -> impl Fn(u32, *const Handle, *mut Handle) -> i32 {
        let start = |counts: &[usize]| if counts.is_empty() { null() } else { counts.as_ptr() };
        let Sizes { global, local, offset } = sizes;
        assert!([local, offset].iter().all(|counts| counts.is_empty() || counts.len() == global.len()));
        move |count, list, event| {
            let dimensions = global.len() as u32;
            let [offset, global, local] = [offset, global, local].map(start);
            // SAFETY: the objects live, each size has that many numbers, and the rest are those of an `Enqueue`.
            unsafe {
                self.api.clEnqueueNDRangeKernel(
                    self.handle,
                    kernel.handle,
                    dimensions,
                    offset,
                    global,
                    local,
                    count,
                    list,
                    event,
                )
            }
        }
    }
}

impl OwnMemory {
    pub fn part(&self, start: usize, bytes: usize) -> Option<Self> {
        let Memory { api, handle } = self.0;
        // SAFETY: the buffer lives, and the driver checks the region.
        unsafe {
            Self::new(
                api,
                api.clCreateSubBuffer(handle, 0, BUFFER_CREATE_TYPE_REGION, &[start, bytes], null_mut()),
            )
        }
    }
}

impl Context {
    pub fn build(self, device: Device, source: &str, options: &str) -> Option<OwnProgram> {
        let api = self.api;
        let options = CString::new(options).ok()?;
        // SAFETY: the context and the device live, and the source has that length.
        unsafe {
            let handle =
                api.clCreateProgramWithSource(self.handle, 1, &source.as_ptr(), &source.len(), null_mut());
            let new = OwnProgram::new(api, handle)?;
            let code = api.clBuildProgram(handle, 1, &device.handle, options.as_ptr(), None, null_mut());
            (code == SUCCESS).then_some(new)
        }
    }

    /// A buffer that kernels only read.
    pub fn new_table(self, data: &[u8]) -> Option<OwnMemory> {
        let flags = MEM_READ_ONLY | MEM_COPY_HOST_PTR;
        let host = data.as_ptr().cast_mut().cast();
        // SAFETY: the context lives, and with these flags the data is only read, during the call.
        unsafe {
            OwnMemory::new(
                self.api,
                self.api.clCreateBuffer(self.handle, flags, data.len(), host, null_mut()),
            )
        }
    }
}

impl Program {
    pub fn context(self) -> Option<Context> {
        // SAFETY: a program keeps its context alive.
        Some(unsafe { Context::new(self.api, self.info(PROGRAM_CONTEXT).value()?) })
    }

    pub fn retained(self) -> Option<OwnProgram> {
        // SAFETY: the program lives, and the new reference is ours.
        (unsafe { self.api.clRetainProgram(self.handle) } == SUCCESS).then(|| OwnProgram(self))
    }

    pub fn new_kernel(self, name: &str) -> Option<OwnKernel> {
        let name = CString::new(name).ok()?;
        // SAFETY: the program lives.
        unsafe { OwnKernel::new(self.api, self.api.clCreateKernel(self.handle, name.as_ptr(), null_mut())) }
    }
}

impl Kernel {
    pub fn context(self) -> Option<Context> {
        // SAFETY: a kernel keeps its context alive.
        Some(unsafe { Context::new(self.api, self.info(KERNEL_CONTEXT).value()?) })
    }
}

impl OwnKernel {
    /// The value is an argument of the launch that the program is making, so any object in it is alive.
    pub fn set(&self, index: usize, value: &Value) -> Option<()> {
        match value {
            Value::Unknown(_) => None,
            Value::Bytes(bytes) => self.set_bytes(index, bytes),
            Value::Local(bytes) => self.set_from(index, *bytes, null()),
            Value::Null => self.set_from(index, size_of::<Handle>(), null()),
            Value::Memory(memory) => self.set_bytes(index, &memory.handle.to_ne_bytes()),
            Value::Sampler(handle, _) => self.set_bytes(index, &handle.to_ne_bytes()),
        }
    }

    pub fn set_memory(&self, index: usize, memory: &OwnMemory) -> Option<()> {
        self.set_bytes(index, &memory.0.handle.to_ne_bytes())
    }

    pub fn set_bytes(&self, index: usize, bytes: &[u8]) -> Option<()> {
        self.set_from(index, bytes.len(), bytes.as_ptr())
    }

    fn set_from(&self, index: usize, bytes: usize, start: *const u8) -> Option<()> {
        // SAFETY: the kernel lives, and the callers give null or so many bytes.
        (unsafe { self.0.api.clSetKernelArg(self.0.handle, index as u32, bytes, start) } == SUCCESS)
            .then_some(())
    }
}
