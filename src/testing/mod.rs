//! Simulated devices and settings that unit tests share.

mod model_gpu;
mod scripted;
mod simulation;
mod tests;

pub use scripted::{Scripted, sound, spin_ns};
pub use simulation::{Sample, Simulation};

use crate::base::units::Bytes;
use crate::model::device::{Device, DeviceKind, Traits};
use crate::suite::workload::Target;
use proptest::test_runner::{Config, RngSeed};

/// Property tests are seeded and quick.
pub fn seeded() -> Config {
    Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn target(device: Device) -> Target {
    Target::as_stated(device, Traits { wave_lanes: 32, ..Traits::default() })
}

pub fn simulated_gpu() -> Device {
    Device {
        name: "Simulated GPU".into(),
        board: None,
        platform: "Simulation".into(),
        vendor: "none".into(),
        kind: DeviceKind::Gpu,
        driver_version: "1".into(),
        opencl_version: "OpenCL 1.2".into(),
        opencl_c_version: "OpenCL C 1.2".into(),
        ordinal: 1,
        unit: None,
        compute_units: 32,
        clock_mhz: 1000,
        max_group_size: 1024,
        memory_bytes: Bytes::gib(16),
        max_allocation_bytes: Bytes::gib(4),
        cache_bytes: Bytes::mib(4),
        constant_bytes: Bytes::kib(64),
        max_constant_arguments: 8,
        local_bytes: Bytes::kib(48),
        local_is_global: false,
        max_image_texels: 1 << 28,
        max_image_side: 16384,
        shares_host_memory: false,
        has_sub_groups: false,
        has_svm: false,
        timer_resolution_ns: 1000,
    }
}

pub fn simulated_cpu() -> Device {
    Device {
        name: "Simulated CPU".into(),
        kind: DeviceKind::Cpu,
        compute_units: 2,
        cache_bytes: Bytes::mib(32),
        shares_host_memory: true,
        ..simulated_gpu()
    }
}
