//! Keeps loops rolled where unrolling them takes more registers than the device has.

use super::tools::helpers;
use super::{Applied, Offers, Problem, Rewrite, Role};
use crate::launch::{Launch, Original};
use model::refusal::Refusal;
use source::syntax::{Edits, Node, Syntax};

pub const REWRITE: Rewrite = Rewrite {
    name: "unroll-less",
    is_drop_in: true,
    role: Role::Plain,
    cures: &[Problem::Scratch, Problem::FewResident],
    requires: &[],
    why: "An unrolled loop holds many values at once. They take registers from other work-items, or spill to slow memory.",
};

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    // A compiler unrolls loops unasked too, but is overruled only where that has shown to be too much.
    let takes_all = crate::registers::spilled_bytes(original).is_some();
    if chosen(original.syntax()?, takes_all).is_empty() {
        return Ok(());
    }
    for (count, words) in [(4, "unroll the loops only 4 times"), (1, "do not unroll the loops")] {
        let step = offers.add(words, move |launch| apply(launch, takes_all, count));
        step.label(format!("unroll only x{count}")).is_typical = true;
    }
    Ok(())
}

fn chosen(syntax: &Syntax, takes_all: bool) -> Vec<Node<'_>> {
    let is_wanted = |each: &Node| takes_all || syntax.asks_to_unroll(each.tokens().start);
    syntax.kernel_nodes().filter(|node| node.is_loop()).filter(is_wanted).collect()
}

fn apply(launch: Launch, takes_all: bool, count: u32) -> Applied {
    let launch = helpers::isolate_from_headers(launch, |syntax| Ok(chosen(syntax, takes_all)))?;
    let syntax = launch.syntax()?;
    let mut edits = Edits::new(&syntax);
    chosen(&syntax, takes_all).into_iter().for_each(|each| edits.set_unrolling(each, count));
    Ok(launch.with_source(edits.apply()?))
}
