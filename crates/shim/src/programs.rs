//! Builds and kernels.
//!
//! - `build-error`: the build fails, with a log of two lines
//! - `longest-source=N`: the compiler exits on a source of more bytes
//! - `swap-lanes`: neighbouring lanes of the suite's kernels read each other's addresses
//! - `sub-groups`: the compiler has sub-groups, of one lane each
//! - `group-limit=N`: the program's kernels state this limit, and launches are held to it
//! - `private-bytes=N`: the program's kernels state that a work-item has this much private memory, in place of none

use crate::real::{Handle, answer, clGetKernelInfo, intercept, text};
use crate::{breakdown, rules};
use opencl_sys::*;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::ptr;
use std::sync::{Arc, Mutex};

const LOG: &[u8] = b"simulated warning\n/home/someone/kernel.cl:7:1: simulated error\n\0";

static SUBJECTS: Mutex<BTreeMap<Handle, Arc<str>>> = Mutex::new(BTreeMap::new());

pub fn subject_of(kernel: Handle) -> Arc<str> {
    let mut program: Handle = 0;
    let to = ptr::from_mut(&mut program).cast();
    unsafe { clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, size_of::<Handle>(), to, ptr::null_mut()) };
    SUBJECTS.lock().unwrap()[&program].clone()
}

intercept! { real, fn clBuildProgram(program: Handle, count: u32, devices: *const Handle, options: *const c_char, callback: usize, data: usize) -> i32 {
    let options = CStr::from_ptr(options).to_string_lossy();
    let source = text(|room, to, size| clGetProgramInfo(program, CL_PROGRAM_SOURCE, room, to, size));
    let subject: Arc<str> = format!("{options}\n{source}").into();
    SUBJECTS.lock().unwrap().insert(program, subject.clone());
    breakdown::reach("build", &subject);
    if rules::number("longest-source", "").is_some_and(|most| source.len() as u64 > most) {
        breakdown::break_down("exit", "build");
    }
    if rules::applies("build-error", &subject) {
        return CL_BUILD_PROGRAM_FAILURE;
    }
    // The scripted clock looks for an argument by its name.
    let options = CString::new(format!("{options} -cl-kernel-arg-info")).unwrap();
    real(program, count, devices, options.as_ptr(), callback, data)
}}

intercept! { real, fn clGetProgramInfo(program: Handle, name: u32, room: usize, to: *mut u8, size: *mut usize) -> i32 {
    if name == CL_PROGRAM_BINARY_SIZES {
        breakdown::reach("binary", "");
    }
    real(program, name, room, to, size)
}}

intercept! { real, fn clGetKernelWorkGroupInfo(kernel: Handle, device: Handle, name: u32, room: usize, to: *mut u8, size: *mut usize) -> i32 {
    let claimed = match name {
        CL_KERNEL_WORK_GROUP_SIZE => rules::number("group-limit", &subject_of(kernel)),
        CL_KERNEL_PRIVATE_MEM_SIZE => rules::number("private-bytes", &subject_of(kernel)).or(Some(0)),
        _ => None,
    };
    match claimed {
        Some(value) => answer(&value.to_ne_bytes(), room, to, size),
        None => real(kernel, device, name, room, to, size),
    }
}}

intercept! { real, fn clGetProgramBuildInfo(program: Handle, device: Handle, name: u32, room: usize, to: *mut u8, size: *mut usize) -> i32 {
    let subject = SUBJECTS.lock().unwrap()[&program].clone();
    match name == CL_PROGRAM_BUILD_LOG && rules::applies("build-error", &subject) {
        true => answer(LOG, room, to, size),
        false => real(program, device, name, room, to, size),
    }
}}

intercept! { real, fn clCreateProgramWithSource(context: Handle, count: u32, texts: *const *const u8, lengths: *const usize, error: usize) -> Handle {
    let mut source = String::from_utf8_lossy(std::slice::from_raw_parts(*texts, *lengths)).into_owned();
    if rules::applies("embedded", "") {
        source
            .insert_str(0, "#define __EMBEDDED_PROFILE__ 1\n#undef ulong\n#define ulong no_such_type\n");
    }
    if rules::applies("sub-groups", "") {
        let builtins = [
            "cl_intel_subgroups 1",
            "get_sub_group_local_id() 0",
            "get_max_sub_group_size() 1",
            "sub_group_broadcast(x, lane) (x)",
        ];
        source.insert_str(0, &builtins.map(|builtin| format!("#define {builtin}\n")).concat());
    }
    if rules::applies("swap-lanes", "") {
        source = source.replace("get_local_id(0) % lane_period", "(get_local_id(0) ^ 1) % lane_period");
    }
    assert_eq!(count, 1);
    real(context, 1, &source.as_ptr(), &source.len(), error)
}}
