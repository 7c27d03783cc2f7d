//! The worker process, which alone loads OpenCL, and all timing.

pub mod driver;
pub mod engine;
