//! The routes: how data gets between the host and a kernel. Each is a path that only `transfer` times.

use super::path::{CONST, FillMethod, Path, Route, Storage};
use base::names;

const fn path(route: Route, name: &'static str, words: &'static str, buffer: &'static str) -> Path {
    Path {
        name,
        storage: Storage::Global,
        switches: &[CONST],
        fill: FillMethod::Routed(route),
        words,
        keyword: words,
        declaration: "__global const T *table",
        buffer,
    }
}

pub const ORDINARY: &Path = &path(
    Route::Ordinary,
    "ordinary",
    "ordinary memory",
    "clEnqueueWriteBuffer and clEnqueueReadBuffer, with memory from malloc that starts at a page",
);
pub const UNALIGNED: &Path = &path(
    Route::Unaligned,
    "unaligned",
    "unaligned memory",
    "clEnqueueWriteBuffer and clEnqueueReadBuffer, with memory from malloc that starts 4 B past a page",
);
pub const PINNED: &Path = &path(
    Route::Pinned,
    "pinned",
    "pinned memory",
    "clEnqueueWriteBuffer and clEnqueueReadBuffer, with a CL_MEM_ALLOC_HOST_PTR buffer that stays mapped as the \
     host's memory",
);
pub const MAPPED: &Path = &path(
    Route::Mapped,
    "mapped",
    "a mapped CL_MEM_ALLOC_HOST_PTR buffer",
    "the kernel's buffer has CL_MEM_ALLOC_HOST_PTR; map it, memcpy, and unmap it",
);
pub const USE_HOST_PTR: &Path = &path(
    Route::UseHostPtr,
    "use-host-ptr",
    "a mapped CL_MEM_USE_HOST_PTR buffer",
    "the kernel's buffer has CL_MEM_USE_HOST_PTR, over memory that starts at a page; map it, memcpy, and unmap it",
);
pub const SVM: &Path = &path(
    Route::Svm,
    "svm",
    "shared virtual memory",
    "the kernel's memory is from clSVMAlloc; map it, memcpy, and unmap it",
);

pub const ROUTES: [&Path; 6] = [ORDINARY, UNALIGNED, PINNED, MAPPED, USE_HOST_PTR, SVM];

pub fn named(typed: &str) -> Result<&'static Path, String> {
    names::find("route", typed, ROUTES.map(|path| (path.name, path)))
}
