//! The paths: how a table is declared, allocated and filled. A new path is one row of [`PATHS`].

use base::names;

/// Where a kernel's loads go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Global,
    Constant,
    /// It is a `__constant` argument with the `max_constant_size` attribute.
    SizedConstant,
    /// A program-scope `__constant` array.
    Program,
    Image,
    Local,
}

/// A buffer's flag, and how the data gets in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FillMethod {
    /// Read-write, and written by a kernel.
    Kernel,
    /// Read-only, and written by the host.
    Host,
    /// Read-only, and copied on the device from a [`FillMethod::Staging`] buffer.
    Copy,
    /// Write-only, and written by a kernel.
    Staging,
    /// Read-write, and left for a timed kernel to write.
    StoreTarget,
    /// Read-only, and left for a timed copy to write.
    CopyTarget,
    /// Read-write, and exchanged with the host in this way.
    Routed(Route),
}

/// How data gets between the host and a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    /// The driver copies between a buffer and memory from `malloc` that starts at a page.
    Ordinary,
    /// The driver copies between a buffer and memory from `malloc` that starts one word past a page.
    Unaligned,
    /// The driver copies between a buffer and the mapping of another, which has `CL_MEM_ALLOC_HOST_PTR`.
    Pinned,
    /// The host maps the kernel's own buffer, which has `CL_MEM_ALLOC_HOST_PTR`.
    Mapped,
    /// The host maps the kernel's own buffer, which has `CL_MEM_USE_HOST_PTR`.
    UseHostPtr,
    /// The host maps coarse-grained shared virtual memory.
    Svm,
}

impl Route {
    /// Whether the host maps the memory that kernels use, which may then be the host's own.
    pub fn is_mapped(self) -> bool {
        matches!(self, Self::Mapped | Self::UseHostPtr | Self::Svm)
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Path {
    pub name: &'static str,
    pub storage: Storage,
    /// These switches of the suite's `table.cl` are set, beyond those that `storage` implies.
    pub switches: &'static [&'static str],
    pub fill: FillMethod,
    /// This noun phrase names the path in a sentence.
    pub words: &'static str,
    /// This word names the path in a list. Paths that a reader would call by one name share it.
    pub keyword: &'static str,
    /// A user declares a table of `T` like this.
    pub declaration: &'static str,
    /// A user makes its buffer like this.
    pub buffer: &'static str,
}

pub(super) const CONST: &str = "QUALIFIER=const";
const READ_WRITE: &str = "CL_MEM_READ_WRITE";
const HOST_FILLED: &str = "CL_MEM_READ_ONLY, filled by the host";

/// Declares a constant for each row, and the list of them all.
macro_rules! paths {
    ($($id:ident: $name:expr, $storage:ident, $switches:expr, $fill:ident, $words:expr, $keyword:expr, $declaration:expr, $buffer:expr;)*) => {
        $(pub const $id: &Path = &Path {
            name: $name,
            storage: Storage::$storage,
            switches: &$switches,
            fill: FillMethod::$fill,
            words: $words,
            keyword: $keyword,
            declaration: $declaration,
            buffer: $buffer,
        };)*
        pub const PATHS: &[&Path] = &[$($id),*];
    };
}

paths! {
    GLOBAL: "global", Global, ["WRITABLE"], Kernel,
        "a __global pointer that is also stored to", "plain __global",
        "__global T *table", "CL_MEM_READ_WRITE; the kernel may store to it";
    GLOBAL_INFERRED: "global-inferred", Global, [], Kernel,
        "plain __global", "plain __global",
        "__global T *table", "CL_MEM_READ_WRITE; the kernel never stores to it";
    GLOBAL_CONST: "global-const", Global, [CONST], Kernel,
        "__global const", "const",
        "__global const T *table", READ_WRITE;
    GLOBAL_RESTRICT: "global-restrict", Global, [CONST, "RESTRICT=restrict"], Kernel,
        "__global const restrict", "restrict",
        "__global const T *restrict table", READ_WRITE;
    GLOBAL_VOLATILE: "global-volatile", Global, ["QUALIFIER=volatile"], Kernel,
        "volatile __global", "volatile",
        "volatile __global T *table", READ_WRITE;
    READ_ONLY: "read-only", Global, [CONST], Host,
        "a CL_MEM_READ_ONLY buffer", "CL_MEM_READ_ONLY",
        "__global const T *table", HOST_FILLED;
    READ_ONLY_COPY: "read-only-copy", Global, [CONST], Copy,
        "a CL_MEM_READ_ONLY copy", "CL_MEM_READ_ONLY",
        "__global const T *table", "CL_MEM_READ_ONLY, filled by clEnqueueCopyBuffer from a buffer that a kernel wrote";
    CONSTANT: "constant", Constant, [], Host,
        "a __constant argument", "__constant",
        "__constant T *table", HOST_FILLED;
    CONSTANT_SIZED: "constant-sized", SizedConstant, [], Host,
        "a __constant argument with max_constant_size", "__constant",
        "__constant T *table __attribute__((max_constant_size(BYTES)))", HOST_FILLED;
    CONSTANT_PROGRAM: "constant-program", Program, [], Host,
        "a __constant array at program scope", "__constant",
        "__constant T table[COUNT] = { ... };", "none: the array is at program scope, and no kernel has a __constant argument";
    IMAGE: "image", Image, [], Kernel,
        "an image", "images",
        "read_only image1d_buffer_t table", "CL_MEM_OBJECT_IMAGE1D_BUFFER, made from the table's buffer";
    LOCAL: "local", Local, [], Kernel,
        "a table staged in __local", "__local",
        "__local T staged[COUNT];", "CL_MEM_READ_WRITE; each work-group copies it to staged, then calls barrier()";
}

/// The paths for which a kernel and its host code change least come first. Of paths that tie, the first is chosen.
pub const SIMPLEST_FIRST: [&Path; PATHS.len()] = [
    GLOBAL_CONST,
    GLOBAL_RESTRICT,
    GLOBAL_INFERRED,
    GLOBAL,
    READ_ONLY,
    CONSTANT,
    CONSTANT_SIZED,
    GLOBAL_VOLATILE,
    READ_ONLY_COPY,
    LOCAL,
    IMAGE,
    CONSTANT_PROGRAM,
];

impl Path {
    pub fn named(typed: &str) -> Result<&'static Self, String> {
        names::find("path", typed, PATHS.iter().map(|&path| (path.name, path)))
    }

    /// [`Self::words`], or those for a two-dimensional pattern.
    pub fn words_for(&self, is_2d: bool) -> &'static str {
        match self.storage {
            Storage::Image if is_2d => "an image2d_t",
            Storage::Local if is_2d => "a __local tile",
            _ => self.words,
        }
    }

    pub fn route(&self) -> Option<Route> {
        if let FillMethod::Routed(route) = self.fill { Some(route) } else { None }
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.storage, Storage::Constant | Storage::SizedConstant | Storage::Program)
    }
}

impl std::fmt::Display for Path {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(self.name)
    }
}
