//! Has cargo build the library that `capture` and `apply` load into a program. The binary embeds it, since `cargo install`
//! installs no library, and stable cargo cannot depend on one.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const SOURCES: [&str; 5] = ["crates/recorder", "crates/protocol", "crates/scan", "Cargo.toml", "Cargo.lock"];

fn main() {
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let out = PathBuf::from(variable("OUT_DIR"));
    let target = variable("TARGET");
    // Drivers compile on the worker's main thread, whose stack on Windows is a fraction of that elsewhere.
    if variable("CARGO_CFG_TARGET_OS") == "windows" {
        let flag = if variable("CARGO_CFG_TARGET_ENV") == "msvc" { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg={flag}{}", 8 << 20);
    }
    if !["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"].contains(&target.as_str()) {
        // `capture` then says that it does not work on this system.
        return fs::write(out.join("recorder.so"), []).expect("OUT_DIR can be written");
    }
    // The cargo that runs this script has locked its profile's folder. This one lies beside that, so that clippy, the
    // tests and a release share one build.
    let folder = out.ancestors().nth(4).expect("OUT_DIR is in a profile's folder").join("recorder");
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args(["rustc", "--locked", "--package=clmembench-recorder", "--crate-type=cdylib"]);
    cargo.args(["--profile=recorder", "--target", &target]);
    cargo.env("CARGO_TARGET_DIR", &folder).env("CARGO_BUILD_BUILD_DIR", &folder);
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER");
    cargo.arg("--").args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    assert!(cargo.status().expect("cargo runs").success(), "the recorder does not build");
    let built = folder.join(target).join("recorder/librecorder.so");
    fs::copy(built, out.join("recorder.so")).expect("OUT_DIR can be written");
}
