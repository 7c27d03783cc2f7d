//! Keeps an element that a loop updates in a private variable, and stores it once after the loop.

use super::tools::code;
use super::tools::elements::Elements;
use super::{Applied, Offers, Problem, Rewrite, Role};
use crate::launch::{Launch, Original};
use itertools::Itertools;
use model::refusal::Refusal;
use model::tuning::Requirement::{NoCaller, SteadyNames};
use source::syntax::{Counted, Edits, Effects, Node, NodeKind, Syntax, Variable};

pub const REWRITE: Rewrite = Rewrite {
    name: "private-element",
    is_drop_in: true,
    role: Role::Cure,
    cures: &[Problem::Reloaded],
    requires: &[NoCaller, SteadyNames],
    why: "A store to global memory may change what the loop loads, so each iteration had to wait for the one before.",
};

/// A loop, and each place where it names the one element of a buffer that it uses.
struct Update<'a> {
    counted: Counted<'a>,
    objects: Vec<Node<'a>>,
}

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let syntax = original.syntax()?;
    for (index, input) in
        original.launch.buffers().filter(|(_, input)| input.may_be_written && input.may_be_read)
    {
        let name = input.name();
        let what = format!("a private variable for `{name}`");
        match updates(syntax, name) {
            Ok(updates) if updates.is_empty() => {}
            Ok(_) if original.launch.is_shared(index) => offers.cannot(what, Refusal::SharedBuffer),
            Ok(_) => {
                let own = name.to_owned();
                let words = format!("keep the element of {name} in a private variable during its loop");
                offers.add(words, move |launch| apply(launch, &own)).on_variable(name).promise_no_alias();
            }
            Err(why) => offers.cannot(what, why),
        }
    }
    Ok(())
}

fn updates<'a>(syntax: &'a Syntax, name: &str) -> Result<Vec<Update<'a>>, Refusal> {
    let Ok(elements) = Elements::from_any_start(syntax.table(name)?) else { return Ok(Vec::new()) };
    let stores = elements.flow.writes.iter().filter(|write| write.callee().is_none());
    let loops = stores.filter_map(|&store| {
        let counted = Counted::with_any_step(store.ancestors().find(|outer| outer.is_loop())?)?;
        (store.function() == Some(syntax.kernel()) && are_invariant(store.address_parts(), counted.node))
            .then_some((counted, store))
    });
    let all: Vec<_> = loops
        .unique_by(|(counted, _)| counted.node)
        .map(|(it, store)| Update::of(it, store, &elements))
        .try_collect()?;
    let is_inner = |own: Node| all.iter().any(|outer| outer.counted.node.body().contains(own));
    let inner = all.iter().map(|each| each.counted.node).filter(|&own| is_inner(own)).collect_vec();
    Ok(all.into_iter().filter(|each| !inner.contains(&each.counted.node)).collect())
}

/// Whether these have one value all through a loop, which can be worked out before it and after it.
fn are_invariant<'a>(parts: Vec<Node<'a>>, the_loop: Node<'a>) -> bool {
    let stays = |it: &Variable| {
        !the_loop.contains(it.declaration)
            && it.changers().iter().all(|change| change.operator() != "&" && !the_loop.contains(*change))
    };
    let mut named = parts.iter().flat_map(|part| part.descendants()).filter_map(Node::variable);
    named.all(|variable| stays(&variable))
        && !parts.iter().any(|part| part.has_effect() || part.effects().contains(Effects::LOADS))
}

impl<'a> Update<'a> {
    fn of(counted: Counted<'a>, store: Node<'a>, elements: &Elements<'a>) -> Result<Self, Refusal> {
        let the_loop = counted.node;
        let leaves = |exit: &Node| !matches!(exit.word(), "break" | "continue");
        if let Some(exit) = the_loop.body().exits().find(leaves) {
            return Err(Refusal::EarlyExit(exit.line()));
        } else if store.conditions()?.len() > the_loop.conditions()?.len() || !counted.other_tests.is_empty()
        {
            return Err(Refusal::ConditionalStore(store.line()));
        } else if !are_invariant(vec![counted.start, counted.end], the_loop) {
            return Err(Refusal::DataDependentLoop(the_loop.line()));
        } else if the_loop.effects().contains(Effects::FENCE) {
            return Err(Refusal::Awaited(the_loop.line()));
        } else if let Some(call) = elements.flow.calls.iter().find(|call| the_loop.contains(**call)) {
            return Err(Refusal::PassedToHelper(call.line()));
        }
        let within = elements.all.iter().filter(|each| the_loop.contains(each.access)).collect_vec();
        let stored = within.iter().find(|each| each.access == store).and_then(|each| each.object);
        let objects = within.iter().map(|each| {
            let is_plain = each.access.callee().is_none() && the_loop.body().contains(each.access);
            // Other work-items may have the other components of a vector.
            let is_whole = |own: Node| own.user().is_none_or(|user| user.kind() != NodeKind::FieldExpression);
            let object = each
                .object
                .filter(|&own| is_plain && is_whole(own) && stored.is_some_and(|stored| own.is_same(stored)));
            match object {
                Some(object) if object.value_type().is_volatile => Err(Refusal::Volatile),
                _ => object
                    .filter(|it| it.number().is_some())
                    .ok_or_else(|| Refusal::CarriedDependence(each.access.line())),
            }
        });
        Ok(Self { objects: objects.try_collect()?, counted })
    }
}

fn apply(launch: Launch, name: &str) -> Applied {
    let syntax = launch.syntax()?;
    let mut edits = Edits::new(&syntax);
    for (at, Update { counted, objects }) in updates(&syntax, name)?.into_iter().enumerate() {
        let own =
            syntax.fresh_name(&format!("{name}_own{}", if at == 0 { String::new() } else { at.to_string() }));
        let element = objects[0].written();
        let number = objects[0].number().ok_or_else(|| Refusal::UnknownType(name.into()))?;
        objects.iter().for_each(|object| edits.replace(object.tokens(), &own));
        let store = format!("{element} = {own};");
        // A loop that makes no iteration may have no element.
        let (value, after) = match counted.first_test() {
            Some(test) => {
                (format!("{test} ? {element} : ({number})0"), code::under(format!("if ({test})"), [store]))
            }
            None => (element, vec![store]),
        };
        code::surround(&mut edits, counted.node, &[format!("{number} {own} = {value};")], &after);
    }
    Ok(launch.with_source(edits.apply()?))
}
