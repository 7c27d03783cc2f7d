//! Reads and writes through the pointers of the program's calls.

use crate::api::*;
use crate::cl::{OwnEvent, Waits};
use opencl_sys::*;
use std::ffi::{CStr, c_char};
use std::mem::ManuallyDrop;

/// # Safety
/// `start` is null, which gives an empty slice, or an array of so many values that lasts for the call.
pub unsafe fn slice<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: that is the caller's promise.
    if start.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } }
}

/// # Safety
/// `start` is null, which gives an empty text, or a C string that lasts for the call.
pub unsafe fn text<'a>(start: *const c_char) -> &'a CStr {
    // SAFETY: that is the caller's promise.
    if start.is_null() { c"" } else { unsafe { CStr::from_ptr(start) } }
}

/// # Safety
/// As for [`slice`].
pub unsafe fn waits<'a>(count: u32, list: *const Handle) -> Waits<'a> {
    // SAFETY: that is the caller's promise.
    Waits { count, list: (!list.is_null()).then(|| unsafe { slice(list, count as usize) }) }
}

/// The product of a region's three sides.
///
/// # Safety
/// As for [`slice`].
pub unsafe fn volume(region: *const usize) -> usize {
    // SAFETY: that is the caller's promise.
    unsafe { slice(region, 3) }.iter().product()
}

/// A list of properties with its closing zero.
///
/// # Safety
/// `start` is null, which gives an empty slice, or such a list that lasts for the call.
pub unsafe fn properties<'a>(start: *const u64) -> &'a [u64] {
    // SAFETY: nothing is read past the zero.
    unsafe {
        let pairs = (0..).take_while(|&pair| !start.is_null() && *start.add(2 * pair) != 0).count();
        slice(start, 2 * pairs + 1)
    }
}

/// Hands our reference to a launch's event to the program, if it asked for one.
///
/// # Safety
/// `to` is null or may be written.
pub unsafe fn give((result, event): (i32, Option<OwnEvent>), to: *mut Handle) -> i32 {
    if let Some(event) = event.filter(|_| !to.is_null()) {
        // SAFETY: that is the caller's promise.
        unsafe { to.write(ManuallyDrop::new(event).0.handle) };
    }
    result
}

/// Answers the program's query in the driver's place.
///
/// # Safety
/// `to` is null or has `room` bytes, and `size` is null or may be written.
pub unsafe fn answer<T: Copy>(values: &[T], room: usize, to: Opaque, size: *mut usize) -> i32 {
    let bytes = size_of_val(values);
    if !to.is_null() && room < bytes {
        return CL_INVALID_VALUE;
    }
    // SAFETY: that is the caller's promise, and the values fit.
    unsafe {
        if !to.is_null() {
            to.cast::<u8>().copy_from(values.as_ptr().cast(), bytes);
        }
        if !size.is_null() {
            size.write(bytes);
        }
    }
    CL_SUCCESS
}
