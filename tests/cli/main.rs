//! Drives the real binary on real OpenCL runtimes. `scripts/test` installs them.
#![cfg(target_os = "linux")]

mod devices;
mod support;
