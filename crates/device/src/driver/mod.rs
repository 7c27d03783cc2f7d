//! All access to OpenCL drivers. Drivers crash and hang, so each one is loaded in a worker
//! process: [`Worker`] is the parent's handle on it, and [`serve`] is the child's main loop.

mod channel;
mod discover;
mod error;
mod opencl;
mod protocol;
mod select;
mod serve;
mod worker;

pub use discover::discover;
pub use error::DriverError;
pub use opencl::{clean_name, image_codes};
pub use protocol::*;
pub use select::{select, select_one};
pub use serve::{is_worker, serve};
pub use worker::Found;
pub use worker::{Worker, tracing};
