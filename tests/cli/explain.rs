//! `explain`, with a real clang, a real ocloc and real runtimes.

use crate::support::*;
use serde_json::Value;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

const AMD_TARGETS: [&str; 5] = ["tahiti", "gfx906", "gfx90a", "gfx1030", "gfx1100"];
const INTEL_TARGETS: [&str; 4] = ["skl", "tgllp", "dg2", "pvc"];
const ALL_KEPT: &str = "keeps all the loads";

/// A command that can reach no OpenCL driver.
fn explain(arguments: &[&str]) -> Command {
    let mut command = pocl();
    command.env("OPENCL_DYLIB_PATH", "/nowhere/libOpenCL.so").arg("explain").args(arguments);
    command
}

fn script(path: &Path, body: &str) {
    fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn class<'a>(listing: &'a Value, path: &str, address: &str, alias: bool) -> &'a str {
    let is_wanted =
        |kernel: &&Value| kernel["path"] == path && kernel["address"] == address && kernel["alias"] == alias;
    let kernel = listing["kernels"].as_array().unwrap().iter().find(is_wanted).unwrap();
    let loads = kernel["loads"].as_array().unwrap();
    assert!(loads.iter().all(|load| load["class"] == loads[0]["class"]), "{kernel}");
    assert!(loads.iter().map(|load| load["words"].as_u64().unwrap()).sum::<u64>() >= 4, "{kernel}");
    loads[0]["class"].as_str().unwrap()
}

#[test]
fn uniformity_and_aliasing_change_the_loads_on_amd() {
    let all = explain(&["--json", "--target"]).args(AMD_TARGETS).exits(0).json();
    let listings = all[0]["listings"].as_array().unwrap();
    assert_eq!(listings.iter().map(|listing| &listing["name"]).collect::<Vec<_>>(), AMD_TARGETS);
    let plain = ["global", "global-inferred", "global-const", "read-only", "read-only-copy"];
    // For a uniform address without and with the store, and then for a per-lane one.
    let rows: [(&[&str], _); 4] = [
        (&plain, ["scalar", "vector", "vector", "vector"]),
        (&["global-restrict", "constant", "constant-program"], ["scalar", "scalar", "vector", "vector"]),
        (&["global-volatile", "image"], ["vector"; 4]),
        (&["local"], ["local"; 4]),
    ];
    for listing in listings {
        for (paths, expected) in rows {
            for path in paths {
                let variants =
                    [("uniform", false), ("uniform", true), ("per-lane", false), ("per-lane", true)];
                let classes = variants.map(|(address, alias)| class(listing, path, address, alias));
                assert_eq!(classes, expected, "{path} on {}", listing["name"]);
            }
        }
    }
    let notes = all[0]["notes"].to_string();
    assert_has(&notes, ALL_KEPT);
    assert_has(&notes, "global-inferred, global-const, read-only and read-only-copy are the same code");
}

#[test]
fn only_uniformity_changes_the_loads_on_intel() {
    let all = explain(&["--json", "--target", "skl", "gfx906", "pvc"]).exits(0).json();
    let [skl, amd, pvc] = &all[0]["listings"].as_array().unwrap()[..] else { panic!("{all}") };
    assert_eq!(class(amd, "constant", "uniform", true), "scalar");
    for alias in [false, true] {
        for listing in [skl, pvc] {
            for path in ["global", "global-const", "global-restrict", "global-volatile", "constant"] {
                let classes = ["uniform", "per-lane"].map(|address| class(listing, path, address, alias));
                assert_eq!(classes, ["sub-group", "gather"], "{path} on {}", listing["name"]);
            }
            assert_eq!(class(listing, "local", "per-lane", alias), "local");
        }
        assert_eq!(class(skl, "image", "per-lane", alias), "sampler");
    }
    assert_has(&pvc.to_string(), "load.ugm.d32.a64.ca.ca");
    assert_has(&all[0]["notes"].to_string(), "The table for pvc lacks 4 kernels of image");
    assert_has(&all[0]["notes"].to_string(), ALL_KEPT);
}

#[test]
fn an_intel_loop_that_lost_a_load_is_caught() {
    let folder = tempfile::tempdir().unwrap();
    let drop_one =
        "[ ! -e dump/read_table_KernelHeap.asm ] || sed -i '0,/sample load/{/sample load/d}' dump/*.asm";
    let body = format!("PATH=${{PATH#*:}}\nocloc \"$@\" || exit\n{drop_one}");
    script(&folder.path().join("ocloc"), &body);
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap());
    let ran = explain(&["--target", "DG2"]).env("PATH", path).exits(1);
    assert_has(&ran.stdout, "dg2 lacks 4 kernels of image: the loop loads 7 words");
}

#[test]
fn a_compiler_that_drops_loads_is_caught() {
    let folder = tempfile::tempdir().unwrap();
    let wrapper = folder.path().join("lossy clang");
    script(&wrapper, r#"clang-15 "$@" | sed '/s_load_dwordx8/d'"#);
    let ran =
        explain(&["--target", "GFX906", "--clang"]).arg(&wrapper).env("CLMEMBENCH_DEVICE", "gpu").exits(1);
    assert_has(&ran.stdout, "the loop loads 0 words, where one round of the source loads 8");
    assert_has(&ran.stdout, "constant per-lane vector: global_load_dword");
    assert!(!ran.stdout.contains(ALL_KEPT));
}

#[test]
fn bad_requests_say_what_to_do() {
    for (arguments, cause) in [
        (&["--target", "gfx960"][..], "Did you mean `gfx906`?"),
        (&["--target=gfx906 -o x"], "no compiler here knows the target \"gfx906 -o x\""),
        (&["--target", "tglpp"], "Did you mean `tgllp`?"),
        (&["--target", "gen9"], "Intel GPUs in ocloc"),
        (&["--target", "dg2", "-DN=1"], "-D applies to your own kernel"),
        (&["--target", "dg2", "absent.cl"], "Give the path of an OpenCL C file"),
        (&["--target", "gfx906", "--device", "0"], "either --device or --target"),
        (&["--target", "gfx906", "--clang", "clang-0"], "neither a file nor on the PATH"),
    ] {
        assert_has(&explain(arguments).exits(2).stderr, cause);
    }
    let without_tools =
        |flags: &[&str]| explain(&["--target", "gfx906"]).args(flags).env("PATH", "/nowhere").fails(1);
    snapshot([without_tools(&[]), without_tools(&["--clang", "/bin/true"])]);
}

#[test]
fn a_binary_that_cannot_be_read_is_no_failure() {
    for mut command in [pocl(), oclgrind(&[])] {
        let all = command.args(["explain", "--json"]).exits(0).json();
        assert_eq!(all[0]["listings"], serde_json::json!([]));
        assert_has(all[0]["notes"][0].as_str().unwrap(), "so its loads cannot be shown");
    }
}

#[test]
fn a_kernel_that_does_not_build_is_a_failure_with_its_cause() {
    let ran = oclgrind(&["--build-options", "-Dsums=+"]).arg("explain").exits(1);
    assert_has(&ran.stdout, "the build failed");
    assert_has(&ran.stdout, "of global, global-inferred");
}

const KERNELS: &str = r#"#include "beside.h"
#include <elsewhere.h>
__kernel void weigh(__global const float4 *in, __global const float *restrict weights, __global float4 *out,
                    int count)
{
    __local float staged[TILE];
    int i = get_global_id(0);
    float4 own = in[i]; // a | <b> *c*
    staged[get_local_id(0)] = sin(own.x);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < count; k++)
        own = own * own + weights[k * count];
    own += staged[i % TILE];
    out[i] = own + strided(weights, i) * SCALE;
}

__kernel void copy(__global const uchar *in, __global uchar *out)
{
    out[get_global_id(0)] = in[get_global_id(0)];
}
"#;

/// A project as it comes from Windows, with a header beside the file and one in another folder.
fn project() -> TempDir {
    let root = tempfile::tempdir().unwrap();
    let kernels = format!("\u{feff}{}", KERNELS.replace('\n', "\r\n"));
    for (name, text) in [
        ("mÿ kernels/k 1.cl", &*kernels),
        (
            "mÿ kernels/beside.h",
            "float strided(__global const float *p, int i)\n{\n    return p[i * 7];\n}\n",
        ),
        ("other headers/elsewhere.h", "#define SCALE 3\n"),
    ] {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

fn explain_project(root: &TempDir, arguments: &[&str]) -> Command {
    let mut command = pocl();
    command.current_dir(root).args(["explain", "mÿ kernels/k 1.cl", "-I", "other headers"]).args(arguments);
    command
}

fn explain_text(text: &str, arguments: &[&str], code: i32) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), text).unwrap();
    explain(arguments).arg(folder.path().join("k.cl")).exits(code)
}

/// Each distinct load, as `line class bytes`, with the header before the line and `loop` after it.
fn rows(kernel: &Value) -> Vec<String> {
    let row = |load: &Value| {
        let header = load["source"]["header"].as_str().map_or(String::new(), |name| format!("{name}:"));
        let place = if load["in_loop"] == true { " loop" } else { "" };
        format!(
            "{header}{}{place} {} {}",
            load["source"]["line"],
            load["class"].as_str().unwrap(),
            load["bytes"]
        )
    };
    let mut rows: Vec<_> = kernel["loads"].as_array().unwrap().iter().map(row).collect();
    rows.dedup();
    rows
}

#[test]
fn each_load_of_a_file_has_its_line_on_every_target() {
    let arguments = ["-D", "TILE=64", "--kernel", "weigh", "--json", "--target"];
    let all = explain_project(&project(), &arguments).args(AMD_TARGETS).args(INTEL_TARGETS).exits(0).json();
    let kernels = all[0]["kernels"].as_array().unwrap();
    assert_eq!(kernels.len(), AMD_TARGETS.len() + INTEL_TARGETS.len());
    for kernel in kernels {
        let is_amd = AMD_TARGETS.iter().any(|target| kernel["target"] == *target);
        let [shared, each] = if is_amd { ["scalar", "vector"] } else { ["sub-group", "gather"] };
        let expected = [
            format!("8 {each} 16"),
            format!("12 loop {shared} 4"),
            "13 local 4".into(),
            format!("beside.h:3 {each} 4"),
        ];
        assert_eq!(rows(kernel), expected, "{}", kernel["target"]);
        assert_eq!(kernel["loads"][0]["source"]["text"], "float4 own = in[i]; // a | <b> *c*");
        assert_eq!(kernel["loads"].as_array().unwrap().last().unwrap()["source"]["text"], "return p[i * 7];");
        assert_eq!(kernel["resources"]["local_bytes"], 256);
        let stated = if is_amd { ["registers", "waves_per_simd"] } else { ["sub_group_registers", "lanes"] };
        assert!(stated.iter().all(|field| kernel["resources"][field].as_u64() > Some(0)), "{kernel}");
    }
}

#[test]
fn a_file_is_explained_in_sentences_and_its_text_stays_text() {
    let root = project();
    let arguments = ["--build-options", "-DTILE=64 -cl-fast-relaxed-math", "--target", "gfx906,dg2"];
    let plain = explain_project(&root, &arguments).exits(0).stdout;
    assert_has(&plain, "Inside loops, line 12 loads once for the whole wavefront.");
    assert_has(&plain, "copy in dg2 code");
    assert_has(&plain, "Line 19 loads with an address for each work-item. Nothing is spilled.");
    let markdown = explain_project(&root, &arguments).arg("--markdown").exits(0).stdout;
    assert_has(&markdown, r"| float4 own = in\[i\]; // a \| &lt;b&gt; \*c\* |");
}

#[test]
fn a_launch_file_brings_its_source_headers_and_options() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/launch-1");
    let ran = explain(&[&format!("{folder}/launch.json"), "--target", "gfx906", "--json"]).exits(0);
    let kernel = &ran.json()[0]["kernels"][0];
    assert_eq!(kernel["name"], "reverse", "{kernel:#}");
    assert!(!rows(kernel).is_empty());
}

#[test]
fn spills_and_calls_are_reported() {
    let text = "
        __attribute__((noinline)) float far(__global float *p) { return p[get_global_id(0) * 3]; }
        __kernel void hoard(__global float16 *data, int count) {
            float16 held[24];
            #define EACH _Pragma(\"unroll\") for (int k = 0; k < 24; k++)
            EACH held[k] = data[get_global_id(0) + k * count];
            for (int round = 0; round < count; round++)
                EACH held[k] *= held[(k + 1) % 24];
            EACH data[get_global_id(0) + k * count] = held[k];
        }
        __kernel void caller(__global float *p) { p[get_global_id(0)] = far(p); }";
    let all = explain_text(text, &["--json", "--target", "gfx906", "tgllp"], 0).json();
    let [amd, intel, callers @ ..] = &all[0]["kernels"].as_array().unwrap()[..] else { panic!("{all}") };
    for (kernel, field) in [(amd, "spilled_registers"), (intel, "scratch_bytes")] {
        assert!(kernel["resources"][field].as_u64() > Some(0), "{}", kernel["resources"]);
        assert!(rows(kernel).iter().any(|row| row.contains("loop private")), "{:?}", rows(kernel));
    }
    assert_eq!(callers.iter().map(rows).collect::<Vec<_>>(), [["2 vector 4"], ["null gather 4"]]);
    assert_has(&callers[0]["notes"].to_string(), "calls a function that was not inlined");
}

#[test]
fn a_mistake_in_a_file_is_named_by_every_toolchain() {
    let root = project();
    for place in [&["--target", "gfx906"][..], &["--target", "dg2"], &[]] {
        let broken = explain_project(&root, place).exits(1);
        assert_has(&broken.stderr, "k 1.cl:6:26:");
        assert_has(&broken.stderr, "use of undeclared identifier 'TILE'");
        assert_eq!(broken.stdout, "");
        let misnamed = explain_project(&root, &["-DTILE=8", "--kernel", "weight"]).args(place).exits(2);
        assert_has(&misnamed.stderr, "Did you mean `weigh`? Choose from:");
        assert_has(&misnamed.stderr, "copy");
    }
    for target in ["gfx906", "dg2"] {
        assert_has(&explain_text("// Empty.", &["--target", target], 2).stderr, "has no __kernel function");
    }
    let bare = explain_project(&root, &["--target", "gfx906", "--rocm-device-lib-path", "."]).exits(1);
    assert_has(&bare.stderr, "Install the package rocm-device-libs");
}

#[test]
fn a_file_that_builds_for_one_vendor_is_explained_for_that_one() {
    let text = "__kernel void k(__global uint *p) { p[get_global_id(0)] = intel_sub_group_block_read(p); }";
    let all = explain_text(text, &["--json", "--target", "gfx906", "dg2"], 1).json();
    assert_eq!([&all[0]["errors"][0]["target"], &all[0]["kernels"][0]["target"]], ["gfx906", "dg2"]);
    assert_eq!(all[0]["kernels"][0]["loads"][0]["class"], "sub-group");
}

#[test]
fn what_intel_does_not_spell_out_is_still_told() {
    let text =
        "__kernel void k(__global float4 *a, __global float4 *b, read_only image1d_buffer_t image, int n) {
        a[get_global_id(0)] = (n ? a : b)[get_global_id(0) * 3]
            + read_imagef(image, (int)get_global_id(0)); }";
    let all = explain_text(text, &["--json", "--target", "dg2", "pvc"], 0).json();
    assert_eq!(rows(&all[0]["kernels"][0]), ["2 gather 16", "3 sampler null"]);
    assert_eq!(all[0]["kernels"][0]["loads"][0]["instruction"], "a64 dword gathering read");
    assert_has(&all[0]["notes"].to_string(), "pvc has no images");
}

#[test]
fn a_device_that_hides_its_code_suggests_a_target() {
    let ran = explain_project(&project(), &["-DTILE=8"]).exits(0);
    assert_has(&ran.stdout, "so its loads cannot be shown. Add `--target");
}
