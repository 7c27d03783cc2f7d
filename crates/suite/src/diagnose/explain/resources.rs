//! Reads a kernel's registers and memory from what each toolchain says of it.

use model::results::explanation::Resources;

/// The number after the first `key`.
fn after(text: &str, key: &str) -> Option<u32> {
    text.split_once(key)?.1.split_whitespace().next()?.parse().ok()
}

/// The kernels in AMD's metadata, which ends clang's assembly and which `llvm-readelf --notes` prints.
pub fn amd(listing: &str) -> Vec<(String, Resources)> {
    let (assembly, metadata) = listing.split_once("amdhsa.kernels:").unwrap_or_default();
    let kernel = |entry: &str| {
        let symbol = entry.split_once(".symbol:")?.1.split_whitespace().next()?;
        let name = symbol.trim_matches(['\'', '"']).strip_suffix(".kd")?;
        // Only a comment after the kernel's code states the occupancy.
        let from_code = assembly.split_once(&format!("\n{name}:")).unwrap_or_default().1;
        let resources = Resources {
            lanes: after(entry, ".wavefront_size:"),
            registers: after(entry, ".vgpr_count:"),
            scalar_registers: after(entry, ".sgpr_count:"),
            spilled_registers: after(entry, ".vgpr_spill_count:"),
            spilled_scalar_registers: after(entry, ".sgpr_spill_count:"),
            private_bytes: after(entry, ".private_segment_fixed_size:"),
            local_bytes: after(entry, ".group_segment_fixed_size:"),
            waves_per_simd: after(from_code, "; Occupancy:"),
            ..Resources::default()
        };
        Some((name.to_owned(), resources))
    };
    metadata.split("\n  - ").filter_map(kernel).collect()
}

/// Reads the `.ze_info` section of an Intel binary, which leaves out whatever is zero.
pub fn intel(info: &str, kernel: &str) -> Option<Resources> {
    let is_wanted =
        |entry: &&str| entry.lines().next().is_some_and(|name| name.trim_matches([' ', '\'']) == kernel);
    let entry = info.split("\n  - name:").find(is_wanted)?;
    let buffers = entry.split_once("per_thread_memory_buffers:").unwrap_or_default().1;
    let bytes = |kind| {
        let of_kind = buffers.split("- type:").filter(|buffer| buffer.trim_start().starts_with(kind));
        Some(of_kind.filter_map(|buffer| after(buffer, " size:")).sum())
    };
    Some(Resources {
        lanes: after(entry, " simd_size:"),
        sub_group_registers: after(entry, " grf_count:"),
        scratch_bytes: bytes("scratch"),
        private_bytes: bytes("global"),
        local_bytes: after(entry, " slm_size:").or(Some(0)),
        ..Resources::default()
    })
}

/// Reads what `ptxas --verbose` prints.
pub fn nvidia(log: &str, kernel: &str) -> Option<Resources> {
    let entry =
        log.split("Compiling entry function ").find(|entry| entry.starts_with(&format!("'{kernel}'")))?;
    let before = |unit| entry.split_once(unit)?.0.split_whitespace().next_back()?.parse().ok();
    Some(Resources {
        registers: before(" registers"),
        spilled_bytes: before(" bytes spill stores"),
        private_bytes: before(" bytes stack frame"),
        local_bytes: before(" bytes smem").or(Some(0)),
        ..Resources::default()
    })
}
