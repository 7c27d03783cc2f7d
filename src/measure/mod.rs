//! Times cases on a device.

pub mod rounds;
