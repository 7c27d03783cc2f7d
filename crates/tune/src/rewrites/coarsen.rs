//! Gives each work-item the work of several, which are adjacent or a work-group apart.

use super::tools::guard;
use super::tools::parts::{self, Share, ids};
use super::{Applied, Offers, Problem, Rewrite, Role};
use crate::launch::{Launch, Original};
use model::refusal::Refusal;
use model::tuning::Requirement::{ConstantDimensions, IndependentItems, MovableBody, NoCaller};
use model::tuning::Slot;

pub const REWRITE: Rewrite = Rewrite {
    name: "coarsen",
    is_drop_in: false,
    role: Role::Setting,
    cures: &[Problem::Narrow],
    requires: &[IndependentItems, ConstantDimensions, NoCaller, MovableBody],
    why: "A work-item with several elements has more loads in flight, and loads once what they have in common.",
};

/// More elements are tried only if half as many do well, since they may take a GPU's compiler seconds.
const MOST_AT_ONCE: u64 = 4;
/// A body of more lines becomes a helper, since to indent it would change every one.
const LONGEST_INDENTED: usize = 30;

#[derive(Clone, Copy, PartialEq)]
enum Spacing {
    Adjacent,
    GroupApart,
}

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), Refusal> {
    let syntax = original.syntax()?;
    for dimension in
        (0..original.launch.global.0.len()).filter(|&dimension| !ids(syntax, dimension).is_empty())
    {
        // Only in dimension 0 do neighbouring work-items run together, so only there is it worth keeping them on neighbouring elements.
        let (adjacent, apart): (&[u64], &[u64]) = match (dimension, original.device.is_cpu()) {
            (0, false) => (&[2, 4, 8, 16], &[2, 4, 8]),
            (_, false) => (&[2, 4, 8], &[]),
            (0, true) => (&[4, 16], &[4]),
            (_, true) => (&[4], &[]),
        };
        let choices = adjacent
            .iter()
            .map(|&count| (count, Spacing::Adjacent))
            .chain(apart.iter().map(|&count| (count, Spacing::GroupApart)));
        for (count, spacing) in choices {
            let place = if original.launch.global.0.len() > 1 {
                format!(" in dimension {dimension}")
            } else {
                String::new()
            };
            let what = match spacing {
                Spacing::Adjacent => format!("{count} adjacent elements{place}"),
                Spacing::GroupApart => format!("{count} elements a group apart{place}"),
            };
            let step = offers.add(format!("give each work-item {what}"), move |launch| {
                apply(launch, dimension, count, spacing)
            });
            step.goes_further = count > MOST_AT_ONCE && !original.device.is_cpu();
            step.is_typical = (dimension, count) == (0, MOST_AT_ONCE);
            step.label(what).slot = Slot::Elements(dimension);
        }
    }
    Ok(())
}

fn apply(launch: Launch, dimension: usize, count: u64, spacing: Spacing) -> Applied {
    let group = launch.local.as_ref().map_or(1, |local| local.0[dimension]);
    let launch = guard::round_up(launch, dimension, group * count)?;
    let syntax = launch.syntax()?;
    if ids(&syntax, dimension).is_empty() {
        return Err(Refusal::UnusedDimension(dimension.to_string()));
    }
    let part = syntax.fresh_name("part");
    let share = match spacing {
        Spacing::Adjacent => Share::adjacent(dimension, count, &part),
        Spacing::GroupApart => {
            let before = format!("(get_group_id({dimension}) * {} + {part})", count - 1);
            Share {
                dimension,
                count,
                id: format!("get_global_id({dimension}) + {before} * get_local_size({dimension})"),
            }
        }
    };
    match parts::can_loop_in_place(&syntax)
        && syntax.kernel().body().written().lines().count() <= LONGEST_INDENTED
    {
        true => parts::in_place(launch, &part, &[share]),
        false => parts::in_helper(launch, &part, &share),
    }
}
