//! What `profile` found, for a terminal and for scripts.

pub(super) mod answer;
pub(super) mod cures;
mod json;
mod launch;
pub(super) mod notes;
pub(super) mod text;
pub(super) mod words;

pub use answer::{cause, why};
pub use json::json;
pub use text::text;
