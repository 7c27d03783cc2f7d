//! What `profile` found.

mod causes;

pub use causes::*;

use super::device::Device;
use super::gpu::{Basis, Gpu, SECTOR};
use super::qualifiers::AddressSpace;
use super::source_file::SourceFile;
use base::units::Bytes;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Space {
    Global,
    Constant,
    Local,
    Private,
    Image,
}

impl From<AddressSpace> for Space {
    fn from(space: AddressSpace) -> Self {
        match space {
            AddressSpace::Global => Self::Global,
            AddressSpace::Constant => Self::Constant,
            AddressSpace::Local => Self::Local,
            AddressSpace::Private => Self::Private,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MemoryOperation {
    Load,
    Store,
    Atomic,
}

/// An access can have those up to `Scratch`. The others are of the whole launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Problem {
    Strided,
    OneAddress,
    ChannelConflict,
    BankConflict,
    HotAtomic,
    Repeated,
    Reloaded,
    Scratch,
    SmallGroups,
    Narrow,
    FewWorkItems,
    FewResident,
    Uneven,
}

/// Why an access was not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfollowed {
    Assembly,
    BuiltIn,
    UnknownType,
    OutsideSample,
    OutOfBounds,
}

/// A line of one of [`Profile::files`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub file: usize,
    pub line: usize,
}

/// Where an access is written.
#[derive(Clone, Debug)]
pub struct Whereabouts {
    pub place: Place,
    pub code: String,
    /// The helper that it is in, and the kernel's line that leads there.
    pub helper: Option<(String, Option<Place>)>,
    /// The macro that it comes out of, and where that is defined.
    pub in_macro: Option<(String, Option<Place>)>,
}

impl Whereabouts {
    pub fn kernel_place(&self) -> Place {
        self.helper.as_ref().and_then(|(_, call)| *call).unwrap_or(self.place)
    }
}

/// Totals for the whole launch, scaled up from the sample.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub requests: f64,
    /// The work-items that take part, over all requests.
    pub lanes: f64,
    /// Different addresses and different bytes, within each request.
    pub addresses: f64,
    pub used_bytes: f64,
    pub sectors: f64,
    /// The GPU's own lines that hold those bytes, and how many would if each run of bytes started a line.
    pub lines: f64,
    pub aligned_lines: f64,
    pub fewest_lines: f64,
    /// The requests that have many pieces, all in one channel.
    pub in_one_channel: f64,
    pub passes: f64,
    pub fewest_passes: f64,
    /// Different words of `__local` memory, and the banks that they are in.
    pub words: f64,
    pub banks: f64,
}

/// How far apart neighbouring work-items mostly are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Bytes(i64),
    Texels([i32; 2]),
    Scattered,
    /// No request has two work-items.
    Alone,
}

/// What a sample of the launch shows of one access.
#[derive(Clone, Debug)]
pub struct Counts {
    pub totals: Totals,
    /// What one work-item moves at a time.
    pub size: Bytes,
    pub stride: Stride,
    /// One of the costliest requests: each lane with its offset.
    pub example: Vec<(u32, u64)>,
    /// Whether all work-groups go to the same addresses at the same point.
    pub is_shared_by_groups: bool,
    /// Where each of a run of consecutive work-groups starts.
    pub group_starts: Vec<u64>,
    /// How many times its fair share of that run the busiest channel gets.
    pub channel_load: f64,
    /// A work-group uses an element this often, over all accesses of this kind to the variable. The next field counts the
    /// work-items that do.
    pub uses_per_element: f64,
    pub users_per_element: f64,
    /// A work-item stores to an element this often, with this access.
    pub stores_per_element: f64,
}

impl Counts {
    /// Whether most requests have many pieces, all in one channel.
    pub fn is_wave_in_one_channel(&self) -> bool {
        3.0 * self.totals.in_one_channel >= 2.0 * self.totals.requests
    }

    /// The share of the fetched bytes that are used, if the GPU's line is known.
    pub fn used_share(&self, gpu: &Gpu) -> Option<f64> {
        let line = gpu.line_in_use().filter(|_| self.totals.lines > 0.0)?;
        Some(self.totals.used_bytes / (self.totals.lines * line.0 as f64))
    }
}

/// One place in the source, as reached from one line of the kernel and for one variable.
#[derive(Clone, Debug)]
pub struct ProfiledAccess {
    pub whereabouts: Whereabouts,
    pub variable: String,
    pub space: Space,
    pub operations: &'static [MemoryOperation],
    pub activity: Activity,
    pub diagnosis: Option<usize>,
    /// The kernel gains this much if its line is cured and no other.
    pub line_speedup: Option<f64>,
}

#[derive(Clone, Debug)]
pub enum Activity {
    Counted(Box<Counts>),
    NeverRan,
    /// A private array with fixed indices.
    InRegisters,
}

impl ProfiledAccess {
    pub fn counts(&self) -> Option<&Counts> {
        match &self.activity {
            Activity::Counted(counts) => Some(counts),
            _ => None,
        }
    }

    /// Roughly how many turns of the memory system it takes. It orders what is not timed.
    pub fn transactions(&self) -> f64 {
        let Some(Counts { totals, size, .. }) = self.counts() else { return 0.0 };
        let each = match self.space {
            _ if self.operations == [MemoryOperation::Atomic] => totals.lanes,
            Space::Global => totals.sectors,
            Space::Constant => totals.addresses.max(totals.sectors),
            Space::Local => totals.passes.max(totals.requests),
            Space::Private | Space::Image => totals.lanes * size.0 as f64 / SECTOR.0 as f64,
        };
        each * self.operations.len() as f64
    }
}

/// One problem of one variable. A cure changes all its accesses together.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    pub problem: Problem,
    pub variable: String,
    /// A volatile pointer is one cause of `one-address`.
    pub is_volatile: bool,
    /// Whether it is a `__constant` array that a wave reads one address at a time.
    pub is_serial_table: bool,
    pub cost: Result<Cost, Untimed>,
}

impl Diagnosis {
    pub fn is_harmless(&self) -> bool {
        self.cost.as_ref().is_ok_and(|cost| cost.largest() < LEAST_GAIN)
    }
}

/// Whether the instrumented kernel was shown to give the original's output.
#[derive(Clone, Debug, PartialEq)]
pub enum OutputCheck {
    Same,
    /// The original changes no buffer.
    NoOutput,
    /// The original's own output depends on the order of its work-items.
    Unrepeatable(String),
}

/// The bytes of buffers and images.
#[derive(Clone, Copy, Debug)]
pub struct Traffic {
    /// All work-items together ask for this many bytes.
    pub requested: Bytes,
    /// Each byte counts once.
    pub touched: Bytes,
    /// Each byte once if it is read, and once if it is written.
    pub moved: Bytes,
    /// In a long launch, those two are only upper bounds.
    pub is_counted: bool,
}

pub struct Sampling {
    pub groups: u64,
    pub counted_groups: usize,
    pub group_size: Vec<u64>,
    pub is_group_size_given: bool,
    /// Whether only some rounds of the long loops were recorded.
    pub is_thinned: bool,
}

pub struct Profile {
    pub device: Device,
    pub gpu: Gpu,
    pub kernel: String,
    /// The kernel's file comes first, and then its headers.
    pub files: Vec<SourceFile>,
    pub work_items: u64,
    pub sampling: Sampling,
    pub times: Times,
    pub traffic: Traffic,
    /// The costliest first, as are the diagnoses.
    pub accesses: Vec<ProfiledAccess>,
    pub diagnoses: Vec<Diagnosis>,
    /// The kernel gains this much if all the problems that could be timed are cured together. It needs two or more.
    pub speedup_together: Option<f64>,
    /// Each suspect is here, whether timing bore it out or not.
    pub launch_diagnoses: Vec<LaunchDiagnosis>,
    /// The most that steps gained which cure none of the problems.
    pub other_gain: Option<Cost>,
    /// Why the compiler of the GPU that is counted for could not be asked about spills.
    pub spills_unknown: Option<String>,
    pub not_covered: Vec<(Whereabouts, Unfollowed)>,
    pub output: OutputCheck,
    /// How a replay differs from the captured program's own launch.
    pub replay_difference: Option<String>,
    /// How the driver cut a long loop short, if it did.
    pub loop_limit: Option<String>,
}

impl Profile {
    /// Whether the counts are for the device that was timed.
    pub fn is_for_this_device(&self) -> bool {
        self.gpu.basis == Basis::ThisDevice
    }

    /// The problems to tell of. One that is harmless on this device may not be so on the GPU that is counted for.
    pub fn serious(&self) -> impl Iterator<Item = (&Diagnosis, &ProfiledAccess)> {
        let all = self.diagnoses.iter().enumerate();
        let all = all.filter_map(|(at, diagnosis)| Some((diagnosis, self.accesses_of(at).next()?)));
        all.filter(|(diagnosis, _)| !(self.is_for_this_device() && diagnosis.is_harmless()))
    }

    /// The costliest comes first.
    pub fn accesses_of(&self, diagnosis: usize) -> impl Iterator<Item = &ProfiledAccess> {
        self.accesses.iter().filter(move |access| access.diagnosis == Some(diagnosis))
    }
}
