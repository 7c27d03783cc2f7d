//! What `tune` found, for a terminal, for scripts, and as files.

pub(super) mod answer;
pub(super) mod change;
mod json;
pub(super) mod notes;
pub(super) mod text;

pub use answer::answer;
pub use change::patch_name;
pub use json::json;
pub use text::{plan, text};

use anyhow::Result;
use model::tuning::Tuning;

/// A search may put these in a folder, and nothing else.
pub const ENTRIES: [&str; 6] =
    ["index.html", "tune.json", "drop-in", "drop-in.patch", "host-changes", "host-changes.patch"];

pub fn files(tuning: &Tuning) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = vec![("tune.json".into(), serde_json::to_vec_pretty(&json(tuning))?)];
    for (winner, _) in tuning.winners() {
        files.extend(winner.patch.iter().map(|patch| (patch_name(winner), patch.bytes.clone())));
        for (file, bytes) in &winner.files {
            files.push((format!("{}/{file}", change::name(winner)), bytes.clone()));
        }
    }
    Ok(files)
}
