//! A simulated faulty driver, for the tests only. Kernels still run on the real runtime beneath it.
//!
//! `tests/cli/simulated.rs` has cargo build it as a `cdylib`, and names it in `OPENCL_DYLIB_PATH`. It
//! defines only the calls that it changes: a look-up finds the rest in the loader that it links to.
//!
//! `SIMULATED_DRIVER` has one rule on each line: `NAME[=VALUE] [after COUNT] [once] [if TEXT && TEXT]`.
//! A rule applies where its subject holds each `TEXT`, but not the first `COUNT` times. The subject is
//! a program's options and source, or a platform's name. Each file lists the rules that it follows.
//! `SIMULATED_STATE` names a folder for what has to outlast a worker.

#![cfg(target_os = "linux")]
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "it passes C calls on, in tests only")]

mod breakdown;
mod clock;
mod devices;
mod launches;
mod programs;
mod real;
mod rules;
mod state;
