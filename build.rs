//! Builds the library that `capture` and `apply` load into a program. The binary embeds it, since `cargo install` installs no library.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const SOURCES: [&str; 7] = [
    "recorder",
    "src/capture/counters.rs",
    "src/capture/plan.rs",
    "src/capture/wire.rs",
    "src/model/transfer.rs",
    "src/source/includes.rs",
    "src/source/options.rs",
];

fn main() {
    SOURCES.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    // The files that both compile may use serde only here.
    println!("cargo::rustc-check-cfg=cfg(in_command)\ncargo::rustc-cfg=in_command");
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let (library, target) = (PathBuf::from(variable("OUT_DIR")).join("recorder.so"), variable("TARGET"));
    // Drivers compile on the worker's main thread, whose stack on Windows is a fraction of that elsewhere.
    if variable("CARGO_CFG_TARGET_OS") == "windows" {
        let flag = if variable("CARGO_CFG_TARGET_ENV") == "msvc" { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg={flag}{}", 8 << 20);
    }
    if !["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"].contains(&target.as_str()) {
        // `capture` then says that it does not work on this system.
        return fs::write(library, []).expect("OUT_DIR can be written");
    }
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["recorder/lib.rs", "--crate-name=recorder", "--crate-type=cdylib", "--edition=2024"]);
    rustc.args(["-Copt-level=3", "-Clto", "-Ccodegen-units=1", "-Cstrip=symbols", "--target", &target]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f')).arg("-o").arg(library);
    assert!(rustc.status().expect("rustc runs").success(), "the recorder does not build");
}
