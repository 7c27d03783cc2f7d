//! Device names as people know them. They are only shown: no answer depends on one.

use base::text::one_line;
use model::device::Device;
use regex_lite::Regex;
use std::sync::LazyLock;

/// AMD's drivers name a GPU by its instruction set. These are products that have each one.
const AMD_PRODUCTS: [(&str, &str); 20] = [
    ("gfx803", "Radeon RX 400/500"),
    ("gfx900", "Radeon RX Vega"),
    ("gfx906", "Radeon VII/Instinct MI50"),
    ("gfx908", "Instinct MI100"),
    ("gfx90a", "Instinct MI200 series"),
    ("gfx90c", "Ryzen graphics"),
    ("gfx942", "Instinct MI300 series"),
    ("gfx1010", "Radeon RX 5600/5700"),
    ("gfx1012", "Radeon RX 5500"),
    ("gfx1030", "Radeon RX 6800/6900"),
    ("gfx1031", "Radeon RX 6700"),
    ("gfx1032", "Radeon RX 6600"),
    ("gfx1034", "Radeon RX 6400/6500"),
    ("gfx1035", "Radeon 660M/680M"),
    ("gfx1100", "Radeon RX 7900"),
    ("gfx1101", "Radeon RX 7700/7800"),
    ("gfx1102", "Radeon RX 7600"),
    ("gfx1103", "Radeon 760M/780M"),
    ("gfx1200", "Radeon RX 9060"),
    ("gfx1201", "Radeon RX 9070"),
];

/// PoCL's prefix of a driver and an LLVM target, trade marks, and the words that every CPU's name has.
static CLUTTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(pthread|cpu|basic|tbb)-([a-z0-9_]+-)*|\((R|TM|r|tm)\)| (\d+-Core )?Processor\b| CPU( @ [\d.]+GHz)?$| @ [\d.]+GHz")
        .expect("the pattern is valid")
});

/// Mesa's OpenCL on another vendor's Vulkan driver: `zink Vulkan 1.4(NAME (DRIVER_ID))`.
static THROUGH_VULKAN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^zink (?:Vulkan [\d.]+ ?)?\((.+?)(?: \([^()]*\))?\)$").expect("the pattern is valid")
});

/// Such as `AMD EPYC (CPU, Intel runtime)`. Every card of one model has the same.
pub fn known_name(device: &Device) -> String {
    let name = one_line(&CLUTTER.replace_all(&one_line(&device.name), ""));
    if let Some(wrapped) = THROUGH_VULKAN.captures(&name) {
        return format!("{} ({} on Vulkan)", &wrapped[1], runtime(&device.platform));
    }
    let name = if name.is_empty() { "Unnamed device".into() } else { name };
    let target = name.split(':').next().unwrap_or_default();
    match &device.board {
        _ if device.is_cpu() => format!("{name} (CPU, {})", runtime(&device.platform)),
        Some(board) => format!("{} ({target})", one_line(&CLUTTER.replace_all(board, ""))),
        None if target.starts_with("gfx") => {
            let product =
                AMD_PRODUCTS.iter().find(|&&(id, _)| id == target).map_or("GPU", |(_, product)| product);
            format!("AMD {product} ({target})")
        }
        None => name,
    }
}

fn runtime(platform: &str) -> String {
    let known = [("Portable Computing Language", "PoCL"), ("Intel", "Intel runtime"), ("AMD", "AMD runtime")];
    known
        .iter()
        .find(|(start, _)| platform.starts_with(start))
        .map_or_else(|| one_line(platform), |&(_, name)| name.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use fixtures::{simulated_cpu, simulated_gpu};

    #[test]
    fn drivers_names_become_those_that_people_know() {
        let cpu = |name: &str, platform: &str| {
            known_name(&Device { name: name.into(), platform: platform.into(), ..simulated_cpu() })
        };
        let pocl = "Portable Computing Language";
        assert_eq!(cpu("pthread-haswell-AMD EPYC", pocl), "AMD EPYC (CPU, PoCL)");
        assert_eq!(cpu("cpu-skylake-avx512-Intel(R) Xeon(R) Processor", pocl), "Intel Xeon (CPU, PoCL)");
        assert_eq!(
            cpu("Intel(R) Core(TM) i7-8700 CPU @ 3.20GHz", "Intel(R) OpenCL"),
            "Intel Core i7-8700 (CPU, Intel runtime)"
        );
        let gpu = |name: &str, board: Option<&str>| {
            known_name(&Device { name: name.into(), board: board.map(Into::into), ..simulated_gpu() })
        };
        assert_eq!(gpu("gfx1100", None), "AMD Radeon RX 7900 (gfx1100)");
        assert_eq!(gpu("gfx9999:sramecc+:xnack-", None), "AMD GPU (gfx9999)");
        assert_eq!(gpu("gfx1100", Some("Radeon RX 7900 XTX")), "Radeon RX 7900 XTX (gfx1100)");
        assert_eq!(gpu("NVIDIA H200", None), "NVIDIA H200");
        let name = "zink Vulkan 1.4(NVIDIA H100 80GB HBM3 (NVIDIA_PROPRIETARY))".into();
        let rusticl = Device { name, platform: "rusticl".into(), ..simulated_gpu() };
        assert_eq!(known_name(&rusticl), "NVIDIA H100 80GB HBM3 (rusticl on Vulkan)");
    }
}
