//! Every command and flag. Released ones must keep working.

use clap::{Args, Parser, Subcommand};
use std::time::Duration;

/// Measures which way of reading memory is fastest on your OpenCL device.
#[derive(Debug, Parser)]
#[command(name = "clmembench", version, max_term_width = 100)]
#[command(
    after_help = "Start with `clmembench run --quick`.\n\nExit codes: 0 done, 1 something failed, 2 bad usage."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List the OpenCL devices
    Devices(DevicesArgs),
}

/// How long a driver may take over one request, unless the user says otherwise.
pub const DEFAULT_TIMEOUT_SECONDS: &str = "30";

#[derive(Debug, Args)]
pub struct TimeoutArg {
    /// The deadline for one request to the driver
    #[arg(long, value_name = "SECONDS", default_value = DEFAULT_TIMEOUT_SECONDS, value_parser = seconds, allow_negative_numbers = true)]
    pub timeout: Duration,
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

#[derive(Debug, Args)]
pub struct DevicesArgs {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub deadline: TimeoutArg,
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    match text.trim().trim_end_matches('s').trim().parse::<f64>() {
        Ok(seconds) if (0.001..=1e6).contains(&seconds) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err("give a number of seconds from 0.001 to 1000000, such as 30".into()),
    }
}
