//! Why a launch is not recorded.

use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Refusal {
    LeftOut,
    Binary,
    SpirV,
    BuiltIn,
    DiffersByDevice,
    HeaderInDoubt,
    OldDriver,
    NotDescribed,
    DeviceQueue,
    SharedVirtualMemory,
    UnifiedMemory,
    DeviceAddress,
    NotSet,
    NotCopied,
    Empty,
    Enough,
}

impl Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::LeftOut => "it was left out by --kernel",
            Self::Binary => {
                "it was built from a binary or SPIR-V. If the program caches its binaries, clear that cache"
            }
            Self::SpirV => "it was built from SPIR-V, so it has no source",
            Self::BuiltIn => "it is built into the device, so it has no source",
            Self::DiffersByDevice => "its program was built in different ways for different devices",
            Self::HeaderInDoubt => {
                "a header is both in the working folder and in an -I folder, and the driver does not show which it takes"
            }
            Self::OldDriver => "a driver for OpenCL 1.1 or earlier does not describe its arguments",
            Self::NotDescribed => "the driver does not describe its arguments",
            Self::DeviceQueue => "it launches other kernels from the device",
            Self::SharedVirtualMemory => "it uses shared virtual memory",
            Self::UnifiedMemory => "it uses Intel's unified shared memory",
            Self::DeviceAddress => "it takes a buffer by its address on the device",
            Self::NotSet => "an argument was set through a vendor's extension",
            Self::NotCopied => "an argument is a pipe or another object that cannot be copied",
            Self::Empty => "its range is empty, so it does nothing",
            Self::Enough => "enough other launches of this kernel were recorded",
        })
    }
}
