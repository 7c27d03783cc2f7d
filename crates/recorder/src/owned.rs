//! The OpenCL objects that we make for ourselves. A driver keeps each until the commands that use it have ended.

use crate::api::*;
use crate::arguments::{Image, Value};
use crate::cl::{Context, Device, Kernel, Memory, Program, Query, Queue};
use crate::sizes::Sizes;
use opencl_sys::*;
use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};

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
        let context = self.info(CL_QUEUE_CONTEXT).value()?;
        // SAFETY: the queue keeps its context alive.
        unsafe {
            OwnMemory::new(self.api, self.api.clCreateBuffer(context, 0, bytes, null_mut(), null_mut()))
        }
    }

    /// An image of the same type, format and size.
    pub fn new_image(self, like: Memory, image: Image) -> Option<OwnMemory> {
        let context = self.info(CL_QUEUE_CONTEXT).value()?;
        let kind = like.info(CL_MEM_TYPE).value()?;
        let side = |name| like.image_info(name).value();
        let sides = [
            side(CL_IMAGE_WIDTH)?,
            side(CL_IMAGE_HEIGHT)?,
            side(CL_IMAGE_DEPTH)?,
            side(CL_IMAGE_ARRAY_SIZE)?,
        ];
        let buffer = match kind {
            CL_MEM_OBJECT_IMAGE1D_BUFFER => Some(self.new_buffer(like.bytes_of(sides[0])?)?),
            _ => None,
        };
        let shape = cl_image_desc {
            image_type: kind,
            image_width: sides[0],
            image_height: sides[1],
            image_depth: sides[2],
            image_array_size: sides[3],
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: buffer.as_ref().map_or(0, |own| own.0.handle) as Opaque,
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
                api.clCreateSubBuffer(handle, 0, CL_BUFFER_CREATE_TYPE_REGION, &[start, bytes], null_mut()),
            )
        }
    }
}

impl Context {
    fn new_program(self, text: &[u8]) -> Option<OwnProgram> {
        let Self { api, handle } = self;
        // SAFETY: the context lives, and the text has that length.
        unsafe {
            OwnProgram::new(
                api,
                api.clCreateProgramWithSource(handle, 1, &text.as_ptr(), &text.len(), null_mut()),
            )
        }
    }

    /// With no `device`, it is built for all.
    pub fn build(self, device: Option<Device>, text: &[u8], options: &CStr) -> Option<OwnProgram> {
        let new = self.new_program(text)?;
        let list = device.as_ref().map_or(null(), |device| &raw const device.handle);
        let count = device.is_some().into();
        // SAFETY: the program and the device live.
        let code =
            unsafe { self.api.clBuildProgram(new.0.handle, count, list, options.as_ptr(), None, null_mut()) };
        (code == CL_SUCCESS).then_some(new)
    }

    fn compile(self, text: &[u8], options: &CStr) -> Option<OwnProgram> {
        let new = self.new_program(text)?;
        // SAFETY: the program lives.
        let code = unsafe {
            self.api.clCompileProgram(
                new.0.handle,
                0,
                null(),
                options.as_ptr(),
                0,
                null(),
                null(),
                None,
                null_mut(),
            )
        };
        (code == CL_SUCCESS).then_some(new)
    }

    fn link(self, units: &[OwnProgram]) -> Option<OwnProgram> {
        let Self { api, handle } = self;
        let units = Vec::from_iter(units.iter().map(|unit| unit.0.handle));
        let count = units.len() as u32;
        // SAFETY: the context and the units live.
        unsafe {
            OwnProgram::new(
                api,
                api.clLinkProgram(
                    handle,
                    0,
                    null(),
                    null(),
                    count,
                    units.as_ptr(),
                    None,
                    null_mut(),
                    null_mut(),
                ),
            )
        }
    }

    /// A buffer that kernels only read.
    pub fn new_table(self, data: &[u8]) -> Option<OwnMemory> {
        self.new_filled(data, CL_MEM_READ_ONLY)
    }

    pub fn new_buffer_with(self, data: &[u8]) -> Option<OwnMemory> {
        self.new_filled(data, CL_MEM_READ_WRITE)
    }

    fn new_filled(self, data: &[u8], access: u64) -> Option<OwnMemory> {
        let flags = access | CL_MEM_COPY_HOST_PTR;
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
        Some(unsafe { Context::new(self.api, self.info(CL_PROGRAM_CONTEXT).value()?) })
    }

    /// Builds sources with their options in this program's context, and lends each kernel to `look`.
    pub fn build_beside<T>(self, units: &[(Vec<u8>, CString)], look: impl Fn(Kernel) -> T) -> Option<Vec<T>> {
        let context = self.context()?;
        if let [(text, options)] = units {
            return context.build(None, text, options)?.0.lend_kernels(look);
        }
        let compiled: Option<Vec<_>> =
            units.iter().map(|(text, options)| context.compile(text, options)).collect();
        let compiled = compiled?;
        let whole = context.link(&compiled)?;
        whole.0.lend_kernels(look)
    }

    fn lend_kernels<T>(self, look: impl Fn(Kernel) -> T) -> Option<Vec<T>> {
        let names = self.info(CL_PROGRAM_KERNEL_NAMES).text()?;
        names.split_terminator(';').map(|name| Some(look(self.new_kernel(name)?.0))).collect()
    }

    pub fn retained(self) -> Option<OwnProgram> {
        // SAFETY: the program lives, and the new reference is ours.
        (unsafe { self.api.clRetainProgram(self.handle) } == CL_SUCCESS).then(|| OwnProgram(self))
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
        Some(unsafe { Context::new(self.api, self.info(CL_KERNEL_CONTEXT).value()?) })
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
        (unsafe { self.0.api.clSetKernelArg(self.0.handle, index as u32, bytes, start) } == CL_SUCCESS)
            .then_some(())
    }
}
