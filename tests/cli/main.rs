//! Drives the real binary on real OpenCL runtimes. `scripts/test` installs them.
#![cfg(target_os = "linux")]

mod check;
mod devices;
mod explain;
mod kernels;
mod load_counts;
mod support;
mod tune;
