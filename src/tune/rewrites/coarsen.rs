//! Gives each work-item the work of several, which are adjacent or a work-group apart.

use super::tools::{body, guard, helpers};
use super::{Applied, Offers, Rewrite, Role};
use crate::launch::{Launch, Original};
use crate::model::tuning::Slot;
use crate::source::syntax::{Edits, Node, Syntax};

pub const REWRITE: Rewrite = Rewrite {
    name: "coarsen",
    is_drop_in: false,
    role: Role::Setting,
    cures: &[],
    why: "A work-item with several elements has more loads in flight, and loads once what they have in common.",
};

#[derive(Clone, Copy, PartialEq)]
enum Spacing {
    Adjacent,
    GroupApart,
}

pub fn offer(original: &Original, offers: &mut Offers) -> Result<(), String> {
    let syntax = original.syntax()?;
    syntax.require_independent_items()?;
    syntax.work_item_calls()?;
    syntax.require_no_caller()?;
    body::require_movable(syntax)?;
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
            step.label(what).slot = Slot::Elements(dimension);
        }
    }
    Ok(())
}

/// The expressions that give the work-item's global id in a dimension.
fn ids(syntax: &Syntax, dimension: usize) -> Vec<Node<'_>> {
    let is_id = |node: &Node| node.dimension_of("get_global_id").or(node.spelled_out_id()) == Some(dimension);
    syntax.kernel_nodes().filter(is_id).collect()
}

fn apply(launch: Launch, dimension: usize, count: u64, spacing: Spacing) -> Applied {
    let group = launch.local.as_ref().map_or(1, |local| local.0[dimension]);
    let launch = guard::round_up(launch, dimension, group * count)?;
    let mut launch = helpers::isolate(launch, |syntax| {
        Ok(helpers::calls_towards(
            syntax,
            &[ids(syntax, dimension), guard::size_calls(syntax, dimension)?].concat(),
        ))
    })?;
    let syntax = launch.syntax()?;
    let ids = ids(&syntax, dimension);
    let mut edits = Edits::new(&syntax);
    if ids.is_empty() {
        return Err(format!("the kernel does not use dimension {dimension}").into());
    }
    let id = syntax.fresh_name(&format!("id_{dimension}"));
    let part = syntax.fresh_name("part");
    let offset = format!("get_global_offset({dimension})");
    for node in &ids {
        // An id that is spelled out from the group's leaves the offset out.
        edits.replace(
            node.tokens(),
            if node.spelled_out_id().is_some() { format!("({id} - {offset})") } else { id.clone() },
        );
    }
    for size in guard::size_calls(&syntax, dimension)? {
        edits.replace(size.tokens(), format!("(get_global_size({dimension}) * {count})"));
    }
    helpers::pass_down(&mut edits, &syntax, &ids, &format!("size_t {id}"), &id);
    launch.global.0[dimension] /= count;
    launch.axes[dimension].elements = count;

    let place = match spacing {
        Spacing::Adjacent => format!("{offset} + (get_global_id({dimension}) - {offset}) * {count} + {part}"),
        Spacing::GroupApart => format!(
            "get_global_id({dimension}) + (get_group_id({dimension}) * {} + {part}) * get_local_size({dimension})",
            count - 1
        ),
    };
    body::wrap(launch.with_source(edits.apply()?), "element", Some(("size_t", &id)), |call| {
        format!(
            "    #pragma unroll\n    for (uint {part} = 0; {part} < {count}; {part}++)\n{}",
            call(8, &[(&id, place.clone())])
        )
    })
}
