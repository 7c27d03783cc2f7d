//! What decides whether accesses conflict on a GPU.

use base::units::Bytes;

/// A compute unit needs about so many work-items before a launch gets a good part of the bandwidth.
const WORK_ITEMS_PER_UNIT: u64 = 256;
/// A small GPU of any family has about so many, so a launch that is too small for it is too small for all.
const DOCUMENTED_UNITS: u32 = 32;
/// All of NVIDIA's and AMD's GPUs have this many banks of `__local` memory.
pub const USUAL_BANKS: u32 = 32;
/// AMD's OpenCL optimisation guide gives these figures. Larger cards have more channels, which conflict at longer strides.
const EIGHT_CHANNELS: Channels = Channels { count: 8, interleave: Bytes(256) };

/// Addresses are dealt out to `count` channels in turn, `interleave` at a time.
#[derive(Clone, Copy, Debug, PartialEq, derive_more::Display)]
#[display("{count} channels of {interleave}")]
pub struct Channels {
    pub count: u64,
    pub interleave: Bytes,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Gpu {
    pub name: String,
    pub basis: Basis,
    pub wave_lanes: u32,
    pub banks: u32,
    /// `None` where addresses are hashed, or no conflict is known.
    pub channels: Option<Channels>,
    pub one_address: OneAddress,
    pub compute_units: u32,
}

/// Where the figures of a [`Gpu`] come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    Documents,
    ResultsFile,
    ThisDevice,
}

/// When it is slow for all work-items to read one address of global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OneAddress {
    ThroughVolatile,
    /// It also costs when a store may alias the read, since the compiler then gives up its one load for the whole wave.
    BesideStore,
    /// It costs unless the pointer is `restrict`.
    Always,
}

impl Gpu {
    /// The families that `--like` knows, from their vendors' guides. The first is the default on a CPU.
    pub fn documented() -> [Self; 5] {
        let family = |name: &str, wave_lanes, banks, channels, one_address| Self {
            name: name.into(),
            basis: Basis::Documents,
            wave_lanes,
            banks,
            channels,
            one_address,
            compute_units: DOCUMENTED_UNITS,
        };
        [
            family("nvidia", 32, USUAL_BANKS, None, OneAddress::ThroughVolatile),
            family("amd-evergreen", 64, USUAL_BANKS, Some(EIGHT_CHANNELS), OneAddress::Always),
            family("amd-gcn", 64, USUAL_BANKS, Some(EIGHT_CHANNELS), OneAddress::BesideStore),
            family("amd-rdna", 32, USUAL_BANKS, Some(EIGHT_CHANNELS), OneAddress::BesideStore),
            family("intel", 16, 16, None, OneAddress::ThroughVolatile),
        ]
    }

    /// The GPU that runs the kernel. It is suspected of channel conflicts, and timing then decides.
    pub fn this_device(name: String, wave_lanes: u32, compute_units: u32) -> Self {
        Self {
            name,
            basis: Basis::ThisDevice,
            wave_lanes,
            banks: USUAL_BANKS,
            channels: Some(EIGHT_CHANNELS),
            one_address: OneAddress::ThroughVolatile,
            compute_units,
        }
    }

    pub fn fewest_work_items(&self) -> u64 {
        u64::from(self.compute_units) * WORK_ITEMS_PER_UNIT
    }
}
