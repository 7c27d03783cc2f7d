//! What decides whether accesses conflict on a GPU, and which cures suit it.

use base::units::Bytes;

/// A compute unit needs about so many work-items before a launch gets a good part of the bandwidth.
const WORK_ITEMS_PER_UNIT: u64 = 256;
/// With so many work-items, a compute unit of any GPU has enough to hide most of its waiting.
pub const FULL_UNIT: u64 = 1024;
/// A small GPU of any family has about so many, so a launch that is too small for it is too small for all.
const DOCUMENTED_UNITS: u32 = 32;
/// Most of NVIDIA's and AMD's GPUs have this many banks of `__local` memory.
pub const USUAL_BANKS: u32 = 32;
/// NVIDIA's profiler counts in these, and no GPU is known to fetch less at a time.
pub const SECTOR: Bytes = Bytes(32);
/// AMD's OpenCL optimisation guide gives these figures. Larger cards have more channels, which conflict at longer strides.
const EIGHT_CHANNELS: Channels = Channels { count: 8, interleave: Bytes(256) };

/// Addresses are dealt out to `count` channels in turn, `interleave` at a time.
#[derive(Clone, Copy, Debug, PartialEq, derive_more::Display)]
#[display("{count} channels of {interleave}")]
pub struct Channels {
    pub count: u64,
    pub interleave: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Banks {
    pub count: u32,
    pub wide_reads: WideReads,
    /// Whether work-items that store to one address take turns.
    pub stores_queue: bool,
}

/// Which lanes the banks serve together when each reads 128 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WideReads {
    /// They are neighbours.
    InRow,
    /// Twice as many neighbours each get half of their bits at a time.
    InHalves,
    /// Lanes 0 to 3 go with 20 to 23, 4 to 7 with 16 to 19, 8 to 11 with 28 to 31, and 12 to 15 with 24 to 27.
    Crossed,
}

/// Where data that several work-items read is best kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Local,
    /// `__local` is main memory, so a copy there only costs.
    Cache,
    Image,
}

/// A figure is `None` where neither a source nor a timing gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Gpu {
    pub name: String,
    pub basis: Basis,
    pub wave_lanes: u32,
    /// Global memory is fetched in aligned pieces of this size.
    pub line: Option<Bytes>,
    pub banks: Option<Banks>,
    pub channels: Option<Channels>,
    pub one_address: OneAddress,
    /// Whether a `__constant` array at program scope is read one address at a time. An argument never is.
    pub has_serial_tables: bool,
    pub sharing: Sharing,
    pub compute_units: u32,
    /// The work-groups on a compute unit share this much `__local` memory.
    pub local_per_unit: Option<Bytes>,
    pub group_start: Option<GroupStart>,
    /// `explain` compiles for this member of the family, to find spills.
    pub compiler_target: Option<&'static str>,
}

/// What it costs to start a work-group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GroupStart {
    pub ns: f64,
    /// Main memory moves this much in that time.
    pub worth: Bytes,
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
    /// It also costs when a store that may alias can come first, since the compiler then gives up its one load for the
    /// whole wave.
    AfterStore,
    /// It costs unless the pointer is `restrict`.
    Always,
}

impl Banks {
    pub const fn plain(count: u32) -> Self {
        Self { count, wide_reads: WideReads::InRow, stores_queue: false }
    }
}

impl Gpu {
    /// Gives a GPU of which only the wave is known.
    pub fn with_wave(name: &str, basis: Basis, wave_lanes: u32) -> Self {
        Self {
            name: name.into(),
            basis,
            wave_lanes,
            line: None,
            banks: None,
            channels: None,
            one_address: OneAddress::ThroughVolatile,
            has_serial_tables: basis != Basis::Documents,
            sharing: Sharing::Local,
            compute_units: DOCUMENTED_UNITS,
            local_per_unit: None,
            group_start: None,
            compiler_target: None,
        }
    }

    /// The families that `--like` knows. docs/gpus.md has the sources. The first is the default on a CPU.
    pub fn documented() -> [Self; 9] {
        let family = |name, wave_lanes| Self::with_wave(name, Basis::Documents, wave_lanes);
        let amd = |name, wave_lanes, wide_reads| Self {
            banks: Some(Banks { wide_reads, ..Banks::plain(USUAL_BANKS) }),
            one_address: OneAddress::AfterStore,
            local_per_unit: Some(Bytes::kib(64)),
            ..family(name, wave_lanes)
        };
        [
            Self {
                line: Some(SECTOR),
                banks: Some(Banks::plain(USUAL_BANKS)),
                has_serial_tables: true,
                local_per_unit: Some(Bytes::kib(64)),
                ..family("nvidia", 32)
            },
            Self {
                channels: Some(EIGHT_CHANNELS),
                one_address: OneAddress::Always,
                local_per_unit: Some(Bytes::kib(32)),
                ..amd("amd-evergreen", 64, WideReads::InHalves)
            },
            Self {
                line: Some(Bytes(64)),
                channels: Some(EIGHT_CHANNELS),
                compiler_target: Some("gfx906"),
                ..amd("amd-gcn", 64, WideReads::InHalves)
            },
            Self {
                line: Some(Bytes(128)),
                compiler_target: Some("gfx90a"),
                ..amd("amd-cdna", 64, WideReads::Crossed)
            },
            Self {
                line: Some(Bytes(128)),
                compiler_target: Some("gfx1030"),
                ..amd("amd-rdna", 32, WideReads::Crossed)
            },
            Self {
                line: Some(Bytes(64)),
                banks: Some(Banks { stores_queue: true, ..Banks::plain(16) }),
                local_per_unit: Some(Bytes::kib(64)),
                compiler_target: Some("dg2"),
                ..family("intel", 16)
            },
            Self { sharing: Sharing::Image, ..family("adreno", 64) },
            Self { line: Some(Bytes(64)), sharing: Sharing::Cache, ..family("mali", 16) },
            Self { line: Some(Bytes(128)), ..family("apple", 32) },
        ]
    }

    /// Where a real device's timings show no line, the smallest is assumed.
    pub fn line_in_use(&self) -> Option<Bytes> {
        self.line.or((self.basis != Basis::Documents).then_some(SECTOR))
    }

    /// Where a real device's timings show no banks, the usual ones are assumed, unless it has no such memory.
    pub fn banks_in_use(&self) -> Option<Banks> {
        let may_have_some = self.basis != Basis::Documents && self.sharing == Sharing::Local;
        self.banks.or(may_have_some.then_some(Banks::plain(USUAL_BANKS)))
    }

    pub fn fewest_work_items(&self) -> u64 {
        u64::from(self.compute_units) * WORK_ITEMS_PER_UNIT
    }

    /// Whether `__local` memory leaves a compute unit with too few work-items, if its size is known.
    pub fn has_too_few_resident(&self, local_per_group: Bytes, group_size: u64) -> bool {
        let resident_groups = self.local_per_unit.and_then(|all| all.0.checked_div(local_per_group.0));
        resident_groups.is_some_and(|groups| groups * group_size < WORK_ITEMS_PER_UNIT)
    }
}
