//! Keeps a program's sanitizers from finding fault with us.

use crate::loaders;
use std::ffi::{c_char, c_void};
use std::mem::transmute;
use std::ptr;
use std::sync::OnceLock;

type Annotation = extern "C" fn(*const c_void);

/// ThreadSanitizer does not see our atomics, so it has to be told when a lock is acquired and released.
static ANNOTATIONS: OnceLock<[Annotation; 2]> = OnceLock::new();

pub fn find() {
    if let [Some(acquire), Some(release)] = [c"__tsan_acquire", c"__tsan_release"].map(loaders::find_anywhere)
    {
        // SAFETY: the functions have this type, and use the address only as a name.
        ANNOTATIONS.get_or_init(|| unsafe { transmute([acquire, release]) });
    }
}

#[inline(always)]
pub fn acquired<T>(lock: &T) {
    if let Some([acquire, _]) = ANNOTATIONS.get() {
        acquire(ptr::from_ref(lock).cast());
    }
}

#[inline(always)]
pub fn releasing<T>(lock: &T) {
    if let Some([_, release]) = ANNOTATIONS.get() {
        release(ptr::from_ref(lock).cast());
    }
}

/// AddressSanitizer ends a program in which a library comes before its own, lest that one replace `malloc`. We do not.
// SAFETY: this is the name and the type of the function that it asks for its defaults.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}
