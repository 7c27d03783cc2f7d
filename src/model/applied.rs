//! What `apply` did.

use super::captured::Ran;

pub struct Applied {
    pub ran: Ran,
    /// Those with the most replaced time first.
    pub kernels: Vec<AppliedKernel>,
    /// The names of the kernels that have replacements.
    pub tuned: Vec<String>,
    pub was_checked: bool,
}

/// A kernel function in one build of a source.
#[derive(Default)]
pub struct AppliedKernel {
    pub name: String,
    pub replaced: Launches,
    /// Those of the replaced that have a global size which the capture saw, and their time by the capture.
    pub comparable: Launches,
    pub captured_ns: u64,
    /// Why launches ran as the program asked, and how many did.
    pub passed: Vec<(String, u64)>,
    /// What `--check` found.
    pub difference: Option<String>,
}

#[derive(Clone, Copy, Default)]
pub struct Launches {
    pub count: u64,
    pub ns: u64,
}

impl Launches {
    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.ns += other.ns;
    }
}

impl AppliedKernel {
    pub fn passed_through(&self) -> u64 {
        self.passed.iter().map(|(_, count)| count).sum()
    }
}

impl Applied {
    pub fn sum(&self, of: impl Fn(&AppliedKernel) -> u64) -> u64 {
        self.kernels.iter().map(of).sum()
    }
}
