//! What a driver says about a device. Stored with every run.

use base::text;
use base::units::{Bytes, floor_power_of_two};
use serde::{Deserialize, Serialize};

/// Some drivers end a loop silently at 65,535 iterations, counted over a whole work-item. No
/// kernel of ours loops more than this, which leaves room for a second loop.
pub const MOST_LOOP_ROUNDS: u32 = 30_000;

/// A table that is read this much faster than a far larger one is in a cache.
pub const CACHED_SPEEDUP: f64 = 1.25;

/// Far more than any device has.
pub const MOST_COMPUTE_UNITS: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DeviceKind {
    Gpu,
    Cpu,
    #[serde(other)]
    Other,
}

impl DeviceKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gpu => "GPU",
            Self::Cpu => "CPU",
            Self::Other => "other",
        }
    }
}

/// The driver's claims. Some are wrong on real drivers, so those that timing can check are [`Measured`] too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    /// The product's name, where the driver has one beside `name`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub board: Option<String>,
    pub platform: String,
    pub vendor: String,
    pub kind: DeviceKind,
    pub driver_version: String,
    pub opencl_version: String,
    pub opencl_c_version: String,
    /// Counts from 1 among the devices of this name on one machine.
    pub ordinal: u32,
    /// Tells cards of one model apart: a short hash of the device's UUID, where it has one.
    pub unit: Option<String>,
    pub compute_units: u32,
    pub clock_mhz: u32,
    pub max_group_size: u32,
    pub memory_bytes: Bytes,
    pub max_allocation_bytes: Bytes,
    pub cache_bytes: Bytes,
    pub constant_bytes: Bytes,
    pub max_constant_arguments: u32,
    pub local_bytes: Bytes,
    /// Whether `__local` is a part of main memory, and no memory of its own.
    #[serde(default)]
    pub local_is_global: bool,
    /// The longest `image1d_buffer_t`; 0 on a device without images.
    pub max_image_texels: u64,
    #[serde(default)]
    pub max_image_side: u64,
    pub shares_host_memory: bool,
    #[serde(default)]
    pub has_sub_groups: bool,
    /// Whether it has coarse-grained shared virtual memory.
    #[serde(default)]
    pub has_svm: bool,
    pub timer_resolution_ns: u64,
}

impl Device {
    pub fn is_cpu(&self) -> bool {
        self.kind == DeviceKind::Cpu
    }

    /// The name on one line, never empty, and different for twin devices.
    pub fn label(&self) -> String {
        let name = text::one_line(&self.name);
        let name = if name.is_empty() { "unnamed device".to_owned() } else { name };
        if self.ordinal > 1 { format!("{name} #{}", self.ordinal) } else { name }
    }

    pub fn slug(&self) -> String {
        let slug = text::slug(&self.name);
        if self.ordinal > 1 { format!("{slug}-{}", self.ordinal) } else { slug }
    }

    /// The smallest table that is safely beyond every cache, going by the driver's claims.
    pub fn beyond_cache_bytes(&self) -> Bytes {
        Bytes(self.cache_bytes.0.saturating_mul(4)).max(self.dram_floor_bytes())
    }

    /// No smaller table is taken to be in DRAM. Many drivers state only a first or second cache, so a generous last
    /// one is assumed from the size of the memory, unless a CPU states more than a core's own can hold.
    pub fn dram_floor_bytes(&self) -> Bytes {
        let memory = self.memory_bytes.0;
        let floor = match self.is_cpu() {
            true if self.cache_bytes > Bytes::mib(2) => Bytes::mib(64).0,
            true => Bytes::gib(1).0,
            false => (memory / if self.shares_host_memory { 64 } else { 16 })
                .max((memory / 8).min(Bytes::mib(256).0)),
        };
        Bytes(floor).min(Bytes::gib(1))
    }

    /// The major and minor version of OpenCL. A driver that states none is taken for 1.2.
    pub fn opencl(&self) -> (u32, u32) {
        version_in(&self.opencl_version)
    }

    /// The option that unlocks OpenCL C beyond 1.2, or nothing.
    pub fn newest_language(&self) -> &'static str {
        match (self.opencl(), version_in(&self.opencl_c_version)) {
            ((3.., _), _) => "-cl-std=CL3.0",
            (_, (2.., _)) => "-cl-std=CL2.0",
            _ => "",
        }
    }

    /// Fails with the words for a refusal, if `command` needs a later OpenCL.
    pub fn require(&self, (major, minor): (u32, u32), command: &str) -> Result<(), String> {
        let (name, (has_major, has_minor)) = (self.label(), self.opencl());
        match self.opencl() < (major, minor) {
            true => Err(format!(
                "{name} has OpenCL {has_major}.{has_minor}, and {command} needs {major}.{minor}. Use a newer driver, or another --device"
            )),
            false => Ok(()),
        }
    }

    /// The largest power-of-two work-group up to `wanted` that the device takes.
    pub fn group_size(&self, wanted: u32) -> u32 {
        floor_power_of_two(wanted.min(self.max_group_size).max(1).into()) as u32
    }
}

/// Reads the version from text such as `OpenCL C 1.2 pocl`.
fn version_in(text: &str) -> (u32, u32) {
    let version = |word: &str| {
        word.split_once('.').and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()))
    };
    text.split(' ').find_map(version).unwrap_or((1, 2))
}

/// What only a build can tell about a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traits {
    /// The work-items that run in step, a warp or wavefront, as the compiler states them.
    pub wave_lanes: u32,
    /// Whether the compiler knows the `max_constant_size` attribute.
    pub sized_constants: bool,
    /// Whether it has `atomic_load_explicit` at the device's scope.
    #[serde(default)]
    pub atomic_loads: bool,
    /// Whether it has `sub_group_broadcast`.
    #[serde(default)]
    pub sub_groups: bool,
}

/// What timing showed of a device before its cases were planned. `None` where it showed nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measured {
    /// The number of busy work-groups at which the rate stops rising.
    pub compute_units: Option<u32>,
    pub wave_lanes: Option<u32>,
    /// The smallest table that is safely beyond every cache.
    pub dram_from_bytes: Option<Bytes>,
}

impl Measured {
    /// The count that launches are sized by. A stated one that is about right is kept, since cases are named by their
    /// sizes, and two runs should have the same. A CPU's threads may share cores, and still all help to read memory.
    pub fn units_in_use(&self, device: &Device) -> u32 {
        let stated = device.compute_units;
        let refutes = |&measured: &u32| match device.is_cpu() {
            true => measured >= 2 * stated,
            false => measured.abs_diff(stated) > stated / 20,
        };
        self.compute_units.filter(refutes).unwrap_or(stated).clamp(1, MOST_COMPUTE_UNITS)
    }

    /// On a CPU it is the compiler that puts work-items in step, and it does so kernel by kernel.
    pub fn wave_in_use(&self, device: &Device, traits: &Traits) -> u32 {
        let measured = self.wave_lanes.filter(|_| !device.is_cpu());
        measured.map_or(traits.wave_lanes, |lanes| device.group_size(lanes.max(8)))
    }
}
