//! Platforms and devices, and what they claim.
//!
//! - `name=TEXT`, `platform=TEXT`, `driver=TEXT`: `\0` and `\e` stand for NUL and escape
//! - `gpu`, `no-images`, `group-size=N`, `constant-bytes=N`, `cache-bytes=N`, `memory-bytes=N` (also the largest allocation)
//! - `stated-units=N`: the compute units that it states, in place of 2
//! - `version=N.N`: before 1.2, a call that 1.2 added crashes
//! - `embedded`: the compiler has no 64-bit integers
//! - `own-disk`: the driver is free of the test's limit on the size of files

use crate::real::{Handle, answer, intercept, text};
use crate::{breakdown, rules, state};
use opencl_sys::*;
use std::ffi::{c_char, c_void};
use std::{process, ptr};

fn claimed_text(rule: &str) -> Option<Vec<u8>> {
    rules::value(rule, "").map(|text| (text.replace(r"\0", "\0").replace(r"\e", "\x1b") + "\0").into())
}

fn claim(name: u32) -> Option<Vec<u8>> {
    match name {
        CL_DEVICE_NAME => claimed_text("name"),
        CL_DRIVER_VERSION => claimed_text("driver"),
        CL_DEVICE_VERSION => {
            rules::value("version", "").map(|version| format!("OpenCL {version} simulated\0").into())
        }
        CL_DEVICE_EXTENSIONS => rules::applies("sub-groups", "").then(|| b"cl_intel_subgroups\0".into()),
        CL_DEVICE_TYPE => rules::applies("gpu", "").then(|| CL_DEVICE_TYPE_GPU.to_ne_bytes().into()),
        // Launches, and so their scripted times, are then the same on every machine.
        CL_DEVICE_MAX_COMPUTE_UNITS => {
            Some((rules::number("stated-units", "").unwrap_or(2) as u32).to_ne_bytes().into())
        }
        CL_DEVICE_MAX_WORK_GROUP_SIZE => {
            rules::number("group-size", "").map(|size| size.to_ne_bytes().into())
        }
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => {
            rules::number("constant-bytes", "").map(|bytes| bytes.to_ne_bytes().into())
        }
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => {
            rules::number("cache-bytes", "").map(|bytes| bytes.to_ne_bytes().into())
        }
        CL_DEVICE_IMAGE_SUPPORT => rules::applies("no-images", "").then(|| vec![0; 4]),
        CL_DEVICE_GLOBAL_MEM_SIZE | CL_DEVICE_MAX_MEM_ALLOC_SIZE => {
            rules::number("memory-bytes", "").map(|bytes| bytes.to_ne_bytes().into())
        }
        _ => None,
    }
}

/// The loader's first call into a driver, when an `.icd` file names this library.
#[unsafe(no_mangle)]
extern "C" fn clGetExtensionFunctionAddress(_name: *const c_char) -> *mut c_void {
    breakdown::reach("load", "");
    ptr::null_mut()
}

intercept! { real, fn clGetPlatformIDs(room: u32, to: *mut Handle, count: *mut u32) -> i32 {
    if rules::applies("own-disk", "") {
        let no_limit = libc::rlimit { rlim_cur: u64::MAX, rlim_max: u64::MAX };
        assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &no_limit), 0);
    }
    state::note_process(process::id());
    real(room, to, count)
}}

intercept! { real, fn clGetPlatformInfo(platform: Handle, name: u32, room: usize, to: *mut u8, size: *mut usize) -> i32 {
    match claimed_text("platform").filter(|_| name == CL_PLATFORM_NAME) {
        Some(value) => answer(&value, room, to, size),
        None => real(platform, name, room, to, size),
    }
}}

intercept! { real, fn clGetDeviceIDs(platform: Handle, kinds: u64, room: u32, to: *mut Handle, count: *mut u32) -> i32 {
    let name = text(|room, to, size| clGetPlatformInfo(platform, CL_PLATFORM_NAME, room, to, size));
    breakdown::reach("enumeration", &name);
    real(platform, kinds, room, to, count)
}}

intercept! { real, fn clGetDeviceInfo(device: Handle, name: u32, room: usize, to: *mut u8, size: *mut usize) -> i32 {
    match claim(name) {
        Some(value) => answer(&value, room, to, size),
        None => real(device, name, room, to, size),
    }
}}

intercept! { real, fn clCreateContext(properties: usize, count: u32, devices: *const Handle, callback: usize, data: usize, error: *mut i32) -> Handle {
    if state::exists("lost") {
        *error = CL_DEVICE_NOT_AVAILABLE;
        return 0;
    }
    real(properties, count, devices, callback, data, error)
}}

fn crash_before_1_2() {
    assert!(rules::value("version", "").is_none_or(|version| *version >= *"1.2"));
}

intercept! { real, fn clEnqueueFillBuffer(queue: Handle, buffer: Handle, pattern: usize, size: usize, offset: usize, bytes: usize, waits: u32, wait_list: usize, event: usize) -> i32 {
    crash_before_1_2();
    real(queue, buffer, pattern, size, offset, bytes, waits, wait_list, event)
}}

intercept! { real, fn clCreateImage(context: Handle, flags: u64, format: usize, description: usize, host: usize, error: usize) -> Handle {
    crash_before_1_2();
    real(context, flags, format, description, host, error)
}}
