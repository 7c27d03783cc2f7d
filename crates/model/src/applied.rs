//! What `apply` did.

use super::captured::Ran;
use protocol::refusal::Passed;

pub struct Applied {
    pub ran: Ran,
    /// The kernels with the most replaced time come first.
    pub kernels: Vec<AppliedKernel>,
    /// The names of the kernels that have replacements.
    pub tuned: Vec<String>,
    pub checks_all: bool,
    pub is_outdated: bool,
}

/// A kernel function in one build of a source.
#[derive(Default)]
pub struct AppliedKernel {
    pub name: String,
    pub parameters: Vec<String>,
    pub replaced: Launches,
    /// These replaced launches have a global size that the capture saw, and so can be compared with its times.
    pub comparable: Launches,
    pub captured_ns: u64,
    /// These ran as the program asked, and the tuned kernel ran beside them on copies.
    pub checked: u64,
    /// Why the other launches ran as the program asked, and how many did.
    pub passed: Vec<(Passed, u64)>,
    /// What a check found.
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
    pub fn launches(&self) -> u64 {
        self.replaced.count + self.checked + self.passed_through()
    }

    /// Whether launches were replaced by a kernel whose output differed in a later check. Where the original's own output
    /// varies too, that can hide a fault of the replacement.
    pub fn may_have_misled(&self) -> bool {
        let varies = self.passed.iter().any(|(why, _)| matches!(why, Passed::Varies));
        (self.difference.is_some() || varies) && self.replaced.count > 0
    }

    pub fn passed_through(&self) -> u64 {
        self.passed.iter().map(|(_, count)| count).sum()
    }
}

impl Applied {
    pub fn sum(&self, of: impl Fn(&AppliedKernel) -> u64) -> u64 {
        self.kernels.iter().map(of).sum()
    }
}
