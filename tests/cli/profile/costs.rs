//! The experiments, by a simulated clock. The kernels really run.

use super::*;
use crate::simulated::Simulated;

const TWO_STRIDES: &str = "__kernel void k(__global const int *a, __global const int *b, __global int *out) {
    int x = get_global_id(0);
    out[x] = a[16 * x] + b[16 * x];
}";
const FLAGS: &str =
    "--global 1k --local 64 --arg a=random:64k:0..9 --arg b=random:64k:0..9 --arg out=out:4k --json";

/// The user's kernel takes a hundred times as long as a plain read, unless a rule says more.
fn on_gpu(source: &str, rules: &[&str]) -> Value {
    let driver = Simulated::new(&[&["gpu", "cost=100 if void k"], rules].concat());
    Kernel::new(source).command(driver.binary(), &format!("{FLAGS} --watchdog 0")).exits(0).json()
}

fn speedups(report: &Value, field: &str) -> Vec<Option<f64>> {
    let rows = at_line(report, 3, &["variable", field]);
    rows.as_array().unwrap().iter().map(|row| Some((row[1].as_f64()? * 10.0).round() / 10.0)).collect()
}

#[test]
fn each_problem_is_timed_alone_and_with_the_others_and_one_that_costs_nothing_is_harmless() {
    let report = on_gpu(TWO_STRIDES, &["cost=0.25 if clm_->region1"]);
    assert_eq!(speedups(&report, "speedup_if_cured"), [Some(1.0), Some(4.0), None]);
    assert_eq!(
        at_line(&report, 3, &["variable", "harmless"]),
        json!([["a", true], ["b", false], ["out", null]])
    );
    assert_has(report["answer"].as_str().unwrap(), "reads `b` 64 B apart");
    assert_has(report["answer"].as_str().unwrap(), "about 4.0x faster.");

    let report = on_gpu(TWO_STRIDES, &["cost=0.2 if clm_->region0 && clm_->region1"]);
    assert_eq!(speedups(&report, "speedup_after_others"), [Some(5.0), Some(5.0), None]);
    assert_has(report["answer"].as_str().unwrap(), "Cured together with");
    assert_eq!(causes(&on_gpu(TWO_STRIDES, &[])), ["arithmetic"]);
}

#[test]
fn a_gain_is_held_to_the_time_that_the_touched_bytes_take() {
    let report = on_gpu(TWO_STRIDES, &["cost=0.000001 if clm_->region1", "cost=50 if void sweep"]);
    let most = report["ns"].as_f64().unwrap() / report["plain_read_ns"].as_f64().unwrap();
    assert!((5.0..20.0).contains(&most), "{report:#}");
    assert_eq!(speedups(&report, "speedup_if_cured")[1], Some((most * 10.0).round() / 10.0));
}

#[test]
fn a_load_whose_value_steers_an_address_or_a_loop_is_not_timed() {
    for statements in [
        "out[x] = b[get(a, 16 * x)];",
        "int n; put(&n, a[16 * x]); while (n--) out[x]++;",
        "__local int t[64]; t[x % 64] = a[16 * x]; barrier(CLK_LOCAL_MEM_FENCE); out[x] = b[t[0]];",
    ] {
        let source = format!(
            "void put(int *to, int value) {{ *to = value; }} int get(__global const int *p, int i) {{ return p[i]; }}
            __kernel void k(__global const int *a, __global const int *b, __global int *out) {{
            int x = get_global_id(0); {statements} }}"
        );
        let report = Kernel::new(&source).json(&FLAGS.replace("--json", ""));
        let mut accesses = report["accesses"].as_array().unwrap().iter();
        let load = accesses.find(|access| access["variable"] == "a").unwrap();
        assert_eq!((&load["speedup_if_cured"], &load["not_timed_code"]), (&Value::Null, &json!("steers")));
    }
}

#[test]
fn a_float_add_by_compare_and_swap_is_timed() {
    let source = "__kernel void k(__global const int *a, __global const int *b, __global int *out) {
        int old;
        do old = *out; while (atomic_cmpxchg(out, old, as_int(as_float(old) + a[get_global_id(0)])) != old);
    }";
    let report = on_gpu(source, &["cost=0.1 if clm_->spare +"]);
    assert_has(report["answer"].as_str().unwrap(), "queue up for the same elements of `out`");
    assert_has(report["answer"].as_str().unwrap(), "about 10");
}
