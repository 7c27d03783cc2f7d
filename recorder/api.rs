//! The functions of an OpenCL loader, and the constants that we use.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::transmute_copy;

/// Any OpenCL object.
pub type Handle = usize;
/// A pointer that is only passed on.
pub type Opaque = *mut c_void;
pub type ProgramCallback = unsafe extern "C-unwind" fn(Handle, Opaque);

pub const SUCCESS: i32 = 0;
pub const COMPLETE: i32 = 0;
pub const PROFILING_INFO_NOT_AVAILABLE: i32 = -7;
pub const INVALID_VALUE: i32 = -30;
pub const INVALID_DEVICE: i32 = -33;
pub const INVALID_OPERATION: i32 = -59;

pub const MEM_READ_ONLY: u64 = 1 << 2;
pub const MEM_COPY_HOST_PTR: u64 = 1 << 5;
/// `CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION`.
pub const MAP_FOR_WRITING: u64 = 6;
pub const BUFFER_CREATE_TYPE_REGION: u32 = 0x1220;

pub const DEVICE_MAX_WORK_GROUP_SIZE: u32 = 0x1004;
pub const DEVICE_MAX_WORK_ITEM_SIZES: u32 = 0x1005;
pub const DEVICE_LOCAL_MEM_SIZE: u32 = 0x1023;
pub const DEVICE_NAME: u32 = 0x102b;
pub const DRIVER_VERSION: u32 = 0x102d;
pub const DEVICE_VERSION: u32 = 0x102f;
pub const QUEUE_CONTEXT: u32 = 0x1090;
pub const QUEUE_DEVICE: u32 = 0x1091;
pub const QUEUE_PROPERTIES: u32 = 0x1093;
pub const QUEUE_PROPERTIES_ARRAY: u32 = 0x1098;
pub const MEM_TYPE: u32 = 0x1100;
pub const MEM_FLAGS: u32 = 0x1101;
pub const MEM_SIZE: u32 = 0x1102;
pub const MEM_HOST_PTR: u32 = 0x1103;
pub const MEM_ASSOCIATED_MEMOBJECT: u32 = 0x1107;
pub const MEM_OFFSET: u32 = 0x1108;
pub const IMAGE_FORMAT: u32 = 0x1110;
pub const IMAGE_ELEMENT_SIZE: u32 = 0x1111;
pub const IMAGE_WIDTH: u32 = 0x1114;
pub const IMAGE_HEIGHT: u32 = 0x1115;
pub const IMAGE_DEPTH: u32 = 0x1116;
pub const IMAGE_ARRAY_SIZE: u32 = 0x1117;
pub const IMAGE_NUM_MIP_LEVELS: u32 = 0x1119;
pub const IMAGE_NUM_SAMPLES: u32 = 0x111a;
pub const SAMPLER_NORMALIZED_COORDS: u32 = 0x1152;
pub const SAMPLER_ADDRESSING_MODE: u32 = 0x1153;
pub const SAMPLER_FILTER_MODE: u32 = 0x1154;
pub const PROGRAM_CONTEXT: u32 = 0x1161;
pub const PROGRAM_DEVICES: u32 = 0x1163;
pub const PROGRAM_SOURCE: u32 = 0x1164;
pub const PROGRAM_BINARY_SIZES: u32 = 0x1165;
pub const PROGRAM_BINARIES: u32 = 0x1166;
pub const PROGRAM_NUM_KERNELS: u32 = 0x1167;
pub const PROGRAM_KERNEL_NAMES: u32 = 0x1168;
pub const PROGRAM_IL: u32 = 0x1169;
pub const PROGRAM_BUILD_STATUS: u32 = 0x1181;
pub const PROGRAM_BUILD_OPTIONS: u32 = 0x1182;
pub const KERNEL_FUNCTION_NAME: u32 = 0x1190;
pub const KERNEL_NUM_ARGS: u32 = 0x1191;
pub const KERNEL_CONTEXT: u32 = 0x1193;
pub const KERNEL_ARG_ADDRESS_QUALIFIER: u32 = 0x1196;
pub const KERNEL_ARG_TYPE_NAME: u32 = 0x1198;
pub const KERNEL_ARG_NAME: u32 = 0x119a;
pub const KERNEL_WORK_GROUP_SIZE: u32 = 0x11b0;
pub const KERNEL_COMPILE_WORK_GROUP_SIZE: u32 = 0x11b1;
pub const KERNEL_LOCAL_MEM_SIZE: u32 = 0x11b2;
pub const EXEC_INFO_SVM_PTRS: u32 = 0x11b6;
pub const EXEC_INFO_SVM_FINE_GRAIN_SYSTEM: u32 = 0x11b7;
pub const EVENT_COMMAND_QUEUE: u32 = 0x11d0;
pub const EVENT_COMMAND_TYPE: u32 = 0x11d1;
pub const EVENT_COMMAND_EXECUTION_STATUS: u32 = 0x11d3;
pub const PROFILING_COMMAND_START: u32 = 0x1282;
pub const PROFILING_COMMAND_END: u32 = 0x1283;
pub const EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL: u32 = 0x4200;
pub const EXEC_INFO_USM_PTRS_INTEL: u32 = 0x4203;
pub const EXEC_INFO_DEVICE_PTRS_EXT: u32 = 0x5002;

/// `cl_image_desc`.
#[repr(C)]
#[derive(Default)]
pub struct ImageShape {
    pub kind: u32,
    /// The width, the height, the depth and an array's length.
    pub sides: [usize; 4],
    pub pitches: [usize; 2],
    pub levels_and_samples: [u32; 2],
    pub buffer: Handle,
}

/// What a call gives if the loader lacks the function.
macro_rules! missing {
    (i32) => {
        INVALID_OPERATION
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
    clBuildProgram(program: Handle, count: u32, devices: *const Handle, options: *const c_char, notify: Option<ProgramCallback>, data: Opaque) -> i32;
    clCloneKernel(kernel: Handle, error: *mut i32) -> Handle;
    clCompileProgram(program: Handle, count: u32, devices: *const Handle, options: *const c_char, header_count: u32, headers: *const Handle, names: *const *const c_char, notify: Option<ProgramCallback>, data: Opaque) -> i32;
    clCreateBuffer(context: Handle, flags: u64, bytes: usize, host: Opaque, error: *mut i32) -> Handle;
    clCreateCommandQueue(context: Handle, device: Handle, properties: u64, error: *mut i32) -> Handle;
    clCreateCommandQueueWithProperties(context: Handle, device: Handle, properties: *const u64, error: *mut i32) -> Handle;
    clCreateContext(properties: Opaque, count: u32, devices: *const Handle, notify: Opaque, data: Opaque, error: *mut i32) -> Handle;
    clCreateContextFromType(properties: Opaque, kind: u64, notify: Opaque, data: Opaque, error: *mut i32) -> Handle;
    clCreateImage(context: Handle, flags: u64, format: &[u32; 2], shape: &ImageShape, host: Opaque, error: *mut i32) -> Handle;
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
    clLinkProgram(context: Handle, count: u32, devices: *const Handle, options: *const c_char, unit_count: u32, units: *const Handle, notify: Option<ProgramCallback>, data: Opaque, error: *mut i32) -> Handle;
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
    clSetContextDestructorCallback(context: Handle, notify: Opaque, data: Opaque) -> i32;
    clSetEventCallback(event: Handle, status: i32, notify: Opaque, data: Opaque) -> i32;
    clSetKernelArg(kernel: Handle, index: u32, bytes: usize, value: *const u8) -> i32;
    clSetKernelArgSVMPointer(kernel: Handle, index: u32, pointer: Opaque) -> i32;
    clSetKernelExecInfo(kernel: Handle, name: u32, bytes: usize, value: Opaque) -> i32;
    clSetUserEventStatus(event: Handle, status: i32) -> i32;
    clWaitForEvents(count: u32, events: *const Handle) -> i32;
}
