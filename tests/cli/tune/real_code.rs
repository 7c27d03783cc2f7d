//! What real projects' kernels have, and textbook ones lack.

use super::*;

#[test]
fn output_that_a_counter_appends_is_compared_as_a_set() {
    let project = Project::new(format!(
        "{DECLARED} kernel void k(global const float *a, global int *kept, global int *count) {{
             int last = get_global_offset(0) + get_global_size(0) - 1;
             int i = is_constant(a) ? last - get_global_id(0) + get_global_offset(0) : get_global_id(0);
             if (a[i] > 0.3f)
                 kept[atomic_inc(count)] = i;
         }}"
    ));
    let flags = "--global 64 --arg a=random:256 --arg kept=out:256 --arg count=zero:4 --json";
    assert_measured(candidate(&project.tune(flags).exits(0).json(), "a", "constant"));
}

#[test]
fn the_devices_own_macros_decide_what_is_compiled() {
    let project = Project::new(
        "#ifdef __OPENCL_VERSION__
         #define KERNEL kernel void
         #else
         #define KERNEL extern \"C\" __global__ void
         #endif
         KERNEL k(global const float *a, global float *out) { out[get_global_id(0)] = a[get_global_id(0)]; }",
    );
    let report = project.tune_with(&["restrict"], pocl(), &format!("{A_AND_OUT} --json")).exits(0).json();
    assert_measured(&report["candidates"][0]);
}

#[test]
fn a_missing_extension_is_named_and_a_dry_run_still_works() {
    let project = Project::new(
        "#pragma OPENCL EXTENSION cl_intel_subgroups : enable
         kernel void k(global const float *a, global float *out) {
             out[get_global_id(0)] = intel_sub_group_shuffle_xor(a[get_global_id(0)], 1);
         }",
    );
    assert_has(&project.tune(A_AND_OUT).fails(1), "lacks");
    let flags = format!("{A_AND_OUT} --dry-run");
    assert_has(&project.tune_with(&["restrict"], pocl(), &flags).exits(0).stdout, "*restrict out");
}

#[test]
fn other_kernels_of_the_file_are_left_out_of_a_variants_build() {
    let project = Project::new(format!("{SCALE}\nkernel void unrelated(global int *out) {{ *out = 1; }}"));
    let driver = Simulated::new(&["build=hang if *restrict out && void unrelated"]);
    let flags = format!("--kernel scale {A_AND_OUT} --arg factor=2 --timeout 10 --json");
    assert_measured(
        &project.tune_with(&["restrict"], driver.binary(), &flags).exits(0).json()["candidates"][0],
    );
}

#[test]
fn a_faster_launch_that_changes_the_output_is_told_and_not_recommended() {
    let project = Project::new(
        "kernel void k(global const float *a, global float *out, local float *parts) {
             int lane = get_local_id(0);
             parts[lane] = 0;
             for (int i = lane; i < 1024; i += get_local_size(0))
                 parts[lane] = 0.5f * parts[lane] + a[get_group_id(0) * 1024 + i];
             barrier(CLK_LOCAL_MEM_FENCE);
             if (lane == 0)
                 out[get_group_id(0)] = parts[0] + parts[1];
         }",
    );
    let driver = Simulated::new(&["shared-work=10000000 if void k("]);
    let flags = "--global 128 --local 32 --arg a=random:16k --arg out=out:16 --arg parts=local:128 --json";
    let ran = project.tune_with(&["scale-group"], driver.binary(), flags).output().unwrap();
    let report: Value = serde_json::from_slice(&ran.stdout).unwrap();
    assert_says(&report, "answer", "Nothing is recommended. k runs");
    assert_says(
        &report,
        "answer",
        "times the global size and `__local` memory, but its output differs: out[0] is",
    );
    assert!(report["recommended_with_host_changes"].is_null() && report["unchecked"][0].is_object());
}

#[test]
fn a_parameter_list_that_ends_in_a_directive_takes_more_parameters() {
    let project = Project::new(
        "kernel void k(global float *out,
         #ifdef WHOLE
             global const int *a
         #else
             global const float *a
         #endif
         ) {
             if (get_global_id(0) >= 4000)
                 return;
             out[get_global_id(0)] = a[get_global_id(0)];
         }",
    );
    let flags = "--global 4288 --local 64 --arg a=random:32k --arg out=out:32k --json";
    let report = project.tune_with(&["coarsen"], pocl(), flags).exits(0).json();
    assert_measured(&report["candidates"][0]);
}
