//! Finds the loader that a call was meant for.

use crate::api::{Api, Opaque};
use libc::{RTLD_DEFAULT, RTLD_LAZY, RTLD_NEXT, RTLD_NOLOAD, dl_phdr_info};
use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// The loader that the program links to. The others are those that it opens.
pub const LINKED: usize = 0;
pub const LOADERS: usize = 4;

/// Every glibc has this version of `dlsym`.
const FIRST_GLIBC: &CStr = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
const IN_EVERY_LOADER: &CStr = c"clEnqueueNDRangeKernel";

pub type Lookup = unsafe extern "C" fn(Opaque, *const c_char) -> Opaque;

/// A library that is never closed, so that it stays in memory if the program closes it.
#[derive(Clone, Copy, PartialEq)]
struct Library(usize);

static APIS: [AtomicPtr<(Library, Api)>; LOADERS] = [const { AtomicPtr::new(null_mut()) }; LOADERS];

impl Library {
    fn if_loaded(path: &CStr) -> Option<Self> {
        // SAFETY: with these flags nothing is loaded, so no code runs.
        let handle = unsafe { libc::dlopen(path.as_ptr(), RTLD_LAZY | RTLD_NOLOAD) };
        (!handle.is_null()).then_some(Self(handle as usize))
    }

    fn find(self, name: &CStr) -> Opaque {
        // SAFETY: the library is open.
        unsafe { real_dlsym()(self.0 as Opaque, name.as_ptr()) }
    }

    fn with_functions(self) -> (Self, Api) {
        // SAFETY: a function with one of OpenCL's names is that function, and the library stays open.
        let api = unsafe { Api::new(|name| self.find(name)) };
        forget_error();
        (self, api)
    }
}

/// The loader at this index, which is `library` if there was none. No thread waits for another here: that one may be
/// waiting for the dynamic linker's lock, or be gone after a fork.
#[inline(always)]
fn loader(index: usize, library: impl FnOnce() -> Library) -> &'static (Library, Api) {
    let mut known = APIS[index].load(Acquire);
    if known.is_null() {
        known = install(index, library());
    }
    // SAFETY: it is a box that is never freed or changed.
    unsafe { &*known }
}

#[cold]
fn install(index: usize, library: Library) -> *mut (Library, Api) {
    let new = Box::into_raw(Box::new(library.with_functions()));
    let Err(earlier) = APIS[index].compare_exchange(null_mut(), new, AcqRel, Acquire) else { return new };
    // SAFETY: no other thread has seen the box.
    drop(unsafe { Box::from_raw(new) });
    earlier
}

#[inline(always)]
pub fn get(index: usize) -> &'static Api {
    &loader(index, linked_library).1
}

/// Which loader has this function, unless it is ours or there are too many loaders.
pub fn index_of(function: Opaque, name: &CStr) -> Option<usize> {
    let path = foreign_path(function)?;
    // A loader asks each driver for this one.
    if name.to_bytes().starts_with(b"clGetExtensionFunctionAddress") && !is_named_as_loader(&path) {
        return None;
    }
    let library = Library::if_loaded(&path)?;
    (1..LOADERS).find(|&index| loader(index, || library).0 == library)
}

pub fn find_anywhere(name: &CStr) -> Option<Opaque> {
    let found = Library(RTLD_DEFAULT as usize).find(name);
    forget_error();
    (!found.is_null()).then_some(found)
}

/// The program must not see an error for a function that only we missed.
fn forget_error() {
    // SAFETY: the message is not read.
    unsafe { libc::dlerror() };
}

fn is_named_as_loader(path: &CStr) -> bool {
    path.to_string_lossy().contains("/libOpenCL")
}

/// A Python module's loader is private to it, and a wheel renames it, so `RTLD_NEXT` does not find every one.
fn linked_library() -> Library {
    unsafe extern "C" fn note(object: *mut dl_phdr_info, _: usize, paths: Opaque) -> c_int {
        // SAFETY: `paths` is the vector below, and every loaded object has a path, if only an empty one.
        unsafe { (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr((*object).dlpi_name).into()) };
        0
    }
    let next = Library(RTLD_NEXT as usize);
    if !next.find(IN_EVERY_LOADER).is_null() {
        return next;
    }
    let mut paths = Vec::<CString>::new();
    // SAFETY: `note` takes what it is given here.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut paths).cast()) };
    paths.sort_by_key(|path| !is_named_as_loader(path));
    let mut libraries = paths.iter().filter_map(|path| Library::if_loaded(path));
    libraries.find(|library| foreign_path(library.find(IN_EVERY_LOADER)).is_some()).unwrap_or(next)
}

/// The path of the library that has this address, unless that is ours.
fn foreign_path(address: Opaque) -> Option<CString> {
    // SAFETY: `Dl_info` is pointers that may be null, and `dladdr` only fills them in.
    let [path, ours] = [address, foreign_path as Opaque].map(|address| unsafe {
        let mut info = std::mem::zeroed();
        libc::dladdr(address, &mut info);
        info.dli_fname
    });
    // SAFETY: `dladdr` gives a C string or leaves the null.
    (!path.is_null() && path != ours).then(|| unsafe { CStr::from_ptr(path) }.into())
}

/// Allocators and sanitizers call `dlsym` while they start, so this takes no lock and allocates nothing.
pub fn real_dlsym() -> Lookup {
    static FOUND: AtomicPtr<std::ffi::c_void> = AtomicPtr::new(null_mut());
    // SAFETY: the names are C strings, and every glibc has this function with this type.
    unsafe {
        if FOUND.load(Relaxed).is_null() {
            FOUND.store(libc::dlvsym(RTLD_NEXT, c"dlsym".as_ptr(), FIRST_GLIBC.as_ptr()), Relaxed);
        }
        std::mem::transmute::<Opaque, Lookup>(FOUND.load(Relaxed))
    }
}
