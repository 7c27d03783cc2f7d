use super::*;
use crate::syntax::Syntax;
use crate::syntax::tests::source;
use fixtures::seeded;
use itertools::Itertools;
use proptest::prelude::*;

fn expanded(code: &str) -> String {
    lexer::join(&Preprocessed::of(&source(code)).unwrap().tokens)
}

#[test]
fn macros_expand_as_in_c() {
    for (code, expected) in [
        ("#define A(x) x+x\nA(A(GIVEN))", "2+2+2+2"),
        (
            "#define JOIN(a, b) a##b\n#define V(t, n) JOIN(t, n)\nV(float, OPTION) JOIN(, x) JOIN(y,)",
            "float3 x y",
        ),
        ("#define f(x) f(x), #x\nf(1 + 2)", "f(1 + 2),\"1 + 2\""),
        ("#define CALL(f, ...) f(__VA_ARGS__)\n#define ALIAS CALL\nALIAS(g, (1, 2), 3)", "g((1, 2), 3)"),
        ("#define A -\\\r\n 1 // b \\\r\n c\r-A /* \n */ A", "- - 1 - 1"),
        (
            "#if GIVEN > 2\na\n#elif defined(OPTION) && !UNKNOWN\n#ifdef X\nb\n#else\nc\n#endif\n#else\ndon't\n#endif",
            "c",
        ),
        (
            "#define P(f, ...) p(f, ##__VA_ARGS__)\n#define Q(rest...) q(rest)\nP(a) P(a, b, c) Q(1, 2)",
            "p(a) p(a,b, c) q(1, 2)",
        ),
        ("#if true && !false && 0u - 1 > 0 && -1 > 0u && !(0 && 1 / 0)\nyes\n#endif", "yes"),
        ("#define F(x) x\n#undef F\nF(1)", "F(1)"),
    ] {
        assert_eq!(expanded(code), expected, "{code}");
    }
}

#[test]
fn the_compiler_is_asked_about_whole_conditions() {
    let mut source = source(
        "#if defined cl_khr_fp64 && __OPENCL_VERSION__ >= 100 + GIVEN || __has_builtin(x)\nyes\n#endif",
    );
    let open =
        |source: &Source| Vec::from_iter(Preprocessed::of(source).unwrap().conditions.open.into_keys());
    assert!(open(&source).contains(&"defined cl_khr_fp64".into()));
    source.answers.insert("defined cl_khr_fp64".into(), true);
    assert_eq!(open(&source), ["1 && __OPENCL_VERSION__ >= 100 + 2 || __has_builtin(x)"]);
    source.answers.insert(open(&source).remove(0), true);
    assert_eq!(Preprocessed::of(&source).unwrap().tokens.len(), 1);
}

#[test]
fn a_source_past_a_limit_is_refused() {
    let nested = |open: &str, depth| format!("{}1{}", open.repeat(depth), ")".repeat(depth));
    for (code, cause) in [
        (format!("#define A(x) x x x x x x x x\n{}", nested("A(", 12)), "macros expand to over"),
        (format!("#define B(x) x##x\n#define A(x) B(x)\n{}", nested("A(", 60)), "macros expand to over"),
        ((0..300).map(|at| format!("#define A{at} A{}\n", at + 1)).join("") + "A0", "within over 256"),
        (nested("(", 300), "brackets nest"),
        (" ".repeat(9 << 20), "over 8 MiB"),
    ] {
        let error = Preprocessed::of(&source(&code)).err();
        assert!(
            matches!(&error, Some(SourceError::PastLimit(why)) if why.contains(cause)),
            "{cause}: {error:?}"
        );
    }
}

/// Runs of the pieces that the preprocessor and the parser act on.
fn soup() -> impl Strategy<Value = String> {
    const PIECES: &str = "\n#if |\n#ifdef |\n#ifndef A\n#define A |\n#elif |\n#else\n|\n#endif\n|\n#define |\n#define A(x, ...) |\
        \n#define B |\n#undef |\n#include |\n#error|\n#pragma once|\n#|\n|\r|\\\n|A|B|A(|x|__VA_ARGS__|...|##|#|defined |(|)|,| |\
        1|0u|/|-|<<|?|:|'|\"|/*|*/|//|é|R\"(|)\"|{|}|[|]|;|*|int |typedef |struct |__attribute__|kernel void k(global int *x) {";
    prop::collection::vec(prop::sample::select(PIECES.split('|').collect_vec()), 0..40)
        .prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: ProptestConfig::default().cases.max(2000), ..seeded() })]

    #[test]
    fn any_text_is_followed_or_refused_and_gives_the_same_once_its_conditions_are_decided(code in soup()) {
        let mut source = source(&code);
        drop(Syntax::of(&source, "k"));
        if let Ok(text) = Preprocessed::of(&source) {
            for token in &text.tokens {
                if let Some(span) = &token.place {
                    prop_assert_eq!(&source.files[0].code()[span.bytes.clone()], &*token.text);
                }
            }
            source.build.flipped.insert("no such condition".into(), true);
            let decided = crate::syntax::tests::source(&source.code());
            prop_assert!(Preprocessed::of(&decided).is_ok_and(|decided| decided.is_like(&text)));
        }
    }
}
