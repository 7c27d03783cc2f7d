//! What `tune` found, for a terminal, for scripts, and as a folder with a page.

mod answer;
mod change;
mod json;
mod notes;
mod page;
mod text;

pub use answer::{answer, needed_budget};
pub use change::patch_name;
pub use json::json;
pub use text::{brief, plan, text};

use anyhow::Result;
use model::tuning::Tuning;

/// [`files`] may put these in a folder, and nothing else.
pub const ENTRIES: [&str; 6] =
    ["index.html", "tune.json", "drop-in", "drop-in.patch", "host-changes", "host-changes.patch"];

pub fn files(tuning: &Tuning) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = vec![
        ("index.html".into(), page::html(tuning)?.into()),
        ("tune.json".into(), serde_json::to_vec_pretty(&json(tuning))?),
    ];
    for (winner, _) in tuning.winners() {
        files.extend(winner.patch.iter().map(|patch| (patch_name(winner), patch.bytes.clone())));
        for (file, bytes) in &winner.files {
            files.push((format!("{}/{file}", change::name(winner)), bytes.clone()));
        }
    }
    Ok(files)
}
