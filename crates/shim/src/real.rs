//! Reaches the real loader, and answers queries as it would.

use opencl_sys::*;
use std::ffi::{CStr, c_void};
use std::ptr;

/// Any OpenCL object.
pub type Handle = usize;

#[link(name = "libOpenCL.so.1", modifiers = "+verbatim")]
unsafe extern "C" {
    pub fn clGetKernelInfo(kernel: Handle, name: u32, room: usize, to: *mut u8, size: *mut usize) -> i32;
    pub fn clGetKernelArgInfo(
        kernel: Handle,
        index: u32,
        name: u32,
        room: usize,
        to: *mut u8,
        size: *mut usize,
    ) -> i32;
    pub fn clEnqueueMarker(queue: Handle, event: *mut Handle) -> i32;
}

pub fn symbol(library: &CStr, name: &[u8]) -> *mut c_void {
    let found = unsafe { libc::dlsym(libc::dlopen(library.as_ptr(), libc::RTLD_NOW), name.as_ptr().cast()) };
    assert!(!found.is_null());
    found
}

/// Defines a call in place of a library's. In its body, `$real` is the library's own.
macro_rules! intercept {
    ($real:ident in $library:expr, fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> $result:ty $body:block) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            type Call = unsafe extern "C" fn($($type),*) -> $result;
            static REAL: std::sync::LazyLock<Call> = std::sync::LazyLock::new(|| {
                let found = $crate::real::symbol($library, concat!(stringify!($name), "\0").as_bytes());
                unsafe { std::mem::transmute::<*mut std::ffi::c_void, Call>(found) }
            });
            let $real = *REAL;
            unsafe { $body }
        }
    };
    ($real:ident, $($call:tt)*) => { intercept!($real in c"libOpenCL.so.1", $($call)*); };
}
pub(crate) use intercept;

/// Gives `value` to the caller of a `clGet…Info`.
pub unsafe fn answer(value: &[u8], room: usize, to: *mut u8, size: *mut usize) -> i32 {
    unsafe {
        if !size.is_null() {
            *size = value.len();
        }
        if !to.is_null() {
            ptr::copy_nonoverlapping(value.as_ptr(), to, value.len().min(room));
        }
    }
    CL_SUCCESS
}

/// The text that a `clGet…Info` gives; empty if it fails.
pub fn text(query: impl Fn(usize, *mut u8, *mut usize) -> i32) -> String {
    let mut size = 0;
    query(0, ptr::null_mut(), &mut size);
    let mut bytes = vec![0; size];
    query(size, bytes.as_mut_ptr(), ptr::null_mut());
    String::from_utf8_lossy(&bytes).trim_end_matches('\0').into()
}
