use super::*;
use crate::driver::{AddressSpace, Parameter, Qualifiers};
use proptest::prelude::*;
use proptest::sample::select;

const PLAIN: Qualifiers =
    Qualifiers { space: AddressSpace::Global, is_const: false, is_restrict: false, is_volatile: false };
const CONST: Qualifiers = Qualifiers { is_const: true, ..PLAIN };
const RESTRICT: Qualifiers = Qualifiers { is_restrict: true, ..CONST };
const CONSTANT: Qualifiers = Qualifiers { space: AddressSpace::Constant, ..CONST };

/// The sources that are proposed for the kernel `k`, whose first parameter is `a`.
fn proposed(source: &str, from: Qualifiers, to: Qualifiers) -> Result<Vec<String>, String> {
    let parameters = ["a", "out"].map(|name| Parameter {
        name: name.into(),
        type_name: "float*".into(),
        qualifiers: from,
    });
    let proposals = Editor::new("#define OUTSIDE __global\n", source, "k", &parameters).proposals(0, to)?;
    Ok(proposals.iter().map(|edits| apply(source, edits)).collect())
}

#[test]
fn a_declaration_keeps_its_style() {
    let head = "#define G __global\n#define IN(T) G const T *\n#define R restrict\n#define REAL float\n\
                typedef __global const float *in_t;\n";
    for (before, from, to, after) in [
        ("global float* a", PLAIN, RESTRICT, "global const float* restrict a"),
        ("__global float *a", PLAIN, RESTRICT, "__global const float *restrict a"),
        ("const global float *a", CONST, CONSTANT, "constant float *a"),
        ("__global float const *const a", CONST, PLAIN, "__global float *const a"),
        ("__constant float *a", CONSTANT, CONST, "__global const float *a"),
        ("__global const float a[]", CONST, RESTRICT, "__global const float a[restrict]"),
        ("__global const float a[2 * N]", CONST, RESTRICT, "__global const float a[restrict 2 * N]"),
        ("G REAL *a", PLAIN, CONST, "const G REAL *a"),
        ("G REAL *a", PLAIN, CONSTANT, "__constant REAL *a"),
        ("OUTSIDE float *a", PLAIN, CONSTANT, "__constant float *a"),
        ("G const REAL *R a", RESTRICT, CONST, "G const REAL *a"),
        ("IN(REAL) a", CONST, CONSTANT, "__constant REAL * a"),
        ("in_t a", CONST, PLAIN, "__global float * a"),
    ] {
        let source = |parameter| format!("{head}kernel void k({parameter}, global float *out) {{}}");
        assert_eq!(proposed(&source(before), from, to), Ok(vec![source(after)]), "{before}");
    }
}

#[test]
fn prototypes_change_too_but_calls_and_other_kernels_do_not() {
    let source = |qualifier| {
        format!(
            "kernel void k(global {qualifier}float *, global float *);\n\
             kernel void other(global float *a, global float *out) {{ if (a) k(a, out); else k(out, a); }}\n\
             kernel void __attribute__((x(1))) k(global {qualifier}float *a, global float *out) {{}}"
        )
    };
    assert_eq!(proposed(&source(""), PLAIN, CONST), Ok(vec![source("const ")]));
}

#[test]
fn each_branch_of_a_conditional_is_a_proposal_of_its_own() {
    let source = |first, second| {
        format!(
            "kernel void k(\n#if A\n{first} double *a,\n#else\n{second} float *a,\n#endif\n\
             global float *out) {{}}"
        )
    };
    let expected = vec![source("constant", "global"), source("global", "constant")];
    assert_eq!(proposed(&source("global", "global"), PLAIN, CONSTANT), Ok(expected));
}

#[test]
fn a_kernel_that_a_macro_names_is_known_by_its_parameters() {
    let source = |space| format!("KERNEL(k)({space} float *a, global float *out) {{}}");
    assert_eq!(proposed(&source("global"), PLAIN, CONSTANT), Ok(vec![source("constant")]));
}

#[test]
fn what_cannot_be_rewritten_is_refused_with_the_cause() {
    for (source, cause) in [
        ("#define MAKE(n) kernel void n(global float *a, global float *out) {}\nMAKE(k)", "inside a macro"),
        ("#define ALL global float *a, global float *out\nkernel void k(ALL) {}", "inside a macro"),
        ("kernel void k(FROM_HEADER float *a, global float *out) {}", "its address space"),
        ("#define LOOP LOOP LOOP\nkernel void k(LOOP float *a, global float *out) {}", "its address space"),
        ("kernel void k(global float (*a)[4], global float *out) {}", "a simple pointer"),
    ] {
        let refusal = proposed(source, PLAIN, CONSTANT).unwrap_err();
        assert!(refusal.contains(cause), "{source}: {refusal}");
    }
}

#[test]
fn structs_are_found_by_tag_and_by_typedef() {
    let source = "typedef struct __attribute__((packed)) { float x, y[2]; unsigned int id; } Body;\n\
                  struct cell { Body body; }; typedef struct cell Cell; typedef struct { int bits : 3; } Odd;";
    let listed = |name| {
        let members = members(source, name)?.into_iter();
        Some(members.map(|member| format!("{} {};", member.type_name, member.name)).collect::<String>())
    };
    assert_eq!(listed("Body").unwrap(), "float x;float y;unsigned int id;");
    assert_eq!(listed("struct cell").unwrap(), "Body body;");
    assert_eq!(listed("Cell").unwrap(), "Body body;");
    assert_eq!([listed("Odd"), listed("real")], [None, None]);
}

#[test]
fn only_arrays_at_program_scope_are_constant_arrays() {
    let source = "constant float pi = 3; __constant int a[2] = {1, 2}, b[][1] = {{1}};\n\
                  kernel void k(constant float c[]) { float d[2]; }";
    assert_eq!(constant_arrays(source), ["a", "b"]);
}

/// What may stand between two tokens. The comments are made to look like code.
const GAPS: [&str; 7] =
    [" ", "\t", "\n    ", "\r\n", " \\\n", " /* const, *restrict a) */ ", " // k(__global const *a,\r\n"];

fn any_qualifiers() -> impl Strategy<Value = Qualifiers> {
    select(vec![PLAIN, CONST, RESTRICT, CONSTANT, Qualifiers { is_restrict: true, ..CONSTANT }])
}

/// A declaration of `a`, in any of the ways that it can be spelled.
fn declared(qualifiers: Qualifiers, random: &mut fastrand::Rng) -> String {
    let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    let is_global = qualifiers.space == AddressSpace::Global;
    let mut words = vec![
        pick(if is_global { &["global", "__global"] } else { &["constant", "__constant"] }),
        pick(&["float", "real", "struct constant_set"]),
        pick(&["", "__attribute__((aligned(2 * 8)))"]),
        if is_global && qualifiers.is_const { "const" } else { "" },
    ];
    let restrict = if qualifiers.is_restrict { pick(&["restrict", "__restrict__"]) } else { "" };
    let declarator = match pick(&["pointer", "array"]) {
        "pointer" => ["*", pick(&["", "const"]), restrict, "a", pick(&["", "__attribute__((unused))"])],
        _ => ["a", "[", restrict, pick(&["", "4 * 4"]), "]"],
    };
    random.shuffle(&mut words);
    words.extend(declarator);
    words.retain(|word| !word.is_empty());
    words.iter().map(|word| format!("{word}{}", GAPS[random.usize(..GAPS.len())])).collect()
}

/// Reads a declaration without the tokenizer: its qualifiers, and all its other words.
fn read_back(declaration: &str) -> (Qualifiers, Vec<String>) {
    let bare = GAPS.iter().rev().fold(declaration.replace("2 * 8", ""), |text, gap| {
        text.replace(if gap.trim().is_empty() { gap } else { gap.trim_start() }, " ")
    });
    let (specifiers, declarator) = bare.split_once(['*', '[']).unwrap();
    let has = |text: &str, word: &str| text.split_whitespace().any(|other| other.trim_matches('_') == word);
    assert!(has(specifiers, "constant") != has(specifiers, "global"), "{declaration}");
    let base = if has(specifiers, "constant") { CONSTANT } else { PLAIN };
    let is_const = base.is_const || has(specifiers, "const");
    let specifiers =
        specifiers.split_whitespace().filter(|word| !has("global constant const", word.trim_matches('_')));
    let others = specifiers.chain(declarator.split_whitespace().filter(|word| !has(word, "restrict")));
    (
        Qualifiers { is_const, is_restrict: has(declarator, "restrict"), ..base },
        others.map(String::from).collect(),
    )
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_rewrite_changes_the_qualifiers_and_nothing_else(from in any_qualifiers(), to in any_qualifiers(), seed: u64) {
        let declaration = declared(from, &mut fastrand::Rng::with_seed(seed));
        let head = format!("\u{feff}/* k({{ */ #define S \"k(\"\r\nkernel void k2({declaration}) {{}}\n__kernel void k(");
        let tail = ", global const float *restrict out) { out[0] = '('; }";
        let rewritten = proposed(&format!("{head}{declaration}{tail}"), from, to).unwrap();
        prop_assert_eq!(rewritten.len(), 1);
        let changed = rewritten[0].strip_prefix(&head).unwrap().strip_suffix(tail).unwrap();
        prop_assert_eq!(read_back(changed), (to, read_back(&declaration).1));
        for kept in ["\n", "\r", GAPS[5].trim(), GAPS[6].trim()] {
            prop_assert_eq!(changed.matches(kept).count(), declaration.matches(kept).count());
        }
    }

    #[test]
    fn any_text_is_changed_or_refused(
        pieces in prop::collection::vec(select(vec![
            "void k(", "global float *a", "(", ")", "{", "}", "[", "]", ",", ";", "*", "a ", "const ", "M", "M(",
            "\n#define M", "\n", "\\", "\"", "'", "/*", "*/", "//", "é", "typedef ", "struct ", "__attribute__",
        ]), 0..24),
    ) {
        let source = format!("void k({}) {{}}", pieces.concat());
        match proposed(&source, PLAIN, CONSTANT) {
            Ok(texts) => prop_assert!(texts.iter().all(|text| text.contains("constant float"))),
            Err(refusal) => prop_assert!(refusal.contains("write the")),
        }
        prop_assert!(members(&source, "a").into_iter().flatten().all(|member| source.contains(&member.name)));
    }
}
