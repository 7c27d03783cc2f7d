//! Source files as people write them, and diffs against them.

use super::*;

#[test]
fn a_kernel_as_people_write_it_is_rewritten_where_it_is_compiled() {
    let source = |switched_off: &str, parameter: &str| {
        format!(
            "\u{feff}#include \"beside.h\"\n#include <far.h>\n#define IN(T) __global T const *\n\
             kernel void other(global const real *a) {{}}\n\
             #ifndef WIDE\nkernel void k({switched_off}, global real *out, local real *scratch)\n#else\n\
             kernel __attribute__((reqd_work_group_size(16, 1, 1))) void\nk( /* (a, */ {parameter}, // const\n\
             global real *out, local real *scratch)\n#endif\n\
             {{ out[get_global_id(0)] = a[get_global_id(0)] * (WIDE)GAIN; }}"
        )
        .replace('\n', "\r\n")
    };
    let project = Project::new(source("global const real a[]", "IN(real) a"));
    project.write("beside.h", "typedef float real;\n");
    project.write("far away/far.h", "#define GAIN 2\n");
    let mut command = project.tune(&format!("{A_AND_OUT} --arg scratch=local:1k --kernel k --json"));
    let report = command.args(["-DWIDE=unsigned int", "-I", "far away"]).exits(0).json();
    assert_eq!(report["local"], json!([16]));
    assert_eq!(candidate(&report, "a", "global-const")["reason_code"], "as-written");
    assert_eq!(candidate(&report, "a", "read-only")["diff"], Value::Null);
    for (path, switched_off, parameter) in [
        ("global-inferred", "global real a[]", "__global real * a"),
        ("global-restrict", "global const real *restrict a", "IN(real) restrict a"),
        ("constant", "constant real a[]", "__constant real * a"),
    ] {
        assert_measured(candidate(&report, "a", path));
        assert_eq!(
            project.patched(candidate(&report, "a", path)["diff"].as_str().unwrap()),
            source(switched_off, parameter)
        );
    }
}

#[test]
fn a_file_that_does_not_build_shows_its_log_as_plain_text() {
    let ran = Project::new("\n#error needs \x1b[2JRADIUS\n").tune("--global 1").exits(1);
    assert_has(&ran.stderr, "k.cl:2:");
    assert!(ran.stderr.contains("RADIUS") && !ran.stderr.contains('\x1b'), "{}", ran.stderr);
}

#[test]
fn a_typedef_with_several_meanings_is_written_out_in_the_one_that_is_compiled() {
    let project = Project::new(
        "#ifdef WIDE\ntypedef __global long *table;\n#else\ntypedef __global int *table;\n#endif\n\
         __kernel void k(table a, __global int *out) { out[get_global_id(0)] = a[get_global_id(0)]; }\n",
    );
    let driver = Simulated::new(&[LONG_LAUNCHES, "cost=0.5 if __constant int"]);
    let report = project.tune_on(driver.binary(), A_AND_OUT).arg("--json").exits(0).json();
    assert_has(candidate(&report, "a", "constant")["diff"].as_str().unwrap(), "(__constant int *");
    assert_says(&report, "notes", "takes effect only where `!defined WIDE`");
}

#[test]
fn a_diff_applies_whatever_wraps_the_kernel_or_ends_its_lines() {
    let plain = "// A comment.\n#define ENTRY(name) kernel void name(global float *a, global float *out)\nENTRY(k) { *out = *a; }\n";
    let wrapped = format!("// For the C++ host.\nR\"(\n{plain})\"\n");
    for source in [plain.replace('\n', "\r"), plain.replace('\n', "\r\n"), wrapped] {
        let project = Project::new(&source);
        let driver = Simulated::new(&[LONG_LAUNCHES, "cost=0.5 if *restrict out"]);
        let ran = project.tune_with(&["restrict"], driver.binary(), A_AND_OUT).exits(0);
        assert_eq!(
            project.patched(&ran.stdout),
            source.replace("ENTRY(k)", "kernel void k(global float *restrict a, global float *restrict out)")
        );
    }
}

#[test]
fn a_kernel_is_rewritten_in_its_header_with_a_copy_of_another_headers_helper() {
    let project = Project::new("#include \"lib/kernel.h\"\n#include \"lib/helper.h\"\n");
    project.write(
        "lib/kernel.h",
        "#include \"helper.h\"\nkernel void k(TABLE float *a, global float *out) { *out = first(a); }\n",
    );
    let helper = "#pragma once\n#ifdef __OPENCL_VERSION__\n#define TABLE __global const\n#endif\nfloat first(TABLE float *p) { return *p; }\n";
    project.write("lib/helper.h", helper);
    let report = project.tune(&format!("{A_AND_OUT} --json")).exits(0).json();
    let constant = candidate(&report, "a", "constant");
    assert_measured(constant);
    let diff = constant["diff"].as_str().unwrap();
    assert_eq!(project.patched_file("lib/helper.h", diff), helper);
    assert_has(&project.patched_file("lib/kernel.h", diff), "float first_tuned(__constant float *p)");
    assert_says(constant, "conditions", "The patch changes lib/kernel.h");
}

#[test]
fn a_source_that_cannot_be_parsed_is_never_told_to_stay_as_it_is() {
    let project = Project::new("kernel void k(global const float *a, global float *out) <% *out = *a; %>");
    let report = project
        .tune_with(&REWRITES, Simulated::new(&[]).binary(), &format!("{A_AND_OUT} --json"))
        .exits(0)
        .json();
    assert_measured(candidate(&report, "a", "read-only"));
    assert_refused(&report, "no-definition");
    assert!(!report["answer"].to_string().contains(LEAVE_IT), "{report:#}");
}

#[test]
fn the_compiler_decides_conditions_that_we_would_misjudge() {
    let project = Project::new(
        "kernel void k(global float *a, global float *out) {
         #if __has_attribute(overloadable) && CL_VERSION_1_0 - 101u > 0
             a[1] = 1;
         #endif
             *out = a[0];
         }",
    );
    let report = project.tune(&format!("{A_AND_OUT} --json")).exits(0).json();
    assert_eq!((&report["arguments"][0]["written"], &report["candidates"]), (&json!(true), &json!([])));
    assert!(!refusals(&report).contains(&"unforeseen-write"), "{report:#}");
}

#[test]
fn a_write_that_our_reading_of_the_source_misses_is_still_compared() {
    // Our preprocessor does not know these pragmas.
    let project = Project::new(
        "#define WRITE a[1] = 1\n#pragma push_macro(\"WRITE\")\n#undef WRITE\n#define WRITE\n\
         #pragma pop_macro(\"WRITE\")\nkernel void k(global float *a, global float *out) { *out = a[0]; WRITE; }",
    );
    let report = project.tune_with(&REWRITES, pocl(), &format!("{A_AND_OUT} --json")).exits(0).json();
    assert_eq!((&report["arguments"][0]["written"], &report["candidates"]), (&json!(true), &json!([])));
    assert_refused(&report, "unforeseen-write");
}

#[test]
fn a_dry_run_lists_each_step_with_its_diff_and_launches_nothing() {
    let project = Project::new(SCALE);
    let driver = Simulated::new(&["launch=crash if void scale"]);
    let dry_run = |flags: &str| {
        project
            .tune_with(
                &["restrict", "coarsen"],
                driver.binary(),
                &format!("{A_AND_OUT} --arg factor=2 --dry-run {flags}"),
            )
            .exits(0)
    };
    let report = dry_run("--json").json();
    let restrict = candidate(&report, "a,out", "restrict");
    assert_eq!((&restrict["status"], &restrict["speedup"]), (&json!("planned"), &Value::Null));
    assert_has(&project.patched(restrict["diff"].as_str().unwrap()), "*restrict out");
    assert_has(
        &dry_run("").stdout,
        "coarsen (with host changes): give each work-item 4 adjacent elements. - Launch with global size {16}",
    );
}

#[test]
fn a_source_past_a_limit_is_refused_before_any_driver_sees_it() {
    let project =
        Project::new(format!("#define A(x) x x x x x x x x\n{}1{}", "A(".repeat(20), ")".repeat(20)));
    snapshot([project.tune(A_AND_OUT).env("OCL_ICD_VENDORS", "none.icd").fails(2)]);
}

#[test]
fn the_diff_of_a_dry_run_applies_to_a_file_with_carriage_returns() {
    let project = Project::new(SCALE.replace('\n', "\r\n"));
    let flags = format!("{A_AND_OUT} --arg factor=2 --dry-run");
    let printed = project.tune_with(&["restrict"], pocl(), &flags).exits(0).stdout;
    assert_has(&project.patched(&printed), "*restrict out");
}

#[test]
fn a_kernel_with_too_many_accesses_to_profile_is_refused_before_it_is_built() {
    // No compiler would take its last line.
    let loads = String::from_iter((0..17_000).map(|at| format!("sum += a[{at}];\n")));
    let project = Project::new(format!(
        "kernel void k(global float *a, global float *out) {{ float sum = 0; {loads} *out = none; }}"
    ));
    let mut command = pocl();
    assert_has(
        &command.current_dir(&project.0).args(["profile", "k.cl"]).args(A_AND_OUT.split(' ')).fails(1),
        "over 16384",
    );
}
