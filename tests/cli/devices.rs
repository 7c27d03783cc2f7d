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
