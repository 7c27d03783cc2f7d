//! Lists files.

use std::fs;
use std::path::{Path, PathBuf};

/// The path itself, or all that is under it if it is a folder. Links are not followed.
pub fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) if !path.is_symlink() => {
            entries.flatten().flat_map(|entry| files_under(&entry.path())).collect()
        }
        _ => Vec::from_iter(path.symlink_metadata().is_ok().then(|| path.into())),
    }
}
