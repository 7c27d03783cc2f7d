//! Tuning a user's kernel.

mod arguments;
mod cures;
mod generated;
mod real_code;
mod safety;
mod search;
mod sources;

use crate::simulated::Simulated;
use crate::support::*;
use serde_json::{Value, json};
use std::fs;
use std::process::Command;
use tempfile::TempDir;

const SCALE: &str = "
__kernel void scale(__global const float *a, __global float *out, float factor)
{
    out[get_global_id(0)] = factor * a[get_global_id(0)];
}";

const A_AND_OUT: &str = "--global 64 --arg a=random:256 --arg out=out:256";

/// With this rule of the simulated driver, one launch of 64 work-items is long enough for a sample.
const LONG_LAUNCHES: &str = "cost=1000";

/// Lets a kernel act on how its argument is declared, and so makes one variant differ on purpose.
const DECLARED: &str = "
#define OVERLOADED __attribute__((overloadable))
OVERLOADED char marker(__global float *p) { return 0; }
OVERLOADED short marker(__global const float *p) { return 0; }
OVERLOADED int marker(__constant float *p) { return 0; }
#define is_plain(p) (sizeof(marker(p)) == 1)
#define is_constant(p) (sizeof(marker(p)) == 4)
";

/// Tests look for these both where they have to stand and where they must not.
const LEAVE_IT: &str = "Leave the kernel as it is";
const ONE_VALUE: &str = "`out` is all one value";

/// A folder with a kernel file `k.cl`.
struct Project(TempDir);

impl Project {
    fn new(source: impl AsRef<[u8]>) -> Self {
        keep_to_one_core();
        Self::on_all_cores(source)
    }

    fn on_all_cores(source: impl AsRef<[u8]>) -> Self {
        let project = Self(TempDir::with_prefix("my kernels ").unwrap());
        project.write("k.cl", source);
        project
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn source(&self) -> Vec<u8> {
        fs::read(self.0.path().join("k.cl")).unwrap()
    }

    /// Tunes with time enough for any machine, and with Oclgrind out of reach.
    fn tune_with(&self, rewrites: &[&str], mut runtime: Command, flags: &str) -> Command {
        runtime
            .current_dir(&self.0)
            .env("PATH", &*ONLY_A_LINKER)
            .args(["tune", "k.cl"])
            .args(flags.split_whitespace());
        runtime.args(skipping_all_but(rewrites));
        if !flags.contains("--budget") {
            runtime.args(["--budget", "3000"]);
        }
        runtime
    }

    fn tune_on(&self, runtime: Command, flags: &str) -> Command {
        self.tune_with(&["path"], runtime, flags)
    }

    fn tune(&self, flags: &str) -> Command {
        self.tune_on(pocl(), flags)
    }

    fn patched(&self, diff: &str) -> String {
        self.patched_file("k.cl", diff)
    }

    /// A file after `patch`, and after `git apply`, which must agree.
    fn patched_file(&self, name: &str, diff: &str) -> String {
        let [by_patch, by_git] =
            [["patch", "-p1", "-i"], ["git", "apply", "--"]].map(|[program, flags @ ..]| {
                let copy = Self::new("");
                Command::new("cp").arg("-R").arg(self.0.path().join(".")).arg(copy.0.path()).exits(0);
                copy.write("change.diff", diff);
                Command::new(program).args(flags).arg("change.diff").current_dir(&copy.0).exits(0);
                copy.read(name)
            });
        assert_eq!(by_patch, by_git);
        by_patch
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

fn python(program: &str) -> Command {
    let mut command = isolated(concat!(env!("CARGO_TARGET_TMPDIR"), "/python/bin/python"));
    command.env("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd").env("PYOPENCL_NO_CACHE", "1");
    command.arg(format!("{}/{program}", env!("CARGO_MANIFEST_DIR")));
    command
}

#[track_caller]
fn recommended<'a>(report: &'a Value, key: &str) -> &'a Value {
    &report["candidates"][report[key].as_u64().unwrap_or_else(|| panic!("{report:#}")) as usize]
}

#[track_caller]
fn assert_says(report: &Value, key: &str, part: &str) {
    assert_has(&report[key].to_string(), part);
}

/// The codes of what was not tried.
fn refusals(report: &Value) -> Vec<&str> {
    report["not_tried"].as_array().unwrap().iter().map(|each| each["reason_code"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_refused(report: &Value, code: &str) {
    assert!(refusals(report).contains(&code), "{:#}", report["not_tried"]);
}

#[track_caller]
fn candidate<'a>(report: &'a Value, argument: &str, path: &str) -> &'a Value {
    let mut all = report["candidates"].as_array().unwrap().iter();
    all.find(|one| one["argument"] == argument && one["path"] == path).unwrap_or_else(|| panic!("{report:#}"))
}

#[track_caller]
fn assert_measured(candidate: &Value) {
    assert_eq!(candidate["status"], "measured", "{candidate:#}");
    let [low, speedup, high] = ["low", "speedup", "high"].map(|key| candidate[key].as_f64().unwrap());
    assert!(0.0 < low && low <= speedup && speedup <= high, "{candidate:#}");
}

#[track_caller]
fn assert_not_measured(candidate: &Value, status: &str, reason: &str) {
    assert_eq!(candidate["status"], status, "{candidate:#}");
    assert_eq!(
        (&candidate["verdict"], candidate.get("speedup")),
        (&json!("not-measured"), Some(&Value::Null))
    );
    assert_has(candidate["reason"].as_str().unwrap(), reason);
}
