//! What `profile` found, for a terminal, for scripts, and as a folder with a page.

mod answer;
mod cures;
mod json;
mod launch;
mod notes;
mod page;
mod text;
mod words;

pub use answer::{cause, why};
pub use json::json;
pub use text::text;

use anyhow::Result;
use model::profile::Profile;

/// [`files`] puts these in a folder, and nothing else.
pub const ENTRIES: [&str; 2] = ["index.html", "profile.json"];

pub fn files(profile: &Profile) -> Result<Vec<(String, Vec<u8>)>> {
    let contents = [page::html(profile)?.into(), serde_json::to_vec_pretty(&json(profile))?];
    Ok(ENTRIES.map(String::from).into_iter().zip(contents).collect())
}
