//! Snapshots of what each rewrite makes of its file in `cases/`. `tests/cli/tune/` holds the output to the original's.

use super::*;
use crate::launch::file::{LaunchFile, Size};
use crate::launch::{Content, Data, Extent, Input, Launch, Params, Table, note_accesses};
use crate::search::{Budget, Settings, plan};
use base::units::Bytes;
use device::driver::{Argument, Parameter};
use model::data_type::DataType;
use model::layout::Pieces;
use model::qualifiers::{AddressSpace, Qualifiers};
use source::preprocess::Preprocessed;
use source::syntax::{Syntax, Variable};
use source::{Compiler, KernelFile, Source};
use std::rc::Rc;
use std::time::Duration;

/// A simulated launch of the kernel `k`: buffers of 64 floats, integers of 8, and 1000 x 64 work-items unless the
/// code says that it has one dimension.
fn original(code: &str, options: &str) -> (Original, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let (code, header) = code.split_once("// Header:\n").unwrap_or((code, ""));
    std::fs::write(folder.path().join("lib.h"), header).unwrap();
    std::fs::write(folder.path().join("k.cl"), code).unwrap();
    let file = KernelFile::read(&folder.path().join("k.cl")).unwrap();
    let compiler = Compiler::new(&file, &[], &[], options).unwrap();
    let source = Preprocessed::of(&Source::new(file, compiler)).unwrap().source;
    let syntax = Rc::new(Syntax::of(&source, "k").unwrap());
    let float = DataType::built_in("float").unwrap();
    let members = vec![Pieces { offset: 0, bytes: 4, count: 1 }, Pieces { offset: 4, bytes: 4, count: 3 }];
    let star = DataType { members, ..DataType::built_in("float4").unwrap() };
    let data = Data::new(vec![0; 256]);
    let input = |variable: Variable| {
        let has = |word| variable.specifier(word).is_some();
        let space = match variable.levels() {
            0 => AddressSpace::Private,
            _ if has("local") => AddressSpace::Local,
            _ => AddressSpace::Global,
        };
        let qualifiers =
            Qualifiers { space, is_const: has("const"), is_restrict: false, is_volatile: has("volatile") };
        let parameter =
            Parameter { name: variable.name().into(), type_name: "float*".into(), qualifiers, access: None };
        match space {
            AddressSpace::Private => Input::new(
                parameter,
                DataType::built_in("int").unwrap(),
                Content::Argument(Argument::uint(8)),
                "8".into(),
            ),
            AddressSpace::Local => Input::new(
                parameter,
                float.clone(),
                Content::Argument(Argument::Local(Bytes::kib(1))),
                String::new(),
            ),
            _ => Input::new(
                parameter,
                match &*variable.type_name() {
                    "Star" => star.clone(),
                    "uchar" => DataType::built_in("uchar").unwrap(),
                    _ => float.clone(),
                },
                Content::Memory { data: data.clone(), image: None },
                String::new(),
            ),
        }
    };
    let mut inputs = syntax.kernel().parameters().into_iter().map(input).collect_vec();
    note_accesses(&mut inputs, Some(&*syntax));
    let table = |name: &str| Table {
        name: name.into(),
        bytes: Bytes(256),
        content: Some((float.clone(), data.clone())),
    };
    let tables = syntax.constant_arrays().iter().map(|array| table(array.name())).collect();
    let dimensions = if code.contains("// One dimension") { 1 } else { 2 };
    let mut launch = Launch::new(source, "k".into(), inputs, Extent([1000, 64][..dimensions].into()));
    launch.local = Some(Extent(vec![8; dimensions]));
    if code.contains("// Groups of one column") {
        launch.local = Some(Extent(vec![1, 8]));
    }
    launch.local_arrays = Some(
        syntax
            .local_variables()
            .iter()
            .map(|each| (each.name().into(), Bytes::kib(if code.contains("8192") { 32 } else { 1 })))
            .collect(),
    );
    let described = LaunchFile {
        global: Size::Counts(launch.global.0.clone()),
        params: Vec::from_iter(code.contains("STEP").then(|| "STEP=1,2".into())),
        ..LaunchFile::default()
    };
    let original = Original {
        described: LaunchFile::default(),
        recorded_outputs: None,
        launch,
        syntax: Ok(syntax),
        tables,
        params: Params::of(&described).unwrap(),
        device: fixtures::simulated_gpu(),
        group_limit: 1024,
        private_bytes: Bytes(0),
        build_time: Default::default(),
    };
    (original, folder)
}

/// What a dry run says of the first step whose words hold `words`, or why the rewrite has no such step.
fn outcome(rewrite: &'static Rewrite, words: &str, options: &str, code: &str) -> String {
    let (original, _folder) = original(code, options);
    let settings = Settings {
        selection: Selection {
            skipped: rewrites().filter(|each| *each != rewrite).collect(),
            ..Selection::default()
        },
        tolerance: 0.0,
        is_cold: false,
        budget: Budget::starting_now(Duration::from_secs(3000)),
        watchdog: None,
        shows_all: true,
        keeps_layouts: false,
        gpu: None,
        loop_limit: None,
        is_quiet: true,
        known_problems: None,
    };
    let tuning = plan(&original, &settings).unwrap();
    let Some(at) = tuning.variants.iter().position(|each| each.steps[0].words.contains(words)) else {
        let reason = tuning.not_tried.iter().find(|each| each.rewrite == rewrite.name);
        return reason.map_or("Not offered.\n".into(), |each| format!("Not tried: {}\n", each.reason));
    };
    let json = &report::present::tuning::json(&tuning)["candidates"][at];
    let Some(diff) = json["diff"].as_str().or((json["status"] == "planned").then_some("")) else {
        return format!("Refused: {}\n", tuning.variants[at].reason);
    };
    let conditions =
        json["conditions"].as_array().unwrap().iter().map(|each| format!("* {}\n", each.as_str().unwrap()));
    format!("{}\n{}{diff}", tuning.variants[at].steps[0].words, conditions.collect::<String>())
}

#[test]
fn each_rewrite_gives_its_snapshot() {
    for rewrite in rewrites() {
        let file = format!("{}/src/rewrites/cases/{}.cl", env!("CARGO_MANIFEST_DIR"), rewrite.name);
        let text = std::fs::read_to_string(file).expect("each rewrite has a file of cases");
        let cases = text.split("// Case: ").skip(1).map(|case| {
            let (title, step, code) = case.splitn(3, '\n').collect_tuple().unwrap();
            let step = step.trim_start_matches("// Step:");
            let (words, options) = step.split_once("; with ").unwrap_or((step, ""));
            format!("# {title}\n{}", outcome(rewrite, words.trim(), options, code))
        });
        insta::with_settings!({snapshot_path => "cases", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(rewrite.name, cases.collect_vec().join("\n"));
        });
    }
}

#[test]
fn a_group_is_not_scaled_along_a_dimension_that_an_earlier_step_has_swapped() {
    let code = "// Groups of one column
        kernel void k(global float *out, local float *parts) {
            parts[get_local_id(1)] = get_local_size(1);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(1) * 1000 + get_global_id(0)] = parts[get_local_id(1)];
        }";
    let (original, _folder) = original(code, "");
    let offers = offers(&original, &Selection::default()).unwrap().offers;
    let step = |words| &offers.iter().find(|offer| offer.step.words.contains(words)).unwrap().apply;
    let scale = step("groups of 1x32");
    assert_eq!(scale(original.launch.clone()).unwrap().local, Some(Extent(vec![1, 32])));
    let swapped = step("swap dimensions")(original.launch.clone()).unwrap();
    assert_eq!(scale(swapped).err(), Some(Refusal::DoesNotFit));
}

#[test]
fn hundreds_of_loops_are_not_split() {
    let kernel = |loops| {
        let sums = "for (int i = 0; i < n; i++) sum += in[i];\n".repeat(loops);
        format!(
            "// One dimension
            kernel void k(global const int *in, global int *out, int n) {{
                int sum = 0;
                {sums}
                out[get_global_id(0)] = sum;
            }}"
        )
    };
    let split = |loops| outcome(&split_loop::REWRITE, "32 work-items", "", &kernel(loops));
    assert!(split(3).contains("sum_parts3"));
    assert!(split(200).contains("over 128 loops"));
}
