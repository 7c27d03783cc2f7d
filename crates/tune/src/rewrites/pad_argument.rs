//! Pads a `__local` argument, for which the host then has to ask for more.

use super::pad_local::{has_flat_rows, pad_flat};
use super::tools::elements;
use super::{Applied, Offers, Problem, Rewrite, Role};
use crate::launch::{Content, Launch, Original};
use base::units::Bytes;
use device::driver::Argument;
use model::gpu::USUAL_BANKS;
use model::refusal::Refusal;
use model::tuning::Requirement::{NoCaller, OneMeaning};
use model::tuning::Slot;
use source::syntax::Edits;

pub const REWRITE: Rewrite = Rewrite {
    name: "pad-argument",
    is_drop_in: false,
    role: Role::Cure,
    cures: &[Problem::BankConflict],
    requires: &[NoCaller, OneMeaning],
    why: super::pad_local::REWRITE.why,
};

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    for (name, _) in original.launch.local_arguments() {
        match has_flat_rows(original.syntax()?.table(name)?) {
            Err(reason) => offers.cannot(format!("the layout of `{name}`"), reason),
            Ok(false) => {}
            Ok(true) => {
                let own = name.to_owned();
                let step = offers
                    .add(format!("pad {name} by one element after every {USUAL_BANKS}"), move |launch| {
                        apply(launch, &own)
                    });
                step.on([name]).slot = Slot::Layout(name.into());
            }
        }
    }
    Ok(())
}

fn apply(launch: Launch, name: &str) -> Applied {
    let mut launch = elements::isolate(launch, name)?;
    let syntax = launch.syntax()?;
    let mut edits = Edits::new(&syntax);
    pad_flat(&mut edits, &syntax, name)?;
    for input in launch.inputs.iter_mut().filter(|input| input.name() == name) {
        if let Content::Argument(Argument::Local(size)) = &mut input.content {
            let element_bytes = input.element.bytes as u64;
            *size = Bytes(size.0 + size.0 / element_bytes / u64::from(USUAL_BANKS) * element_bytes);
            input.summary = format!("{} bytes", size.0);
            input.is_padded = true;
        }
    }
    Ok(launch.with_source(edits.apply()?))
}
