//! Takes the place of the functions that a program gets from `clGetExtensionFunctionAddress`.

use crate::api::{Handle, Opaque};
use crate::guard::guarded;
use crate::{kernels, pointers, queues};
use opencl_sys::*;
use protocol::refusal::Refusal;
use std::ffi::CStr;
use std::mem::transmute;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Each platform has functions of its own, so each hook has a copy for each of several.
const SLOTS: usize = 4;
const POINTER_SETTERS: [(&CStr, Refusal); 3] = [
    (c"clSetKernelArgMemPointerINTEL", Refusal::UnifiedMemory),
    (c"clSetKernelArgSVMPointerARM", Refusal::SharedVirtualMemory),
    (c"clSetKernelArgDevicePointerEXT", Refusal::DeviceAddress),
];
const EXEC_INFO_SETTER: &CStr = c"clSetKernelExecInfoARM";
const QUEUE_MAKER: &CStr = c"clCreateCommandQueueWithPropertiesKHR";

/// The drivers' functions: the setters in their order, and then the maker of queues and the setter of exec info.
static REAL: [[AtomicUsize; SLOTS]; 5] = [const { [const { AtomicUsize::new(0) }; SLOTS] }; 5];

macro_rules! copies {
    ($hook:ident, $row:literal) => {
        (
            $row,
            [$hook::<$row, 0> as Opaque, $hook::<$row, 1> as _, $hook::<$row, 2> as _, $hook::<$row, 3> as _],
        )
    };
}

/// What the program gets where the driver has given `real`.
///
/// # Safety
/// `real` is null or the function of that name.
pub unsafe fn hooked(name: &CStr, real: Opaque) -> Opaque {
    let (row, hooks) = match POINTER_SETTERS.iter().position(|(own, _)| *own == name) {
        _ if real.is_null() => return real,
        Some(0) => copies!(set_pointer, 0),
        Some(1) => copies!(set_pointer, 1),
        Some(_) => copies!(set_pointer, 2),
        None if name == QUEUE_MAKER => copies!(create_queue, 3),
        None if name == EXEC_INFO_SETTER => copies!(set_exec_info, 4),
        None => return real,
    };
    let takes = |slot: &AtomicUsize| {
        let claimed = slot.compare_exchange(0, real as usize, Relaxed, Relaxed);
        claimed.is_ok() || claimed == Err(real as usize)
    };
    REAL[row].iter().position(takes).map_or(real, |slot| hooks[slot])
}

/// # Safety
/// The arguments are as the extension asks.
unsafe extern "C" fn set_pointer<const ROW: usize, const SLOT: usize>(
    kernel: Handle,
    index: u32,
    pointer: Opaque,
) -> i32 {
    type Real = unsafe extern "C" fn(Handle, u32, Opaque) -> i32;
    // SAFETY: this copy was given out only once its slot held a function of this type.
    let result = unsafe { transmute::<usize, Real>(REAL[ROW][SLOT].load(Relaxed))(kernel, index, pointer) };
    if result == CL_SUCCESS {
        guarded(|| kernels::pointer_set(kernel, index as usize, pointer.is_null(), POINTER_SETTERS[ROW].1));
    }
    result
}

/// # Safety
/// The arguments are as the extension asks.
unsafe extern "C" fn create_queue<const ROW: usize, const SLOT: usize>(
    context: Handle,
    device: Handle,
    properties: *const u64,
    error: *mut i32,
) -> Handle {
    type Real = unsafe extern "C" fn(Handle, Handle, *const u64, *mut i32) -> Handle;
    // SAFETY: this copy was given out only once its slot held a function of this type.
    unsafe {
        let real = transmute::<usize, Real>(REAL[ROW][SLOT].load(Relaxed));
        let given = pointers::properties(properties);
        queues::create_with_properties(given, |ours| real(context, device, ours.as_ptr(), error))
    }
}

/// # Safety
/// The arguments are as the extension asks.
unsafe extern "C" fn set_exec_info<const ROW: usize, const SLOT: usize>(
    kernel: Handle,
    name: u32,
    bytes: usize,
    value: Opaque,
) -> i32 {
    type Real = unsafe extern "C" fn(Handle, u32, usize, Opaque) -> i32;
    // SAFETY: this copy was given out only once its slot held a function of this type.
    let result =
        unsafe { transmute::<usize, Real>(REAL[ROW][SLOT].load(Relaxed))(kernel, name, bytes, value) };
    if result == CL_SUCCESS {
        // None of its names is one that we know, so the value does not matter.
        guarded(|| kernels::exec_info_set(kernel, name, &[]));
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    extern "C" fn answers<const CODE: i32>(_: Handle, _: u32, _: Opaque) -> i32 {
        CODE
    }

    #[test]
    fn each_platforms_function_is_reached_through_a_hook_of_its_own() {
        for (real, code) in
            [(answers::<-1> as Opaque, -1), (answers::<-2> as _, -2), (answers::<-1> as _, -1)]
        {
            // SAFETY: the functions have the type of a setter, and use no argument.
            unsafe {
                let hook = hooked(POINTER_SETTERS[0].0, real);
                assert_ne!(hook, real);
                assert_eq!(
                    transmute::<Opaque, extern "C" fn(Handle, u32, Opaque) -> i32>(hook)(0, 0, real),
                    code
                );
                assert_eq!(hooked(c"clSomethingElse", real), real);
            }
        }
    }
}
