use super::*;
use crate::{Compiler, KernelFile};

pub fn source(code: &str) -> Source {
    let file = KernelFile::new("k.cl".as_ref(), code.into());
    let compiler = Compiler::new(&file, &["GIVEN=2".into()], &[], "-D OPTION=3").unwrap();
    Source::new(file, compiler)
}

#[test]
fn a_source_that_cannot_be_followed_says_why() {
    let refusal = |code| Syntax::of(&source(code), "k").err().unwrap();
    assert!(
        matches!(refusal("#include <nowhere.h>"), Refusal::NotPreprocessed(why) if why.contains("nowhere.h"))
    );
    assert_eq!(refusal("kernel void k() {\n int x = ^{ 1 }; }"), Refusal::NotParsed("k.cl:2".into()));
    assert!(Syntax::of(&source("kernel void k(int n) { switch (n) { case 1 ... 5: break; } }"), "k").is_ok());
    let with_typeof = "kernel void k(global int *a) { *a = ((global __typeof__(vload4(0, a)) *)a)[1].x; }";
    assert!(Syntax::of(&source(with_typeof), "k").is_ok());
    assert!(Syntax::of(&source("void other() { int x = ^{ 1 }; }\nkernel void k() {}"), "k").is_ok());
}

#[test]
fn a_pointer_is_followed_to_every_read_and_write() {
    const HELPERS: &str = "typedef struct { float w[2]; int n; } S; typedef float real;
        float get(global float *p) { return *p; } void put(global float *p) { p[1]++; } void pass(global float *p) { put(p + 1); }
        global float *same(global float *p) { return p; }";
    for (statements, is_read, may_be_written) in [
        ("*out = (real)(t[0]) * (float2)(get(t), (t + 1)[2]).x;", true, false),
        ("global float *p, *q = t; p = &q[3]; *out = *p++ + vload4(0, q).x + (p - q);", true, false),
        ("*out = t ? sizeof(*t) : t == out;", false, false),
        ("{ float t[1]; t[0] = 1; } *out = 1;", false, false),
        ("*out = ((global S *)t)->w[1] + ((global S *)t)[2].n;", true, false),
        ("t[0] = 1;", false, true),
        ("(*t) += 1;", true, true),
        ("pass(t);", true, true),
        ("((global float4 *)t)[1].x = 1;", false, true),
        ("put(((global S *)t)->w);", true, true),
        ("global float *p = *out ? t : out; *p = 1;", false, true),
        ("vstore2(0, 0, t);", false, true),
        ("atomic_xchg(&t[1], 1);", true, true),
        ("sincos(1.0f, t);", true, true),
        ("*same(t) = 1;", true, true),
        ("global float *both[2] = {t, out};", true, true),
        ("*(global float *)((size_t)t + 4) = 1;", true, true),
    ] {
        let syntax = Syntax::of(
            &source(&format!(
                "{HELPERS} kernel void k(global float *t, global float *out) {{ {statements} }}"
            )),
            "k",
        )
        .unwrap();
        let flow = Flow::of(syntax.table("t").unwrap());
        assert_eq!((flow.may_be_read(), flow.may_be_written()), (is_read, may_be_written), "{statements}");
    }
}

#[test]
fn an_edit_changes_only_the_use_of_a_macro_that_it_means() {
    let macros =
        "#define TWICE(x) (x + x)\n#define T int\n#define INNER old\n#define OUTER(x) (T)x * INNER\n";
    let edited = |body: &str, is_chosen: fn(usize) -> bool| {
        let syntax = Syntax::of(&source(&format!("{macros}kernel void k() {{ {body} }}")), "k").unwrap();
        let mut edits = Edits::new(&syntax);
        let olds = syntax.kernel().tokens().filter(|&token| syntax.word(token) == "old").enumerate();
        olds.filter(|&(nth, _)| is_chosen(nth)).for_each(|(_, token)| edits.replace(token..token + 1, "new"));
        edits.apply().unwrap().files[0].text.strip_prefix(macros).unwrap()[18..]
            .trim_end_matches(" }")
            .to_owned()
    };
    assert_eq!(edited("TWICE(/* a */ old);", |_| true), "TWICE(/* a */ new);");
    assert_eq!(edited("TWICE(old);", |nth| nth == 1), "(old + new);");
    assert_eq!(edited("OUTER(1); OUTER(2);", |nth| nth == 0), "(T)1 * new; OUTER(2);");
}

#[test]
fn members_are_found_through_unions_and_nested_structs() {
    let code = "struct in { int a; }; typedef union { struct { float re, im[2]; }; int all; } U;
        typedef struct { struct in first; struct { uchar4 c; } second; } S; typedef S T; kernel void k() {}";
    let syntax = Syntax::of(&source(code), "k").unwrap();
    let members = |name| {
        Vec::from_iter(
            syntax
                .members(name)
                .unwrap()
                .iter()
                .map(|member| format!("{} {}", member.type_name, member.name)),
        )
    };
    assert_eq!(members("U"), ["float re", "float im"]);
    assert_eq!(members("S"), ["struct in first", "uchar4 second.c"]);
    assert_eq!((members("struct in"), syntax.alias("T")), (vec!["int a".into()], Some("S".into())));
}

#[test]
fn a_variable_in_parentheses_is_no_cast() {
    let code = "typedef int T; kernel void k(global int *a, int i) { *((a)+(i)*(T)-(i)) = ((i)-1) + ((i)&(T)*(a)); }";
    let syntax = Syntax::of(&source(code), "k").unwrap();
    let uses = Vec::from_iter(syntax.kernel().parameters().into_iter().map(|each| each.uses().len()));
    assert_eq!(uses, [2, 4]);
    assert_eq!(syntax.kernel_nodes().filter_map(Node::cast_type).count(), 2);
}
