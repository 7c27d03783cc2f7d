//! A hidden folder for files that are not yet whole.

use std::fs::{self, File};
use std::io;
use std::path::{self, Path};
use tempfile::TempDir;

const PREFIX: &str = ".clmembench-drafts-";
const LOCK: &str = "lock";

/// It is removed when it is dropped. If its process is killed, the next one that is made beside it removes it.
pub struct Drafts {
    _lock: File,
    folder: TempDir,
}

impl Drafts {
    pub fn within(folder: &Path) -> io::Result<Self> {
        let folder = path::absolute(Path::new(".").join(folder))?;
        fs::create_dir_all(&folder)?;
        for entry in fs::read_dir(&folder)?.flatten() {
            let is_unlocked = || {
                File::options()
                    .write(true)
                    .open(entry.path().join(LOCK))
                    .is_ok_and(|lock| lock.try_lock().is_ok())
            };
            if entry.file_name().to_string_lossy().starts_with(PREFIX) && is_unlocked() {
                // Another user's may not be ours to remove.
                drop(fs::remove_dir_all(entry.path()));
            }
        }
        let folder = TempDir::with_prefix_in(PREFIX, folder)?;
        crate::platform::keep_to_owner(folder.path());
        // It gets its name only once it is locked.
        let lock = tempfile::NamedTempFile::new_in(&folder)?;
        drop(lock.as_file().lock());
        Ok(Self { _lock: lock.persist(folder.path().join(LOCK))?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
