//! Asks the compiler to unroll the loops on which the author has said nothing.

use super::tools::helpers;
use super::{Applied, Offers, Problem, Rewrite, Role};
use crate::launch::{Launch, Original};
use model::refusal::Refusal;
use source::syntax::{Edits, Field, Node, NodeKind, Syntax};

pub const REWRITE: Rewrite = Rewrite {
    name: "unroll",
    is_drop_in: true,
    role: Role::Setting,
    cures: &[Problem::Scratch],
    requires: &[],
    why: "An unrolled loop has several loads in flight at once, and spends less on counting.",
};

#[derive(Clone, Copy)]
enum Loops {
    Innermost,
    /// These have a loop inside them, or inside a helper that they call.
    Outer,
    All,
}

/// With no count, a loop is unrolled completely if its length is known.
const CHOICES: [(Loops, Option<u32>); 6] = [
    (Loops::Innermost, None),
    (Loops::Innermost, Some(4)),
    (Loops::Innermost, Some(16)),
    (Loops::Outer, Some(2)),
    (Loops::Outer, Some(4)),
    (Loops::All, None),
];

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let syntax = original.syntax()?;
    let is_nested = !chosen(syntax, Loops::Outer).is_empty();
    for (loops, count) in CHOICES.into_iter().filter(|&(loops, _)| {
        !chosen(syntax, loops).is_empty() && (is_nested || matches!(loops, Loops::Innermost))
    }) {
        let which = match loops {
            Loops::Innermost if is_nested => "inner ",
            Loops::Outer => "outer ",
            _ => "",
        };
        let times = count.map_or("fully".into(), |count| format!("{count} times"));
        let label = format!("unroll {which}{}", count.map_or("fully".into(), |count| format!("x{count}")));
        let step =
            offers.add(format!("unroll the {which}loops {times}"), move |launch| apply(launch, loops, count));
        step.label(label).is_typical =
            matches!((loops, count), (Loops::Innermost, Some(16)) | (Loops::All, None));
    }
    Ok(())
}

fn chosen(syntax: &Syntax, loops: Loops) -> Vec<Node<'_>> {
    let is_counted =
        |node: &Node| node.kind() == NodeKind::ForStatement && node.field(Field::Condition).is_some();
    let has_loop = |node: Node| node.descendants().any(Node::is_loop);
    let is_outer = |each: &Node| {
        let called =
            each.body().descendants().filter_map(Node::callee).flat_map(|name| syntax.definitions(name));
        has_loop(each.body()) || { called }.any(has_loop)
    };
    let is_wanted = |each: &Node| match loops {
        Loops::Innermost => !is_outer(each),
        Loops::Outer => is_outer(each),
        Loops::All => true,
    };
    syntax
        .kernel_nodes()
        .filter(is_counted)
        .filter(is_wanted)
        .filter(|each| !syntax.has_unroll_hint(each.tokens().start))
        .collect()
}

fn apply(launch: Launch, loops: Loops, count: Option<u32>) -> Applied {
    let launch = helpers::isolate_from_headers(launch, |syntax| Ok(chosen(syntax, loops)))?;
    let syntax = launch.syntax()?;
    let pragma = count.map_or("unroll".into(), |count| format!("unroll {count}"));
    let mut edits = Edits::new(&syntax);
    chosen(&syntax, loops).iter().for_each(|each| edits.insert_pragma(each.tokens().start, &pragma));
    Ok(launch.with_source(edits.apply()?))
}
