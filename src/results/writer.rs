//! Appends to a results file, a whole line at a time.

use super::encoding::Encoding;
use super::reader::read_file;
use super::{Header, Run};
use anyhow::{Context, Result, bail};
use serde::Serialize;
use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

pub struct Writer {
    file: File,
    path: PathBuf,
    encoding: Encoding,
}

impl Writer {
    /// Starts a new file in the device's folder under `out`. The seed in its name keeps apart the
    /// machines that start in the same second.
    pub fn create(out: &Path, header: &Header) -> Result<Self> {
        let folder = out.join(header.device.slug());
        let path = folder.join(format!("{}-{:08x}.jsonl", header.started.replace(':', "-"), header.seed));
        let file = fs::create_dir_all(&folder).and_then(|()| File::create_new(&path));
        let file =
            file.with_context(|| format!("cannot write in {}; choose another --out", folder.display()))?;
        lock(&file, &path)?;
        let mut writer = Self { file, path, encoding: Encoding::Utf8 };
        writer.append(header).inspect_err(|_| drop(fs::remove_file(&writer.path)))?;
        Ok(writer)
    }

    /// Opens an interrupted run. The file changes only once something is appended.
    pub fn reopen(path: &Path) -> Result<(Self, Run)> {
        let file = File::options().read(true).write(true).open(path);
        let mut file = file.with_context(|| format!("cannot open {} for writing", path.display()))?;
        lock(&file, path)?;
        let contents = read_file(&file, path)?;
        let Some(run) = contents.run else {
            bail!(
                "{} ends within its first line, so there is nothing to resume. Start a new run",
                path.display()
            );
        };
        let unit_bytes = contents.encoding.encode("\n").len() as u64;
        file.seek(SeekFrom::Start(contents.whole.0 / unit_bytes * unit_bytes))?;
        Ok((Self { file, path: path.into(), encoding: contents.encoding }, run))
    }

    /// Drops a line that was cut short, and ends the last whole one.
    pub fn mend(&mut self) -> Result<()> {
        let whole = self.file.stream_position()?;
        let line_end = self.encoding.encode("\n");
        let mut last = vec![0; line_end.len()];
        self.file.seek(SeekFrom::Start(whole - last.len() as u64))?;
        self.file.read_exact(&mut last)?;
        self.file.set_len(whole)?;
        if last == line_end { Ok(()) } else { self.write("\n") }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn append(&mut self, line: &impl Serialize) -> Result<()> {
        self.write(&(serde_json::to_string(line)? + "\n"))
    }

    /// Waits until the file is on the disk. A network file system reports a full disk only now.
    pub fn finish(self) -> Result<()> {
        self.file.sync_all().with_context(|| format!("cannot write to {}", self.path.display()))
    }

    fn write(&mut self, text: &str) -> Result<()> {
        let written = self.file.write_all(&self.encoding.encode(text));
        written.with_context(|| format!("cannot write to {}", self.path.display()))
    }
}

/// Some shared file systems have no locks, which is no reason to stop.
fn lock(file: &File, path: &Path) -> Result<()> {
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        bail!("another run is still writing {}. Wait for it to end", path.display());
    }
    Ok(())
}
