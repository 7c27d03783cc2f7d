//! Holds the patches of a real search to the original's output in other builds, on PoCL and with a host that shares no code
//! with ours. `tests/generated/` tries far more kernels, each in one build.
//!
//! The simulated clock makes each rewrite gain, so that the search piles them on each other. The kernels really run.

use super::*;
use std::collections::BTreeSet;

/// Each rewrite that changes the text leaves one of these there.
const GAINS: [&str; 9] = [
    "restrict",
    "_local[",
    "_buffer",
    "unroll 4",
    "_body",
    ")) *)",
    " + 1]",
    "PADDED",
    "y = get_global_id(0)",
];

/// The options, the least global size, the offset and the `count` of each trial elsewhere.
const ELSEWHERE: [(&str, [u64; 2], [u64; 2], u32); 2] = [
    ("-D MODE=1 -D SPAN=8 -D CELL=uint", [21, 40], [8, 16], 5),
    ("-D MODE=2 -D SPAN=1 -D CELL=short -D ROWS=8", [72, 7], [0, 8], 4),
];

struct Generated {
    files: [(&'static str, String); 2],
    flags: String,
}

fn generate(seed: u64, has_tile: bool) -> Generated {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let pointer = pick(&["volatile __global int *", "TABLE(int)", "table_t"]);
    let (array, entry) = [
        ("[4 * ROWS] = {ROW(1), ROW(5), ROW(9), ROW(2)}", "[i * 5 & (4 * ROWS - 1)]"),
        ("[ROWS][4] = {{ROW(3)}, {ROW(1)}, {ROW(7)}, {ROW(4)}}", "[i & (ROWS - 1)][i >> 2 & 3]"),
    ][seed as usize % 2];
    let helpers = format!(
        "#ifndef ROWS
         #define ROWS 4
         #endif
         #define TABLE(T) T volatile global *
         #define ROW(n) n, n * 3, n + 11, -n
         #define REPEAT(i, n) for (int i = 0; i < n; i++)
         typedef volatile __global int *table_t;
         __constant int MAP{array};
         int mapped(int i) {{ return MAP{entry}; }}
         int pick({pointer} p, int i) {{ return {} + mapped(i); }}
         size_t column(void) {{ return get_global_id(0); }}\n",
        pick(&["p[i & 7]", "*(p + (i & 7))", "((volatile __global short *)p)[i & 15]"])
    );
    let tile = match (has_tile, seed % 2) {
        (false, _) => "",
        (_, 0) => {
            "__local int tile[8][8]; tile[get_local_id(1)][get_local_id(0)] = sum;
            barrier(CLK_LOCAL_MEM_FENCE); sum += tile[get_local_id(0)][get_local_id(1)] ^ x;"
        }
        _ => {
            "__local int tile[64]; tile[get_local_id(1) * 8 + get_local_id(0)] = sum;
            barrier(CLK_LOCAL_MEM_FENCE); sum -= tile[get_local_id(0) * 8 + get_local_id(1)];
            #if MODE > 1
            sum += tile[63 - get_local_id(0)];
            #endif"
        }
    };
    let (include, header) = if pick(&["", "header"]).is_empty() {
        (helpers, String::new())
    } else {
        ("#include \"lib.h\"\n".into(), helpers)
    };
    let kernel = format!(
        "{include}
         __kernel void other({pointer} t, __global int *o) {{ o[column()] = pick(t, 1); }}
         __kernel void k({pointer} table, __global const CELL *in, __global uint *out, int pitch, int count)
         {{
             int x = {}, y = get_global_id(1);
             uint sum = get_global_size({}) + SCALE / SCALE;
             {} {{
                 sum = sum * 3 + pick(table, x + i);
                 {}
             }}
             #if MODE == 1
             {}
             #elif MODE == 2
             {}
             #endif
             {tile}
             {}
             out[y * pitch + x] = sum + vload4({}).s{};
         }}\n",
        pick(&["get_global_id(0)", "column()", "get_group_id(0) * get_local_size(0) + get_local_id(0)"]),
        pick(&["0", "1"]),
        pick(&["for (int i = 0; i < count; i++)", "REPEAT(i, count)", "for (int i = 0; count-- > 0; i++)"]),
        pick(&["", "if (sum % 5 == 0) continue; sum ^= y;", "REPEAT(j, 2) sum += in[j + x];"]),
        pick(&[
            "sum += table[x & 7] + mapped(1);",
            "sum ^= get_global_id(1) * get_global_size(0);",
            "sum += pick(table, y);"
        ]),
        pick(&[
            "sum += column() - get_global_offset(0);",
            "sum += mapped(y) + vload4(1, in).y;",
            "sum += get_local_id(1) > 999;"
        ]),
        // PoCL 3.1 miscompiles such a return after a barrier that is inside an `if`.
        pick(&["", if has_tile { "" } else { "if (sum % 7 == 0) return;" }]),
        pick(&["x, in", "y, in + SPAN * x", "0, &in[x << 2]"]),
        pick(&["0", "3"]),
    );
    let sizes = if has_tile {
        "--global 64,16 --local 8,8"
    } else {
        pick(&["--global 61,15", "--global 120,16 --local 4,2", "--global 126,32 --offset 2,1"])
    };
    let arguments = "--arg table=random:32:0..999 --arg in=random:4k:0..999 --arg out=out:32k --arg pitch=128 --arg count=5";
    Generated {
        files: [("k.cl", kernel), ("lib.h", header)],
        flags: format!(
            "--kernel k {sizes} {arguments} --param SCALE=1,2 -D MODE=0 -D SPAN=4 -D CELL=int --json"
        ),
    }
}

/// Asserts that the winners, and each rewrite that has not been `seen` yet, give the original's output or say that they stop
/// the build. Gives how many trials ran.
fn hold_elsewhere(project: &Project, report: &Value, seen: &mut BTreeSet<String>) -> usize {
    let patches = report["candidates"].as_array().unwrap().iter().filter(|each| each["diff"].is_string());
    let chosen = Vec::from_iter(patches.filter(|each| {
        each["steps"].is_array()
            || (each["rewrites"][1].is_null() && seen.insert(each["rewrites"].to_string()))
    }));
    let mut trials = Vec::new();
    let mut copies = Vec::new();
    for candidate in &chosen {
        let copy = copies.push_mut(Project::new(project.patched(candidate["diff"].as_str().unwrap())));
        // The header is the one that other programs include.
        copy.write("lib.h", project.read("lib.h"));
        trials.extend(ELSEWHERE.map(|(options, least, offset, count)| {
            json!({"original": project.0.path(), "patched": copy.0.path(), "launch": candidate["launch"], "local": report["local"],
                "options": options, "least": least, "offset": offset, "count": count})
        }));
    }
    let outcomes = python("tests/programs/elsewhere.py").arg(json!(trials).to_string()).exits(0).json();
    let outcomes = outcomes.as_array().unwrap();
    for (at, outcome) in outcomes.iter().enumerate() {
        let candidate = chosen[at / ELSEWHERE.len()];
        let is_stopped = outcome.to_string().contains("tuning does not hold")
            && candidate["conditions"].to_string().contains("#error");
        assert!(
            outcome == "same" || is_stopped,
            "{outcome} in {}\n{}\n{}",
            trials[at],
            candidate["conditions"],
            copies[at / ELSEWHERE.len()].read("k.cl")
        );
    }
    outcomes.iter().filter(|outcome| *outcome == "same").count()
}

/// `GENERATED_SEED` picks other kernels.
#[test]
fn every_rewrite_keeps_the_output_alone_and_on_top_of_others() {
    let mut timed = BTreeSet::new();
    let mut seen = BTreeSet::new();
    let mut ran_elsewhere = 0;
    let first_seed = std::env::var("GENERATED_SEED").map_or(0, |seed| seed.parse().unwrap());
    for (seed, rewrites) in (first_seed..).zip([
        &["pad-local", "specialize", "stage-local", "swap-dimensions", "drop-volatile"][..],
        &["pad-local", "specialize", "table-argument", "restrict", "param"],
        &["group-size", "coarsen", "vector-pointer"],
        &["swap-dimensions", "coarsen", "stage-local", "drop-volatile"],
        &["unroll", "specialize", "table-argument", "restrict"],
        &["path", "drop-volatile", "vector-pointer"],
        &["group-size", "swap-dimensions", "stage-local"],
    ]) {
        let Generated { files, flags } = generate(seed, rewrites.contains(&"pad-local"));
        let project = Project::new("");
        files.iter().for_each(|(name, text)| project.write(name, text));
        let rules = GAINS.map(|text| format!("cost=0.5 if SCALE / SCALE && {text}"));
        let driver = Simulated::new(
            &[&rules.each_ref().map(String::as_str)[..], &["cost=100 if SCALE / SCALE"]].concat(),
        );
        let report = project.tune_with(rewrites, driver.binary(), &flags).exits(0).json();
        ran_elsewhere += hold_elsewhere(&project, &report, &mut seen);
        let candidates = report["candidates"].as_array().unwrap();
        let is_stacked =
            |each: &Value| each["status"] == "measured" && each["rewrites"].as_array().unwrap().len() > 1;
        assert!(candidates.iter().any(is_stacked), "seed {seed}: {report:#}");
        for candidate in candidates {
            let status = candidate["status"].as_str().unwrap();
            assert!(
                ["measured", "unsupported"].contains(&status),
                "seed {seed}: {candidate:#}\n{}{}",
                files[1].1,
                files[0].1
            );
            timed.extend(
                candidate["rewrites"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|_| status == "measured")
                    .map(|name| name.as_str().unwrap().to_owned()),
            );
        }
    }
    let general = tune::rewrites().filter(|rewrite| rewrite.role != model::tuning::Role::Cure);
    // These need kernels of special shapes, which `tests/generated` has.
    let general =
        general.filter(|rewrite| !["more-groups", "scale-group", "unroll-less"].contains(&rewrite.name));
    assert_eq!(timed, general.map(|rewrite| rewrite.name.to_owned()).collect());
    assert!(ran_elsewhere > 2 * timed.len(), "{ran_elsewhere}");
}
