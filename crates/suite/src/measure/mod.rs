//! Gives cases to the engine. `run`, `cargo bench` and `advise` all measure through [`Session`].

mod assemble;
mod chase;
mod checksums;
mod fill;
mod last_cache;
mod launcher;
mod one_element;
mod prebuild;
mod probes;
mod progress;
mod ramp;
pub mod recording;
mod session;
mod shapes;
mod transfer;
mod trial;

pub use session::{Session, Sink};
