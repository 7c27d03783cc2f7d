//! What the command and the recorder share: the types that pass between them, and the one comparison of outputs.

pub mod counters;
pub mod journal;
pub mod outputs;
pub mod plan;
pub mod refusal;
pub mod transfer;
