//! Edits and analyses that several rewrites need.

pub mod body;
pub mod bounds;
pub mod choices;
pub mod code;
pub mod combine;
pub mod elements;
pub mod group;
pub mod guard;
pub mod helpers;
pub mod layout;
pub mod merges;
pub mod owners;
pub mod parts;
pub mod pointers;
pub mod qualifiers;
pub mod sums;
pub mod turns;
