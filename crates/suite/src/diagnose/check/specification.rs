//! The sections of Khronos's unified specifications that checks rest on. They are cited by title, because
//! their numbers change between revisions.

use serde::Serialize;

#[derive(Clone, Copy, Debug, Serialize, derive_more::Display)]
#[display("{document}, \"{title}\"")]
pub struct Section {
    document: &'static str,
    title: &'static str,
}

const fn api(title: &'static str) -> Section {
    Section { document: "OpenCL API", title }
}

const fn language(title: &'static str) -> Section {
    Section { document: "OpenCL C", title }
}

pub const CONSISTENCY: Section = api("Memory Consistency Model for OpenCL 1.x");
pub const DEVICE_QUERIES: Section = api("Querying Devices");
pub const BUFFERS: Section = api("Creating Buffer Objects");
pub const KERNEL_ARGUMENTS: Section = api("Setting Kernel Arguments");
pub const COMMAND_ORDER: Section = api("Out-of-Order Execution of Kernels and Memory Object Commands");
pub const PROFILING: Section = api("Profiling Operations on Memory Objects and Kernels");

pub const LANGUAGE: Section = language("The OpenCL C Programming Language");
pub const SCALAR_TYPES: Section = language("Built-in Scalar Data Types");
pub const ALIGNMENT: Section = language("Alignment of Types");
pub const ALIASING: Section = language("Aliasing Rules");
pub const ADDRESS_SPACES: Section = language("Address Space Qualifiers");
pub const CONSTANT_SPACE: Section = language("__constant (or constant)");
pub const GENERIC_SPACE: Section = language("The Generic Address Space");
pub const DECLARATIONS: Section = language("Usage for Declaration Scopes and Variable Types");
pub const INFERENCE: Section = language("Inference");
pub const CONVERSIONS: Section = language("Address Space Conversions");
pub const RESTRICTIONS: Section = language("Restrictions");
