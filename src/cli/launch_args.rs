//! The flags that describe a launch, and those for running it. `profile`, `tune` and `capture` share them.

use super::args::{CompilerArgs, DeviceArgs};
use anyhow::{Context, Result, bail};
use base::{Usage, platform};
use device::driver::Found;
use std::path::PathBuf;
use std::time::Duration;
use tune::launch::TuneRequest;
use tune::launch::file::{Assignment, LaunchFile, Size};

pub const SPEC_HELP: &str = "\
SPEC is one of:
  random:SIZE         finite values of the argument's type: any integer, or floats from 0 to 1
  random:SIZE:LO..HI  values from LO to just below HI, such as indices
  zero:SIZE           zeros
  iota:SIZE           0, 1, 2 and so on; perm:SIZE has them in a random order
  @FILE               the numbers in a .npy or .csv file, or the bytes of any other
  out:SIZE            a buffer that the kernel fills
  same:NAME[+OFFSET]  the buffer of another argument, from an offset in bytes on
  null                a null pointer
  local:SIZE          __local memory
  image:WxH:ORDER:TYPE  an image, such as image:640x480:rgba:float; add :LO..HI, :zero or :@FILE
  sampler:MODE:...    a sampler, such as sampler:clamp:linear:normalized
  1024, 0.5, 1,2,3,4  a scalar, a vector or a struct
  bytes:0000803f      the same as its bytes
SIZE counts bytes: 4096, 4KiB, 1.5M. Leave out --arg to see the arguments that a kernel takes.";

#[derive(Debug, clap::Args)]
pub struct LaunchArgs {
    /// Your OpenCL C file, or a launch file whose parts the flags override. It is never written to
    #[arg(value_name = "FILE.cl|LAUNCH.json")]
    pub file: PathBuf,
    /// The number of work-items in each dimension
    #[arg(long, value_name = "N[,N[,N]]", allow_hyphen_values = true)]
    pub global: Option<String>,
    /// What an argument of the kernel holds; give one for each
    #[arg(long = "arg", value_name = "NAME=SPEC")]
    pub arguments: Vec<String>,
    /// The kernel, if the file has several
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// The work-group size [default: the one that the kernel requires, else the driver's choice]
    #[arg(long, value_name = "N[,N[,N]]", allow_hyphen_values = true)]
    pub local: Option<String>,
    /// The global offset that your program launches with
    #[arg(long, value_name = "N[,N[,N]]", allow_hyphen_values = true)]
    pub offset: Option<String>,
    /// Values for one of the kernel's macros: the original's, and then any for `tune` to try. Sizes may be expressions in it
    #[arg(long = "param", value_name = "NAME=V,V...")]
    pub params: Vec<String>,
    /// A condition in C that the --param values have to meet, such as 'TILE % UNROLL == 0'
    #[arg(long = "where", value_name = "EXPR", allow_hyphen_values = true)]
    pub conditions: Vec<String>,
    #[command(flatten)]
    pub compiler: CompilerArgs,
}

impl LaunchArgs {
    pub fn launch_file(&self) -> Option<PathBuf> {
        LaunchFile::is_named_by(&self.file).then(|| LaunchFile::locate(&self.file))
    }

    pub fn describe(&self) -> Result<LaunchFile> {
        let [global, local, offset] =
            [&self.global, &self.local, &self.offset].map(|typed| typed.clone().map(Size::Typed));
        let flags = LaunchFile {
            source: self.file.clone(),
            kernel: self.kernel.clone(),
            defines: self.compiler.definitions.clone(),
            include: self.compiler.include_folders.clone(),
            build_options: self.compiler.build_options.clone().unwrap_or_default(),
            global: global.unwrap_or_default(),
            local,
            offset,
            params: self.params.clone(),
            conditions: self.conditions.clone(),
            arguments: self.arguments.iter().map(|typed| Assignment::of_flag(typed)).collect(),
            ..LaunchFile::default()
        };
        match &self.launch_file() {
        Some(path) => Ok(LaunchFile::read(path)?.overridden_by(flags, self.compiler.build_options.as_deref())),
        None if self.global.is_none() => bail!(Usage(
            "give the number of work-items, as in --global 1024,768. Or let `clmembench capture` take the launch from your program".into()
        )),
        None => Ok(flags),
    }
    }

    /// Names the launch file in an error.
    pub fn in_context<T>(&self, result: Result<T>) -> Result<T> {
        match self.launch_file() {
            Some(path) => result.with_context(|| format!("with {}", path.display())),
            None => result,
        }
    }
}

#[derive(Debug, clap::Args)]
pub struct RunningArgs {
    /// Empty the caches before each launch
    #[arg(long)]
    pub cold: bool,
    /// How far a float in the output may be from the original's, relative to its size; 0 for exact
    #[arg(long, value_name = "SHARE", default_value = "1e-5", value_parser = tolerance)]
    #[arg(allow_hyphen_values = true)]
    pub tolerance: f64,
    /// After how long the system resets a GPU that is still in one launch; 0 for never. A kernel that might run into that is refused
    #[arg(long, value_name = "SECONDS", default_value = platform::watchdog_seconds(), value_parser = watchdog)]
    pub watchdog: Duration,
    #[command(flatten)]
    pub device: DeviceArgs,
}

impl RunningArgs {
    pub fn watchdog(&self) -> Option<Duration> {
        Some(self.watchdog).filter(|time| !time.is_zero())
    }

    pub fn device_for(&self, request: &TuneRequest, command: &str) -> Result<Found> {
        let found = self.device.one_preferring(request.captured_device())?;
        found.device.require((1, 2), command).map_err(anyhow::Error::msg)?;
        Ok(found)
    }
}

fn watchdog(typed: &str) -> Result<Duration, String> {
    if typed.trim() == "0" { Ok(Duration::ZERO) } else { super::args::seconds(typed) }
}

fn tolerance(typed: &str) -> Result<f64, String> {
    let (number, scale) = typed.trim().strip_suffix('%').map_or((typed, 1.0), |number| (number, 0.01));
    let share = number.trim().parse::<f64>().map(|number| number * scale).ok();
    share
        .filter(|share| (0.0..1.0).contains(share))
        .ok_or("give a share from 0 to below 1, such as 1e-4".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tolerance_is_a_share() {
        assert_eq!(["0", "1e-3", "50%"].map(tolerance), [Ok(0.0), Ok(0.001), Ok(0.5)]);
        assert!(["-1", "nan", "2"].iter().all(|typed| tolerance(typed).is_err()));
    }
}
