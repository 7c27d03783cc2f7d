//! The loads of the kernels in a user's file.

use super::LoadClass;
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct FileExplanation {
    pub kernels: Vec<ExplainedKernel>,
    pub errors: Vec<BuildError>,
    /// What could not be shown and why, and how to read the rest.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BuildError {
    pub target: String,
    /// This is all that the compiler said.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ExplainedKernel {
    pub name: String,
    /// Such as `gfx906` or `PTX`.
    pub target: String,
    /// Which tool made the code, to follow the target in a title.
    pub origin: String,
    /// The loads are in the order of the source.
    pub loads: Vec<SourceLoads>,
    pub resources: Resources,
    pub notes: Vec<String>,
}

/// Every use of one load instruction for one place in the source.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SourceLoads {
    pub source: Option<SourceLine>,
    pub in_loop: bool,
    pub class: LoadClass,
    pub instruction: String,
    /// What one of them fetches for a work-item, or for all of them if they share it.
    pub bytes: Option<u32>,
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SourceLine {
    /// The file's name, unless it is the one that was explained.
    pub header: Option<String>,
    pub line: u32,
    pub column: Option<u32>,
    pub text: Option<String>,
}

/// What a kernel takes of the GPU. Each toolchain states only some of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Resources {
    /// The work-items that run in step.
    pub lanes: Option<u32>,
    /// Each work-item has this many.
    pub registers: Option<u32>,
    /// On AMD, each wavefront has this many.
    pub scalar_registers: Option<u32>,
    /// On Intel, each sub-group is given this fixed number.
    pub sub_group_registers: Option<u32>,
    pub spilled_registers: Option<u32>,
    /// On AMD these go to lanes of vector registers, if there is room.
    pub spilled_scalar_registers: Option<u32>,
    /// On NVIDIA, the kernel's spill instructions store this much.
    pub spilled_bytes: Option<u32>,
    /// On Intel, this memory holds a sub-group's spills and small private arrays.
    pub scratch_bytes: Option<u32>,
    /// Each work-item has this much.
    pub private_bytes: Option<u32>,
    /// Each work-group has this much, leaving out `__local` arguments.
    pub local_bytes: Option<u32>,
    /// On AMD, registers and `__local` memory allow this occupancy.
    pub waves_per_simd: Option<u32>,
}
