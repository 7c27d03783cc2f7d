//! Puts the recorder into a program, and reads what its processes left.

use anyhow::{Context, Result};
use base::platform::MemoryFile;
use base::units::Bytes;
use itertools::Itertools;
use protocol::counters::*;
use protocol::journal::Line;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// The library is empty on a system that it does not work on.
const RECORDER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/recorder.so"));
pub const WORKS_HERE: bool = !RECORDER.is_empty();
/// Libraries that would load a binary from an earlier run, whose source we have never seen.
const NO_CACHES: [(&str, &str); 2] = [("OPENCV_OPENCL_CACHE_ENABLE", "0"), ("PYOPENCL_NO_CACHE", "1")];
/// A first launch was mostly compiling if it took this long, and so many times as long as the same launch did later.
const LEAST_COMPILE_NS: u64 = 50_000_000;
const COMPILE_RATIO: u64 = 20;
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
    /// These are the rows of the header and of the transfers.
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
        let mut fixed: Vec<Row> = fixed.into();
        let mut rows: HashMap<u64, Row> = rows.iter().map(|row| (row[KEY], *row)).collect();
        fixed.as_flattened_mut()[LATE_BUILD_NS] += rows.values_mut().map(take_compile_ns).sum::<u64>();
        Ok(Left {
            fixed,
            rows,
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

/// The mean time of a row's timed launches after the first, which is often far slower.
fn later_ns(row: &Row) -> Option<u64> {
    let later_weight = row[WEIGHT].saturating_sub((row[FIRST_NS] > 0).into());
    row[WEIGHTED_NS].saturating_sub(row[FIRST_NS]).checked_div(later_weight)
}

/// PoCL may count the time in which it compiles a kernel as that of its first launch. This takes it out of the row.
fn take_compile_ns(row: &mut Row) -> u64 {
    let is_dwarfed = |&ns: &u64| row[FIRST_NS] >= LEAST_COMPILE_NS.max(ns.saturating_mul(COMPILE_RATIO));
    let compile_ns = later_ns(row).filter(is_dwarfed).map_or(0, |ns| row[FIRST_NS] - ns);
    row[WEIGHTED_NS] -= compile_ns;
    row[FIRST_NS] -= compile_ns;
    compile_ns
}

/// The device time of a row's launches.
#[derive(Clone, Copy)]
pub struct Times {
    pub total_ns: u64,
    /// A launch that is not the first takes this long.
    pub usual_ns: u64,
}

/// A row that was never timed is taken to be like the others.
pub fn times(rows: &[Row]) -> Vec<Times> {
    let sum = |word: usize| rows.iter().map(|row| row[word]).sum::<u64>();
    let mean_ns = sum(WEIGHTED_NS) / sum(WEIGHT).max(1);
    let of_row = |row: &Row| {
        let first_ns = Some(row[FIRST_NS]).filter(|&ns| ns > 0);
        let usual_ns = later_ns(row).or(first_ns).unwrap_or(mean_ns);
        let total_ns =
            row[LAUNCHES].checked_sub(1).map_or(0, |later| first_ns.unwrap_or(usual_ns) + later * usual_ns);
        Times { total_ns, usual_ns }
    };
    rows.iter().map(of_row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_first_launch_counts_once_however_few_others_were_timed() {
        let mut row = Row::default();
        (row[LAUNCHES], row[WEIGHT], row[FIRST_NS], row[WEIGHTED_NS]) = (21, 4, 40, 46);
        let Times { total_ns, usual_ns } = times(&[row])[0];
        assert_eq!((total_ns, usual_ns), (80, 2));
    }

    #[test]
    fn only_a_first_launch_that_dwarfs_the_rest_is_taken_for_compiling() {
        let split = |first_ms: u64, others: u64, other_ms: u64| {
            let mut row = Row::default();
            row[LAUNCHES] = others + 1;
            row[WEIGHT] = others + 1;
            row[FIRST_NS] = first_ms * 1_000_000;
            row[WEIGHTED_NS] = (first_ms + others * other_ms) * 1_000_000;
            [take_compile_ns(&mut row), times(&[row])[0].total_ns].map(|ns| ns / 1_000_000)
        };
        assert_eq!(split(3000, 4, 5), [2995, 25]);
        assert_eq!(split(3000, 0, 0), [0, 3000]);
        assert_eq!(split(3000, 1, 1000), [0, 4000]);
        assert_eq!(split(40, 4, 1), [0, 44]);
    }
}
