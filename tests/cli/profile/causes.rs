//! The account of a launch's time. The kernels and their stand-ins really run, and a simulated clock times them.

use super::*;
use crate::simulated::Simulated;

const COPY: &str =
    "__kernel void k(__global const T *a, __global T *out) { out[get_global_id(0)] = a[get_global_id(0)]; }";
const SUMS: &str = "__kernel void k(__global const int *a, __global int *out, int n) {
    int x = get_global_id(0);
    for (int i = 0; i < LENGTH; i++)
        SUM += a[i * get_global_size(0) + x];
}";
const TILE: &str = "__kernel void k(__global const int *a, __global int *out) {
    __local int tile[8192];
    tile[get_local_id(0)] = a[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[63 - get_local_id(0)];
}";
const BUFFERS: &str = "--arg a=random:1M:0..9 --arg out=zero:64k";

/// The simulated GPU has 2 compute units. The user's kernel takes a hundred times as long as an empty one.
fn on_gpu(source: &str, flags: &str, rules: &[&str]) -> Value {
    let driver = Simulated::new(&[&["gpu", "cost=100 if void k"], rules].concat());
    let flags = format!("{flags} {BUFFERS} --json --watchdog 0");
    let report = Kernel::new(source).command(driver.binary(), &flags).exits(0).json();
    assert!(!report.to_string().contains("the experiment failed"), "{report:#}");
    report
}

fn private_sums() -> String {
    SUMS.replace("    for", "    int sum = 0; for").replace("x];", "x]; out[x] = sum;").replace("SUM", "sum")
}

#[test]
fn counts_alone_name_the_plain_causes_for_another_gpu() {
    let sums = private_sums();
    for (source, flags, expected) in [
        (COPY, "-DT=int --global 16k --local 2", &["small-groups"][..]),
        (COPY, "-DT=uchar --global 16k --local 256", &["narrow out"]),
        (COPY, "-DT=uchar4 --global 16k --local 64", &[]),
        (TILE, "--global 16k --local 64", &["few-resident tile"]),
        (&TILE.replace("8192", "64"), "--global 16k --local 64", &[]),
        (&sums, "-DLENGTH=n --global 128 --local 64 --arg n=64", &["few-work-items"]),
        (
            &sums,
            "-DLENGTH=(x==4099?n:1) --global 8k --local 64 --arg n=30000 -Dget_global_size(d)=1",
            &["uneven"],
        ),
    ] {
        assert_eq!(causes(&Kernel::new(source).json(&format!("{flags} {BUFFERS}"))), expected, "{flags}");
    }
}

#[test]
fn one_heavy_group_among_many_is_traced() {
    let source = "__kernel void k(__global const int *a, __global int *out) {
        int x = get_global_id(0), is_hub = x / 32 == 301, sum = 0;
        for (int i = 0; i < (is_hub ? 5000 : 1); i++)
            sum += a[(is_hub ? x % 32 * 5000 : x) + i];
        out[x] = sum;
    }";
    let report = Kernel::new(source).json(&format!("--global 16k --local 32 {BUFFERS}"));
    assert_eq!(problems(&report), ["a strided"]);
    assert_eq!(report["bytes_requested"], 4 * (2 * 16_384 + 32 * 4999));
}

#[test]
fn a_launch_is_told_what_its_real_cure_gains() {
    let report = on_gpu(COPY, "-DT=uchar --global 16k --local 256", &[]);
    assert_eq!(causes(&report)[0].split(' ').next(), Some("narrow"));
    assert_has(report["answer"].as_str().unwrap(), "faster if you ");
    let flags = "-DSUM=out[x] -DLENGTH=n --global 4k --local 256 --arg n=16";
    assert_eq!(causes(&on_gpu(SUMS, flags, &["cost=0.25 if restrict"]))[0], "reloaded out 4x");
}

#[test]
fn stand_ins_time_what_no_rewrite_cures() {
    let report = on_gpu(
        TILE,
        "--global 16k --local 64 -Dget_local_id(d)=get_local_id(0)%64",
        &["cost=0.5 if region2"],
    );
    assert_eq!(causes(&report), ["few-resident tile 2x"]);
    assert_has(report["answer"].as_str().unwrap(), "takes 32 KiB of __local memory");

    // The 16 copies take twice as long as one.
    let chain = private_sums().replace("sum +=", "sum = 3 * sum +");
    let report =
        on_gpu(&chain, "-DLENGTH=n --global 128 --local 64 --arg n=64", &["cost=0.125 if clm_get_group_id"]);
    assert_eq!(causes(&report), ["few-work-items 8x"]);

    let flags = "-DLENGTH=(x==4099?n:1) --global 8k --local 256 --arg n=8192 -Dget_global_size(d)=1";
    assert_eq!(causes(&on_gpu(&chain, flags, &["cost=0.1 if clm_->iterations--"]))[0], "uneven 7x");
}

#[test]
fn nothing_to_gain_is_said_only_with_a_timing_behind_it() {
    let flags = "-DT=int4 --global 4k --local 256";
    for (rules, cause, is_settled) in [
        (&[][..], "arithmetic", true),
        (&["cost=0.5 if clm_->region0"], "latency", false),
        (&["cost=200 if void sweep"], "bandwidth", true),
        (&["cost=1600 if void clm_empty"], "launch", true),
    ] {
        let report = on_gpu(COPY, flags, rules);
        assert_eq!((causes(&report), &report["nothing_to_gain"]), (vec![cause.into()], &json!(is_settled)));
        assert_eq!(report["answer"].as_str().unwrap().contains("nothing to gain"), is_settled);
    }
    let chase = "__kernel void k(__global const int *a, __global int4 *out) { out[get_global_id(0)] = a[a[0] + get_global_id(0)]; }";
    assert_has(on_gpu(chase, "--global 4k --local 256", &[])["answer"].as_str().unwrap(), "cannot be told");
}

#[test]
fn a_problem_is_not_harmless_if_its_real_cure_gains() {
    let source = "__kernel void k(__global const int *a, __global int *out) {
        for (int i = 0; i < 4; i++) atomic_add(out, a[get_global_id(0) + i * 4096]);
    }";
    let report = on_gpu(source, "--global 4k --local 256", &["cost=0.25 if barrier"]);
    assert_eq!(causes(&report), ["hot-atomic out 4x"]);
}

#[test]
fn spills_are_named_where_a_driver_or_a_compiler_reports_them() {
    let source = "__kernel void k(__global const float4 *restrict a, __global float4 *restrict out) {
        float4 most = 0, below = 0;
        #pragma unroll
        for (int i = 0; i < 100; i++) most = fmax(most, a[i * 512 + get_global_id(0)]);
        #pragma unroll
        for (int i = 0; i < 100; i++) below += most / a[i * 512 + get_global_id(0)];
        out[get_global_id(0)] = below;
    }";
    let rules = ["private-bytes=600", "cost=0.5 if unroll 1"];
    let report = on_gpu(source, "--global 4k --local 256", &rules);
    assert_eq!(causes(&report)[0], "scratch 2x");
    assert_has(report["answer"].as_str().unwrap(), "600 B of private memory");
    let report = Kernel::new(source).json(&format!("--global 4k --local 256 {BUFFERS} --like amd-gcn"));
    assert_has(&report["causes"].to_string(), "the compiler for gfx906 spills");
}

#[test]
fn a_gpu_is_measured_once_and_a_kernel_may_have_a_larger_group_than_its_device() {
    let cache = TempDir::new().unwrap();
    let driver = Simulated::new(&["gpu", "group-size=256", "group-limit=1024", "memory-bytes=268435456"]);
    let kernel = Kernel::new(COPY);
    let flags = format!("-DT=int4 --global 4k --local 1024 {BUFFERS} --watchdog 0");
    let measures = || {
        kernel
            .command(driver.binary(), &flags)
            .env("CLMEMBENCH_CACHE", cache.path())
            .exits(0)
            .stderr
            .contains("Timing the banks")
    };
    assert_eq!([measures(), measures()], [true, false]);
}
