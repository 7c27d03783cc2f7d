//! Launches, and the buffers that they work on.
//!
//! - `wrong-data`: one bit is wrong in the first read after the launch
//! - `wrong-read=BYTES`, `wrong-write=BYTES`: one bit is wrong in every read, or write, of this size
//! - `sticky-svm`: an argument that was shared virtual memory takes no buffer afterwards, as on NVIDIA's driver
//! - `skip-launch`: the launch succeeds, and does nothing
//! - `units=N`: this many work-groups of the kernel that counts them run side by side, in place of 2
//! - `shared-work=N`: the launch has this many rounds in all, and its work-items share them side by side
//! - `stale-local`: a launch does nothing if a `__local` argument is larger than in its kernel's first
//! - `lose-device`: from this launch on no launch works and no context opens, in any process

use crate::programs::subject_of;
use crate::real::{Handle, clEnqueueMarker, clGetKernelArgInfo, intercept, text};
use crate::{breakdown, clock, rules, state};
use opencl_sys::*;
use std::collections::{BTreeMap, BTreeSet};
use std::slice;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Keeps a device that claims more memory than the host has from taking it.
const LARGEST_BUFFER_BYTES: usize = 1 << 30;

static SPOILS_NEXT_READ: AtomicBool = AtomicBool::new(false);
/// The argument `rounds` of each kernel that has one.
static ROUNDS: Mutex<BTreeMap<Handle, u32>> = Mutex::new(BTreeMap::new());
/// The first and the latest size of each kernel's `__local` argument.
static LOCAL_BYTES: Mutex<BTreeMap<Handle, [usize; 2]>> = Mutex::new(BTreeMap::new());
/// The arguments that have been shared virtual memory, each with its kernel.
static SVM_ARGUMENTS: Mutex<BTreeSet<(Handle, u32)>> = Mutex::new(BTreeSet::new());

intercept! { real, fn clSetKernelArgSVMPointer(kernel: Handle, index: u32, pointer: usize) -> i32 {
    SVM_ARGUMENTS.lock().unwrap().insert((kernel, index));
    real(kernel, index, pointer)
}}

intercept! { real, fn clReleaseKernel(kernel: Handle) -> i32 {
    LOCAL_BYTES.lock().unwrap().remove(&kernel);
    real(kernel)
}}

intercept! { real, fn clSetKernelArg(kernel: Handle, index: u32, size: usize, value: *const u32) -> i32 {
    if SVM_ARGUMENTS.lock().unwrap().contains(&(kernel, index)) && rules::applies("sticky-svm", "") {
        return CL_INVALID_KERNEL_ARGS;
    }
    if value.is_null() {
        LOCAL_BYTES.lock().unwrap().entry(kernel).or_insert([size; 2])[1] = size;
    }
    if text(|room, to, size| clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_NAME, room, to, size))
        == "rounds"
    {
        ROUNDS.lock().unwrap().insert(kernel, value.read_unaligned());
    }
    real(kernel, index, size, value)
}}

intercept! { real, fn clEnqueueNDRangeKernel(queue: Handle, kernel: Handle, dimensions: u32, offset: *const usize, global: *const usize, local: *const usize, waits: u32, wait_list: *const Handle, event: *mut Handle) -> i32 {
    let subject = subject_of(kernel);
    let items =
        |sizes| slice::from_raw_parts(sizes, dimensions as usize).iter().product::<usize>() as u64;
    breakdown::reach("launch", &subject);
    if rules::applies("lose-device", &subject) {
        state::count("lost");
    }
    if state::exists("lost") {
        return CL_OUT_OF_RESOURCES;
    }
    if rules::number("group-limit", &subject)
        .is_some_and(|limit| !local.is_null() && items(local) > limit)
    {
        return CL_INVALID_WORK_GROUP_SIZE;
    }
    SPOILS_NEXT_READ.store(rules::applies("wrong-data", &subject), Relaxed);
    let has_grown =
        LOCAL_BYTES.lock().unwrap().get(&kernel).is_some_and(|[first, latest]| latest > first);
    let code = match rules::applies("skip-launch", &subject)
        || (has_grown && rules::applies("stale-local", ""))
    {
        true => clEnqueueMarker(queue, event),
        false => real(queue, kernel, dimensions, offset, global, local, waits, wait_list, event),
    };
    if code == CL_SUCCESS {
        let rounds = ROUNDS.lock().unwrap().get(&kernel).copied().unwrap_or(1);
        let in_turn = match subject.contains("void spin(") {
            true => {
                (items(global) / items(local)).div_ceil(rules::number("units", "").unwrap_or(2))
                    * items(local)
            }
            false => rules::number("shared-work", &subject).map_or(items(global), |all| all.div_ceil(items(global))),
        };
        clock::spend(*event, in_turn * u64::from(rounds), &subject);
    }
    code
}}

intercept! { real, fn clEnqueueCopyBuffer(queue: Handle, from: Handle, to: Handle, from_offset: usize, to_offset: usize, bytes: usize, waits: u32, wait_list: *const Handle, event: *mut Handle) -> i32 {
    let code = real(queue, from, to, from_offset, to_offset, bytes, waits, wait_list, event);
    if code == CL_SUCCESS {
        clock::spend(*event, bytes as u64 / 4, "");
    }
    code
}}

intercept! { real, fn clEnqueueReadBuffer(queue: Handle, buffer: Handle, blocking: u32, offset: usize, bytes: usize, to: *mut u8, waits: u32, wait_list: *const Handle, event: *mut Handle) -> i32 {
    let code = real(queue, buffer, blocking, offset, bytes, to, waits, wait_list, event);
    if SPOILS_NEXT_READ.swap(false, Relaxed) || rules::number("wrong-read", "") == Some(bytes as u64) {
        *to.add(bytes - 1) ^= 1;
    }
    code
}}

intercept! { real, fn clEnqueueWriteBuffer(queue: Handle, buffer: Handle, blocking: u32, offset: usize, bytes: usize, from: *const u8, waits: u32, wait_list: *const Handle, event: *mut Handle) -> i32 {
    if rules::number("wrong-write", "") != Some(bytes as u64) {
        return real(queue, buffer, blocking, offset, bytes, from, waits, wait_list, event);
    }
    let mut spoilt = slice::from_raw_parts(from, bytes).to_vec();
    spoilt[bytes - 1] ^= 1;
    real(queue, buffer, 1, offset, bytes, spoilt.as_ptr(), waits, wait_list, event)
}}

intercept! { real, fn clCreateBuffer(context: Handle, flags: u64, bytes: usize, host: usize, error: *mut i32) -> Handle {
    if bytes > LARGEST_BUFFER_BYTES {
        *error = CL_INVALID_BUFFER_SIZE;
        return 0;
    }
    real(context, flags, bytes, host, error)
}}

intercept! { real, fn clReleaseMemObject(memory: Handle) -> i32 {
    breakdown::reach("release", "");
    real(memory)
}}
