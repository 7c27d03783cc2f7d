//! The functions that the program calls in place of the loader's.

use crate::api::{Handle, Opaque};
use crate::{kernels, launches, linking, programs, queues, timing};
use std::cell::Cell;
use std::ffi::c_char;

thread_local! {
    /// A loader may be a wrapper that calls another through us, and that is still one call of the program's.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

macro_rules! hooks {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $result:ty = $handler:path;)*) => {
        /// There is a copy of each for every loader that the program may use.
        mod by_loader {
            use super::*;

            $(pub unsafe extern "C" fn $name<const LOADER: usize>($($parameter: $type),*) -> $result {
                let api = linking::loader(LOADER);
                IS_INSIDE.with(|is_inside| {
                    if is_inside.replace(true) {
                        return api.$name($($parameter),*);
                    }
                    let result = $handler(api, $($parameter),*);
                    is_inside.set(false);
                    result
                })
            })*
        }

        $(#[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
            by_loader::$name::<{ linking::LINKED }>($($parameter),*)
        })*

        /// Our copies of the function with this name, if we have any.
        pub fn named(name: &[u8]) -> Option<[Opaque; linking::LOADERS]> {
            $(if name == stringify!($name).as_bytes() {
                use by_loader::$name as hook;
                return Some([hook::<0> as Opaque, hook::<1> as Opaque, hook::<2> as Opaque, hook::<3> as Opaque]);
            })*
            None
        }
    };
}

hooks! {
    clBuildProgram(program: Handle, count: u32, devices: Opaque, options: *const c_char, notify: Opaque, data: Opaque) -> i32 = programs::build;
    clCompileProgram(program: Handle, count: u32, devices: Opaque, options: *const c_char, header_count: u32, headers: *const Handle, names: *const *const c_char, notify: Opaque, data: Opaque) -> i32 = programs::compile;
    clLinkProgram(context: Handle, count: u32, devices: Opaque, options: *const c_char, unit_count: u32, units: *const Handle, notify: Opaque, data: Opaque, error: *mut i32) -> Handle = programs::link;
    clCreateProgramWithBinary(context: Handle, count: u32, devices: Opaque, lengths: *const usize, binaries: *const *const u8, status: Opaque, error: *mut i32) -> Handle = programs::create_with_binary;
    clGetProgramInfo(program: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32 = programs::info;
    clGetProgramBuildInfo(program: Handle, device: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32 = programs::build_info;

    clCreateKernel(program: Handle, name: *const c_char, error: *mut i32) -> Handle = kernels::create;
    clCreateKernelsInProgram(program: Handle, room: u32, kernels: *mut Handle, count: *mut u32) -> i32 = kernels::create_all;
    clCloneKernel(kernel: Handle, error: *mut i32) -> Handle = kernels::clone;
    clSetKernelArg(kernel: Handle, index: u32, bytes: usize, value: *const u8) -> i32 = kernels::set_argument;
    clSetKernelArgSVMPointer(kernel: Handle, index: u32, pointer: Opaque) -> i32 = kernels::set_svm_pointer;
    clSetKernelExecInfo(kernel: Handle, name: u32, bytes: usize, value: Opaque) -> i32 = kernels::set_exec_info;
    clReleaseMemObject(memory: Handle) -> i32 = kernels::release_memory;

    clCreateCommandQueue(context: Handle, device: Handle, properties: u64, error: *mut i32) -> Handle = queues::create;
    clCreateCommandQueueWithProperties(context: Handle, device: Handle, properties: *const u64, error: *mut i32) -> Handle = queues::create_with_properties;
    clGetCommandQueueInfo(queue: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32 = queues::info;
    clGetEventProfilingInfo(event: Handle, name: u32, room: usize, value: Opaque, size: *mut usize) -> i32 = queues::profiling_info;

    clEnqueueNDRangeKernel(queue: Handle, kernel: Handle, dimensions: u32, offset: *const usize, global: *const usize, local: *const usize, count: u32, waits: *const Handle, event: *mut Handle) -> i32 = launches::enqueue_range;
    clEnqueueTask(queue: Handle, kernel: Handle, count: u32, waits: *const Handle, event: *mut Handle) -> i32 = launches::enqueue_task;
    clFinish(queue: Handle) -> i32 = timing::finish;
}
