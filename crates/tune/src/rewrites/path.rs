//! Declares and allocates a table as another of the suite's paths does.

use super::tools::qualifiers::redeclare;
use super::{Applied, Offers, Promise, Rewrite, Role};
use crate::launch::{Launch, Original};
use model::path::*;
use model::qualifiers::{AddressSpace, Qualifiers};
use model::refusal::Refusal;
use model::tuning::Requirement;
use source::syntax::Flow;

pub const REWRITE: Rewrite = Rewrite {
    name: "path",
    is_drop_in: true,
    role: Role::LongShot,
    cures: &[],
    requires: &[],
    why: "The declaration and the buffer's flag decide which load instruction and cache the table goes through.",
};

const TRIED: [&Path; 6] =
    [GLOBAL_CONST, GLOBAL_RESTRICT, GLOBAL_INFERRED, READ_ONLY, CONSTANT, READ_ONLY_COPY];

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    for (index, input) in original.launch.inputs.iter().enumerate() {
        let name = input.name();
        let written = input.parameter.qualifiers;
        if !input.is_buffer() || !input.may_be_read || input.is_out() {
            continue;
        }
        let flow = original.syntax().and_then(|syntax| syntax.table(name)).map(Flow::of);
        let obstacle = match &flow {
            _ if original.launch.is_shared(index) => Some(Refusal::SharedBuffer),
            Ok(flow) if input.may_be_written => flow.require_read_only().err(),
            Err(why) if input.may_be_written => Some(why.clone()),
            _ => None,
        };
        if let Some(obstacle) = obstacle {
            if !flow.is_ok_and(|flow| !flow.writes.is_empty()) {
                offers.cannot(format!("other paths for `{name}`"), obstacle);
            }
            continue;
        }
        for path in TRIED {
            if path.is_constant() && written.space != AddressSpace::Constant && input.varies {
                offers.cannot(format!("`{name}` as __constant"), Refusal::Varies);
                continue;
            }
            // A path that changes how the buffer is made keeps a `restrict` that the author wrote.
            let qualifiers = Qualifiers {
                space: if path.is_constant() { AddressSpace::Constant } else { AddressSpace::Global },
                is_const: path != GLOBAL_INFERRED,
                is_restrict: path == GLOBAL_RESTRICT
                    || (path.fill != FillMethod::Kernel && written.is_restrict),
                ..written
            };
            let declare = (qualifiers != written)
                .then(|| format!("declare `{}`", qualifiers.declare(input.element_name(), name)));
            let allocate =
                (path.fill != input.fill).then(|| format!("in the host code make {name} {}", path.buffer));
            let step = offers
                .add(Vec::from_iter(declare.into_iter().chain(allocate)).join("; "), move |launch| {
                    apply(launch, index, qualifiers, path)
                });
            step.on_table(name).label(path.name);
            // Each of these may read through a cache that does not see the kernel's own stores.
            let is_cached =
                qualifiers.is_restrict || qualifiers.space != written.space || path.fill != input.fill;
            if is_cached && !written.is_restrict {
                step.promise_no_alias();
            }
            if path.is_constant() && written.space != AddressSpace::Constant {
                step.promise(Promise::ConstantLimit {
                    buffer: name.into(),
                    limit: original.device.constant_bytes,
                });
            }
            if path.fill == FillMethod::Copy {
                step.promise(Promise::Copied(name.into()));
            }
        }
    }
    Ok(())
}

fn apply(mut launch: Launch, input: usize, qualifiers: Qualifiers, path: &Path) -> Applied {
    let written = launch.inputs[input].parameter.qualifiers;
    if qualifiers.is_restrict && !written.is_restrict {
        launch.syntax()?.require(Requirement::NoCaller)?;
    }
    launch.inputs[input].fill = path.fill;
    redeclare(launch, input, qualifiers)
}
