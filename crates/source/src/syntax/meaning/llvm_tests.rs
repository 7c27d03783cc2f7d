//! Holds the type of every expression in the project's kernels to the one that clang gives it.

use super::*;
use crate::syntax::{Field, Node, NodeKind, Syntax};
use crate::{Compiler, KernelFile, Source};
use itertools::Itertools;
use serde_json::Value;
use std::collections::HashMap;
use std::io::Write;
use std::path::Path;
use std::process::Command;

/// Conversions that the kernels themselves are too well behaved to have.
const ODD: &str = "
typedef unsigned short word; typedef struct { uchar tag; float3 at; short list[4]; } Item; enum { FIRST };
typedef global const Item *Items;
long twice(long n) { return 2 * n; }
kernel void k(Items items, global half *h, global long *out, char c, unsigned u, ulong big, float f, int4 v, uchar2 pair) {
    bool flag = c; word w = u; size_t i = get_global_id(0); long int wide = u; unsigned char small = 1;
    out[0] = c + c + (w << big) + (u - c) + (wide + u) + (big * c) + -small + ~w + !f + (flag + flag) + FIRST + 'a';
    out[1] = 2147483648 + 0x80000000 + 017 + 1u + 1l + 1ul + 0xffffffffffffffff + 1e3 + 1.f + 0x1p2f + (c ? u : wide);
    out[2] = (f < u) + (v < 1).x + (pair + pair).y + (pair == pair).s0 + (-pair).hi + v.odd.lo + v.s012.z + (!v).w;
    out[3] = items->at.xy.y + items[i].list[c] + (&items[1] - items) + sizeof(Item) + twice(c) + (c, f) + (w += 1.5f);
    out[4] = abs(c) + min(small, small) + mad24(c, c, c) + dot(items->at, items->at) + isnan(f) + vload_half4(0, h).x;
    out[5] = convert_uchar_sat(f) + as_uint(f) + clamp(v, 0, 3).x + pow(f, 2) + select(u, u, u) + FLT_MAX + UINT_MAX;
    { typedef float word; word own = 1; out[6] = (word)c * own + ((float2)(f, f)).x + any(v) + M_PI_F + w++; }
}";

/// Gives the text of each program. A file of cases has several.
fn programs() -> Vec<(String, Source)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let files = ["crates", "examples", "tests"]
        .into_iter()
        .flat_map(|folder| base::folder::files_under(&root.join(folder)));
    let mut all = vec![("odd".to_owned(), Source::from_code(ODD))];
    for path in files.filter(|path| path.extension().is_some_and(|end| end == "cl")) {
        for case in std::fs::read_to_string(&path).unwrap().split("// Case: ") {
            let file =
                KernelFile::new(&path, format!("// {}", case.replace("#include \"lib.h\"", "")).into());
            let compiler = Compiler::new(&file, &[], &[], "").unwrap();
            all.push((path.display().to_string(), Source::new(file, compiler)));
        }
    }
    all
}

/// Gives clang's type for each expression, by its first and last token.
fn clangs_types(syntax: &Syntax) -> HashMap<(usize, usize), String> {
    let mut file = tempfile::NamedTempFile::with_suffix(".cl").unwrap();
    let mut text = String::from("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");
    let mut tokens = HashMap::new();
    for (at, token) in syntax.text.tokens.iter().enumerate() {
        tokens.insert(text.len() as u64, at);
        text += &format!("{}\n", token.text);
    }
    file.write_all(text.as_bytes()).unwrap();
    let flags = ["-target", "spir64", "-cl-std=CL1.2", "-fsyntax-only", "-Xclang", "-ast-dump=json"];
    let dump = Command::new("clang-15")
        .args(flags)
        .arg(file.path())
        .output()
        .expect("scripts/test installs clang-15");
    let tree: Value = serde_json::from_slice(&dump.stdout).unwrap();
    let is_own = |node: &&Value| {
        node["loc"]["includedFrom"].is_null() && node["loc"]["expansionLoc"]["includedFrom"].is_null()
    };
    let mut pending = tree["inner"].as_array().unwrap().iter().filter(is_own).collect_vec();
    let mut types = HashMap::new();
    while let Some(node) = pending.pop() {
        pending.extend(node["inner"].as_array().into_iter().flatten());
        let token = |end: &str| {
            let place = &node["range"][end];
            tokens.get(&place.get("expansionLoc").unwrap_or(place)["offset"].as_u64()?).copied()
        };
        let name = node["type"].get("desugaredQualType").unwrap_or(&node["type"]["qualType"]).as_str();
        let is_written = node["valueCategory"].is_string() && node["kind"] != "ImplicitCastExpr";
        // An expression with an error in it has no type worth the name.
        let name = name
            .filter(|name| is_written && !name.contains("dependent type") && node["kind"] != "RecoveryExpr");
        if let Some((range, name)) = token("begin").zip(token("end")).zip(name) {
            types.entry(range).or_insert(name.to_owned());
        }
    }
    types
}

fn agrees(ours: &Type, clangs: &str) -> bool {
    let is_qualifier = |word: &&str| word.starts_with("__") || matches!(*word, "const" | "volatile");
    let words = clangs
        .split(' ')
        .take_while(|word| !word.starts_with("__attribute__"))
        .filter(|word| !is_qualifier(word));
    let words = words.collect_vec();
    let lanes = clangs
        .split_once("ext_vector_type(")
        .map_or(Some(1), |(_, rest)| rest.split(')').next()?.parse().ok());
    let number = Numeric::spelled(&words).or_else(|| Numeric::named(words.iter().exactly_one().ok()?));
    let is_pointer = clangs.contains('*');
    match &ours.shape {
        Shape::Number(ours) => {
            !is_pointer
                && number.zip(lanes).is_some_and(|(it, lanes)| it.with_lanes(it.lanes.max(lanes)) == *ours)
        }
        Shape::Bool => words == ["bool"],
        Shape::Void => words == ["void"],
        Shape::Pointer(_) => is_pointer,
        Shape::Array(_) => clangs.ends_with(']') && !clangs.contains("(*"),
        Shape::Record(_) => !is_pointer && number.is_none() && !clangs.ends_with(']'),
        Shape::Unknown => true,
    }
}

fn is_expression(node: &Node) -> bool {
    let is_declared = node.variable().is_some_and(|variable| variable.name_node() == *node);
    !is_declared
        && !node.is(Field::Function)
        && !matches!(node.kind(), NodeKind::InitializerList | NodeKind::Other)
}

#[test]
fn every_expression_has_the_type_that_clang_gives_it() {
    let mut compared = 0;
    let mut unknown = Vec::new();
    let mut wrong = Vec::new();
    for (name, source) in programs() {
        let tokens = crate::preprocess::Preprocessed::of(&source).map(|text| text.tokens).unwrap_or_default();
        let mut functions = tokens.iter().tuple_windows().filter(|(before, _)| before.is("void"));
        let Some(syntax) = functions.find_map(|(_, name)| Syntax::of(&source, &name.text).ok()) else {
            continue;
        };
        let types = clangs_types(&syntax);
        for node in syntax.root().descendants().filter(is_expression) {
            let Some(clangs) = types.get(&(node.tokens().start, node.tokens().end - 1)) else { continue };
            let ours = node.value_type();
            let said = format!("{name}: `{}` is {clangs}", node.written());
            compared += 1;
            unknown.extend(ours.is_unknown().then(|| said.clone()));
            wrong.extend((!agrees(&ours, clangs)).then(|| format!("{said}, not {:?}", ours.number())));
        }
    }

    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(compared > 5000 && unknown.len() < compared / 50, "{compared}: {unknown:#?}");
}
