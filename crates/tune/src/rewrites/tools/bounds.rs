//! Proves bounds on indices. What depends on the launch becomes a promise that a launch can be checked for.

use crate::launch::Launch;
use itertools::Itertools;
use model::tuning::{Promise, Quantity};
use source::syntax::{Dependence, Node, Polynomial, Prover};

/// What a launch has to keep at or below zero for the proofs so far.
pub struct Bounds<'a, 'l> {
    launch: &'l Launch,
    left: Vec<Polynomial<'a>>,
}

impl<'a, 'l> Bounds<'a, 'l> {
    pub fn new(launch: &'l Launch) -> Self {
        Self { launch, left: Vec::new() }
    }

    /// Says whether `0 <= index < length` at a place.
    pub fn within(&mut self, place: Node<'a>, index: &Polynomial<'a>, length: &Polynomial<'a>) -> bool {
        let left = Prover::at(place, &|excess| meets(self.launch, excess)).within(index, length);
        left.map(|left| self.left.extend(left)).is_some()
    }

    pub fn is_positive(&mut self, place: Node<'a>, value: &Polynomial<'a>) -> bool {
        let left =
            Prover::at(place, &|excess| meets(self.launch, excess)).at_most(&Polynomial::number(1), value);
        left.map(|left| self.left.extend(left)).is_some()
    }

    /// Leaves out what follows from another promise, and what the source settles for every build.
    pub fn promises(&self) -> Vec<Promise> {
        let is_implied = |excess: &Polynomial<'a>| {
            self.left.iter().any(|other| other.minus(excess).constant().is_some_and(|more| more > 0))
        };
        let promise = |excess: &Polynomial<'a>| {
            let syntax = excess.factors().next()?.syntax;
            let mut reads = reads(excess);
            reads.retain(|&read| read != Quantity::Group || !syntax.requires_group_size());
            let is_open =
                !reads.is_empty() || excess.factors().any(|factor| syntax.follows_options(factor.tokens()));
            is_open.then(|| Promise::Holds { condition: excess.without_names().as_inequality(), reads })
        };
        self.left.iter().filter(|excess| !is_implied(excess)).filter_map(promise).unique().collect()
    }
}

/// The parts of a launch that a value follows from.
pub fn reads(value: &Polynomial) -> Vec<Quantity> {
    let quantity = |node: Node| match node.built_in() {
        Some("get_local_id" | "get_local_size" | "get_enqueued_local_size") => vec![Quantity::Group],
        Some(name) if name.starts_with("get_") => vec![Quantity::Group, Quantity::Range],
        _ => {
            let parameter = node.variable().filter(|variable| variable.is_kernel_parameter());
            Vec::from_iter(parameter.and_then(|it| it.parameter_index()).map(Quantity::Argument))
        }
    };
    let parts = Node::ingredients(value.factors()).into_iter().sorted_by_key(|node| node.tokens().start);
    parts.flat_map(quantity).unique().collect()
}

/// Whether a value is at most zero for every work-item of this launch.
fn meets(launch: &Launch, excess: &Polynomial) -> bool {
    let is_id = |node: Node| node.dimension_of("get_local_id").or(node.global_id()).is_some();
    if !excess.factors().all(|factor| is_id(factor) || Dependence::of([factor]).is_uniform()) {
        return false;
    } else if Node::ingredients(excess.factors()).into_iter().any(|node| node.syntax.is_unknown(node)) {
        // In a build that leaves a macro unknown, only the text of the promise matters.
        return true;
    }
    let Some(id) = excess.factors().find(|&factor| is_id(factor)) else {
        return launch.value_of(excess).is_some_and(|value| value <= 0);
    };
    // A straight line is greatest at one of its ends.
    let (slope, rest) = excess.split(|factor| factor.is_same(id));
    let at = |end: u64| slope.times(&Polynomial::number(end as i64)).plus(&rest);
    !slope.factors().any(|factor| factor.is_same(id))
        && ends_of(launch, id).is_some_and(|ends| ends.into_iter().all(|end| meets(launch, &at(end))))
}

/// The least and the greatest value of an id.
fn ends_of(launch: &Launch, id: Node) -> Option<[u64; 2]> {
    let Some(dimension) = id.global_id() else {
        return Some([
            0,
            launch.local.as_ref()?.0.get(id.dimension_of("get_local_id")?).map_or(0, |size| size - 1),
        ]);
    };
    let offset = launch.offset.as_ref().filter(|_| id.spelled_out_id().is_none());
    let first = offset.and_then(|offset| offset.0.get(dimension).copied()).unwrap_or(0);
    Some([first, first + launch.global.0.get(dimension).map_or(0, |size| size - 1)])
}
