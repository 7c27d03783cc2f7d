//! Gives cases to the engine. `run`, `cargo bench` and `advise` all measure through [`Session`].

mod chase;
mod fill;
mod last_cache;
mod launcher;
mod prebuild;
mod probes;
mod progress;
pub mod recording;
mod session;
mod shapes;
mod trial;

pub use session::{Session, Sink};
