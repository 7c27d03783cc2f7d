//! What the parent may ask of a worker, and what comes back.

use base::units::Bytes;
use model::qualifiers::Qualifiers;
use serde::{Deserialize, Serialize};

/// Handles are good only with the worker that gave them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProgramId(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KernelId(pub(super) usize);

/// A buffer, an image, or memory that the host can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MemoryId(pub(super) usize);

/// What kernels may do with a buffer: its `CL_MEM_*` flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    ReadWrite,
    ReadOnly,
    WriteOnly,
}

/// A kind of memory that the host can reach. Kernels can use the last three as buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Placement {
    /// It is from the host's own allocator, and starts at a page.
    Pageable,
    /// It is a `CL_MEM_ALLOC_HOST_PTR` buffer that stays mapped.
    Pinned,
    AllocHostPtr,
    UseHostPtr,
    Svm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HostAccess {
    Read,
    /// The host overwrites all of it, so the driver need not fetch what it held.
    Write,
}

/// A run of 32-bit words in memory that has a [`Placement`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostWords {
    pub memory: MemoryId,
    pub first: u64,
    pub count: u64,
}

/// Words that grow by `step` from `first`, and wrap round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ramp {
    pub first: u32,
    pub step: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Argument {
    Memory(MemoryId),
    Null,
    Sampler(Sampler),
    Local(Bytes),
    Value(Vec<u8>),
}

/// The modes have OpenCL's own numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sampler {
    pub is_normalized: bool,
    pub addressing: u32,
    pub filter: u32,
}

impl Argument {
    pub fn uint(value: u32) -> Self {
        Self::Value(value.to_ne_bytes().into())
    }

    pub fn ulong(value: u64) -> Self {
        Self::Value(value.to_ne_bytes().into())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum QueueCommand {
    /// With no `local`, the driver chooses the work-group size.
    Launch {
        kernel: KernelId,
        arguments: Vec<Argument>,
        global: Vec<u64>,
        offset: Option<Vec<u64>>,
        local: Option<Vec<u64>>,
    },
    /// Sets the first `bytes` of a buffer to one value.
    Fill {
        buffer: MemoryId,
        byte: u8,
        bytes: Bytes,
    },
    Copy {
        from: MemoryId,
        to: MemoryId,
        bytes: Bytes,
    },
    /// Fills an image of this size from the start of a buffer.
    CopyToImage {
        from: MemoryId,
        to: MemoryId,
        size: [u64; 3],
    },
    CopyFromImage {
        from: MemoryId,
        to: MemoryId,
        size: [u64; 3],
    },
    /// A blocking read into ordinary memory, and then a blocking write. This and the commands below have no
    /// event, so only the host's clock can time them.
    CopyViaHost {
        from: MemoryId,
        to: MemoryId,
        bytes: Bytes,
    },
    /// Copies as [`Self::CopyViaHost`] does, but a piece at a time through pinned memory, which suits a large table.
    CopyViaPinned {
        from: MemoryId,
        to: MemoryId,
        bytes: Bytes,
    },
    /// Writes to the start of a plain buffer, or maps any other memory and copies into that.
    ToDevice {
        from: HostWords,
        to: MemoryId,
    },
    /// Reads the start of a plain buffer, or maps any other memory and copies from that.
    ToHost {
        from: MemoryId,
        to: HostWords,
    },
    /// Maps the words and unmaps them, and touches none.
    Map {
        words: HostWords,
        access: HostAccess,
    },
    WriteRamp {
        to: HostWords,
        ramp: Ramp,
    },
    /// The host counts the words that hold the ramp, and writes that number to the start of a buffer.
    CountRamp {
        of: HostWords,
        ramp: Ramp,
        into: MemoryId,
    },
}

/// Steps to time, with untimed steps to run before and after them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trial {
    pub before: Vec<QueueCommand>,
    pub timed: Vec<QueueCommand>,
    pub after: Vec<QueueCommand>,
}

/// Tells whether words are the right ones, so that the right ones need not be sent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    /// It is taken off every word first.
    pub excess: u32,
    pub hash: u64,
}

impl Digest {
    pub fn of(words: impl Iterator<Item = u32>, excess: u32) -> Self {
        let reduced: Vec<_> = words.map(|word| word.wrapping_sub(excess).to_ne_bytes()).collect();
        Self { excess, hash: xxhash_rust::xxh3::xxh3_64(reduced.as_flattened()) }
    }
}

/// The start of a buffer, which is read after a trial and sent back unless it has the digest.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Readback {
    pub buffer: MemoryId,
    pub bytes: Bytes,
    pub unless: Option<Digest>,
}

/// The timed steps of a trial, by both clocks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The driver gave this time, from the start of the first event to the end of the last.
    pub event_ns: Option<i64>,
    pub host_ns: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Built {
    pub id: ProgramId,
    pub log: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Kernel {
    pub id: KernelId,
    /// A hint only: NVIDIA's driver says 256 for kernels that run with 1,024.
    pub max_group_size: u64,
    pub preferred_group_multiple: u64,
    /// The kernel has this if it says `reqd_work_group_size`.
    pub required_group_size: Option<[u64; 3]>,
    /// Each work-item keeps this much outside registers: private arrays and spills.
    pub private_bytes: Bytes,
}

/// The size of an image, in texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Extent {
    /// An `image1d_buffer_t` over its buffer.
    Row(u64),
    /// An `image2d_t` with this side, copied from its buffer.
    Square(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::EnumString)]
pub enum ImageKind {
    #[strum(serialize = "image1d_t")]
    Row,
    #[strum(serialize = "image1d_buffer_t")]
    OverBuffer,
    #[strum(serialize = "image1d_array_t")]
    Rows,
    #[strum(serialize = "image2d_t", serialize = "image2d_depth_t")]
    Plane,
    #[strum(serialize = "image2d_array_t", serialize = "image2d_array_depth_t")]
    Planes,
    #[strum(serialize = "image3d_t")]
    Volume,
}

impl ImageKind {
    pub fn dimensions(self) -> usize {
        match self {
            Self::Row | Self::OverBuffer => 1,
            Self::Rows | Self::Plane => 2,
            Self::Planes | Self::Volume => 3,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageLayout {
    pub kind: ImageKind,
    /// The size is in texels. An array's length follows the size of its images, and unused dimensions are 1.
    pub size: [u64; 3],
    /// OpenCL's own numbers for the format.
    pub channel_order: u32,
    pub channel_type: u32,
    pub access: Access,
}

/// One texel of an image: 1, 2 or 4 unsigned channels of 1, 2 or 4 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Texel {
    pub channels: u32,
    pub channel_bytes: u32,
}

/// A kernel's parameter as the driver sees it. The program needs the option `-cl-kernel-arg-info`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub type_name: String,
    pub qualifiers: Qualifiers,
    pub access: Option<Access>,
}

/// Raw bytes travel as a frame's payload: with a `Write`, and with the reply to a `Read`, `Run` or `Binary`.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    CountPlatforms,
    Devices { platform: usize },
    Open { platform: usize, device: usize },
    Build { source: String, options: String },
    Kernel { program: ProgramId, name: String },
    KernelNames { program: ProgramId },
    Parameters { kernel: KernelId },
    Binary { program: ProgramId },
    Buffer { bytes: Bytes, access: Access },
    HostMemory { bytes: Bytes, placement: Placement },
    SubBuffer { buffer: MemoryId, offset: Bytes, bytes: Bytes },
    Image { buffer: MemoryId, layout: ImageLayout },
    Release { memory: MemoryId },
    Write { buffer: MemoryId, offset: Bytes },
    Read { buffer: MemoryId, offset: Bytes, bytes: Bytes },
    Run { trial: Trial, then_read: Option<Readback> },
}

impl Request {
    /// What the driver is doing while it serves this request.
    pub(super) fn phase(&self) -> &'static str {
        match self {
            Self::CountPlatforms | Self::Devices { .. } => "enumeration",
            Self::Open { .. } => "start-up",
            Self::Build { .. }
            | Self::Kernel { .. }
            | Self::KernelNames { .. }
            | Self::Parameters { .. }
            | Self::Binary { .. } => "build",
            Self::Buffer { .. }
            | Self::HostMemory { .. }
            | Self::SubBuffer { .. }
            | Self::Image { .. }
            | Self::Release { .. } => "allocation",
            Self::Write { .. } | Self::Read { .. } => "transfer",
            Self::Run { .. } => "launch",
        }
    }
}

pub(super) type Reply = Result<serde_json::Value, super::DriverError>;
