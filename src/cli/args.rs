//! The flags that several commands share. Released ones must keep working.

use base::units::Bytes;
use clap::{Args, Parser};
use device::driver::{self, Found};
use source::definition;
use std::path::PathBuf;
use std::time::Duration;

/// How long a driver may take over one request, unless the user says otherwise.
pub const DEFAULT_TIMEOUT_SECONDS: &str = "30";

#[derive(Debug, Args)]
pub struct TimeoutArg {
    /// The deadline for one request to the driver
    #[arg(long, value_name = "SECONDS", env = "CLMEMBENCH_TIMEOUT", default_value = DEFAULT_TIMEOUT_SECONDS, value_parser = seconds, allow_negative_numbers = true)]
    pub timeout: Duration,
}

/// How the user's program builds its kernel.
#[derive(Debug, Args)]
pub struct CompilerArgs {
    /// Define a macro for the compiler
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]", value_parser = |typed: &str| definition(typed).map(|_| typed.trim().to_owned()))]
    pub definitions: Vec<String>,
    /// Let the compiler look for headers in this folder, as well as beside the file
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    pub include_folders: Vec<PathBuf>,
    /// Other options that your program builds with, such as -cl-fast-relaxed-math
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    pub build_options: Option<String>,
}

/// The flags of every command that uses a device.
#[derive(Debug, Args)]
pub struct DeviceArgs {
    /// A number from `devices`, gpu, cpu, all, or part of a device's or platform's name [default:
    /// the best GPU, else a CPU]
    #[arg(long, value_name = "SEL", env = "CLMEMBENCH_DEVICE")]
    pub device: Option<String>,
    #[command(flatten)]
    pub deadline: TimeoutArg,
}

impl DeviceArgs {
    pub fn all(&self) -> anyhow::Result<Vec<Found>> {
        Ok(driver::select(&driver::discover(self.deadline.timeout)?, self.device.as_deref())?)
    }

    pub fn one(&self) -> anyhow::Result<Found> {
        self.one_preferring(None)
    }

    /// Takes the device with this name if there is one, unless `--device` is given.
    pub fn one_preferring(&self, name: Option<&str>) -> anyhow::Result<Found> {
        let all = driver::discover(self.deadline.timeout)?;
        match all.iter().find(|found| self.device.is_none() && name == Some(&found.device.name)) {
            Some(found) => Ok(found.clone()),
            None => Ok(driver::select_one(&all, self.device.as_deref())?),
        }
    }
}

#[derive(Debug, Args)]
pub struct OutArg {
    /// The results go in a folder for the device, inside this one [default: results]. With --resume,
    /// only the report does
    #[arg(long, value_name = "DIR", env = "CLMEMBENCH_OUT")]
    pub out: Option<PathBuf>,
}

impl OutArg {
    pub fn folder(&self) -> PathBuf {
        self.out.clone().unwrap_or("results".into())
    }
}

#[derive(Debug, Args)]
pub struct MemoryArg {
    /// The most that buffers may take [default: half the device's memory; for a device that shares
    /// the host's, a quarter of what is free]
    #[arg(long, value_name = "SIZE", env = "CLMEMBENCH_MAX_MEMORY", value_parser = memory, allow_hyphen_values = true)]
    pub max_memory: Option<Bytes>,
}

/// What `cargo bench` takes from the environment. Its command line is criterion's.
#[derive(Debug, Parser)]
pub struct BenchArgs {
    #[command(flatten)]
    pub device: DeviceArgs,
    #[command(flatten)]
    pub out: OutArg,
    #[command(flatten)]
    pub memory: MemoryArg,
}

pub fn memory(text: &str) -> Result<Bytes, String> {
    match text.parse()? {
        bytes if bytes < Bytes::mib(1) => {
            Err(format!("{bytes} is too little to measure in; give at least 1MiB"))
        }
        bytes => Ok(bytes),
    }
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    match text.trim().trim_end_matches('s').trim().parse::<f64>() {
        Ok(seconds) if (0.001..=1e6).contains(&seconds) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("give a number of seconds from 0.001 to 1000000, such as 30".into()),
    }
}
