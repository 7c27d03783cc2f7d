//! Source files as people write them, and diffs against them.

use super::*;

#[test]
fn a_kernel_as_people_write_it_is_rewritten_where_it_is_compiled() {
    let source = |parameter: &str| {
        format!(
            "\u{feff}#include \"beside.h\"\n#include <far.h>\n#define IN(T) __global T const *\n\
             kernel void other(global const real *a) {{}}\n\
             #ifndef WIDE\nkernel void k(global const real a[], global real *out, local real *scratch)\n#else\n\
             kernel __attribute__((reqd_work_group_size(16, 1, 1))) void\nk( /* (a, */ {parameter}, // const\n\
             global real *out, local real *scratch)\n#endif\n\
             {{ out[get_global_id(0)] = a[get_global_id(0)] * (WIDE)GAIN; }}"
        )
        .replace('\n', "\r\n")
    };
    let project = Project::new(source("IN(real) a"));
    project.write("beside.h", "typedef float real;\n");
    project.write("far away/far.h", "#define GAIN 2\n");
    let mut command = project.tune(&format!("{A_AND_OUT} --arg scratch=local:1k --kernel k --json"));
    let report = command.args(["-DWIDE=unsigned int", "-I", "far away"]).exits(0).json();
    assert_eq!(report["local"], json!([16]));
    assert_not_measured(candidate(&report, "a", "global-const"), "unsupported", "as written");
    assert_eq!(candidate(&report, "a", "read-only")["diff"], Value::Null);
    for (path, parameter) in [
        ("global-inferred", "__global real * a"),
        ("global-restrict", "IN(real) restrict a"),
        ("constant", "__constant real * a"),
    ] {
        assert_measured(candidate(&report, "a", path));
        assert_eq!(
            project.patched(candidate(&report, "a", path)["diff"].as_str().unwrap()),
            source(parameter)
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
    assert_says(&report, "notes", "writes out a macro or typedef");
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
fn a_kernel_and_its_helper_are_rewritten_in_their_headers() {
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
    assert_eq!(
        project.patched_file("lib/helper.h", constant["diff"].as_str().unwrap()),
        helper.replace("TABLE float", "__constant float")
    );
}

#[test]
fn a_source_that_cannot_be_parsed_is_never_told_to_stay_as_it_is() {
    let project = Project::new("kernel void k(global const float *a, global float *out) <% *out = *a; %>");
    let report = project
        .tune_with(&REWRITES, Simulated::new(&[]).binary(), &format!("{A_AND_OUT} --json"))
        .exits(0)
        .json();
    assert_measured(candidate(&report, "a", "read-only"));
    assert_says(&report, "not_tried", "could not be parsed");
    assert!(!report["answer"].to_string().contains("Leave"), "{report:#}");
}
