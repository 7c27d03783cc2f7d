//! Finding and choosing devices.

use crate::support::*;

#[test]
fn each_runtime_offers_a_device() {
    for (mut command, platform) in [(pocl(), "Portable"), (rusticl(), "rusticl"), (oclgrind(&[]), "Oclgrind")]
    {
        let devices = command.args(["devices", "--json"]).exits(0).json();
        assert_has(devices[0]["platform"].as_str().unwrap(), platform);
    }
}

#[test]
fn a_wrong_library_path_does_not_fall_back_to_the_systems() {
    for wrong in
        ["/nonesuch/libOpenCL.so", "libNonesuch.so", concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")]
    {
        let ran = pocl().env("OPENCL_DYLIB_PATH", wrong).arg("devices").exits(1);
        assert_has(&ran.stderr, "OPENCL_DYLIB_PATH cannot be loaded");
    }
    assert_has(&pocl().env("OPENCL_DYLIB_PATH", "").arg("devices").exits(0).stdout, "Portable");
}
