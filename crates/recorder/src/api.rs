//! The functions of an OpenCL loader.

use opencl_sys::*;
use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::transmute_copy;

/// Any OpenCL object.
pub type Handle = usize;
/// A pointer that is only passed on.
pub type Opaque = *mut c_void;
pub type ObjectCallback = unsafe extern "C-unwind" fn(Handle, Opaque);

/// What a call gives if the loader lacks the function.
macro_rules! missing {
    (i32) => {
        CL_INVALID_OPERATION
    };
    (Handle) => {
        0
    };
}

macro_rules! api {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:tt;)*) => {
        pub struct Api {
            $($name: Option<unsafe extern "C-unwind" fn($($type),*) -> $result>,)*
        }

        impl Api {
            /// # Safety
            /// `find` gives null, or the OpenCL function of that name in a library that stays loaded.
            pub unsafe fn new(find: impl Fn(&CStr) -> Opaque) -> Self {
                let find = |name: &str| find(&CString::new(name).unwrap_or_default());
                // SAFETY: null becomes `None`, and the function has the type that OpenCL gives it.
                unsafe { Self { $($name: transmute_copy(&find(stringify!($name))),)* } }
            }

            $(/// # Safety
            /// The arguments are as OpenCL asks of this function.
            pub unsafe fn $name(&self, $($parameter: $type),*) -> $result {
                // SAFETY: that is the caller's promise.
                self.$name.map_or(missing!($result), |function| unsafe { function($($parameter),*) })
            })*
        }
    };
}

api! {
    clBuildProgram(program: Handle, count: u32, devices: *const Handle, options: *const c_char, notify: Option<ObjectCallback>, data: Opaque) -> i32;
    clCloneKernel(kernel: Handle, error: *mut i32) -> Handle;
    clCompileProgram(program: Handle, count: u32, devices: *const Handle, options: *const c_char, header_count: u32, headers: *const Handle, names: *const *const c_char, notify: Option<ObjectCallback>, data: Opaque) -> i32;
    clCreateBuffer(context: Handle, flags: u64, bytes: usize, host: Opaque, error: *mut i32) -> Handle;
    clCreateCommandQueue(context: Handle, device: Handle, properties: u64, error: *mut i32) -> Handle;
    clCreateCommandQueueWithProperties(context: Handle, device: Handle, properties: *const u64, error: *mut i32) -> Handle;
    clCreateContext(properties: Opaque, count: u32, devices: *const Handle, notify: Opaque, data: Opaque, error: *mut i32) -> Handle;
    clCreateContextFromType(properties: Opaque, kind: u64, notify: Opaque, data: Opaque, error: *mut i32) -> Handle;
    clCreateImage(context: Handle, flags: u64, format: &[u32; 2], shape: &cl_image_desc, host: Opaque, error: *mut i32) -> Handle;
    clCreateKernel(program: Handle, name: *const c_char, error: *mut i32) -> Handle;
    clCreateKernelsInProgram(program: Handle, room: u32, kernels: *mut Handle, count: *mut u32) -> i32;
    clCreateProgramWithBinary(context: Handle, count: u32, devices: *const Handle, lengths: *const usize, binaries: *const *const u8, status: Opaque, error: *mut i32) -> Handle;
    clCreateProgramWithBuiltInKernels(context: Handle, count: u32, devices: *const Handle, names: Opaque, error: *mut i32) -> Handle;
    clCreateProgramWithSource(context: Handle, count: u32, strings: *const *const u8, lengths: *const usize, error: *mut i32) -> Handle;
    clCreateSampler(context: Handle, is_normalized: u32, addressing: u32, filter: u32, error: *mut i32) -> Handle;
    clCreateSamplerWithProperties(context: Handle, properties: Opaque, error: *mut i32) -> Handle;
    clCreateSubBuffer(buffer: Handle, flags: u64, kind: u32, region: &[usize; 2], error: *mut i32) -> Handle;
    clCreateUserEvent(context: Handle, error: *mut i32) -> Handle;
    clEnqueueCopyBuffer(queue: Handle, from: Handle, to: Handle, from_offset: usize, to_offset: usize, bytes: usize, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueCopyBufferRect(queue: Handle, from: Handle, to: Handle, from_origin: Opaque, to_origin: Opaque, region: *const usize, from_row: usize, from_plane: usize, to_row: usize, to_plane: usize, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueCopyBufferToImage(queue: Handle, from: Handle, to: Handle, offset: usize, origin: *const usize, region: *const usize, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueCopyImage(queue: Handle, from: Handle, to: Handle, from_origin: *const usize, to_origin: *const usize, region: *const usize, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueCopyImageToBuffer(queue: Handle, from: Handle, to: Handle, origin: *const usize, region: *const usize, offset: usize, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueFillBuffer(queue: Handle, buffer: Handle, pattern: Opaque, pattern_bytes: usize, offset: usize, bytes: usize, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueMapBuffer(queue: Handle, buffer: Handle, blocks: u32, flags: u64, offset: usize, bytes: usize, count: u32, waits: *const Handle, event: *mut Handle, error: *mut i32) -> Handle;
    clEnqueueMapImage(queue: Handle, image: Handle, blocks: u32, flags: u64, origin: Opaque, region: *const usize, row: Opaque, plane: Opaque, count: u32, waits: *const Handle, event: *mut Handle, error: *mut i32) -> Handle;
    clEnqueueNDRangeKernel(queue: Handle, kernel: Handle, dimensions: u32, offset: *const usize, global: *const usize, local: *const usize, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueReadBuffer(queue: Handle, buffer: Handle, blocks: u32, offset: usize, bytes: usize, to: *mut u8, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueReadBufferRect(queue: Handle, buffer: Handle, blocks: u32, origin: Opaque, host_origin: Opaque, region: *const usize, row: usize, plane: usize, host_row: usize, host_plane: usize, to: Opaque, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueReadImage(queue: Handle, image: Handle, blocks: u32, origin: Opaque, region: *const usize, row: usize, plane: usize, to: Opaque, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueSVMMap(queue: Handle, blocks: u32, flags: u64, start: Opaque, bytes: usize, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueSVMMemcpy(queue: Handle, blocks: u32, to: Opaque, from: Opaque, bytes: usize, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueTask(queue: Handle, kernel: Handle, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueWriteBuffer(queue: Handle, buffer: Handle, blocks: u32, offset: usize, bytes: usize, from: *const u8, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueWriteBufferRect(queue: Handle, buffer: Handle, blocks: u32, origin: Opaque, host_origin: Opaque, region: *const usize, row: usize, plane: usize, host_row: usize, host_plane: usize, from: Opaque, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clEnqueueWriteImage(queue: Handle, image: Handle, blocks: u32, origin: Opaque, region: *const usize, row: usize, plane: usize, from: Opaque, count: u32, waits: *const Handle, event: *mut Handle) -> i32;
    clFinish(queue: Handle) -> i32;
    clFlush(queue: Handle) -> i32;
    clGetCommandQueueInfo(queue: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32;
    clGetDeviceInfo(device: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32;
    clGetEventInfo(event: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32;
    clGetEventProfilingInfo(event: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32;
    clGetExtensionFunctionAddress(name: *const c_char) -> Handle;
    clGetExtensionFunctionAddressForPlatform(platform: Handle, name: *const c_char) -> Handle;
    clGetImageInfo(image: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32;
    clGetKernelArgInfo(kernel: Handle, index: u32, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32;
    clGetKernelInfo(kernel: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32;
    clGetKernelWorkGroupInfo(kernel: Handle, device: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32;
    clGetMemObjectInfo(memory: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32;
    clGetProgramBuildInfo(program: Handle, device: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32;
    clGetProgramInfo(program: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32;
    clGetSamplerInfo(sampler: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32;
    clLinkProgram(context: Handle, count: u32, devices: *const Handle, options: *const c_char, unit_count: u32, units: *const Handle, notify: Option<ObjectCallback>, data: Opaque, error: *mut i32) -> Handle;
    clReleaseCommandQueue(queue: Handle) -> i32;
    clReleaseContext(context: Handle) -> i32;
    clReleaseEvent(event: Handle) -> i32;
    clReleaseKernel(kernel: Handle) -> i32;
    clReleaseMemObject(memory: Handle) -> i32;
    clReleaseProgram(program: Handle) -> i32;
    clRetainContext(context: Handle) -> i32;
    clRetainEvent(event: Handle) -> i32;
    clRetainKernel(kernel: Handle) -> i32;
    clRetainProgram(program: Handle) -> i32;
    clSetCommandQueueProperty(queue: Handle, flags: u64, is_on: u32, old: *mut u64) -> i32;
    clSetContextDestructorCallback(context: Handle, notify: Option<ObjectCallback>, data: Opaque) -> i32;
    clSetEventCallback(event: Handle, status: i32, notify: Opaque, data: Opaque) -> i32;
    clSetKernelArg(kernel: Handle, index: u32, bytes: usize, value: *const u8) -> i32;
    clSetKernelArgSVMPointer(kernel: Handle, index: u32, pointer: Opaque) -> i32;
    clSetKernelExecInfo(kernel: Handle, name: u32, bytes: usize, value: Opaque) -> i32;
    clSetMemObjectDestructorCallback(memory: Handle, notify: Option<ObjectCallback>, data: Opaque) -> i32;
    clSetUserEventStatus(event: Handle, status: i32) -> i32;
    clWaitForEvents(count: u32, events: *const Handle) -> i32;
}
