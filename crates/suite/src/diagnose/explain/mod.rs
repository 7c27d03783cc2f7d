//! `clmembench explain`: the load instruction that each path, or each line of a user's file, compiles to.
//!
//! [`device`] and [`offline`] get the code of the timed kernels, and [`mod@file`] that of a user's.
//! [`dialect`] parses it, and [`code`] picks out the loads.

mod amd_object;
mod binaries;
mod clang;
mod code;
pub mod device;
mod device_library;
mod dialect;
mod explainer;
pub mod file;
mod line_table;
mod listings;
mod nvidia;
mod ocloc;
pub mod offline;
mod resources;
pub mod targets;
mod tool;
mod vendor;

pub use binaries::{from_binaries, is_readable};
pub use clang::ClangOptions;
pub use explainer::Explainer;

use base::units::Bytes;
use itertools::iproduct;
use model::case::{Case, Pattern};
use model::path::PATHS;

const KERNEL: &str = "read_table";
/// Small enough for every path on every device.
const TABLE: Bytes = Bytes::kib(1);
/// It only chooses the words of a program-scope table.
const SEED: u32 = 1;

/// Every path with a uniform and a per-lane address, without and with an aliasing store.
pub fn cases() -> Vec<Case> {
    iproduct!(PATHS, [Pattern::Same, Pattern::Consecutive], [false, true])
        .map(|(path, pattern, alias)| Case { alias, ..Case::read(path, pattern, TABLE) })
        .collect()
}
