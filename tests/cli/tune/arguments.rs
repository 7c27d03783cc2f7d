//! What a kernel is given.

use super::*;

#[test]
fn every_launch_gets_the_data_that_was_asked_for() {
    // The kernel crashes on any input that it does not expect, a count that was not restored included.
    let project = Project::new(
        "typedef short index_t; typedef float3 point;
         typedef struct { char tag; point at; double weights[2]; } Body;
         kernel void k(global index_t *at, global Body *bodies, global int *count, point origin, long far) {
             size_t i = get_global_id(0);
             Body body = bodies[i];
             bool is_expected = at[i] >= -3 && at[i] < -1 && body.tag >= 5 && body.tag < 7 && body.at.z >= 5
                 && body.weights[1] >= 5 && body.weights[1] < 7 && origin.z == -1.5f && count[i] == 0x01010101;
             count[is_expected ? i : far]++;
         }",
    );
    project.write("count.bin", [1; 64]);
    let flags = "--global 16 --arg at=random:32:-3..-1 --arg bodies=random:768:5..7 --arg count=@count.bin \
                 --arg origin=0,1,-1.5f --arg far=1e15 --vary bodies --json";
    let report = project.tune(flags).exits(0).json();
    assert_eq!(report["candidates"].as_array().unwrap().len(), 6);
    assert_measured(candidate(&report, "bodies", "read-only-copy"));
    assert_eq!(report["arguments"][2]["written"], true);
}

#[test]
fn an_array_of_rows_is_a_buffer_of_its_numbers() {
    let project =
        Project::new("kernel void k(global float a[][4], global float out[]) { out[0] = a[1][2]; }");
    let report = project.tune("--global 1 --arg a=random:32 --arg out=out:4 --json").exits(0).json();
    for path in ["global-const", "global-restrict", "constant"] {
        assert_measured(candidate(&report, "a", path));
    }
}

#[test]
fn the_constant_limit_counts_all_of_a_kernel() {
    let limit = pocl().args(["devices", "--json"]).exits(0).json()[0]["constant_bytes"].as_u64().unwrap();
    let project = Project::new(
        "constant float table[2] = { 1, 2 };
         kernel void k(global float *a, constant float *b, global float *out) {
             *out = *a + *b + table[*a > 0];
         }",
    );
    let flags =
        format!("--global 1 --arg a=zero:{0} --arg b=zero:{0} --arg out=out:4 --vary a --json", limit / 2);
    let report = project.tune(&flags).exits(0).json();
    assert_not_measured(candidate(&report, "a", "constant"), "unsupported", &format!("{} B", limit + 8));
}

#[test]
fn arguments_that_do_not_fit_are_all_listed_with_examples() {
    snapshot([Project::new(SCALE)
        .tune("--global 1024 --arg a=random:10 --arg factr=2 --arg out=3")
        .fails(2)]);
}

#[test]
fn bad_usage_names_its_cause() {
    let project = Project::new(format!(
        "{SCALE} kernel void idle(global float *a, global float *out) {{}}
"
    ));
    let flags = [
        "",
        "--kernel scal",
        "--kernel idle",
        "--skip unrol",
        "--param TILE=1,2",
        "--offset 1,1",
        "--kernel idle --local 48",
        "--kernel idle --local 8,8",
        "--kernel scale --arg factor=@missing.bin",
        "--kernel scale --arg factor=2 --vary out",
        "--local 1,024",
        "-I missing",
    ];
    let errors = flags.map(|flags| project.tune(&format!("{A_AND_OUT} {flags}")).fails(2));
    let missing = pocl().args(["tune", "missing.cl", "--global", "1"]).fails(2);
    snapshot(errors.into_iter().chain([Project::new("").tune("--global 1").fails(2), missing]));
}

#[test]
fn every_form_of_argument_reaches_the_kernel() {
    // The kernel crashes on any input that it does not expect.
    let project = Project::new(
        "#include \"pair.h\"
         kernel void k(global uint *counted, global uint *shuffled, global float *none, global uint *again, global float *from_numpy,
                       global int2 *from_csv, global pair_t *pairs, global int *out, long far) {
             size_t i = get_global_id(0);
             uint seen = 0, in_place = 0;
             for (int j = 0; j < 16; j++) { seen |= 1u << shuffled[j]; in_place += shuffled[j] == j; }
             bool is_expected = i >= 3 && i < 7 && counted[i] == i && seen == 0xffff && in_place < 8 && !none && again == counted
                 && from_numpy[1] == -2.5f && from_csv[1].y == 4 && pairs[i].im >= 5 && pairs[i].im < 6;
             out[is_expected ? i : far] = i;
         }",
    );
    project.write("pair.h", "typedef union { struct { float re, im; }; float part[2]; } pair_t;");
    let header = b"\x93NUMPY\x01\x00\x3a\x00{'descr': '<f8', 'fortran_order': False, 'shape': (2,), }\n";
    project.write("w.npy", [&header[..], &1f64.to_le_bytes(), &(-2.5f64).to_le_bytes()].concat());
    project.write("w.csv", "x,y\r\n1,2\r\n3,4\r\n");
    let flags = "--global 4 --offset 3 --arg counted=iota:64 --arg shuffled=perm:64 --arg none=null --arg again=same:counted \
        --arg from_numpy=@w.npy --arg from_csv=@w.csv --arg pairs=random:64:5..6 --arg out=out:64 --arg far=1e15 --json";
    let report = project.tune_with(&["restrict"], pocl(), flags).exits(0).json();
    assert_measured(candidate(&report, "shuffled,from_numpy,from_csv,pairs,out", "restrict"));
    assert_refused(&report, "shared-buffer");
    assert_eq!(report["arguments"][4]["holds"], "8 B from a NumPy file");
}

#[test]
fn images_and_samplers_are_passed_and_a_written_image_is_compared() {
    let project = Project::new(format!(
        "{DECLARED} kernel void k(read_only image2d_t picture, read_only image3d_t volume, sampler_t edge, global const float *a, write_only image2d_t out) {{
             int2 at = (int2)(get_global_id(0), get_global_id(1));
             float inside = read_imagef(picture, edge, at).y, outside = read_imagef(picture, edge, at + 100).y;
             bool is_expected = inside >= 2 && inside < 3 && outside == 0 && get_image_depth(volume) == 2;
             write_imagef(out, at, is_expected ? a[0] * inside + is_constant(a) : 0);
         }}"
    ));
    let flags = "--global 8,4 --arg picture=image:8x4:rgba:float:2..3 --arg volume=image:4x4x2:CL_RGBA:CL_UNORM_INT8 \
        --arg edge=sampler:clamp:nearest --arg a=random:4 --arg out=image:8x4:rgba:float --json";
    let report = project.tune(flags).exits(1).json();
    assert_measured(candidate(&report, "a", "global-restrict"));
    assert_not_measured(candidate(&report, "a", "constant"), "wrong-result", "number 0 of out[0] is");
    assert!(!report["answer"].to_string().contains(ONE_VALUE), "{report:#}");
    snapshot([project.tune("--global 8,4 --arg picture=image:8:rgba:float --arg edge=sampler:repeat --arg out=image:8x4:rbga:float").fails(2)]);
}

#[test]
fn an_argument_may_have_the_name_of_a_built_in_function() {
    let project = Project::new("kernel void k(global int *out, int step) { out[get_global_id(0)] = step; }");
    // The second is what PoCL calls it.
    for name in ["step", "_cl_step"] {
        let flags = format!("--global 64 --arg out=out:256 --arg {name}=3 --dry-run --json");
        let report = project.tune_with(&["specialize"], pocl(), &flags).exits(0).json();
        assert_has(report["candidates"][0]["diff"].as_str().unwrap(), "(step == 3)");
    }
}
