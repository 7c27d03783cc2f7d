//! What results show, and every sentence, table and chart about them. Nothing here needs OpenCL.

pub mod analysis;
#[cfg(test)]
mod file_tests;
pub mod present;
