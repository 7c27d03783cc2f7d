//! What every vendor's compiler offers.

use super::code::Code;
use crate::workload::program::Program;
use base::names;
use model::device::Traits;
use model::results::explanation::Resources;
use source::Source;

/// The file that a compiler is given. A user's `#include` would find it first, so its name is unusual.
pub(super) const INPUT: &str = "clmembench-input.cl";

/// Has a kernel if the compiler knows the attribute.
pub(super) const SIZED_CONSTANTS_PROBE: &str = "
#if __has_attribute(max_constant_size)
__kernel void sized_constants(void) {}
#endif";

/// What decides which of the timed kernels a GPU can have.
pub(super) struct Abilities {
    pub traits: Traits,
    pub has_images: bool,
    /// How its code is made, to follow its name in a title.
    pub origin: String,
}

pub(super) trait VendorCompiler: Send + Sync {
    /// Such as `clang 15`.
    fn label(&self) -> &str;
    fn architectures(&self) -> &[String];
    /// What a reader of the timed kernels' tables has to know.
    fn how_to_read(&self) -> &'static str;
    fn abilities(&self, architecture: &str) -> Result<Abilities, String>;
    fn timed_code(&self, architecture: &str, program: &Program) -> Result<Code, String>;
    /// Builds a user's file. The error is all that the compiler said.
    fn build(&self, architecture: &str, source: &Source) -> Result<Build, String>;

    /// Gives the vendor's own spelling of an architecture that a user typed.
    fn resolve(&self, typed: &str) -> Option<&String> {
        self.architectures().iter().find(|name| names::normal(name) == names::normal(typed))
    }
}

/// A file as one tool compiled it.
pub(super) struct Build {
    pub target: String,
    pub origin: String,
    pub kernels: Vec<BuiltKernel>,
    pub notes: Vec<String>,
}

pub(super) struct BuiltKernel {
    pub name: String,
    pub code: Code,
    pub resources: Resources,
}
