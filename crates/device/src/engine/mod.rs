//! The rules of measuring. Whatever is timed, by any command, is timed here.

pub mod builders;
pub mod capacity;
pub mod clock;
mod connection;
mod failure;
pub mod host;
mod pace;
pub mod rounds;
mod start_up;
mod traits;

pub use connection::{Compiled, Connected, Connection, ProgramText};
pub use failure::Failure;
pub use start_up::LARGEST_MOVED;
