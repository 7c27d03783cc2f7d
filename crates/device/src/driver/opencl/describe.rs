//! Lists platforms and devices, and asks each device about itself.

use super::{DriverError, refused, unknown};
use base::text;
use base::units::Bytes;
use model::device::{self, DeviceKind};
use opencl3::device::{
    CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_GLOBAL,
    Device,
};
use opencl3::error_codes::CL_DEVICE_NOT_FOUND;
use opencl3::platform::{Platform, get_platforms};

pub fn count_platforms() -> Result<usize, DriverError> {
    check_library_override()?;
    Ok(get_platforms().map_err(refused("clGetPlatformIDs"))?.len())
}

/// opencl3 falls back to the system's library silently, which would measure the wrong driver.
fn check_library_override() -> Result<(), DriverError> {
    let libraries = std::env::var_os("OPENCL_DYLIB_PATH").unwrap_or_default();
    let mut cause = String::new();
    for library in libraries.to_string_lossy().split(';').filter(|library| !library.is_empty()) {
        // It stays loaded, as not every driver survives being loaded twice.
        match dlopen2::raw::Library::open(library).map(std::mem::forget) {
            Ok(()) => return Ok(()),
            Err(error) => cause = text::one_line(&error.to_string()),
        }
    }
    if cause.is_empty() {
        return Ok(());
    }
    Err(DriverError::Worker(format!(
        "OPENCL_DYLIB_PATH cannot be loaded ({cause}). Point it at an OpenCL library, or unset it"
    )))
}

pub(super) fn devices(platform: usize) -> Result<(Platform, Vec<Device>), DriverError> {
    let platforms = get_platforms().map_err(refused("clGetPlatformIDs"))?;
    let platform = *platforms.get(platform).ok_or_else(|| unknown("platform"))?;
    let ids = match platform.get_devices(CL_DEVICE_TYPE_ALL) {
        Err(error) if error.0 == CL_DEVICE_NOT_FOUND => Vec::new(),
        ids => ids.map_err(refused("clGetDeviceIDs"))?,
    };
    Ok((platform, ids.into_iter().map(Device::new).collect()))
}

pub fn describe_devices(platform: usize) -> Result<Vec<device::Device>, DriverError> {
    let (platform, devices) = devices(platform)?;
    let name = clean_text(platform.name());
    devices.iter().map(|device| describe(&name, device).map_err(refused("clGetDeviceInfo"))).collect()
}

fn clean_text(answer: opencl3::Result<String>) -> String {
    clean_name(&answer.unwrap_or_default())
}

/// A name of a driver's as we show and compare it. Some are padded, inside too.
pub fn clean_name(name: &str) -> String {
    text::shorten(&text::one_line(name), 200)
}

pub(super) fn describe(platform: &str, device: &Device) -> opencl3::Result<device::Device> {
    // A simulator may claim every type at once; it runs on the CPU.
    let kind = match device.dev_type()? {
        bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        _ => DeviceKind::Other,
    };
    let extensions = device.extensions().unwrap_or_default();
    let board =
        extensions.contains("cl_amd_device_attribute_query").then(|| clean_text(device.board_name_amd()));
    let uuid = extensions.contains("cl_khr_device_uuid").then(|| device.uuid_khr().ok()).flatten();
    let has_images = device.image_support().unwrap_or(false);
    let first_dimension = device.max_work_item_sizes()?.first().copied().unwrap_or(1);
    let image_side = device.image2d_max_width().unwrap_or(0).min(device.image2d_max_height().unwrap_or(0));
    Ok(device::Device {
        name: clean_text(device.name()),
        board: board.filter(|board| !board.is_empty()),
        platform: platform.into(),
        vendor: clean_text(device.vendor()),
        kind,
        driver_version: clean_text(device.driver_version()),
        opencl_version: clean_text(device.version()),
        opencl_c_version: clean_text(device.opencl_c_version()),
        ordinal: 1,
        unit: uuid.map(|uuid| format!("{:06x}", text::fingerprint(uuid) >> 40)),
        compute_units: device.max_compute_units()?.clamp(1, device::MOST_COMPUTE_UNITS),
        clock_mhz: device.max_clock_frequency().unwrap_or(0),
        max_group_size: device.max_work_group_size()?.min(first_dimension).clamp(1, 1 << 20) as u32,
        memory_bytes: Bytes(device.global_mem_size()?),
        max_allocation_bytes: Bytes(device.max_mem_alloc_size()?),
        cache_bytes: Bytes(device.global_mem_cache_size().unwrap_or(0)),
        constant_bytes: Bytes(device.max_constant_buffer_size().unwrap_or(0)),
        max_constant_arguments: device.max_constant_args().unwrap_or(0),
        local_bytes: Bytes(device.local_mem_size().unwrap_or(0)),
        local_is_global: device.local_mem_type().is_ok_and(|kind| kind == CL_GLOBAL),
        max_image_texels: if has_images { device.image_max_buffer_size().unwrap_or(0) as u64 } else { 0 },
        max_image_side: if has_images { image_side as u64 } else { 0 },
        shares_host_memory: kind == DeviceKind::Cpu || device.host_unified_memory().unwrap_or(false),
        has_sub_groups: extensions
            .split(' ')
            .any(|name| ["cl_khr_subgroups", "cl_intel_subgroups"].contains(&name))
            || device.max_num_sub_groups().is_ok_and(|most| most > 0),
        // An OpenCL 1.2 loader, such as Wine's, hides the calls of a device that has them.
        has_svm: device.svm_mem_capability() & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0
            && cl3::load_library().as_ref().is_ok_and(|loader| loader.has_clSVMAlloc()),
        timer_resolution_ns: device.profiling_timer_resolution().unwrap_or(0) as u64,
    })
}
