use super::*;
use crate::Source;
use crate::syntax::{Field, Node, Syntax};
use model::tuning::Requirement;

const HELPERS: &str = "global int seen; int ask(int); int next(global int *p) { return atomic_inc(p); }
    int twice(int n) { int own = n; own *= 2; return own; } void set(int *p) { *p = 1; }";

fn parsed(statements: &str) -> Syntax {
    let code = format!(
        "{HELPERS} kernel void k(global int *a, int n, uint u) {{ int l = get_local_id(0); {statements} }}"
    );
    Syntax::of(&Source::from_code(&code), "k").unwrap()
}

/// The index of the last `t[...]`.
fn index(syntax: &Syntax) -> Node<'_> {
    let subscripts = syntax.kernel().descendants().filter(|node| node.word() == "t");
    subscripts.filter_map(|node| node.field(Field::Index)).next_back().unwrap()
}

#[test]
fn what_is_not_known_varies_and_has_effects() {
    for (statements, is_uniform, has_effect) in [
        ("int m = twice(n) + abs(n); t[m + get_global_size(0)];", true, false),
        ("t[ask(n)];", false, true),
        ("t[undeclared(n)];", false, true),
        ("int job = next(a); t[job];", false, false),
        ("t[seen];", false, false),
        ("local int shared; shared = n; t[shared];", false, false),
        ("struct { int list[2]; } s = {{0}}; set(s.list); t[s.list[0]];", false, false),
        ("struct { int list[2]; } s = {{0}}; s.list[0]++; t[s.list[0]];", false, false),
        ("t[get_local_linear_id()];", false, false),
        ("float whole; t[(int)modf(1.5f, &whole)];", false, true),
    ] {
        let syntax = parsed(statements);
        let found = (Dependence::of([index(&syntax)]).is_uniform(), index(&syntax).has_effect());
        assert_eq!(found, (is_uniform, has_effect), "{statements}");
    }
}

#[test]
fn an_index_is_within_its_row_only_if_that_is_proved() {
    for (statements, is_proved) in [
        ("for (int i = 0; i < 16; i++) t[15 - i];", true),
        ("for (int i = 0; i <= 16; i++) t[i];", false),
        ("for (int i = l; i < 16; i += get_local_size(0)) t[i];", true),
        ("for (int i = 0; i < 16; i += n) t[i];", false),
        ("for (int i = 0; i < 4; i++) for (int j = 0; j < 4; j++) t[i * 4 + j];", true),
        ("for (int i = 0; i < 16; i++) { i++; t[i]; }", false),
        ("int bin = a[l] & 15; t[bin];", true),
        ("t[a[l] % 16];", false),
        ("t[u % 16];", true),
        ("t[(uchar)a[l] >> 4];", true),
        ("uint low = a[l] % 4u - 1; t[low];", false),
        ("t[clamp(a[l], 0, 15)];", true),
        ("if (l >= 16) return; t[l];", true),
        ("if (l < 17) t[l - 1];", false),
        ("if (l - 1u >= 4 && l < 16) t[l - 5];", false),
        ("int at = a[0]; if (at >= 0 && at < 16) { at = a[1]; t[at]; }", false),
        ("again: if (l < 16) { inside: t[l]; } if (n) goto inside;", false),
    ] {
        let syntax = parsed(statements);
        let index = index(&syntax);
        let proof = Prover::at(index, &|_| false).within(&Polynomial::of(index), &Polynomial::number(16));
        assert_eq!(proof.is_some(), is_proved, "{statements}");
    }
}

#[test]
fn what_a_proof_leaves_to_the_launch_is_written_out() {
    let syntax = parsed("for (int i = 0; i < n; i++) t[i];");
    let meets = |excess: &Polynomial| excess.dependence().is_uniform();
    let left =
        Prover::at(index(&syntax), &meets).within(&Polynomial::of(index(&syntax)), &Polynomial::number(16));
    assert_eq!(Vec::from_iter(left.unwrap().iter().map(Polynomial::as_inequality)), ["n <= 16"]);
}

#[test]
fn a_difference_that_may_have_wrapped_is_not_taken_apart_in_a_wider_type() {
    let syntax = parsed("t[get_global_id(0) + (u - 1) + (n - 1)];");
    assert_eq!(Polynomial::of(index(&syntax)).written(), "get_global_id(0) + (u - 1) + n - 1");
}

#[test]
fn work_items_depend_on_each_other_in_many_ways() {
    for (body, code) in [
        ("a[get_group_id(0) * get_local_size(0) + get_local_id(0)] = atomic_inc(a);", None),
        ("a[(uchar)get_group_id(0) * get_local_size(0) + get_local_id(0)] = 1;", Some("depends-on-group")),
        ("*a = get_local_linear_id();", Some("depends-on-group")),
        ("work_group_barrier(0);", Some("depends-on-group")),
        ("Shared own; own = 1;", Some("depends-on-group")),
        ("*a = intel_sub_group_shuffle(1, 2);", Some("uses-lanes")),
        ("while (atomic_add(a, 0) == 0);", Some("waits")),
    ] {
        let source = Source::from_code(&format!(
            "typedef local int Shared; kernel void k(global int *a) {{ {body} }}"
        ));
        let found = Syntax::of(&source, "k").unwrap().require(Requirement::IndependentItems);
        assert_eq!(found.err().map(|why| why.code()), code, "{body}");
    }
}

#[test]
fn a_helper_adds_a_float_only_if_it_does_just_that() {
    const UNIONS: &str = "union { uint u; float f; } old, next;";
    const SWAP: &str = "atomic_cmpxchg((volatile global uint *)p, old.u, next.u)";
    for (body, adds) in [
        (format!("{UNIONS} do {{ old.f = *p; next.f = old.f + v; }} while ({SWAP} != old.u);"), true),
        (format!("{UNIONS} for (;;) {{ old.f = *p; next.f = v + old.f; if ({SWAP} == old.u) break; }}"), true),
        (
            "int seen = 0, old; do { old = seen; seen = atomic_cmpxchg((global int *)p, old, as_int(as_float(old) + v)); }
             while (seen != old);".into(),
            true,
        ),
        (format!("{UNIONS} do {{ old.f = *p; next.f = -(-old.f + v); }} while ({SWAP} != old.u);"), false),
        (format!("{UNIONS} do {{ old.f = *p; next.u = old.f + v; }} while ({SWAP} != old.u);"), false),
        (format!("{UNIONS} do {{ old.f = *p; next.f = old.u + v; }} while ({SWAP} != old.u);"), false),
        (format!("{UNIONS} do {{ old.f = *p; next.f = v + v; }} while ({SWAP} != old.u);"), false),
        (format!("{UNIONS} do {{ old.f = *p; next.f = old.f + v; }} while ({SWAP} == old.u);"), false),
        (format!("{UNIONS} do {{ old.f = *p; next.f = old.f + v; }} while ({SWAP} != old.u); p[1] = 0;"), false),
    ] {
        let code = format!("void add(global float *p, float v) {{ {body} }} kernel void k(global float *a) {{ add(a, 1); }}");
        let syntax = Syntax::of(&Source::from_code(&code), "k").unwrap();
        assert_eq!(syntax.calls_to("add").next().unwrap().is_float_add(), adds, "{body}");
    }
}
