//! The text of the user's program: its files and macros, what the driver is given, and diffs.

mod compiler;
mod diff;
mod file;
pub mod limits;
pub mod linked;
pub mod preprocess;
pub mod syntax;

pub use compiler::{Compiler, definition};
pub use diff::patch;
pub use file::{KernelFile, read_at_most};

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[derive(Clone)]
pub struct Source {
    /// The kernel's file, and then the headers that have been found.
    pub files: Vec<KernelFile>,
    pub compiler: Arc<Compiler>,
    /// The `--param` macros, with their values.
    pub defines: BTreeMap<String, i64>,
    /// What the device's compiler makes of conditions, such as `defined cl_khr_fp64` or `0u - 1 > 0`.
    pub answers: BTreeMap<String, bool>,
    pub build: OtherBuild,
    /// The texts of kernels that the driver is spared, in the order of the file.
    pub other_kernels: Arc<[String]>,
}

/// How a build that is imagined differs from the user's. By default it does not.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct OtherBuild {
    /// Conditions as they are written, each with the way that it goes instead.
    pub flipped: BTreeMap<String, bool>,
    /// Macros that may have any value, and so stay unexpanded outside conditions.
    pub unknown: BTreeSet<String>,
}

impl Source {
    pub fn new(file: KernelFile, compiler: Compiler) -> Self {
        Self {
            files: vec![file],
            compiler: Arc::new(compiler),
            defines: BTreeMap::new(),
            answers: BTreeMap::new(),
            build: OtherBuild::default(),
            other_kernels: Arc::default(),
        }
    }

    /// A source that is in no file and has no options.
    pub fn from_code(code: &str) -> Self {
        let file = KernelFile::new("k.cl".as_ref(), code.into());
        let compiler = Compiler::new(&file, &[], &[], "").expect("only options can be wrong");
        Self::new(file, compiler)
    }

    pub fn in_build(&self, build: &OtherBuild) -> Self {
        Self { build: build.clone(), ..self.clone() }
    }

    pub fn name(&self) -> &str {
        &self.files[0].name
    }

    /// What the driver is given in place of the kernel's file.
    pub fn program(&self, code: &str) -> String {
        let defines = self.defines.iter().map(|(name, value)| format!("#define {name} {value}\n"));
        defines.chain([self.compiler.source(code)]).collect()
    }
}
