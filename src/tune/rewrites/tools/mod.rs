//! Edits that several rewrites need.

pub mod body;
pub mod guard;
pub mod helpers;
pub mod qualifiers;
