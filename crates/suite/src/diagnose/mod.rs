//! Looks at a driver without ranking anything.

pub mod check;
pub mod explain;
