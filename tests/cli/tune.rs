//! Tuning a user's kernel.

use crate::simulated::Simulated;
use crate::support::*;
use serde_json::{Value, json};
use std::fs;
use std::process::Command;
use tempfile::TempDir;

const SCALE: &str = "
__kernel void scale(__global const float *a, __global float *out, float factor)
{
    out[get_global_id(0)] = factor * a[get_global_id(0)];
}";

const A_AND_OUT: &str = "--global 64 --arg a=random:256 --arg out=out:256";

/// With this rule of the simulated driver, one launch of 64 work-items is long enough for a sample.
const LONG_LAUNCHES: &str = "cost=1000";

/// Lets a kernel act on how its argument is declared, and so makes one variant differ on purpose.
const DECLARED: &str = "
#define OVERLOADED __attribute__((overloadable))
OVERLOADED int is_constant(__global const float *p) { return 0; }
OVERLOADED int is_constant(__constant float *p) { return 1; }
OVERLOADED int is_plain(__global float *p) { return 1; }
OVERLOADED int is_plain(__global const float *p) { return 0; }
OVERLOADED int is_plain(__constant float *p) { return 0; }
";

/// A folder with a kernel file `k.cl`.
struct Project(TempDir);

impl Project {
    fn new(source: impl AsRef<[u8]>) -> Self {
        let project = Self(TempDir::with_prefix("my kernels ").unwrap());
        project.write("k.cl", source);
        project
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn source(&self) -> Vec<u8> {
        fs::read(self.0.path().join("k.cl")).unwrap()
    }

    fn tune_on(&self, mut runtime: Command, flags: &str) -> Command {
        runtime.current_dir(&self.0).args(["tune", "k.cl"]).args(flags.split_whitespace());
        runtime
    }

    fn tune(&self, flags: &str) -> Command {
        self.tune_on(pocl(), flags)
    }

    /// The kernel file after `patch`, and after `git apply`, which must agree.
    fn patched(&self, diff: &str) -> String {
        let [by_patch, by_git] =
            [["patch", "-p1", "-i"], ["git", "apply", "--"]].map(|[program, flags @ ..]| {
                let copy = Self::new(self.source());
                copy.write("change.diff", diff);
                Command::new(program).args(flags).arg("change.diff").current_dir(&copy.0).exits(0);
                String::from_utf8(copy.source()).unwrap()
            });
        assert_eq!(by_patch, by_git);
        by_patch
    }
}

#[track_caller]
fn candidate<'a>(report: &'a Value, argument: &str, path: &str) -> &'a Value {
    let mut all = report["candidates"].as_array().unwrap().iter();
    all.find(|one| one["argument"] == argument && one["path"] == path).unwrap_or_else(|| panic!("{report:#}"))
}

#[track_caller]
fn assert_measured(candidate: &Value) {
    assert_eq!(candidate["status"], "measured", "{candidate:#}");
    let [low, speedup, high] = ["low", "speedup", "high"].map(|key| candidate[key].as_f64().unwrap());
    assert!(0.0 < low && low <= speedup && speedup <= high, "{candidate:#}");
}

#[track_caller]
fn assert_not_measured(candidate: &Value, status: &str, reason: &str) {
    assert_eq!(candidate["status"], status, "{candidate:#}");
    assert_eq!(
        (&candidate["verdict"], candidate.get("speedup")),
        (&json!("not-measured"), Some(&Value::Null))
    );
    assert_has(candidate["reason"].as_str().unwrap(), reason);
}

/// The command in the comment at the top of an example, with a smaller problem put in.
fn example(name: &str, smaller: &[(&str, &str)]) -> Value {
    let root = env!("CARGO_MANIFEST_DIR");
    let source = fs::read_to_string(format!("{root}/examples/{name}.cl")).unwrap();
    let lines: String = source.lines().filter_map(|line| line.strip_prefix("//    ")).collect();
    let command =
        smaller.iter().fold(lines.replace('\\', ""), |command, (full, small)| command.replace(full, small));
    pocl().current_dir(root).args(command.split_whitespace().skip(1)).arg("--json").exits(0).json()
}

#[test]
fn the_examples_try_every_way_for_each_buffer_that_is_only_read() {
    for (report, table, others) in [
        (example("convolution", &[("1024", "128")]), "weights", vec!["src"]),
        (example("lookup", &[("1M", "4k"), ("4194304", "65536")]), "curve", vec!["samples"]),
        (example("nbody", &[("2048", "256")]), "bodies", vec![]),
    ] {
        let varied =
            report["candidates"].as_array().unwrap().iter().map(|one| one["argument"].as_str().unwrap());
        assert_eq!(varied.filter(|name| !name.contains('+')).count(), 6 * (1 + others.len()));
        assert_measured(candidate(&report, table, "constant"));
        for name in others.into_iter().chain([table]) {
            assert_not_measured(candidate(&report, name, "global-inferred"), "unsupported", "as written");
            for path in ["global-const", "global-restrict", "read-only", "read-only-copy"] {
                assert_measured(candidate(&report, name, path));
            }
        }
        assert!(report["twin"]["speedup"].is_f64());
        assert_has(&report["notes"].to_string(), "`restrict` is a promise");
    }
}

#[test]
fn the_winners_are_tried_together_and_printed_as_a_diff_that_applies() {
    let source = |space: &str| {
        format!(
            "\u{feff}kernel void k({space} float *a, // caf\u{e9}
                 {space} float *b, global float *out) {{ out[get_global_id(0)] = a[0] + b[0]; }}\n"
        )
        .replace('\n', "\r\n")
    };
    let project = Project::new(source("global"));
    let driver =
        Simulated::new(&[LONG_LAUNCHES, "cost=0.5 if constant float *a", "cost=0.5 if constant float *b"]);
    let ran = project.tune_on(driver.binary(), &format!("{A_AND_OUT} --arg b=random:256")).exits(0);
    assert_has(&ran.stdout, "For a speedup of 4.00x");
    assert_has(&ran.stdout, "a+b constant+constant");
    assert_has(&ran.stdout, "declare `__constant float *a`; in the host code make a CL_MEM_READ_ONLY");
    assert_eq!(project.patched(&ran.stdout), source("constant"));
    assert_eq!(project.source(), source("global").as_bytes());
}

#[test]
fn a_fast_variant_is_recommended_only_if_its_data_is_right() {
    let tune = |fault, exit_code| {
        let driver = Simulated::new(&[LONG_LAUNCHES, "cost=0.5 if __constant float *a", fault]);
        let flags = format!("{A_AND_OUT} --arg factor=2 --json");
        Project::new(SCALE).tune_on(driver.binary(), &flags).exits(exit_code).json()
    };
    assert_has(tune("", 0)["answer"].as_str().unwrap(), "declare `__constant float *a`");
    // The second goes wrong only after its first check.
    for fault in ["wrong-data if __constant float *a", "wrong-data after 5 if __constant float *a"] {
        let report = tune(fault, 1);
        assert_not_measured(candidate(&report, "a", "constant"), "wrong-result", "its output differs");
        assert_eq!(report["recommended"], Value::Null);
        assert_has(report["answer"].as_str().unwrap(), "Leave the kernel as it is");
    }
}

#[test]
fn a_gain_that_fresh_rounds_do_not_confirm_is_not_recommended() {
    // The first timing and its checks take 20 launches of the variant. After them it is as slow as the rest.
    let driver = Simulated::new(&[
        LONG_LAUNCHES,
        "cost=0.5 if __constant float *a",
        "cost=2 after 20 if __constant float *a",
    ]);
    let ran =
        Project::new(SCALE).tune_on(driver.binary(), &format!("{A_AND_OUT} --arg factor=2 --json")).exits(0);
    assert_has(&ran.stderr, "its twin and 1 variant");
    assert_eq!(
        (&ran.json()["recommended"], &candidate(&ran.json(), "a", "constant")["verdict"]),
        (&Value::Null, &json!("same"))
    );
}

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
        ("global-restrict", "__global real const * restrict a"),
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
fn an_array_of_rows_is_a_buffer_of_its_numbers() {
    let project =
        Project::new("kernel void k(global float a[][4], global float out[]) { out[0] = a[1][2]; }");
    let report = project.tune("--global 1 --arg a=random:32 --arg out=out:4 --json").exits(0).json();
    for path in ["global-const", "global-restrict", "constant"] {
        assert_measured(candidate(&report, "a", path));
    }
}

#[test]
fn an_edit_with_no_effect_is_never_timed() {
    let project = Project::new(
        "#if 0\nkernel void k(global const float *a, global float *out) {}\n#endif\n\
         #define MAKE(name) kernel void name(global const float *a, global float *out) { *out = *a; }\nMAKE(k)",
    );
    let report = project.tune(&format!("{A_AND_OUT} --json")).exits(0).json();
    for path in ["global-inferred", "global-restrict", "constant"] {
        assert_not_measured(
            candidate(&report, "a", path),
            "unsupported",
            "reports `__global const float *a`",
        );
    }
    assert_measured(candidate(&report, "a", "read-only"));
}

#[test]
fn a_variant_that_does_not_build_gives_its_line_and_the_others_go_on() {
    let project = Project::new(
        "float first(__global const float *p) { return *p; }\n\
         kernel void k(global float *a, global float *out) { out[get_global_id(0)] = first(a); }",
    );
    let report = project.tune(&format!("{A_AND_OUT} -D UNUSED --json")).exits(0).json();
    assert_not_measured(candidate(&report, "a", "constant"), "build-failed", "k.cl:2:");
    assert_measured(candidate(&report, "a", "read-only-copy"));
}

#[test]
fn a_variant_whose_output_differs_is_measured_only_within_the_tolerance() {
    let project = Project::new(format!(
        "{DECLARED} kernel void k(global const float *a, global float *out) {{
             out[get_global_id(0)] = is_constant(a) && get_global_id(0) == 7 ? 1.001f : 1;
         }}"
    ));
    let report = project.tune(&format!("{A_AND_OUT} --json")).exits(1).json();
    assert_not_measured(candidate(&report, "a", "constant"), "wrong-result", "out[7] is 1.001 and not 1.0");
    assert_measured(candidate(&report, "a", "read-only-copy"));
    let report = project.tune(&format!("{A_AND_OUT} --tolerance 1e-2 --json")).exits(0).json();
    assert_measured(candidate(&report, "a", "constant"));
}

#[test]
fn a_crash_or_a_hang_costs_only_its_variant() {
    let project = Project::new(format!(
        "{DECLARED} kernel void k(global const float *a, volatile global float *out, long far) {{
             if (is_plain(a)) out[far] = 1;
             do out[get_global_id(0)] = *a; while (is_constant(a) && *out < 2);
         }}"
    ));
    let report =
        project.tune(&format!("{A_AND_OUT} --arg far=0x1000000000000 --timeout 8 --json")).exits(1).json();
    assert_not_measured(candidate(&report, "a", "global-inferred"), "crashed", "during launch");
    assert_not_measured(candidate(&report, "a", "constant"), "timed-out", "in 8 s");
    assert_measured(candidate(&report, "a", "global-restrict"));
    assert_measured(candidate(&report, "a", "read-only-copy"));
}

#[test]
fn an_original_that_crashes_gets_a_clear_message() {
    let project = Project::new("kernel void k(global long *at, global float *out) { out[*at] = 1; }");
    let ran = project.tune("--global 1 --arg at=random:8:1e15..2e15 --arg out=out:4").exits(1);
    assert_has(&ran.stderr, "the kernel as written crashed");
    assert_has(&ran.stderr, "random:SIZE:LO..HI");
}

#[test]
fn an_original_that_never_ends_gets_a_clear_message() {
    let project = Project::new("kernel void k(volatile global int *out) { while (out[0] == 0) out[1]++; }");
    let ran = project.tune("--global 1 --arg out=zero:8 --timeout 5").exits(1);
    assert_has(&ran.stderr, "the kernel as written did not end in 5 s");
}

#[test]
fn output_that_changes_from_run_to_run_gets_no_recommendation() {
    // A real race may not show, but the twin's buffer always has another address.
    let project = Project::new("kernel void k(global float *a, global ulong *out) { *out = (ulong)a; }");
    let report = project.tune(&format!("{A_AND_OUT} --json")).exits(1).json();
    assert_has(report["answer"].as_str().unwrap(), "probably has a race");
    assert_has(report["race"].as_str().unwrap(), "out[0] is");
    assert_eq!((&report["recommended"], &report["candidates"]), (&Value::Null, &json!([])));
}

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
fn a_driver_with_a_broken_timer_is_timed_by_the_host() {
    let ran = Project::new(SCALE).tune_on(rusticl(), &format!("{A_AND_OUT} --arg factor=2")).exits(0);
    assert_has(&ran.stdout, "The host's clock was used");
}

#[test]
fn arguments_that_do_not_fit_are_all_listed_with_examples() {
    let ran = Project::new(SCALE).tune("--global 1024 --arg a=random:10 --arg factr=2 --arg out=3").exits(2);
    for part in [
        "--arg a=random:10: 10 B is not a whole number of elements of 4 B",
        "Did you mean `factor`?",
        "`factor` has no --arg",
        "--arg out=3: it is a buffer",
        "__global const float *a --arg a=random:4KiB",
        "float factor --arg factor=1",
    ] {
        assert_has(&ran.stderr, part);
    }
}

#[test]
fn bad_usage_names_its_cause() {
    let project = Project::new(format!(
        "{SCALE} kernel void idle(global float *a, global float *out) {{}}
         kernel void shade(read_only image2d_t a) {{}}"
    ));
    for (flags, cause) in [
        ("", "Pick one with --kernel"),
        ("--kernel scal", "Did you mean `scale`?"),
        ("--kernel idle", "changed no buffer"),
        ("--kernel shade", "has the type image2d_t"),
        ("--kernel idle --local 48", "The next that is: 96"),
        ("--kernel idle --local 8,8", "same number of dimensions"),
        ("--kernel scale --arg factor=@missing.bin", "cannot read \"missing.bin\""),
        ("--kernel scale --arg factor=2 --vary out", "the kernel writes it"),
        ("--local 1,024", "Write 1024 for one dimension"),
        ("-I missing", "is not a folder"),
    ] {
        assert_has(&project.tune(&format!("{A_AND_OUT} {flags}")).exits(2).stderr, cause);
    }
    assert_has(&Project::new("").tune("--global 1").exits(2).stderr, "has no __kernel function");
    assert_has(&pocl().args(["tune", "missing.cl", "--global", "1"]).exits(2).stderr, "cannot read");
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
    assert_has(&report["notes"].to_string(), "writes out a macro or typedef");
}

#[test]
fn a_buffer_that_a_helper_may_write_is_not_made_const() {
    let project = Project::new(
        "void flag(__global float *p) { p[0] = 1; }\n\
         __kernel void k(__global float *a, __global float *out) { out[get_global_id(0)] = a[1]; if (a[2] < 0) flag(a); }",
    );
    let report = project.tune(A_AND_OUT).arg("--json").exits(0).json();
    for path in ["global-const", "global-restrict", "read-only"] {
        assert_not_measured(candidate(&report, "a", path), "unsupported", "passes it on without const");
    }
}

#[test]
fn a_driver_that_cuts_loops_short_is_named() {
    let (project, flags) = (Project::new(SCALE), format!("{A_AND_OUT} --arg factor=2"));
    let warns = |runtime| project.tune_on(runtime, &flags).exits(0).stdout.contains("cuts long loops short");
    assert!(warns(rusticl()) && !warns(pocl()));
}
