//! The engine on simulated devices.

mod capacity;
mod rounds;
