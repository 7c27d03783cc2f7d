//! Finds the GPU that conflicts are counted for: one that `--like` names, or the device as it is measured.

use anyhow::{Result, bail};
use base::text::fingerprint;
use base::{Usage, names, stderr};
use device::driver::Found;
use etcetera::BaseStrategy;
use itertools::Itertools;
use model::gpu::{Basis, Gpu};
use model::results::{self, Run};
use report::present::gpu::measured_in;
use source::Source;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};
use suite::diagnose::explain::{ClangOptions, Explainer, file, targets};
use suite::measure::recording::{Recording, RunRequest};
use suite::{catalog, plan};

/// These cases of the suite show a GPU's banks, line, channels and rate of starting work-groups.
const EXPERIMENTS: [&str; 3] = ["banks", "stride", "groups"];
const AXES: [&str; 4] =
    ["lane-stride=2,4,8,16,32,64,128", "group-stride=512,1k,2k,4k,8k,16k,32k", "element=4", "group-size=64"];
const CASES: &str = "/(banks|stride|groups/empty)/";

#[derive(Debug, clap::Args)]
pub struct LikeArg {
    /// Count for another GPU: nvidia, amd-evergreen, amd-gcn, amd-cdna, amd-rdna, intel, adreno, mali, apple, or a
    /// results file [default: the GPU that runs the kernel; on a CPU, nvidia]
    #[arg(long, value_name = "GPU")]
    pub like: Option<String>,
}

impl LikeArg {
    pub fn gpu(&self) -> Result<Option<Gpu>> {
        let Some(typed) = &self.like else { return Ok(None) };
        let documented = Gpu::documented();
        let path = Path::new(typed);
        match names::find("GPU", typed, documented.iter().map(|gpu| (gpu.name.as_str(), gpu))) {
            Ok(gpu) => Ok(Some(gpu.clone())),
            Err(_) if path.exists() => in_results(path).map(Some),
            Err(refusal) => bail!(Usage(format!("--like: {refusal}, or the path of a results file"))),
        }
    }
}

fn read_all(path: &Path) -> Result<Vec<Run>> {
    let files = results::find_files(&[path.into()])?;
    files.iter().filter_map(|file| results::read(file).transpose()).collect()
}

fn in_results(path: &Path) -> Result<Gpu> {
    let runs = read_all(path)?;
    let refuse = |why: &str| Usage(format!("--like {}: {why}", path.display()));
    let Some(newest) = runs.iter().max_by_key(|run| &run.header.started) else {
        bail!(refuse("it holds no results. `clmembench run` on that GPU writes some"));
    };
    if runs.iter().any(|run| run.header.device.name != newest.header.device.name) {
        bail!(refuse("it holds the results of several devices. Name one's file or folder"));
    } else if newest.header.device.is_cpu() {
        bail!(refuse("it holds the results of a CPU, which has no waves or banks. Name a GPU's"));
    }
    Ok(measured_in(newest).ok_or_else(|| refuse("it holds no measurement. Name a whole run"))?)
}

/// A CPU stands in for the first of the documented GPUs. A GPU is measured once for each driver.
pub fn of_device(found: &Found, timeout: Duration) -> Result<Gpu> {
    let device = &found.device;
    if device.is_cpu() {
        let [first, ..] = Gpu::documented();
        return Ok(first);
    }
    let identity =
        [&device.name, &device.platform, &device.driver_version, env!("CARGO_PKG_VERSION")].join("\n");
    let temporary = tempfile::tempdir()?;
    let folder = cache_folder().map(|cache| cache.join(format!("{:016x}", fingerprint(identity.bytes()))));
    let folder =
        folder.filter(|folder| fs::create_dir_all(folder).is_ok()).unwrap_or(temporary.path().into());
    let is_whole = |run: &&Run| run.log.complete && !run.log.has_failure();
    let kept = read_all(&folder).unwrap_or_default().iter().filter(is_whole).find_map(measured_in);
    let gpu = match kept {
        Some(gpu) => gpu,
        None => measure(found, &folder, timeout)?,
    };
    Ok(Gpu { name: device.label(), basis: Basis::ThisDevice, ..gpu })
}

fn cache_folder() -> Option<PathBuf> {
    env::var_os("CLMEMBENCH_CACHE")
        .map(PathBuf::from)
        .or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("clmembench")))
}

fn measure(found: &Found, folder: &Path, timeout: Duration) -> Result<Gpu> {
    stderr::say(&format!(
        "Timing the banks, lines and channels of this GPU, once. They are kept in {}",
        folder.display()
    ));
    let experiments = catalog::choose(&EXPERIMENTS.map(String::from)).map_err(Usage)?;
    let request = RunRequest {
        axes: plan::settings::axes(&AXES.map(String::from), &experiments)?,
        experiments,
        quick: true,
        rounds: None,
        filter: Some(CASES.into()),
        max_memory: None,
        timeout,
    };
    let mut recording = Recording::new(found, &request, Box::<Explainer>::default())?;
    // Another process that looks into the folder must not find a file that is half written.
    let draft = tempfile::tempdir_in(folder.parent().unwrap_or(folder))?;
    recording.store_in(draft.path())?;
    let file = recording.file().expect("it has just been stored");
    recording.measure_quietly()?;
    recording.finish(true)?;
    let run = results::read(&file)?.expect("it has just been written");
    fs::rename(&file, folder.join(file.file_name().expect("it is a file")))?;
    let stated_wave = run.header.traits.wave_lanes.max(1);
    Ok(measured_in(&run).unwrap_or_else(|| Gpu::with_wave("", Basis::ThisDevice, stated_wave)))
}

/// What the compiler of a documented GPU reports of a kernel's spills, or why it cannot be asked.
pub fn spills(gpu: &Gpu, source: &Source, kernel: &str, timeout: Duration) -> Result<Option<String>, String> {
    let Some(target) = gpu.compiler_target else { return Ok(None) };
    let unknown = || format!("`clmembench explain --target {target}` cannot compile the kernel here");
    let options = ClangOptions { program: None, device_library: None, needs_device_library: true };
    let compilers = targets::choose(&[target.into()], &options, timeout).map_err(|_| unknown())?;
    let explained = file::for_targets(source, Some(kernel), &compilers).map_err(|_| unknown())?;
    let resources = &explained.kernels.first().ok_or_else(unknown)?.resources;
    let registers = resources.spilled_registers.filter(|&count| count > 0);
    // Intel's scratch memory holds small private arrays too.
    let has_arrays = || {
        source::syntax::Syntax::of(source, kernel)
            .is_ok_and(|syntax| !tune::registers::arrays_in_scratch(&syntax).is_empty())
    };
    let bytes = resources.scratch_bytes.filter(|&bytes| bytes > 0 && !has_arrays());
    let amounts =
        [registers.map(|count| format!("{count} registers")), bytes.map(|bytes| format!("{bytes} B"))];
    let amount = amounts.into_iter().flatten().join(" and ");
    Ok((!amount.is_empty()).then(|| format!("the compiler for {target} spills {amount}")))
}
