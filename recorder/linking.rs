//! Finds the loader that a call was meant for, and answers `dlsym` with our functions.

use crate::api::{Api, Opaque};
use crate::hooks;
use std::arch::naked_asm;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// The loader that the program links to. The others are those that it opens.
pub const LINKED: usize = 0;
pub const LOADERS: usize = 4;

const RTLD_DEFAULT: Opaque = null_mut();
const RTLD_NEXT: Opaque = usize::MAX as Opaque;
/// `RTLD_LAZY | RTLD_NOLOAD`.
const IF_LOADED: c_int = 5;
/// Every glibc has this version of `dlsym`.
const FIRST_GLIBC: &CStr = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
const IN_EVERY_LOADER: &CStr = c"clEnqueueNDRangeKernel";

/// The start of `dl_phdr_info`.
#[repr(C)]
struct LoadedObject {
    address: usize,
    path: *const c_char,
}

unsafe extern "C" {
    fn dlvsym(library: Opaque, name: *const c_char, version: *const c_char) -> Opaque;
    fn dlopen(path: *const c_char, flags: c_int) -> Opaque;
    fn dlerror() -> *const c_char;
    /// `Dl_info` is four pointers, of which the first is the path.
    fn dladdr(address: Opaque, info: *mut [*const c_char; 4]) -> c_int;
    fn dl_iterate_phdr(
        visit: unsafe extern "C" fn(&LoadedObject, usize, Opaque) -> c_int,
        data: Opaque,
    ) -> c_int;
}

type Lookup = unsafe extern "C" fn(Opaque, *const c_char) -> Opaque;

/// Each with the handle of its library.
static APIS: [OnceLock<(usize, Api)>; LOADERS] = [const { OnceLock::new() }; LOADERS];

pub unsafe fn loader(index: usize) -> &'static Api {
    &APIS[index].get_or_init(|| functions_of(linked_library())).1
}

unsafe fn functions_of(library: Opaque) -> (usize, Api) {
    let api = Api::new(|name| real_dlsym()(library, name.as_ptr()));
    // The program must not see an error for a function that only we missed.
    dlerror();
    (library as usize, api)
}

/// A Python module's loader is private to it, and a wheel renames it, so `RTLD_NEXT` does not find every one.
unsafe fn linked_library() -> Opaque {
    unsafe extern "C" fn note(object: &LoadedObject, _: usize, paths: Opaque) -> c_int {
        (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr(object.path).into());
        0
    }
    let find = |library| real_dlsym()(library, IN_EVERY_LOADER.as_ptr());
    if !find(RTLD_NEXT).is_null() {
        return RTLD_NEXT;
    }
    let mut paths = Vec::<CString>::new();
    dl_iterate_phdr(note, (&raw mut paths).cast());
    paths.sort_by_key(|path| !path.to_string_lossy().contains("/libOpenCL"));
    let mut libraries = paths.iter().map(|path| dlopen(path.as_ptr(), IF_LOADED));
    let is_loader =
        |&library: &Opaque| !library.is_null() && !find(library).is_null() && !is_ours(find(library));
    libraries.find(is_loader).unwrap_or(RTLD_NEXT)
}

unsafe fn path_of(address: Opaque) -> *const c_char {
    let mut info = [std::ptr::null(); 4];
    dladdr(address, &mut info);
    info[0]
}

unsafe fn is_ours(address: Opaque) -> bool {
    path_of(address) == path_of(is_ours as Opaque)
}

/// Allocators and sanitizers call `dlsym` while they start, so this takes no lock and allocates nothing.
unsafe fn real_dlsym() -> Lookup {
    static FOUND: AtomicPtr<std::ffi::c_void> = AtomicPtr::new(null_mut());
    if FOUND.load(Relaxed).is_null() {
        FOUND.store(dlvsym(RTLD_NEXT, c"dlsym".as_ptr(), FIRST_GLIBC.as_ptr()), Relaxed);
    }
    std::mem::transmute::<Opaque, Lookup>(FOUND.load(Relaxed))
}

unsafe extern "C" fn choose_lookup(library: Opaque, name: *const c_char) -> Lookup {
    let is_hooked = library != RTLD_DEFAULT
        && library != RTLD_NEXT
        && !name.is_null()
        && hooks::named(CStr::from_ptr(name).to_bytes()).is_some();
    if is_hooked { hooked_dlsym } else { real_dlsym() }
}

unsafe extern "C" fn hooked_dlsym(library: Opaque, name: *const c_char) -> Opaque {
    let found = real_dlsym()(library, name);
    if found.is_null() || is_ours(found) {
        return found;
    }
    // Our own handle keeps the loader in memory if the program closes it.
    let held = dlopen(path_of(found), IF_LOADED);
    if held.is_null() {
        return found;
    }
    let index = (1..LOADERS).find(|&index| APIS[index].get_or_init(|| functions_of(held)).0 == held as usize);
    index.zip(hooks::named(CStr::from_ptr(name).to_bytes())).map_or(found, |(index, hooks)| hooks[index])
}

/// What `dlsym` finds depends on its caller, which it knows by the return address. So this has to jump, and not call.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn dlsym(library: Opaque, name: *const c_char) -> Opaque {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "push rdi; push rsi; sub rsp, 8",
        "call {choose}",
        "add rsp, 8; pop rsi; pop rdi",
        "jmp rax",
        choose = sym choose_lookup,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x0, x1, [sp, #-32]!; str x30, [sp, #16]",
        "bl {choose}",
        "mov x16, x0; ldr x30, [sp, #16]; ldp x0, x1, [sp], #32",
        "br x16",
        choose = sym choose_lookup,
    );
}
