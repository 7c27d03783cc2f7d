//! Drops `volatile` from a buffer that the kernel only reads.

use super::tools::qualifiers::redeclare;
use super::{Offers, Problem, Promise, Rewrite, Role};
use crate::launch::{Launch, Original};
use model::qualifiers::Qualifiers;
use model::refusal::Refusal;
use source::syntax::{Field, Flow, Node};

pub const REWRITE: Rewrite = Rewrite {
    name: "drop-volatile",
    is_drop_in: true,
    role: Role::Enabler,
    cures: &[Problem::OneAddress],
    requires: &[],
    why: "A volatile load goes past the nearest cache, so work-groups that read one address queue for it.",
};

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    for (index, input) in
        original.launch.read_only_buffers().filter(|(_, input)| input.parameter.qualifiers.is_volatile)
    {
        let name = input.name();
        let what = format!("dropping volatile from `{name}`");
        if original.launch.is_shared(index) {
            offers.cannot(what, Refusal::SharedBuffer);
        } else if let Some(waiting) = waiting_loop(&Flow::of(original.syntax()?.table(name)?)) {
            offers.cannot(what, Refusal::Awaited(waiting.line()));
        } else {
            let apply = move |launch: Launch| {
                let qualifiers =
                    Qualifiers { is_volatile: false, ..launch.inputs[index].parameter.qualifiers };
                redeclare(launch, index, qualifiers)
            };
            let step = offers.add(format!("drop `volatile` from {name}"), apply);
            step.on_variable(name).promise(Promise::Unchanging(name.into()));
        }
    }
    Ok(())
}

/// A loop that does not count its way to an end, and reads the table.
fn waiting_loop<'a>(flow: &Flow<'a>) -> Option<Node<'a>> {
    // What decides whether a loop goes on, unless it is counted.
    let decider = |each: Node<'a>| match each.field(Field::Condition) {
        Some(condition) if condition.constant().is_none() => {
            each.field(Field::Update).is_none().then_some(condition)
        }
        Some(never) if never.constant() == Some(0) => None,
        _ => Some(each.body()),
    };
    let reads_table = |deciders: &[Node<'a>]| {
        let parts = Node::ingredients(deciders.iter().copied());
        flow.reads.iter().chain(&flow.calls).any(|read| parts.contains(read))
    };
    let loops = flow.root.declaration.syntax.kernel_nodes().filter(|node| node.is_loop());
    let deciders = Vec::from_iter(loops.filter_map(decider));
    let first = Vec::from_iter(0..deciders.len()).partition_point(|&last| !reads_table(&deciders[..=last]));
    deciders.get(first)?.parent()
}
