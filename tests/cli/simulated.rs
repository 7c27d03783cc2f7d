//! Starts a program on the simulated driver of `crates/shim`, whose files list the rules.

use crate::support::*;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{fs, thread};
use tempfile::TempDir;

const LIBRARY_NAME: &str = "libshim.so";

pub static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("shim");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["rustc", "--locked", "--package=clmembench-shim", "--crate-type=cdylib", "--target-dir"]);
    cargo.arg(&target).current_dir(env!("CARGO_MANIFEST_DIR")).exits(0);
    target.join("debug").join(LIBRARY_NAME)
});

/// PoCL, with scripted time and with the faults that its rules name.
pub struct Simulated {
    rules: String,
    state: TempDir,
}

impl Simulated {
    pub fn new(rules: &[&str]) -> Self {
        keep_to_one_core();
        Self::on_all_cores(rules)
    }

    pub fn on_all_cores(rules: &[&str]) -> Self {
        Self { rules: rules.join("\n"), state: TempDir::new().unwrap() }
    }

    pub fn binary(&self) -> Command {
        self.command(BINARY)
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = self.with_rules(isolated(program));
        // `LD_PRELOAD` cannot hold a path with a space in it.
        command.env("OPENCL_DYLIB_PATH", &*LIBRARY);
        command.env("LD_LIBRARY_PATH", LIBRARY.parent().unwrap()).env("LD_PRELOAD", LIBRARY_NAME);
        command
    }

    /// Sets only the rules, for a command that comes by the library in some other way.
    pub fn with_rules(&self, mut command: Command) -> Command {
        command.env("SIMULATED_DRIVER", &self.rules).env("SIMULATED_STATE", self.state.path());
        command
    }

    /// How often the driver has crashed or hung.
    pub fn breakdowns(&self) -> usize {
        self.state("breakdowns").len()
    }

    /// Asserts that every worker ends, and every process that the driver started.
    #[track_caller]
    pub fn assert_no_process_is_left(&self) {
        let ids = self.state("processes");
        assert!(!ids.is_empty());
        let is_alive = |id: &str| {
            fs::read_to_string(format!("/proc/{id}/status")).is_ok_and(|status| !status.contains("State:\tZ"))
        };
        wait_until("all processes have ended", || !ids.lines().any(is_alive));
    }

    fn state(&self, name: &str) -> String {
        fs::read_to_string(self.state.path().join(name)).unwrap_or_default()
    }
}

#[track_caller]
pub fn wait_until(what: &str, has_happened: impl Fn() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
