//! Finds the devices, without letting one broken driver hide the others.

use super::protocol::Request;
use super::{DriverError, Found, Worker};
use anyhow::{Result, bail};
use base::platform::{HAS_ICD_FILES, drivers::Machine};
use base::stderr::warn;
use itertools::Itertools;
use model::device::Device;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

/// The code that opencl3 gives when it finds no OpenCL library.
const NO_LOADER: i32 = -2000;
/// `CL_PLATFORM_NOT_FOUND_KHR`.
const NO_PLATFORM: i32 = -1001;

#[derive(Default)]
struct Discovery {
    found: Vec<Found>,
    platforms: usize,
    /// Why the last driver or platform was skipped, if any was.
    skipped: Option<DriverError>,
}

/// Every device, or an error that says what to install. Broken drivers get a warning.
pub fn discover(timeout: Duration) -> Result<Vec<Found>> {
    let mut discovery = Discovery::default();
    match discovery.add_platforms(None, timeout) {
        Ok(()) => {}
        Err(error) if error.code() == Some(NO_LOADER) => {
            bail!("no OpenCL loader was found. {}", Machine::this().loader_advice())
        }
        Err(DriverError::Worker(why)) => bail!(why),
        // The loader starts every driver at once, so find the bad one by trying each alone.
        Err(error @ (DriverError::Crashed { .. } | DriverError::TimedOut { .. })) => {
            for library in installed_drivers() {
                if let Err(error) = discovery.add_platforms(Some(&library), timeout) {
                    warn(&format!("skipped the driver {library}: {error}. Update or remove it"));
                }
            }
            discovery.skipped = Some(error);
        }
        Err(error) => bail!("no device could be listed: {error}. Check the OpenCL installation with clinfo"),
    }
    if let Some(error) = discovery.skipped.filter(|_| discovery.found.is_empty()) {
        bail!("no device could be listed: {error}. Update or remove that driver");
    }
    if discovery.found.is_empty() {
        let cause = match discovery.platforms {
            0 => "the OpenCL loader found no platform",
            _ => "OpenCL drivers are installed, but they offer no device",
        };
        let suspect = match ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"]
            .into_iter()
            .find_map(|name| Some((name, variable(name)?)))
        {
            Some((name, value)) => {
                format!(". {name} is {value:?}, which hides every other driver, so try without it")
            }
            None if discovery.platforms == 0 => ": no driver is installed".into(),
            None => String::new(),
        };
        bail!("{cause}{suspect}. {}", Machine::this().driver_advice());
    }
    Ok(discovery.found)
}

impl Discovery {
    fn add_platforms(&mut self, only_driver: Option<&str>, timeout: Duration) -> Result<(), DriverError> {
        let mut worker = Worker::start(only_driver, timeout)?;
        let platforms = match worker.ask(Request::CountPlatforms) {
            Err(error) if error.code() == Some(NO_PLATFORM) => 0,
            count => count?,
        };
        self.platforms += platforms;
        for platform in 0..platforms {
            let devices: Vec<Device> = match worker.ask(Request::Devices { platform }) {
                Ok(devices) => devices,
                Err(error) => {
                    warn(&format!("skipped platform {platform}: {error}. Update or remove its driver"));
                    self.skipped = Some(error);
                    worker = Worker::start(only_driver, timeout)?;
                    continue;
                }
            };
            for (position, mut device) in devices.into_iter().enumerate() {
                device.ordinal +=
                    self.found.iter().filter(|other| other.device.name == device.name).count() as u32;
                let only_driver = only_driver.map(String::from);
                self.found.push(Found { index: self.found.len(), device, only_driver, platform, position });
            }
        }
        Ok(())
    }
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// The driver libraries that the loader would start. Where no files list them, none can be tried alone.
fn installed_drivers() -> Vec<String> {
    if !HAS_ICD_FILES {
        return Vec::new();
    }
    let default_folder =
        variable("OPENCL_VENDOR_PATH").map_or(PathBuf::from("/etc/OpenCL/vendors"), PathBuf::from);
    let vendors = variable("OCL_ICD_VENDORS").map_or(default_folder.clone(), PathBuf::from);
    let files: Vec<PathBuf> = match fs::read_dir(&vendors) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![default_folder.join(vendors)],
    };
    let files = files.into_iter().filter(|file| file.extension().is_some_and(|end| end == "icd")).sorted();
    let named = variable("OCL_ICD_FILENAMES").unwrap_or_default();
    let named = env::split_paths(&named).map(|library| library.to_string_lossy().into_owned());
    let libraries = named.chain(files.filter_map(|file| fs::read_to_string(file).ok()));
    libraries
        .map(|library| library.trim().to_owned())
        .filter(|library| !library.is_empty())
        .unique()
        .collect()
}
