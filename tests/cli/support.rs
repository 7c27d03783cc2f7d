//! Starts the binary on a chosen runtime, and reads what it leaves.

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::{env, fs};

pub const BINARY: &str = env!("CARGO_BIN_EXE_clmembench");

/// A command that sees PoCL and no other driver, whatever the machine has.
pub fn isolated(program: &str) -> Command {
    let mut command = Command::new(program);
    let ours =
        env::vars_os().map(|(name, _)| name).filter(|name| name.as_bytes().starts_with(b"CLMEMBENCH_"));
    for variable in ours.chain(["OCL_ICD_FILENAMES", "OPENCL_DYLIB_PATH", "RUSTICL_ENABLE"].map(Into::into)) {
        command.env_remove(variable);
    }
    command.env("OCL_ICD_VENDORS", "pocl.icd");
    command.env("CLMEMBENCH_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/gpus"));
    if std::thread::available_parallelism().is_ok_and(|cores| cores.get() == 1) {
        command.env("POCL_MAX_PTHREAD_COUNT", "1");
    }
    command
}

/// Gives what this test starts from now on one core, which no other test has if there are enough. Every worker that
/// builds has to load PoCL's compiler first, so one worker takes about half the CPU time that several do.
pub fn keep_to_one_core() {
    struct Lease(usize);
    impl Drop for Lease {
        fn drop(&mut self) {
            TESTS_ON_CORES.lock().unwrap().entry(self.0).and_modify(|tests| *tests -= 1);
        }
    }
    static TESTS_ON_CORES: LazyLock<Mutex<BTreeMap<usize, usize>>> = LazyLock::new(|| {
        let allowed = sched_getaffinity(None).unwrap();
        Mutex::new((0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).map(|core| (core, 0)).collect())
    });
    thread_local! {
        static LEASE: Lease = {
            let mut cores = TESTS_ON_CORES.lock().unwrap();
            let (&core, tests) = cores.iter_mut().min_by_key(|(_, tests)| **tests).unwrap();
            *tests += 1;
            Lease(core)
        };
    }
    let mut own = CpuSet::new();
    own.set(LEASE.with(|lease| lease.0));
    sched_setaffinity(None, &own).unwrap();
}

pub fn pocl() -> Command {
    isolated(BINARY)
}

/// A real driver with a broken timer and a loop limit.
pub fn rusticl() -> Command {
    let mut command = pocl();
    command.env("OCL_ICD_VENDORS", "rusticl.icd").env("RUSTICL_ENABLE", "llvmpipe");
    command
}

/// Oclgrind with its own `options`. What it reports shows on stderr.
pub fn oclgrind(options: &[&str]) -> Command {
    let mut command = isolated("oclgrind");
    command.env("OPENCL_DYLIB_PATH", "/usr/lib/oclgrind/liboclgrind-rt.so").env("CLMEMBENCH_TRACE", "1");
    command.args(options).arg(BINARY);
    command
}

pub static REWRITES: LazyLock<Vec<&str>> = LazyLock::new(|| tune::rewrites().map(|each| each.name).collect());

/// A `PATH` with only what PoCL needs.
pub static ONLY_A_LINKER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("only-a-linker");
    fs::create_dir_all(&folder).unwrap();
    let _ = std::os::unix::fs::symlink(which::which("ld").unwrap(), folder.join("ld"));
    folder
});

/// The flags that leave `tune` only these rewrites.
pub fn skipping_all_but(rewrites: &[&str]) -> Vec<String> {
    REWRITES.iter().filter(|name| !rewrites.contains(name)).map(|name| format!("--skip={name}")).collect()
}

pub struct Ran {
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn error(&self) -> String {
        self.stderr[self.stderr.find("error:").unwrap_or_else(|| panic!("{}", self.stderr))..].into()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.stdout))
    }
}

pub trait Exits {
    /// Runs to the end, and asserts the exit code.
    fn exits(&mut self, code: i32) -> Ran;

    /// Runs a command that has to fail with this exit code and print nothing, and gives its error.
    #[track_caller]
    fn fails(&mut self, code: i32) -> String {
        let ran = self.exits(code);
        assert_eq!(ran.stdout, "");
        ran.error()
    }
}

impl Exits for Command {
    #[track_caller]
    fn exits(&mut self, code: i32) -> Ran {
        let output = self.output().expect("the program is missing; scripts/test installs it");
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.code(), Some(code), "{self:?}\n{stdout}\n{stderr}");
        Ran { stdout, stderr }
    }
}

/// Asserts that `text` holds `part`, whatever the line breaks.
#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    let flat = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(flat.contains(part), "{part:?} is not in:\n{text}");
}

/// Compares what a user would read with this test's file in `snapshots/`, where each text has a line. What differs from
/// one machine or run to the next is masked.
#[track_caller]
pub fn snapshot(texts: impl IntoIterator<Item = impl ToString>) {
    static DEVICE: LazyLock<String> = LazyLock::new(|| {
        pocl().args(["devices", "--json"]).exits(0).json()[0]["name"].as_str().unwrap().into()
    });
    let temporary = regex_lite::escape(&env::temp_dir().to_string_lossy()) + r"/(\.tmp|my \w+ )\w{6}";
    let masks = [(&*temporary, "TMP"), (r"[^/ ]+Z-\w+\.jsonl", "RUN.jsonl"), (r"[\d.]+ [nµm]s", "TIME")];
    let on_one_line = |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
    let mut all: String = texts.into_iter().map(|text| on_one_line(text.to_string())).collect();
    all = all.replace(&*DEVICE, "DEVICE").replace(env!("CARGO_MANIFEST_DIR"), "ROOT");
    for (pattern, mask) in masks {
        all = regex_lite::Regex::new(pattern).unwrap().replace_all(&all, mask).into();
    }
    let name = std::thread::current().name().unwrap().replace("::", "-");
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, all)
    });
}
