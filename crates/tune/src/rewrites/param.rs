//! Gives the kernel's own macros the other values of `--param`.

use super::{Applied, Offers, Rewrite, Role};
use crate::launch::{Launch, Original, Params};
use base::text;
use itertools::Itertools;
use model::refusal::Refusal;
use source::preprocess::Preprocessed;
use std::rc::Rc;

pub const REWRITE: Rewrite = Rewrite {
    name: "param",
    is_drop_in: false,
    role: Role::Plain,
    cures: &[],
    requires: &[],
    why: "These values of the kernel's own macros suit this device better.",
};

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let params = Rc::new(original.params.clone());
    for positions in params.combinations() {
        let changed = params.values.iter().zip(&positions).filter(|(_, at)| **at > 0);
        let settings =
            changed.clone().map(|((name, values), &at)| format!("{name}={}", values[at])).collect_vec();
        let own = params.clone();
        let at = positions.clone();
        let step =
            offers.add(format!("set {}", text::list(&settings)), move |launch| apply(launch, &own, &at));
        step.on(changed.map(|((name, _), _)| name)).label(settings.join(" ")).coordinates = positions.clone();
    }
    Ok(())
}

fn apply(mut launch: Launch, params: &Params, positions: &[usize]) -> Applied {
    let defines = params.at(positions);
    let first = params.first();
    let mut source = launch.source.clone();
    for (name, &value) in defines.iter().filter(|&(name, value)| first[name] != *value) {
        match source.defines.get_mut(name) {
            Some(in_options) => *in_options = value,
            None => {
                source = Preprocessed::of(&source)?
                    .redefined(name, value)
                    .ok_or(Refusal::NotDefined(name.to_string()))??
            }
        }
    }
    // Without --local, a size that the kernel requires is found when it is built.
    (launch.global, launch.local, launch.offset) = params.sizes(&defines).map_err(Refusal::Failed)?;
    let inputs = launch.inputs.iter().map(|input| input.with_defines(&defines));
    launch.inputs = inputs.try_collect().map_err(Refusal::Failed)?;
    Ok(launch.with_source(source))
}
