//! Has one work-item load what all of its group would, and share that through `__local` memory.

use super::tools::code::{self, BARRIER};
use super::tools::elements::Elements;
use super::tools::group;
use super::{Applied, Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Launch, Original};
use itertools::{Itertools, chain};
use model::refusal::Refusal;
use model::tuning::Requirement::{NoCaller, SteadyNames};
use source::syntax::{Counted, Dependence, Edits, Field, Flow, Node, NodeKind, Polynomial, Syntax};

pub const REWRITE: Rewrite = Rewrite {
    name: "share-load",
    is_drop_in: true,
    role: Role::Cure,
    cures: &[Problem::OneAddress],
    requires: &[NoCaller, SteadyNames],
    why: "On some AMD GPUs, reads of one address by many waves queue in its memory channel. NVIDIA's gain nothing.",
};

/// Each costs barriers, so more are better staged together.
const MOST_LOADS: usize = 8;

struct Shared<'a> {
    object: Node<'a>,
    /// The statement that it is loaded before, which all work-items get to together. `None` for the kernel's start.
    before: Option<Node<'a>>,
    /// Its index, if it may now be loaded in a launch that did not load it.
    unasked: Option<String>,
}

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let syntax = original.syntax()?;
    for (index, input) in
        original.launch.read_only_buffers().filter(|&(index, _)| !original.launch.is_shared(index))
    {
        let name = input.name();
        let loads = shared(&original.launch, syntax, index);
        if !loads.is_empty() {
            let step = offers.add(format!("let one work-item load {name} for its group"), move |launch| {
                apply(launch, index)
            });
            step.on_table(name).label("one load for each group").promise_no_alias();
            step.promises
                .extend(input.parameter.qualifiers.is_volatile.then(|| Promise::Unchanging(name.into())));
            let unasked = loads.iter().filter_map(|load| load.unasked.clone()).unique();
            step.promises.extend(unasked.map(|index| Promise::HasElement { buffer: name.into(), index }));
        }
    }
    Ok(())
}

fn shared<'a>(launch: &Launch, syntax: &'a Syntax, input: usize) -> Vec<Shared<'a>> {
    let input = &launch.inputs[input];
    let few = syntax.table(input.name()).ok().filter(|&buffer| Flow::of(buffer).reads.len() <= MOST_LOADS);
    let Some(elements) = few.and_then(|buffer| Elements::of(buffer).ok()) else { return Vec::new() };
    let own = elements
        .all
        .iter()
        .filter(|each| each.access.function() == Some(syntax.kernel()) && each.access.callee().is_none());
    let placed = own.filter_map(|element| {
        let object = element.object?;
        let index = element.index.map(Polynomial::of).unwrap_or_default();
        let is_named = element.pointer.variable() == Some(elements.flow.root)
            && index.is_of_macros()
            && element.index.is_none_or(|index| index.descendants().all(|node| node.variable().is_none()));
        let exists =
            launch.value_of(&index).is_none_or(|index| (0..input.elements() as i64).contains(&index));
        let conditions = object.conditions().ok()?;
        let loops = object
            .ancestors()
            .filter(|outer| outer.is_loop())
            .map(Counted::of)
            .collect::<Option<Vec<_>>>()?;
        // A test that is the same for all work-items is there to keep them from the load.
        let is_wanted = conditions.iter().all(|each| !Dependence::of([each.test]).varying.is_empty());
        if !(is_named && exists && is_wanted) {
            return Some(Shared { object, before: Some(reached_together(object)?), unasked: None });
        }
        // No buffer is empty, so it has its first element unless it is null.
        let is_sure = index.constant() == Some(0)
            || (conditions.is_empty() && loops.iter().all(|each| each.first_test().is_none()));
        Some(Shared { object, before: None, unasked: (!is_sure).then(|| index.written()) })
    });
    placed.collect()
}

/// The statement that makes a load, if all work-items of a group make it together and at one address.
fn reached_together(load: Node<'_>) -> Option<Node<'_>> {
    let is_statement =
        |node: &Node| matches!(node.kind(), NodeKind::ExpressionStatement | NodeKind::Declaration);
    let statement = load.ancestors().find(is_statement).filter(|it| !it.is(Field::Initializer))?;
    let is_within = |node: Node| statement.contains(node);
    let can_be_moved = !load.conditions().ok()?.iter().any(|each| is_within(each.test))
        && !Dependence::of(load.children())
            .steady
            .iter()
            .any(|each| each.only_value().is_some_and(is_within));
    (can_be_moved && load.is_reached_together(load.children())).then_some(statement)
}

fn apply(mut launch: Launch, input: usize) -> Applied {
    let syntax = launch.syntax()?;
    let buffer = syntax.table(launch.inputs[input].name())?;
    let name = buffer.name();
    let loads = shared(&launch, &syntax, input);
    let key = |load: &Shared<'_>| (load.before.map(Node::tokens), syntax.expanded(load.object.tokens()));
    let distinct = loads.iter().unique_by(|load| key(load)).collect_vec();
    if distinct.is_empty() {
        return Err(Refusal::NotTogether);
    }
    let copy = syntax.fresh_name(&format!("{name}_shared"));
    let is_first = format!("{} == 0", group::lane(launch.global.0.len()));
    let mut edits = Edits::new(&syntax);
    for load in &loads {
        let at = distinct.iter().position(|other| key(other) == key(load)).unwrap_or(0);
        edits.replace(load.object.tokens(), format!("{copy}[{at}]"));
    }
    let mut first = vec![format!("__local {} {copy}[{}];", buffer.type_name(), distinct.len())];
    for before in distinct.iter().map(|load| load.before).unique() {
        let own = distinct.iter().enumerate().filter(|(_, load)| load.before == before);
        let stores = own.map(|(at, load)| format!("{copy}[{at}] = {};", load.object.written())).collect_vec();
        // A launch that never reads the buffer may pass null for it.
        let test = format!(
            "if ({is_first}{})",
            if before.is_none() { format!(" && {name}") } else { String::new() }
        );
        let filling = if stores.len() == 1 { code::under(test, stores) } else { code::block(&test, stores) };
        let is_repeated = before.is_some_and(|statement| statement.ancestors().any(Node::is_loop));
        let lines = chain!(is_repeated.then(|| BARRIER.into()), filling, [BARRIER.into()]).collect_vec();
        match before {
            Some(statement) => code::surround(&mut edits, statement, &lines, &[]),
            None => first.extend(lines),
        }
    }
    code::prepend(&mut edits, &syntax, &first);
    group::reserve(&mut launch, &copy, buffer, distinct.len() as u64);
    Ok(launch.with_source(edits.apply()?))
}
