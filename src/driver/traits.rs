//! Learns what only a build can tell about a device.

use super::{Fault, Kernel, Worker};
use crate::device::{Device, Traits};

/// Compilers skip an attribute that they do not know, some with a warning and some without.
const SIZED_CONSTANT: &str = "
#ifdef __has_attribute
#if !__has_attribute(max_constant_size)
#error unknown
#endif
#endif
__kernel void sized(__constant uint *table __attribute__((max_constant_size(1024))), __global uint *out)
{
    *out = *table;
}";

/// The traits of a device whose compiler is not asked. `sample` is any kernel that was built for it.
pub fn plain_traits(device: &Device, sample: &Kernel) -> Traits {
    // A CPU's driver may name 1 or 128, where no lanes run in step at all.
    let wave_lanes = device.group_size(sample.preferred_group_multiple.clamp(8, 64) as u32);
    Traits { wave_lanes, sized_constants: false }
}

pub fn probe_traits(worker: &mut Worker, device: &Device, sample: &Kernel) -> Result<Traits, Fault> {
    let sized_constants = match worker.build(SIZED_CONSTANT, "") {
        Ok(built) => !built.log.contains("max_constant_size"),
        Err(Fault::BuildFailed { .. }) => false,
        Err(fault) => return Err(fault),
    };
    Ok(Traits { sized_constants, ..plain_traits(device, sample) })
}
