//! Proves that a helper adds a float to memory atomically, by compare-and-swap, and does nothing else.

use super::{Effects, Numeric, Shape};
use crate::syntax::tree::{Field, NodeKind};
use crate::syntax::{Node, Variable};
use itertools::Itertools;
use std::ops::Range;

impl Node<'_> {
    /// Whether this is `helper(pointer, value)`, and has the effect of an atomic `*pointer += value`.
    pub fn is_float_add(self) -> bool {
        let [helper] = self.syntax.definitions(self.callee().unwrap_or_default())[..] else { return false };
        prove_float_add(helper).is_some()
    }
}

fn prove_float_add(helper: Node) -> Option<()> {
    let [pointer, value] = helper.parameters()[..] else { return None };
    let float = value.number().filter(|number| number.is_float() && number.lanes == 1)?;
    let nodes = helper.body().descendants();
    let the_loop = nodes.clone().filter(|node| node.is_loop()).exactly_one().ok()?;
    let swap = nodes.clone().filter(|node| node.is_compare_and_swap()).exactly_one().ok()?;
    let (sum, test) =
        nodes.clone().filter(|node| node.kind() == NodeKind::BinaryExpression).collect_tuple()?;
    let (sum, test) = if sum.operator() == "+" { (sum, test) } else { (test, sum) };
    let [target, expected, desired] = swap.arguments()[..] else { return None };
    let is_bits = |node: Node| node.number().is_some_and(|it| it.is_integer() && it.bytes() == float.bytes());
    let is_frame_right = pointer.declared_type().element()?.number() == Some(float)
        && [pointer, value].iter().all(|parameter| parameter.changers().is_empty())
        && nodes.clone().all(|node| node == swap || is_harmless(node, test))
        && is_copy_of(target, pointer)
        && [swap, expected, desired].into_iter().all(is_bits)
        && [sum, swap, test].into_iter().all(|node| the_loop.contains(node))
        && sum.tokens().start < swap.tokens().end
        && swap.tokens().start < test.tokens().end;
    is_frame_right.then_some(())?;

    let guess = bits_of(expected).variable()?;
    let [left, right] = sum.operands("+")?;
    let old =
        [[left, right], [right, left]].into_iter().find(|[_, new]| new.bare().variable() == Some(value))?[0];
    let old = Some(old).filter(|old| old.number() == Some(float)).and_then(|old| bits_of(old).variable())?;
    let copy =
        only_source(guess).filter(|copy| the_loop.contains(*copy) && bits_of(*copy).variable() == Some(old));
    let is_guess_the_old = old == guess
        || copy.is_some_and(|copy| {
            let [start, end] = [copy, sum].map(|node| node.tokens().start);
            start < swap.tokens().start && is_left_alone(old, start.min(end)..start.max(end))
        });
    let is_sum_stored = bits_of(desired) == sum
        || bits_of(desired).variable().and_then(only_source).is_some_and(|source| bits_of(source) == sum);
    let is_guess_kept =
        is_left_alone(guess, sum.tokens().start.max(copy.map_or(0, |it| it.tokens().end))..test.tokens().end);
    (is_guess_the_old && is_sum_stored && is_guess_kept && retries(the_loop, test, swap, guess)).then_some(())
}

/// Whether a node does no more than copy bits, or leave the loop by the one test.
fn is_harmless(node: Node, test: Node) -> bool {
    let keeps_bits = |to: Option<Numeric>, from: Option<Node>| {
        let outline = |number: Numeric| (number.is_float(), number.bytes());
        to.map(outline) == from.and_then(Node::number).map(outline)
    };
    match node.kind() {
        NodeKind::AssignmentExpression => {
            node.operator() == "="
                && node.own_effects() == Effects::ASSIGNS
                && keeps_bits(node.number(), node.field(Field::Right))
        }
        NodeKind::InitDeclarator => {
            let declared = node.parent().map(|declaration| Variable { declaration, declarator: node });
            keeps_bits(declared.and_then(Variable::number), node.field(Field::Value))
        }
        NodeKind::CallExpression => node.built_in().is_some_and(|name| name.starts_with("as_")),
        NodeKind::CastExpression => node.value_type().element().is_some(),
        NodeKind::PointerExpression => node.operator() == "*",
        NodeKind::IfStatement => node.contains(test),
        NodeKind::JumpStatement => {
            node.word() == "break" && node.ancestors().any(|it| Some(it) == test.user())
        }
        NodeKind::ReturnStatement => {
            node.tokens().start > test.tokens().start
                && node.conditions().is_ok_and(|_| {
                    node.ancestors().any(|it| Some(it) == test.user()) || !node.ancestors().any(Node::is_loop)
                })
        }
        NodeKind::UnaryExpression
        | NodeKind::UpdateExpression
        | NodeKind::ConditionalExpression
        | NodeKind::SwitchStatement
        | NodeKind::GnuAsmExpression => false,
        _ => true,
    }
}

/// Whether the loop ends just when the swap has found the guess.
fn retries<'a>(the_loop: Node<'a>, test: Node<'a>, swap: Node<'a>, guess: Variable<'a>) -> bool {
    let is_result = |side: Node<'a>| {
        let side = bits_of(side);
        let assigned = side.field(Field::Right).filter(|_| side.operator() == "=").map(bits_of);
        let in_variable = side.variable().is_some_and(|variable| {
            let last =
                sources(variable).into_iter().rfind(|source| source.tokens().end <= test.tokens().start);
            last.map(bits_of) == Some(swap)
        });
        side == swap || assigned == Some(swap) || in_variable
    };
    let compares = test.children().collect_tuple().is_some_and(|(left, right)| {
        [[left, right], [right, left]]
            .into_iter()
            .any(|[one, other]| is_result(one) && bits_of(other).variable() == Some(guess))
    });
    let is_endless = the_loop
        .field(Field::Condition)
        .is_none_or(|it| it.constant() == Some(1) || it.bare().word() == "true");
    let ends_so = match (test.user(), test.operator()) {
        (Some(user), "!=") => user == the_loop && the_loop.body().exits().next().is_none(),
        (Some(user), "==") if user.kind() == NodeKind::IfStatement => {
            let leaves = user.field(Field::Consequence).is_some_and(|branch| branch.exits().next().is_some());
            is_endless && leaves && user.field(Field::Alternative).is_none()
        }
        _ => false,
    };
    compares && ends_so
}

fn is_copy_of<'a>(node: Node<'a>, pointer: Variable<'a>) -> bool {
    let is_it = |node: Node<'a>| node.uncast().variable() == Some(pointer);
    is_it(node) || node.uncast().variable().and_then(Variable::only_value).is_some_and(is_it)
}

/// What a value has the bits of, through `as_type` and the members of a union.
fn bits_of(value: Node<'_>) -> Node<'_> {
    let value = value.bare();
    let is_union = |whole: &Node| matches!(whole.value_type().shape, Shape::Record(it) if it.kind() == NodeKind::UnionSpecifier);
    let inner = match value.built_in() {
        Some(name) if name.starts_with("as_") => value.arguments().pop(),
        _ => value.field(Field::Argument).filter(is_union),
    };
    inner.map_or(value, bits_of)
}

/// What is given to a variable or to any member of it, in the order of the text.
fn sources(variable: Variable<'_>) -> Vec<Node<'_>> {
    let assigned = variable.changers().into_iter().filter_map(|change| change.field(Field::Right));
    variable.initializer().into_iter().chain(assigned).collect()
}

fn only_source(variable: Variable<'_>) -> Option<Node<'_>> {
    sources(variable).into_iter().exactly_one().ok()
}

fn is_left_alone(variable: Variable, tokens: Range<usize>) -> bool {
    variable.changers().iter().all(|change| !(tokens.start + 1..=tokens.end).contains(&change.tokens().end))
}
