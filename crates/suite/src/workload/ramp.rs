//! The host's side of `kernels/ramp.cl`.

use super::data::Data;
use super::program::Program;
use super::walk::Walk;
use super::{Pass, Target};
use base::units::Bytes;
use device::driver::Ramp;
use model::device::Device;

/// The kernel counts words in 32 bits.
pub const LARGEST: Bytes = Bytes::gib(8);

/// The words of a [`Data::Ramp`]. Other data has no such form, and gets a ramp that starts as it does.
pub fn of(data: Data) -> Ramp {
    Ramp { first: data.word(0), step: data.word(1).wrapping_sub(data.word(0)) }
}

/// The work-items of a group, and the words that each visits. A CPU is fastest when one takes a long run alone.
pub fn shape(device: &Device) -> (u32, u32) {
    if device.is_cpu() { (1, 16_384) } else { (device.group_size(256), 64) }
}

/// The kernel that checks what a walk moved.
pub fn pass(walk: Walk, target: &Target) -> Pass {
    let (group_size, _) = shape(&target.device);
    Pass { program: Program::ramp(), walk: Walk { group_size, ..walk }, long_index: false }
}
