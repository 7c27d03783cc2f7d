//! Tells which private arrays a GPU's compiler can keep in registers: those whose indices it knows once it has unrolled
//! their loops.

use crate::launch::Original;
use base::units::Bytes;
use itertools::Itertools;
use model::profile::MemoryOperation;
use model::qualifiers::AddressSpace;
use source::syntax::{AccessSite, Field, Node, NodeKind, Syntax, Variable};
use std::collections::HashSet;

/// No GPU gives a work-item more registers.
const MOST_REGISTERS: i64 = 256;
const FOLDED_BUILT_INS: [&str; 6] = ["min", "max", "clamp", "abs", "mad24", "mul24"];
/// Math functions and `printf` take less private memory than this.
const FEWEST_SPILLED: Bytes = Bytes(128);

/// The private memory that a GPU's driver reports, where no array of the source accounts for it.
pub fn spilled_bytes(original: &Original) -> Option<Bytes> {
    let is_reported = !original.device.is_cpu() && original.private_bytes >= FEWEST_SPILLED;
    (is_reported && arrays_in_scratch(original.syntax().ok()?).is_empty()).then_some(original.private_bytes)
}

/// The arrays are in the order of the text.
pub fn arrays_in_scratch(syntax: &Syntax) -> Vec<Variable<'_>> {
    let is_private_array = |each: &Variable| {
        each.declared_type().is_array()
            && each.space().is_none_or(|(space, _)| space == AddressSpace::Private)
    };
    let arrays = Variable::declared_among(syntax.kernel_nodes()).filter(is_private_array).collect_vec();
    let mut sites = if arrays.is_empty() { Vec::new() } else { syntax.accesses().0 };
    sites.retain(|site| site.roots.variables.iter().any(|root| arrays.contains(root)));
    let in_memory = arrays_in_memory(&sites);
    arrays.into_iter().filter(|array| in_memory.contains(array)).collect()
}

/// `sites` are all the accesses to private arrays.
pub fn arrays_in_memory<'a>(sites: &[AccessSite<'a>]) -> HashSet<Variable<'a>> {
    let reached = sites.iter().flat_map(|site| site.roots.variables.iter().map(move |&root| (root, site)));
    let by_array = reached.into_group_map().into_iter();
    by_array.filter(|(array, sites)| needs_memory(*array, sites)).map(|(array, _)| array).collect()
}

fn needs_memory(array: Variable, sites: &[&AccessSite]) -> bool {
    let is_stored = sites.iter().any(|site| site.operations.contains(&MemoryOperation::Store));
    let is_computed = array.initializer().is_some_and(|values| !is_known(vec![values]));
    let sizes = array.dimensions().into_iter().filter_map(|brackets| brackets.field(Field::Size)?.constant());
    let is_large = sizes.fold(1, i64::saturating_mul) > MOST_REGISTERS;
    // One that never changes becomes a table in constant memory.
    (is_stored || is_computed)
        && (is_large || !is_known(sites.iter().flat_map(|site| site.address()).collect()))
}

/// Whether the compiler can work out all these expressions, for each round of the loops around them.
fn is_known(mut pending: Vec<Node>) -> bool {
    let mut seen = HashSet::new();
    let mut followed = HashSet::new();
    while let Some(node) = pending.pop() {
        if !seen.insert(node) {
            continue;
        }
        match (node.kind(), node.operator(), node.variable()) {
            (NodeKind::SizeofExpression, ..) => {}
            (NodeKind::PointerExpression, "&", _) => {
                pending.extend(node.children().flat_map(Node::address_parts))
            }
            _ if names_object(node) && is_free_of_data(node) => pending.extend(node.address_parts()),
            _ if names_object(node) => return false,
            (.., Some(variable)) if variable.declared_type().is_array() => {}
            (.., Some(variable)) => {
                let counting = node.ancestors().find(|&outer| starts_anew(outer, variable));
                if followed.insert((variable, counting)) {
                    let Some(deciders) = deciders(variable, counting) else { return false };
                    pending.extend(deciders);
                }
            }
            _ if node.built_in().is_some_and(|name| !FOLDED_BUILT_INS.contains(&name)) => return false,
            _ => pending.extend(node.children().chain(node.returned())),
        }
    }
    true
}

fn names_object(node: Node) -> bool {
    matches!(
        node.kind(),
        NodeKind::SubscriptExpression | NodeKind::FieldExpression | NodeKind::PointerExpression
    )
}

/// Whether an object stands for its address, or is an entry of a table that the compiler has.
fn is_free_of_data(object: Node) -> bool {
    let found = object.value_type();
    found.is_array() || found.space == Some(AddressSpace::Constant)
}

/// Whether it is a loop that first gives the variable a value, as `for (i = 0; ...)` does.
fn starts_anew(the_loop: Node, variable: Variable) -> bool {
    let mut first = the_loop.field(Field::Initializer).into_iter().flat_map(Node::descendants);
    first.any(|node| {
        node.operator() == "=" && node.field(Field::Left).and_then(Node::variable) == Some(variable)
    })
}

/// What a variable's value comes from, with the conditions that decide whether it changes. Within a loop that starts it
/// anew, only that loop counts. `None` if the host or a pointer may set it.
fn deciders<'a>(variable: Variable<'a>, counting: Option<Node<'a>>) -> Option<Vec<Node<'a>>> {
    let scope = counting.or(variable.declaration.parent())?;
    let counts =
        |node: &Node| node.is_reachable() && counting.is_none_or(|the_loop| the_loop.contains(*node));
    let mut deciders = variable.sources().into_iter().filter(counts).collect_vec();
    for change in variable.changes().into_iter().filter(counts) {
        if change.operator() == "&" {
            return None;
        }
        let around = change.ancestors().take_while(|&outer| outer == scope || !outer.contains(scope));
        deciders.extend(around.filter_map(|outer| outer.field(Field::Condition)).chain([change]));
    }
    (counting.is_some() || !variable.is_kernel_parameter()).then_some(deciders)
}

#[cfg(test)]
mod tests {
    use super::*;
    use source::Source;

    #[test]
    fn only_an_index_that_unrolling_cannot_fix_needs_memory() {
        const HELPERS: &str = "typedef struct { int v[2]; } Key; constant int ORDER[2] = {1, 0};
            void bump(Key *key, int at) { key->v[at]++; } int twice(int i) { return 2 * i; }";
        for (statements, needs_memory) in [
            ("for (i = 0; i < 4; i++) for (int j = i; j < 4; j++) a[twice(j) % 4] = n;", false),
            ("for (i = 0; i < 4; i++) a[i] = n; for (i = 0; i < n; i++) *out += i;", false),
            ("Key key = {{n, n}}; bump(&key, 1); key.v[ORDER[0]] = 1;", false),
            ("int *end = &a[3]; end[-1] = n;", false),
            ("const int table[2] = {4, 5}; *out = table[n];", false),
            ("for (i = 0; i < n; i++) a[i] = 1;", true),
            ("Key key = {{1, 2}}; bump(&key, n);", true),
            ("a[get_local_id(0)] = 1;", true),
            ("if (*out) i++; a[i] = 1;", true),
            ("while (a[i] > 0) i++; a[0] = 1;", true),
            ("int large[1000]; large[0] = 1;", true),
        ] {
            let code = format!(
                "{HELPERS} kernel void k(global int *out, int n) {{ int i = 0, a[4]; {statements} }}"
            );
            let syntax = Syntax::of(&Source::from_code(&code), "k").unwrap();
            let mut sites = syntax.accesses().0;
            sites.retain(|site| site.space == Some(AddressSpace::Private.into()));
            assert_eq!(!arrays_in_memory(&sites).is_empty(), needs_memory, "{statements}");
        }
    }
}
