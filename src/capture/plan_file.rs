//! `apply.json`, which is all that `apply` needs of a capture's folder.

use anyhow::Result;
use base::Usage;
use base::folder::{self, Author, OutFolder};
use base::platform::shell_word;
use base::text::fingerprint;
use base::units::Bytes;
use model::tuning::Ending;
use protocol::plan::TunedKernel;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use source::read_at_most;
use std::path::Path;
use tune::launch::file::with_short_lists;

pub const FILE_NAME: &str = "apply.json";
const FORMAT: u64 = 2;
const LARGEST: Bytes = Bytes::mib(256);
const MEND: &str = "Restore it, or delete it and run `clmembench capture --tune` again";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanFile {
    format: u64,
    /// It covers the kernels, in which one wrong digit could give the program wrong results.
    checksum: String,
    pub kernels: Vec<TunedKernel>,
}

impl PlanFile {
    /// The winners in format 1 come from an analysis that let wrong ones through.
    pub fn is_outdated(&self) -> bool {
        self.format < FORMAT
    }
}

/// It does not depend on how the file is laid out.
fn checksum(file: &Value) -> String {
    format!("{:016x}", fingerprint(file["kernels"].to_string().into_bytes()))
}

/// Fails, before any work is done, if the file could not be replaced.
pub fn check_folder(folder: &Path) -> Result<()> {
    OutFolder::new(folder, Author::Plan).check(&[FILE_NAME])
}

/// A kernel's result from one search.
pub struct Outcome {
    pub name: String,
    pub digest: String,
    pub tuned: Option<TunedKernel>,
    pub ending: Ending,
}

/// A kernel keeps its winners until a search for it has run to its end, or has found others within its budget.
pub fn update(folder: &Path, outcomes: Vec<Outcome>) -> Result<()> {
    let mut kernels =
        read(folder).ok().filter(|file| !file.is_outdated()).map(|file| file.kernels).unwrap_or_default();
    let mut is_changed = false;
    for Outcome { name, digest, tuned, ending } in outcomes {
        let is_it = |kernel: &TunedKernel| kernel.name == name && kernel.digest == digest;
        let is_result = match ending {
            Ending::Complete => true,
            Ending::OutOfTime => tuned.is_some(),
            Ending::Interrupted | Ending::DryRun => tuned.is_some() && !kernels.iter().any(is_it),
        };
        if is_result {
            kernels.retain(|kernel| !is_it(kernel));
            kernels.extend(tuned);
            is_changed = true;
        }
    }
    // With a plan that is empty, `apply` can say that nothing was found.
    if is_changed || !folder.join(FILE_NAME).exists() { write(folder, kernels) } else { Ok(()) }
}

fn write(folder: &Path, kernels: Vec<TunedKernel>) -> Result<()> {
    let mut file = PlanFile { format: FORMAT, checksum: String::new(), kernels };
    // Through text, since a float need not come back from that with the same bits.
    file.checksum = checksum(&serde_json::from_slice(&serde_json::to_vec(&file)?)?);
    let text = serde_json::to_string_pretty(&file)?;
    OutFolder::new(folder, Author::Plan)
        .replace(folder::from_bytes(vec![(FILE_NAME.into(), with_short_lists(&text))]))
}

pub fn read(folder: &Path) -> Result<PlanFile, Usage> {
    let path = folder.join(FILE_NAME);
    if !path.exists() {
        return Err(Usage(format!(
            "there is no {}. Give the folder of a capture that was tuned, or make it with `clmembench capture --tune \
             --out {} -- COMMAND`",
            path.display(),
            shell_word(&folder.to_string_lossy())
        )));
    }
    let bytes = read_at_most(&path, LARGEST).map_err(|why| Usage(format!("{why}. {MEND}")))?;
    parse(&bytes).map_err(|why| Usage(format!("{} {why}", path.display())))
}

fn parse(bytes: &[u8]) -> Result<PlanFile, String> {
    let damaged = |how: String| format!("is damaged: {how}. {MEND}");
    let json: Value = serde_json::from_slice(bytes).map_err(|error| damaged(error.to_string()))?;
    match json["format"].as_u64() {
        Some(1..=FORMAT) => {}
        Some(format @ 1..) => {
            return Err(format!(
                "has the `format` {format}, and this version reads up to {FORMAT}. Update clmembench"
            ));
        }
        _ => return Err(damaged(format!("it has no `format` from 1 to {FORMAT}"))),
    }
    let file: PlanFile =
        serde_path_to_error::deserialize(&json).map_err(|error| damaged(error.to_string()))?;
    if file.checksum != checksum(&json) {
        return Err(damaged("its kernels do not match its `checksum`".into()));
    }
    Ok(file)
}
