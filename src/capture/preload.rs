//! Puts the recorder into a program, and reads what its processes left.

use super::counters::*;
use super::journal::Line;
use crate::base::platform::MemoryFile;
use crate::base::units::Bytes;
use anyhow::{Context, Result};
use itertools::Itertools;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// Empty on a system that it does not work on.
const RECORDER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/recorder.so"));
pub const WORKS_HERE: bool = !RECORDER.is_empty();
/// Libraries that would load a binary from an earlier run, whose source we have never seen.
const NO_CACHES: [(&str, &str); 2] = [("OPENCV_OPENCL_CACHE_ENABLE", "0"), ("PYOPENCL_NO_CACHE", "1")];
/// The folder with the source of each binary that a program has saved.
pub const BINARIES: &str = ".binaries";

/// It is all in memory, so a full disk still leaves the counts.
pub struct Preload {
    recorder: MemoryFile,
    counters: MemoryFile,
    journal: MemoryFile,
}

pub type Row = [u64; ROW_WORDS];

pub struct Left {
    /// Those of the header and of the transfers.
    pub fixed: Vec<Row>,
    pub rows: HashMap<u64, Row>,
    pub lines: Vec<Line>,
}

impl Preload {
    pub fn new(max_disk: Bytes) -> io::Result<Self> {
        let mut words = vec![0; ROWS * ROW_WORDS];
        words[LIMIT_BYTES] = max_disk.0;
        Ok(Self {
            recorder: MemoryFile::holding(RECORDER)?,
            counters: MemoryFile::holding(&words.into_iter().flat_map(u64::to_ne_bytes).collect_vec())?,
            journal: MemoryFile::holding(&[])?,
        })
    }

    /// The recorder writes its files in `data`, and has [`BINARIES`] beside that.
    pub fn attach(&self, command: &mut Command, data: &Path, kernels: &[String]) {
        let mut preloaded = env::var_os("LD_PRELOAD").unwrap_or_default();
        preloaded.push(if preloaded.is_empty() { "" } else { ":" });
        preloaded.push(&self.recorder.path);
        // The recorder has this as a default too, but a program's own defaults hide that.
        let mut sanitizer_options = OsString::from("verify_asan_link_order=0:");
        sanitizer_options.extend(env::var_os("ASAN_OPTIONS"));
        command
            .env("LD_PRELOAD", preloaded)
            .env(COUNTERS_VARIABLE, &self.counters.path)
            .env(JOURNAL_VARIABLE, &self.journal.path)
            .env(DATA_VARIABLE, data)
            .env(BINARIES_VARIABLE, data.with_file_name(BINARIES))
            .env(KERNELS_VARIABLE, kernels.join(","))
            .env_remove(PLAN_VARIABLE)
            .env("ASAN_OPTIONS", sanitizer_options)
            .envs(NO_CACHES);
    }

    pub fn left(&self) -> Result<Left> {
        let read = |file: &MemoryFile| fs::read(&file.path).context("cannot read what was recorded");
        let words = read(&self.counters)?.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect_vec();
        let (fixed, rows) =
            words.as_chunks().0.split_at_checked(FIXED_ROWS).context("the counters are gone")?;
        Ok(Left {
            fixed: fixed.into(),
            rows: rows.iter().map(|row: &Row| (row[KEY], *row)).collect(),
            // A process that is killed may leave a part of a line.
            lines: read(&self.journal)?
                .split(|&byte| byte == b'\n')
                .flat_map(serde_json::from_slice)
                .collect(),
        })
    }
}

impl Left {
    pub fn header(&self, word: usize) -> u64 {
        self.fixed.as_flattened()[word]
    }

    /// Why a process went on without us.
    pub fn stops(&self) -> Vec<String> {
        let cause = |line: &Line| if let Line::Stopped(cause) = line { Some(cause.clone()) } else { None };
        self.lines.iter().filter_map(cause).unique().collect()
    }
}

/// The device time of each row's launches. A row that was never timed is taken to be like the others.
pub fn total_times_ns(rows: &[Row]) -> Vec<u64> {
    let sum = |word: usize| rows.iter().map(|row| row[word] as f64).sum::<f64>();
    let usual_ns = sum(WEIGHTED_NS) / sum(WEIGHT).max(1.0);
    let total_ns = |row: &Row| {
        let mean_ns = if row[WEIGHT] == 0 { usual_ns } else { row[WEIGHTED_NS] as f64 / row[WEIGHT] as f64 };
        (mean_ns * row[LAUNCHES] as f64) as u64
    };
    rows.iter().map(total_ns).collect()
}
