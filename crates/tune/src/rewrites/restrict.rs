//! Puts `restrict` on every pointer that may have it, outputs too.

use super::tools::qualifiers::redeclare;
use super::{Offers, Problem, Rewrite, Role};
use crate::launch::{Launch, Original};
use base::text;
use itertools::Itertools;
use model::qualifiers::Qualifiers;
use model::refusal::Refusal;
use model::tuning::Requirement::NoCaller;

pub const REWRITE: Rewrite = Rewrite {
    name: "restrict",
    is_drop_in: true,
    role: Role::Enabler,
    cures: &[Problem::OneAddress, Problem::Reloaded],
    requires: &[NoCaller],
    why: "Once no store can change what a pointer reads, the compiler keeps values in registers and starts loads early.",
};

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let launch = &original.launch;
    let syntax = original.syntax()?;
    // Compilers move accesses through a `restrict` pointer across a barrier, and miss what other work-items stored.
    let synchronizes = syntax.synchronizes();
    let mut chosen = Vec::new();
    for (index, input) in launch.buffers().filter(|(_, input)| !input.parameter.qualifiers.is_restrict) {
        if launch.is_shared(index) {
            offers.cannot(format!("restrict on `{}`", input.name()), Refusal::SharedBuffer);
        } else if (input.may_be_read || input.may_be_written)
            && !(synchronizes && input.may_be_read && input.may_be_written)
        {
            chosen.push(index);
        }
    }
    if chosen.is_empty() || launch.buffers().count() < 2 {
        return Ok(());
    }
    let names = chosen.iter().map(|&index| launch.inputs[index].name()).collect_vec();
    let restrict = |launch: Launch, &index: &usize| {
        let qualifiers = Qualifiers { is_restrict: true, ..launch.inputs[index].parameter.qualifiers };
        redeclare(launch, index, qualifiers)
    };
    let step = offers.add(format!("put `restrict` on {}", text::list(&names)), move |launch| {
        chosen.iter().try_fold(launch, restrict)
    });
    step.on(names).promise_no_alias();
    Ok(())
}
