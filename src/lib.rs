//! Measures which way of reading memory is fastest on an OpenCL device.
//!
//! The product is the `clmembench` command and `cargo bench`. This library holds only what those
//! two need to start; see the README.

mod capture;
mod cli;

// Public items are a compatibility promise, so export only these two.
pub use cli::{bench, main};
