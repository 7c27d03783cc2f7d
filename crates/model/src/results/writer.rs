//! Appends to a results file, a whole line at a time.

use super::reader::read_file;
use super::{Header, Run};
use anyhow::{Context, Result, bail};
use base::platform::open_as_only_writer;
use serde::Serialize;
use std::fs::{self, File};
use std::io::{ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

pub struct Writer {
    file: File,
    path: PathBuf,
    /// The whole lines of a file that was reopened, until something is appended to them.
    earlier: Option<String>,
}

impl Writer {
    /// Starts a new file in the device's folder under `out`. The seed in its name keeps apart the
    /// machines that start in the same second.
    pub fn create(out: &Path, header: &Header) -> Result<Self> {
        let folder = out.join(header.device.slug());
        let path = folder.join(format!("{}-{:08x}.jsonl", header.started.replace(':', "-"), header.seed));
        let file = fs::create_dir_all(&folder)
            .and_then(|()| open_as_only_writer(File::options().write(true).create_new(true), &path));
        let file =
            file.with_context(|| format!("cannot write in {}; choose another --out", folder.display()))?;
        let mut writer = Self { file, path, earlier: None };
        writer.append(header).inspect_err(|_| drop(fs::remove_file(&writer.path)))?;
        Ok(writer)
    }

    /// Opens an interrupted run. The file changes only once something is appended.
    pub fn reopen(path: &Path) -> Result<(Self, Run)> {
        let file = open_as_only_writer(File::options().read(true).write(true), path);
        if file.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            bail!("another run is still writing {}. Wait for it to end", path.display());
        }
        let file = file.with_context(|| format!("cannot open {} for writing", path.display()))?;
        let contents = read_file(&file, path)?;
        let Some(run) = contents.run else {
            bail!(
                "{} ends within its first line, so there is nothing to resume. Start a new run",
                path.display()
            );
        };
        Ok((Self { file, path: path.into(), earlier: Some(contents.whole) }, run))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn append(&mut self, line: &impl Serialize) -> Result<()> {
        let text = serde_json::to_string(line)? + "\n";
        self.write(&text).with_context(|| format!("cannot write to {}", self.path.display()))
    }

    /// Waits until the file is on the disk. A network file system reports a full disk only now.
    pub fn finish(self) -> Result<()> {
        self.file.sync_all().with_context(|| format!("cannot write to {}", self.path.display()))
    }

    fn write(&mut self, text: &str) -> std::io::Result<()> {
        // This drops a line that was cut short, and makes a file that was saved as UTF-16 UTF-8 again.
        if let Some(earlier) = self.earlier.take() {
            let earlier = format!("{}\n", earlier.trim_end_matches(['\n', '\0', '\u{fffd}']));
            self.file.rewind()?;
            self.file.write_all(earlier.as_bytes())?;
            self.file.set_len(earlier.len() as u64)?;
        }
        self.file.write_all(text.as_bytes())
    }
}
