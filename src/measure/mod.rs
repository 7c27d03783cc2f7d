//! Times cases on a device. `run`, `cargo bench` and `advise` all measure through [`Session`].

mod explainer;
mod failure;
mod job;
mod launch;
mod prebuild;
mod progress;
pub mod recording;
mod rig;
pub mod rounds;
mod session;
mod store;
mod tuning;

pub use rig::Rig;
pub use session::{Session, Sink};
