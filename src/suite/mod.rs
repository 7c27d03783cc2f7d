//! The experiments: what is measured, and recording it.

pub mod advise;
pub mod catalog;
pub mod measure;
pub mod plan;
pub mod workload;
