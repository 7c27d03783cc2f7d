//! Each problem is named in a kernel that has it, and not once it is cured. `-D CURED` cures them.

use super::*;

#[track_caller]
fn assert_named_until_cured(source: &str, flags: &str, expected: &[&str]) -> Value {
    let kernel = Kernel::new(source);
    let report = kernel.json(&format!("{flags} -D CURED=0"));
    assert_eq!(problems(&report), expected, "{report:#}");
    assert!(
        report["accesses"]
            .as_array()
            .unwrap()
            .iter()
            .all(|each| each.get("not_timed_code").unwrap() != "failed")
    );
    let cured = kernel.json(&format!("{flags} -D CURED=1"));
    assert_eq!(problems(&cured), [""; 0], "{cured:#}");
    assert_has(cured["answer"].as_str().unwrap(), CLEAN);
    report
}

#[test]
fn a_transpose_is_strided_or_has_bank_conflicts() {
    let source = "__kernel void k(__global const float *from, __global float *to, __global float *too) {
        __local float tile[16][16 + CURED];
        int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 16, top = get_group_id(1) * 16;
        tile[y][x] = from[(top + y) * 128 + left + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        to[(left + y) * 128 + top + x] = tile[x][y];
        too[CURED ? (top + y) * 128 + left + x : (left + x) * 128 + top + y] = 1;
    }";
    let flags = "--global 128,128 --local 16,16 --arg from=random:64k --arg to=out:64k --arg too=out:64k";
    assert_named_until_cured(source, flags, &["tile bank-conflict", "too strided"]);
}

#[test]
fn fields_are_strided_only_if_the_rest_of_the_struct_is_unused() {
    let source = "__kernel void k(__global const float4 *points, __global float *out) {
        int i = get_global_id(0);
        out[i] = points[i].x + (CURED ? points[i].y * points[i].z : 0);
    }";
    let report = assert_named_until_cured(
        source,
        "--global 8k --arg points=random:128k --arg out=out:32k",
        &["points strided"],
    );
    assert_has(report["answer"].as_str().unwrap(), "one array for each field");
}

#[test]
fn atomics_are_hot_until_they_are_combined_and_an_array_is_in_scratch_until_its_indices_are_fixed() {
    let source = "void bump(int *counts, int at) { counts[at]++; }
    __kernel void k(__global const uint *keys, __global int *totals) {
        __local int shared[4];
        int own[4] = {0}, x = get_local_id(0), key = keys[get_global_id(0)] % 4;
        if (x < 4) shared[x] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
    #if CURED
        for (int i = 0; i < 4; i++) if (i == key) bump(own, i);
        for (int i = 0; i < 4; i++) atomic_add(shared + i, own[i]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (x < 4) atomic_add(totals + x, shared[x]);
    #else
        bump(own, key);
        for (int i = 0; i < 4; i++) atomic_add(totals + i, own[i]);
    #endif
    }";
    let flags = "--global 8k --local 64 --arg keys=random:32k --arg totals=zero:16";
    assert_named_until_cured(source, flags, &["own scratch", "totals hot-atomic"]);
}

#[test]
fn loads_are_repeated_until_a_tile_shares_them() {
    let source = "__kernel void k(__global const float *signal, __global float *out) {
        __local float tile[128];
        int x = get_local_id(0), i = get_global_id(0);
        float sum = 0;
    #if CURED
        tile[x] = signal[i];
        tile[x + 64] = signal[i + 64];
        barrier(CLK_LOCAL_MEM_FENCE);
    #endif
        for (int tap = 0; tap < 32; tap++)
            sum += CURED ? tile[x + tap] : signal[i + tap];
        out[i] = sum;
    }";
    let flags = "--global 8k --local 64 --arg signal=random:33k --arg out=out:32k";
    assert_named_until_cured(source, flags, &["signal repeated"]);
}

#[test]
fn channels_conflict_on_a_gpu_that_has_them() {
    let source = "__kernel void k(__global float *rows) {
        rows[get_group_id(0) * (1024 + 64 * CURED) + get_local_id(0)] = 1;
    }";
    let flags = "--global 8k --local 64 --arg rows=out:1M";
    assert_named_until_cured(source, &format!("{flags} --like AMD_Evergreen"), &["rows channel-conflict"]);
    assert_eq!(problems(&Kernel::new(source).json(&format!("{flags} -D CURED=0"))), [""; 0]);
}

#[test]
fn restrict_cures_a_read_of_one_address_beside_a_store_on_amd() {
    let source = "#if CURED
    #define ALONE restrict
    #else
    #define ALONE
    #endif
    __kernel void k(__global const float *ALONE scales, __global float *out) {
        for (int i = 0; i < 4; i++)
            out[i * get_global_size(0) + get_global_id(0)] = scales[i];
    }";
    let flags = "--global 8k --local 64 --arg scales=random:16 --arg out=out:128k --like amd-gcn";
    let report = assert_named_until_cured(source, flags, &["scales one-address"]);
    assert_has(report["answer"].as_str().unwrap(), "an earlier store that may alias it");
    assert_has(report["answer"].as_str().unwrap(), "Declare `scales` restrict.");
}

#[test]
fn each_family_is_counted_by_its_own_figures_and_gets_its_own_advice() {
    let kernel = Kernel::new(
        "__kernel void k(__constant float *table, __global const float *in, __global float *out) {
            int x = get_global_id(0), y = get_global_id(1);
            out[y * 4096 + x] = table[x % 64];
            out[y * 4096 + x + 2048] = in[x * 64 + y] + in[0];
        }",
    );
    let flags = "--global 128,64 --arg table=random:256 --arg in=random:32k --arg out=out:1M";
    for (like, group, expected, advice) in [
        ("nvidia", "8,8", &["in strided"][..], "one array for each field"),
        ("intel", "8,8", &["in strided", "out strided"], "at least 16 wide"),
        (
            "amd-gcn",
            "16,4",
            &["in one-address", "in strided", "out channel-conflict"],
            "wider in dimension 0",
        ),
        ("amd-cdna", "32,2", &["in strided"], "waves of 64"),
        ("adreno", "8,8", &["in strided"], "No source gives its lines, banks and channels"),
    ] {
        let report = kernel.json(&format!("{flags} --local {group} --like {like}"));
        assert_eq!(problems(&report), expected, "{like}");
        assert_has(&report.to_string(), advice);
    }
    let kernel = Kernel::new(
        "__kernel void k(__global const float *in, __global float *out) {
            for (int tap = 0; tap < 32; tap++) out[get_global_id(0) + tap / 31 * 8192] = in[get_global_id(0) + tap];
        }",
    );
    let cure = |like| {
        at_line(
            &kernel.json(&format!("--global 8k --arg in=random:33k --arg out=out:64k --like {like}")),
            2,
            &["cure"],
        )
        .to_string()
    };
    assert!(
        cure("apple").contains("__local")
            && !cure("mali").contains("__local")
            && cure("adreno").contains("an image")
    );
}

#[test]
fn the_example_reads_one_address_and_a_small_launch_of_it_has_few_work_items() {
    let source = include_str!("../../../examples/shared_table.cl");
    let flags = "--kernel sum_series --global 1k --local 256 --arg weights=random:128KiB --arg sums=out:4k --arg terms=64";
    let report = Kernel::new(source).json(&format!("{flags} --like amd-evergreen"));
    assert_eq!(
        (problems(&report), &report["problem"]),
        (vec!["weights one-address".into()], &json!("few-work-items"))
    );
    assert_eq!(at_line(&report, 18, &["requests", "sectors"]), json!([[16 * 64, 16 * 64]]));
}
