//! The experiments and `advise`, which rank ways of using memory, and `check` and `explain`, which look at a driver.

pub mod advise;
pub mod catalog;
pub mod diagnose;
pub mod measure;
pub mod plan;
pub mod workload;
