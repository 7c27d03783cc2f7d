//! `clmembench tune`: rewrites a user's kernel and its launch, and keeps what is faster with the same output.
//!
//! A *rewrite* is one kind of change, a *step* is one use of it, and a *candidate* is the user's launch with some
//! steps applied. The output calls a candidate a variant.

mod builds;
pub mod launch;
pub mod profile;
pub mod registers;
mod rewrites;
mod search;

pub use rewrites::{Offer, Selection, has_only_paths, offers, rewrites};
pub use search::{Budget, Settings, plan, search};
