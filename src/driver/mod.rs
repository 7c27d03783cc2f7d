//! The only way to an OpenCL driver. Drivers crash and hang, so each one is loaded in a worker
//! process: [`Worker`] is the parent's handle on it, and [`serve`] is the child's main loop.

mod channel;
pub mod clock;
mod discover;
mod fault;
mod opencl;
mod protocol;
mod select;
mod serve;
mod traits;
mod worker;

pub use discover::{Found, discover};
pub use fault::Fault;
pub use protocol::*;
pub use select::{select, select_one};
pub use serve::{is_worker, serve};
pub use traits::{plain_traits, probe_traits};
pub use worker::Worker;
