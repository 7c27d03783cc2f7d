//! Tells which accesses a compiler makes as one: those of a work-item to neighbouring elements, with nothing between
//! them that it has to wait for.

use super::request::WIDEST_LOAD_BYTES;
use base::units::floor_power_of_two;
use itertools::Itertools;
use source::syntax::{AccessSite, Counted, Effects, Field, Node, Polynomial};

/// A compiler unrolls a loop of up to so many iterations by itself.
const SHORT_LOOP: i64 = 16;

/// The bytes of the one instruction that makes this access of `size` bytes.
pub fn merged_bytes<'a>(site: &AccessSite<'a>, all: &[AccessSite<'a>], size: u64) -> u64 {
    let elements = in_short_loop(site.node).unwrap_or(1).max(neighbours(site, all));
    floor_power_of_two(elements * size).min(WIDEST_LOAD_BYTES).max(size)
}

/// The iterations of a loop that takes the access from one element to the next.
fn in_short_loop(access: Node) -> Option<u64> {
    let the_loop = Counted::of(access.ancestors().find(|outer| outer.is_loop())?)?;
    let iterations =
        the_loop.iterations_to(the_loop.end).constant().filter(|count| (1..=SHORT_LOOP).contains(count))?;
    let index = Polynomial::of(access.field(Field::Index)?);
    let (step, _) = index.split(|factor| factor.variable() == Some(the_loop.counter));
    (step.constant() == Some(1) && !waits(the_loop.node)).then_some(iterations as u64)
}

/// How many elements in a row, or members of one element, are reached by accesses like this one in its own block.
fn neighbours<'a>(site: &AccessSite<'a>, all: &[AccessSite<'a>]) -> u64 {
    let own_stretch = stretch(site.node);
    let address = Polynomial::of_sum(site.address());
    let is_alike = |other: &&AccessSite<'a>| {
        other.operations == site.operations
            && other.roots.only().is_some_and(|root| Some(root) == site.roots.only())
            && own_stretch.iter().any(|statement| statement.contains(other.node))
    };
    let is_in_same_row = |other: Node<'a>| match [site.node, other].map(|node| node.field(Field::Argument)) {
        [Some(own), Some(others)] => own.is_same(others),
        _ => false,
    };
    let alike = all.iter().filter(is_alike).filter(|other| is_in_same_row(other.node));
    let distances = alike.filter_map(|other| {
        let distance = Polynomial::of_sum(other.address()).minus(&address).constant()?;
        Some((distance, other.node.field(Field::Index).is_none().then(|| other.node.written())))
    });
    let distances = distances.unique().map(|(distance, _)| distance).collect_vec();
    let run = |step: i64| (1..).take_while(|count| distances.contains(&(count * step))).count();
    let members = distances.iter().filter(|&&distance| distance == 0).count();
    (members.max(1) + run(1) + run(-1)) as u64
}

/// The statements around an access that run with it, up to a barrier on either side.
fn stretch(access: Node<'_>) -> Vec<Node<'_>> {
    let is_statement = |node: &Node| {
        node.parent().is_some_and(|outer| outer.statements().contains(node) || node.is(Field::Body))
    };
    let Some(own) = access.ancestors().find(is_statement) else { return Vec::new() };
    let block = own.parent().map(Node::statements).filter(|block| block.contains(&own)).unwrap_or(vec![own]);
    let mut stretches = block.split(|statement| *statement != own && waits(*statement));
    stretches.find(|stretch| stretch.contains(&own)).unwrap_or_default().to_vec()
}

fn waits(statement: Node) -> bool {
    statement.effects().intersects(Effects::BARRIER | Effects::FENCE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use source::Source;
    use source::syntax::Syntax;

    #[test]
    fn only_neighbours_with_no_barrier_between_them_are_merged() {
        for (statements, bytes) in [
            ("for (int k = 0; k < 4; k++) x += t[4 * i + k];", 16),
            ("for (int k = 0; k < 8; k++) x += t[8 * i + k];", 16),
            ("x = t[2 * i]; x += t[2 * i + 1];", 8),
            ("x = v[i].x * v[i].y + v[i].z * v[i].w;", 16),
            ("for (int k = 0; k < n; k++) x += t[4 * i + k];", 4),
            ("for (int k = 0; k < 4; k++) x += t[i + 2 * k];", 4),
            ("for (int k = 0; k < 4; k++) { x += t[4 * i + k]; barrier(CLK_LOCAL_MEM_FENCE); }", 4),
            ("x = t[2 * i]; barrier(CLK_LOCAL_MEM_FENCE); x += t[2 * i + 1];", 4),
            ("x = t[4 * i] + t[4 * i + 2];", 4),
        ] {
            let code = format!(
                "kernel void k(local float *t, local float4 *v, int n) {{ int i = get_local_id(0); float x = 0; {statements} }}"
            );
            let syntax = Syntax::of(&Source::from_code(&code), "k").unwrap();
            let sites = syntax.accesses().0;
            assert_eq!(merged_bytes(&sites[0], &sites, 4), bytes, "{statements}");
        }
    }
}
