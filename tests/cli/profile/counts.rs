//! Counts, against those that follow from each kernel's indices.

use super::*;

const COUNTS: [&str; 4] = ["variable", "operation", "requests", "sectors"];

const FOLLOWED: &str = "#define AT(p, x) (p)[2 * (x)]
typedef struct { __global const float *data; int pitch; } View;
typedef struct { float weight[2]; float4 at; } Body;
float fetch(const View *view, int x) { return view->data[x * view->pitch]; }
__global float *row(__global float *all, int x) { return all + x; }
__kernel void other(__global float *a) { *row(a, 1) = 0; }
__kernel void k(__global const float *a, __global const float *b, __global Body *bodies, __global float *out) {
    int x = get_global_id(0);
    View near = {a, 1}, far = {b, 8};
    float sum = fetch(&near, x);
    sum += fetch(&far, x);
    sum += AT(a, x) + sizeof(b[x]);
    sum += vload4(x, b).y + vload_half2(x, (__global const half *)a).x;
    sum += bodies[x].weight[1] + bodies[x].at.z;
    __global float *mine = row(out, x);
    *mine++ += sum;
}";
const FOLLOWED_FLAGS: &str = "--kernel k --global 256 --local 64 --arg a=zero:2k --arg b=random:8k \
                              --arg bodies=random:8k --arg out=zero:1k";

fn assert_followed(report: &Value) {
    assert_eq!(
        at_line(report, 4, &["variable", "kernel_line", "helper", "sectors"]),
        json!([["a", 10, "fetch", 32], ["b", 11, "fetch", 256]])
    );
    assert_eq!(
        at_line(report, 12, &["variable", "macro", "stride_bytes", "used_share"]),
        json!([["a", "AT", 8, 0.5]])
    );
    assert_eq!(at_line(report, 13, &COUNTS), json!([["a", "load", 8, 32], ["b", "load", 8, 128]]));
    assert_eq!(
        at_line(report, 14, &["variable", "sectors", "used_share"]),
        json!([["bodies", 256, 0.125], ["bodies", 256, 0.125]])
    );
    assert_eq!(at_line(report, 16, &COUNTS), json!([["out", "load", 8, 32], ["out", "store", 8, 32]]));
    assert_eq!((&report["not_covered"], &report["output_matches"]), (&json!([]), &json!(true)));
    assert_eq!(report["bytes_requested"], 256 * (4 + 4 + 4 + 16 + 4 + 8 + 8));
    // Of `a` the first half and every other word of the rest; of `b` the first half and every eighth word of the rest.
    assert_eq!(report["bytes_touched"], (1024 + 512) + (4096 + 512) + 256 * 8 + 1024);
}

#[test]
fn pointers_are_followed_through_helpers_macros_and_structs() {
    let kernel = Kernel::new(FOLLOWED);
    assert_followed(&kernel.json(FOLLOWED_FLAGS));
}

#[test]
fn rusticl_gives_the_same_counts() {
    assert_followed(&Kernel::new(FOLLOWED).command(rusticl(), FOLLOWED_FLAGS).arg("--json").exits(0).json());
}

#[test]
fn lanes_line_up_across_divergent_loops() {
    let kernel = Kernel::new(
        "__kernel void k(__global const int *a, __global int *out) {
            int x = get_global_id(0), sum = 0;
            for (int i = 0; i < 4; i++) {
                for (int j = 0; j < x % 4; j++)
                    sum += a[(4 * i + j) * 64 + x];
                if ((x + i) % 2) continue;
                sum += a[i * 64 + x];
            }
            int left = 3;
            again: sum += a[left * 64 + x];
            if (--left) goto again;
            if (x < 0) out[0] = 1;
            out[x] = sum;
        }",
    );
    let report = kernel
        .json("--global 64 --local 64 --arg a=random:4k --arg out=out:256 -D lane=1 --build-options=-Dslot");
    assert_eq!(at_line(&report, 5, &COUNTS), json!([["a", "load", 2 * 4 * 3, 2 * 4 * 3 * 4]]));
    assert_eq!(at_line(&report, 7, &COUNTS), json!([["a", "load", 2 * 4, 2 * 4 * 4]]));
    assert_eq!(at_line(&report, 10, &COUNTS), json!([["a", "load", 2 * 3, 2 * 3 * 4]]));
    assert_eq!(at_line(&report, 12, &COUNTS), json!([["out", "store", 0, 0]]));
}

#[test]
fn a_large_launch_with_long_loops_is_scaled_up_from_a_bounded_sample() {
    let kernel = Kernel::new(
        "__kernel void k(__global const int *a, __global int *out, int count) {
            int x = get_global_id(0), sum = 0;
            if (x == count - 1) out[count] = 1;
            if (x >= count) return;
            for (int i = 0; i < x / 64; i++)
                sum += a[i + x % 32 * 1024];
            out[x] = sum;
        }",
    );
    let report =
        kernel.json("--global 64k --local 64 --arg a=random:128k --arg out=out:256k --arg count=65500");
    let requests = at_line(&report, 6, &["requests"])[0][0].as_f64().unwrap();
    assert!((requests / (1024.0 * 1023.0) - 1.0).abs() < 0.01, "{requests}");
    assert_eq!(at_line(&report, 3, &COUNTS), json!([["out", "store", 1, 1]]));
    assert_eq!(at_line(&report, 7, &["requests"]), json!([[2047]]));
    assert_has(&report["notes"].to_string(), "of 1,024 work-groups of 64");
}

#[test]
fn every_space_is_covered_and_what_is_not_is_listed() {
    let kernel = Kernel::new(
        "typedef struct __attribute__((packed)) { char tag; int value; } Packed;
        __constant int MAP[4] = {3, 1, 2, 0};
        __kernel void k(__read_only image2d_t picture, __global Packed *packed, __global int *out, __local int *given) {
            __local int count, tile[2][32];
            int x = get_local_id(0), own[2] = {1, 2};
            if (x == 0) count = MAP[1];
            event_t copied = async_work_group_copy(given, out, 32, 0);
            wait_group_events(1, &copied);
            tile[x & 1][x / 2] = given[x] + MAP[x & 3];
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_add(&count, own[1]);
            out[32 + x] = read_imagef(picture, (int2)(0, x)).x + packed[x].value + tile[0][0];
        }",
    );
    let report = kernel.json(
        "--global 32 --local 32 --arg picture=image:4x32:rgba:float --arg packed=zero:160 --arg out=zero:256 --arg given=local:128",
    );
    let fields = ["variable", "space", "operation", "requests", "passes"];
    assert_eq!(at_line(&report, 6, &fields), json!([["count", "local", "store", 1, 1]]));
    assert_eq!(
        at_line(&report, 9, &fields),
        json!([
            ["MAP", "constant", "load", 1, null],
            ["given", "local", "load", 1, 1],
            ["tile", "local", "store", 1, 2]
        ])
    );
    assert_eq!(
        at_line(&report, 11, &fields),
        json!([["count", "local", "atomic", 1, 1], ["own", "private", "load", null, null]])
    );
    assert_eq!(
        at_line(&report, 12, &["variable", "space", "stride_bytes"]),
        json!([
            ["out", "global", 4],
            ["packed", "global", 5],
            ["picture", "image", null],
            ["tile", "local", 0]
        ])
    );
    assert_has(&report["accesses"].to_string(), "read 1 row apart");
    assert_eq!(
        (report["not_covered"].as_array().unwrap().len(), &report["not_covered"][0]["line"]),
        (1, &json!(7))
    );
    assert!(!report["answer"].to_string().contains(CLEAN), "{report:#}");
}

#[test]
fn a_helpers_image_or_private_array_is_named_for_each_call() {
    let kernel = Kernel::new(
        "float get(__read_only image2d_t from, float *to, int x) { return to[x & 1] = read_imagef(from, (int2)(x, 0)).x; }
        __kernel void k(__read_only image2d_t left, __read_only image2d_t right, __global float *out) {
            float first[2], second[2];
            float sum = get(left, first, get_global_id(0));
            out[get_global_id(0)] = sum + get(right, second, get_global_id(0));
        }",
    );
    let report = kernel.json(
        "--global 32 --arg left=image:32x1:rgba:float --arg right=image:32x1:rgba:float --arg out=out:128",
    );
    assert_eq!(
        at_line(&report, 1, &["variable", "kernel_line"]),
        json!([["first", 4], ["left", 4], ["right", 5], ["second", 5]])
    );
}

/// PoCL 3.1 builds this kernel rightly, but not the optimized form that is traced.
#[test]
fn barriers_under_conditions_are_traced() {
    let kernel = Kernel::new(
        "kernel void k(global const uint *counts, global const float *in, global float *out) {
            local float parts[64];
            uint lane = get_local_id(0), count = counts[get_group_id(0)];
            global const float *own = in + 64 * get_group_id(0);
            if (count > 8) {
                for (uint i = lane; i < count; i += 64) parts[i] = own[i];
                barrier(CLK_LOCAL_MEM_FENCE);
                for (uint i = lane; i < count; i += 64) {
                    float sum = 0;
                    for (uint j = 0; j < i; j++) sum += parts[j];
                    out[64 * get_group_id(0) + i] = sum;
                }
            } else if (count > 1) {
                parts[lane] = own[lane];
                barrier(CLK_LOCAL_MEM_FENCE);
                for (uint pass = 0; pass < count; pass++) {
                    for (uint span = get_local_size(0) / 2; span > 0; span /= 2) {
                        barrier(CLK_LOCAL_MEM_FENCE);
                        if (lane < span) parts[lane] += parts[lane + span];
                    }
                    if (lane == 0) out[64 * get_group_id(0) + pass] = parts[0];
                }
            } else {
                parts[lane] = own[lane];
                for (uint span = get_local_size(0) / 2; span > 0; span /= 2) {
                    barrier(CLK_LOCAL_MEM_FENCE);
                    if (lane < span) parts[lane] += parts[lane + span];
                }
                if (lane == 0) out[64 * get_group_id(0)] = parts[0];
            }
        }",
    );
    let report = kernel
        .json("--global 1024 --local 64 --arg counts=random:64:9..64 --arg in=random:4k --arg out=out:4k");
    assert_eq!(at_line(&report, 11, &["variable"]), json!([["out"]]));
}
