//! The figures that a results file shows. The sentences about them are made in `present`.

pub mod channels;
pub mod facts;
pub mod findings;
pub mod launches;
pub mod lines;
pub mod names;
