//! Says which OpenCL driver to install, for this system and the GPUs in it.

use crate::text::wrap;
use itertools::Itertools;
use std::fs;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum System {
    Windows,
    MacOs,
    /// Linux under Windows.
    Wsl,
    Linux(Option<Distribution>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Distribution {
    Debian,
    Fedora,
    Arch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Vendor {
    Nvidia,
    Amd,
    Intel,
    Arm,
}

pub struct Machine {
    system: System,
    /// The list is empty if no GPU can be seen without a driver.
    vendors: Vec<Vendor>,
}

impl Machine {
    pub fn this() -> Self {
        match std::env::consts::OS {
            "windows" => Self { system: System::Windows, vendors: Vec::new() },
            "macos" => Self { system: System::MacOs, vendors: Vec::new() },
            _ => Self::linux("/".as_ref()),
        }
    }

    fn linux(root: &Path) -> Self {
        let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
        let release = read("etc/os-release".as_ref());
        let ids =
            release.lines().filter(|line| line.starts_with("ID=") || line.starts_with("ID_LIKE=")).join(" ");
        let families = [
            ("debian", Distribution::Debian),
            ("fedora", Distribution::Fedora),
            ("arch", Distribution::Arch),
        ];
        let distribution = families.into_iter().find(|(id, _)| ids.contains(id)).map(|(_, family)| family);
        let cards = fs::read_dir(root.join("sys/bus/pci/devices"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|card| card.path());
        // Class 3 is that of display controllers.
        let gpus = cards.sorted().filter(|card| read(&card.join("class")).starts_with("0x03"));
        let vendors = gpus.filter_map(|card| match read(&card.join("vendor")).trim() {
            "0x10de" => Some(Vendor::Nvidia),
            "0x1002" => Some(Vendor::Amd),
            "0x8086" => Some(Vendor::Intel),
            _ => None,
        });
        let has_mali = ["dev/mali0", "sys/module/panfrost", "sys/module/panthor"]
            .iter()
            .any(|path| root.join(path).exists());
        Self {
            system: if root.join("dev/dxg").exists() { System::Wsl } else { System::Linux(distribution) },
            vendors: vendors.chain(has_mali.then_some(Vendor::Arm)).unique().collect(),
        }
    }

    /// Names a package for Debian, Fedora and Arch.
    fn package(&self, what: &str, names: [&str; 3]) -> String {
        match self.system {
            System::Linux(Some(distribution)) => {
                format!("{what} (the package {})", names[distribution as usize])
            }
            _ => what.into(),
        }
    }

    pub fn loader_advice(&self) -> String {
        match self.system {
            System::Windows => format!("It comes with the GPU's driver. {}", self.driver_advice()),
            System::MacOs => self.driver_advice(),
            _ => {
                let loader = self.package("the ocl-icd loader", ["ocl-icd-libopencl1", "ocl-icd", "ocl-icd"]);
                format!("Install {loader}, and a driver. {}", self.driver_advice())
            }
        }
    }

    pub fn driver_advice(&self) -> String {
        let lines = match self.system {
            System::MacOs => {
                return "OpenCL is a part of macOS, but a virtual machine may have no device for it.".into();
            }
            System::Windows => vec![
                "NVIDIA: the GeForce or RTX driver, from nvidia.com/drivers".into(),
                "AMD: AMD Software (Adrenalin or PRO), from amd.com/support".into(),
                "Intel: the graphics driver from intel.com, or its CPU Runtime for OpenCL".into(),
            ],
            System::Wsl => {
                return "Most GPUs have no OpenCL driver under WSL, so run the Windows build of clmembench."
                    .into();
            }
            System::Linux(_) => {
                let all = [Vendor::Nvidia, Vendor::Amd, Vendor::Intel, Vendor::Arm];
                let vendors = if self.vendors.is_empty() { &all[..] } else { &self.vendors };
                let cpu = format!(
                    "To measure the CPU: {}",
                    self.package("PoCL", ["pocl-opencl-icd", "pocl", "pocl"])
                );
                vendors.iter().map(|&vendor| self.linux_driver(vendor)).chain([cpu]).collect()
            }
        };
        let lines = lines.iter().map(|line: &String| wrap("  - ", line)).join("\n");
        format!("Install the driver that matches your GPU:\n{lines}")
    }

    fn linux_driver(&self, vendor: Vendor) -> String {
        let rusticl = |driver: &str| {
            let mesa = self.package("Mesa's rusticl", ["mesa-opencl-icd", "mesa-libOpenCL", "opencl-mesa"]);
            format!("{mesa} with RUSTICL_ENABLE={driver}")
        };
        match vendor {
            Vendor::Nvidia => {
                "NVIDIA: its own driver, not nouveau. A container also needs /etc/OpenCL/vendors/nvidia.icd, \
                               holding the line libnvidia-opencl.so.1"
                    .into()
            }
            Vendor::Amd => format!(
                "AMD: ROCm's OpenCL runtime, or {}. Join the groups render and video",
                rusticl("radeonsi")
            ),
            Vendor::Intel => format!(
                "Intel: {}. Join the group render",
                self.package(
                    "its compute runtime",
                    ["intel-opencl-icd", "intel-compute-runtime", "intel-compute-runtime"]
                )
            ),
            Vendor::Arm => format!("Arm Mali: libmali from the board's maker, or {}", rusticl("panfrost")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advice_is_for_the_distribution_and_the_gpu_that_are_there() {
        // A simulated machine: Rocky Linux, with AMD's GPU and Intel's network card.
        let root = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("etc/os-release", "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nHOME_URL=search"),
            ("sys/bus/pci/devices/1/class", "0x030000\n"),
            ("sys/bus/pci/devices/1/vendor", "0x1002\n"),
            ("sys/bus/pci/devices/2/class", "0x020000\n"),
            ("sys/bus/pci/devices/2/vendor", "0x8086\n"),
        ] {
            fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), text).unwrap();
        }
        let advice = Machine::linux(root.path()).loader_advice();
        assert!(advice.contains("ROCm") && advice.contains("mesa-libOpenCL"), "{advice}");
        assert!(!advice.contains("Intel") && !advice.contains("opencl-icd"), "{advice}");
    }

    #[test]
    fn other_systems_hear_of_no_package() {
        for system in [System::Windows, System::MacOs, System::Wsl, System::Linux(None)] {
            assert!(
                !Machine { system, vendors: Vec::new() }.loader_advice().contains("package"),
                "{system:?}"
            );
        }
    }
}
